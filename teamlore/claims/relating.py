"""How a later statement bears on an earlier one. In doubt it does not, since a wrong answer loses memory."""

from dataclasses import dataclass
from enum import Enum, auto

from teamlore.claims import vocabulary as known
from teamlore.claims.amending import amended_points
from teamlore.claims.points import replaces, say_the_same
from teamlore.claims.reading import weight
from teamlore.claims.wording import Point, Wording, content_terms

# Of words, with which a point names its subject well enough to do without its title.
_STANDS_ALONE = 3


class Relation(Enum):
    UNRELATED = auto()
    SAME = auto()
    SAYS_LESS = auto()  # the later one says nothing that the earlier does not
    SAYS_MORE = auto()
    CHANGES = auto()


@dataclass(frozen=True)
class Verdict:
    relation: Relation
    changed: tuple[Point, ...] = ()  # of the earlier one
    kept: tuple[Point, ...] = ()  # its points that still hold, and that the later one does not repeat


def relate(earlier: Wording, later: Wording, similarity: float = 0) -> Verdict:
    """`similarity` is the cosine of their vectors. Without it, only the surest cases are found."""
    if not _share_a_setting(earlier, later):
        return Verdict(Relation.UNRELATED)
    if earlier.text == later.text and earlier.title == later.title:
        return Verdict(Relation.SAME)
    if not earlier.points or not later.points:
        return Verdict(Relation.UNRELATED)
    pairs = [
        (old, new)
        for old in earlier.points
        for new in later.points
        if not old.explains and not new.explains and not set(old.words).isdisjoint([*new.words, *new.former])
    ] or [(earlier.points[0], later.points[0])]
    same = [
        (old, new)
        for old, new in pairs
        if say_the_same(old, new, similarity) and _are_about_one_thing(earlier, old, later, new, is_same=True)
    ]
    repeated, repeating = {old for old, _ in same}, {new for _, new in same}
    changed = {
        old
        for old, new in pairs
        if old not in repeated
        and new not in repeating
        and replaces(
            new, old, () if old is earlier.points[0] and not earlier.title else earlier.words, similarity
        )
        and _are_about_one_thing(earlier, old, later, new, is_same=False)
    }
    has_less, has_more = _adds_to(earlier, repeated, later), _adds_to(later, repeating, earlier)
    if not changed and same and not has_more:
        return Verdict(Relation.SAYS_LESS if has_less else Relation.SAME)
    if not changed and same and not has_less:
        return Verdict(Relation.SAYS_MORE)
    changed, restated = amended_points(earlier, later, changed, repeated, similarity)
    if not changed:
        return Verdict(Relation.UNRELATED)
    kept: list[Point] = []
    goes = False
    for point in earlier.points:
        goes = point in changed or point in restated or (point.explains and goes)
        kept += [] if goes else [point]
    return Verdict(Relation.CHANGES, tuple(each for each in earlier.points if each in changed), tuple(kept))


def _adds_to(wording: Wording, matched: set[Point], other: Wording) -> bool:
    """A point, a reason or an option passed over that the other lacks."""
    for point in wording.points:
        if point.explains or point in matched:
            aside = wording.text[point.start : point.end] if point.explains else point.phrasing.reason
            terms = content_terms(f"{aside} {point.phrasing.former}")
            if len(terms - other.terms) <= len(terms) / 2:
                continue
        return True
    return False


def _share_a_setting(one: Wording, other: Wording) -> bool:
    ours, theirs = known.ENVIRONMENTS & one.words, known.ENVIRONMENTS & other.words
    return not (ours and theirs and ours.isdisjoint(theirs))


def _are_about_one_thing(earlier: Wording, old: Point, later: Wording, new: Point, *, is_same: bool) -> bool:
    """A short point takes its subject from its title, or from the start of its text."""
    named = weight(set(old.words) & set(new.words) - old.values.keys())
    has_amounts = any(not sort.startswith("name") for sort, _ in old.values.values())
    ours, theirs = earlier.title_terms - later.terms, later.title_terms - earlier.terms
    have_other_titles = ours and theirs and len(ours & theirs) <= min(len(ours), len(theirs)) / 2
    if have_other_titles and named < _STANDS_ALONE and (has_amounts or not is_same):
        return False
    openings = [
        set(wording.points[0].words[:2]) - wording.points[0].values.keys() <= other.words
        for wording, point, other in ((earlier, old, later), (later, new, earlier))
        if point is not wording.points[0]
    ]
    if len(openings) == 2:
        return any(openings)
    return all(openings) or named >= 2 or (named >= 1 and not has_amounts)
