"""Which points of a rule of several parts an amendment changes, and which it says again."""

import re
from collections.abc import Collection
from itertools import islice

from teamlore.claims.points import RELATED
from teamlore.claims.tokens import COUNT
from teamlore.claims.wording import Point, Wording, content_terms
from teamlore.terms import NAME_FROM_CODE, telling_terms

_RULE = r"(?:rule|policy|decision|convention|scheme|agreement)"
_AMENDS = re.compile(
    r"\b(?:amend\w*|supersed(?:es?|ing)"
    r"|(?:revis|updat|chang|replac|overrid|revers|reopen)\w* (?:to |of )?(?:the|our|that|last) "
    rf"[^.;]{{0,50}}?{_RULE}"
    rf"|(?:revised|updated|new|old|earlier|previous|original) (?:[\w-]+ ){{0,2}}{_RULE}"
    rf"|{_RULE} (?:change|update|revision)|{_RULE} [^.;]{{0,50}}?(?:changes|to change|no longer)"
    r"|(?:everything else|all else|the rest) (?:stays|stands|remains|is unchanged))\b"
    r"|修订|取代|作废|推翻|(?:修改|调整|更新|变更).{0,16}(?:规则|策略|决定|约定)"
    r"|(?:规则|策略|决定|约定).{0,8}(?:变更|调整|改)|(?:之前|上次|原来)(?:定|商定|说)的|其[他余它].{0,4}不变",
    re.IGNORECASE,
)
_REPLACED = re.compile(
    r"(?:\b(?:supersed(?:es|ing)|replac(?:es|ing)|instead of|rather than|no longer|no more|scrap\w*)\b"
    r"|取代|不再|而不是)([^.,;:，。；：]{1,60})",
    re.IGNORECASE,
)
_STAYS = re.compile(
    r"\b(?:stays?|stands?|remains?|unchanged|still|as before)\b|不变|照旧|仍然", re.IGNORECASE
)
_EXCEPTS = re.compile(
    r"\b(?:although|except(?:ion)?|also|in addition|additionally)\b|例外|另外|补充", re.IGNORECASE
)
_BEFORE_ANY_NUMBER = ("is", "of", "to", "at", "max", "min")
_SENTENCE_END = re.compile(r"\.\s|[。\n]")
OF_ANY_RULE = content_terms(
    "rule policy decision settled agreed recap final amend amendment supersede replace revise stay "
    "remain unchanged everything rest 规则 策略 决定 修订 不变 其他 其余 结论"
)


def says_it_amends(wording: Wording) -> bool:
    return bool(_AMENDS.search(f"{wording.title}\n{wording.text}"))


def amended_points(
    earlier: Wording, later: Wording, changed: set[Point], repeated: set[Point], similarity: float
) -> tuple[set[Point], set[Point]]:
    """Adds to the points that are known to be changed, and to be repeated."""
    if not _is_an_amendment(earlier, later, similarity, has_a_change=bool(changed)):
        return changed, repeated
    terms = {point: _terms(earlier, point) for point in earlier.points if point not in repeated}
    changing = [point for point in later.points if not _STAYS.search(later.text, point.start, point.end)]
    replaced = [_telling(each.replace("-", " ")) for each in _REPLACED.findall(later.text)]
    changed = changed | {
        point
        for point, its in terms.items()
        if any(len(its & each) >= max(len(each) * 2 / 3, 1) for each in replaced)
        or any(_has_another_amount(point, new) for new in changing)
    }
    if not changed and says_it_amends(later) and not _EXCEPTS.search(later.text):
        changed = _likest(terms, later, changing, is_certain=_sums_up(earlier, later))
    if any(len(_amounts(point) - later.words) > 1 for point in changed):
        return set(), repeated  # which of them still holds is anybody's guess
    return changed, repeated | _restated(earlier, later, terms, changed)


def _restated(
    earlier: Wording, later: Wording, terms: dict[Point, frozenset[str]], changed: set[Point]
) -> set[Point]:
    """Those that the amendment has in other words, and the grounds for what it changes or sums up anew."""
    rule_end, sums_up = _end_of_rule(earlier), _sums_up(earlier, later)
    is_whole = sums_up and len(_telling(earlier.text) & later.terms) >= len(_telling(earlier.text)) / 3
    own = frozenset().union(*(terms[point] for point in changed))
    own = own.difference(
        *(its for point, its in terms.items() if point.end <= rule_end and point not in changed)
    )
    restated = set()
    for point, its in terms.items():
        if not point.values.keys() <= later.words and any(term[0].isdigit() for term in its - later.terms):
            continue
        is_remark = point.start >= rule_end and not (point.values or point.is_denial)
        peers = (_terms(later, new) for new in later.points if new.is_denial == point.is_denial)
        if (
            any(len(its & each) >= len(its) * 3 / 4 for each in peers)
            or (sums_up and len(its & later.terms) >= len(its) / 2)
            or (is_remark and is_whole)
            or (is_remark and len(its & own) > 2)
        ):
            restated.add(point)
    return restated


def _end_of_rule(wording: Wording) -> int:
    """A decision opens with its rule, and goes on with remarks."""
    end = _SENTENCE_END.search(wording.text)
    return end.end() if end else len(wording.text)


def _sums_up(earlier: Wording, later: Wording) -> bool:
    """Whether it gives the whole rule anew."""
    rule = _telling(earlier.text[: _end_of_rule(earlier)])
    return len(later.points) > 2 and len(rule & (later.terms | content_terms(later.title))) >= len(rule) * 0.6


def _is_an_amendment(earlier: Wording, later: Wording, similarity: float, *, has_a_change: bool) -> bool:
    """It says that it is one, and it is about the same rule."""
    ours, theirs = (_telling(f"{each.title} {each.text}") for each in (earlier, later))
    our_names, their_names = _names(earlier), _names(later)
    is_named = bool(our_names & their_names)
    if not says_it_amends(later) and not (is_named and any(each.phrasing.announces for each in later.points)):
        return False
    if our_names and their_names and our_names.isdisjoint(their_names) and not has_a_change:
        return False
    rules = _telling(earlier.text), _telling(later.text)
    share = max(len(rules[0] & theirs) / max(len(rules[0]), 1), len(rules[1] & ours) / max(len(rules[1]), 1))
    if has_a_change or len(ours & theirs) < 3:
        return has_a_change
    return share >= (0.3 if similarity >= RELATED + 0.06 or (is_named and similarity >= RELATED) else 0.55)


def _has_another_amount(old: Point, new: Point) -> bool:
    ours, theirs = set(old.words) - old.values.keys(), set(new.words) - new.values.keys()
    if not new.former.isdisjoint(old.values) and not ours.isdisjoint(theirs):
        return True  # "the cap drops from 12 hours to 8"
    is_rival = not _measures(old, new).isdisjoint(_measures(new, old))
    return is_rival and len(ours & theirs) > min(len(ours), len(theirs)) / 2


def _amounts(point: Point) -> set[str]:
    return {word for word in point.values if word[0].isdigit()}


def _measures(point: Point, other: Point) -> set[str]:
    """What the values that only it has are of. "5 times" is no rival of "error 429"."""
    measures = set()
    for word, (sort, token) in point.values.items():
        if word not in other.values:
            unit = point.phrasing.statement[token.start : token.end].lstrip("0123456789., ")
            label = "" if point.before[word] in _BEFORE_ANY_NUMBER else point.before[word]
            measures.add(f"{sort} {unit[:1].isalpha() or label}" if sort == COUNT else sort)
    return measures


def _likest(
    terms: dict[Point, frozenset[str]], later: Wording, changing: Collection[Point], *, is_certain: bool
) -> set[Point]:
    """The point that the amendment speaks of without repeating it. In doubt it has to stand out."""
    said = {new: _terms(later, new) for new in later.points}
    shares = {
        point: max(
            (len(its & said[new]) / len(its) for new in changing if len(its & said[new]) > 1), default=0
        )
        for point, its in terms.items()
        if not any(len(new) > 1 and (its <= new or new <= its) for new in said.values())
    }
    best, second = [*sorted(shares.values(), reverse=True), 0, 0][:2]
    if is_certain and not best:
        return set(islice(shares or terms, 1))
    is_clear = is_certain or best >= max(1.5 * second, 0.5)
    return set(islice((point for point in shares if shares[point] == best), 1)) if is_clear else set()


def _names(wording: Wording) -> set[str]:
    return set(NAME_FROM_CODE.findall(f"{wording.title} {wording.text}"))


def _terms(wording: Wording, point: Point) -> frozenset[str]:
    return _telling(wording.text[point.start : point.end])


def _telling(text: str) -> frozenset[str]:
    return content_terms(text) & telling_terms(text) - OF_ANY_RULE
