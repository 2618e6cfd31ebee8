"""Finds the statements in a text, and takes each apart into a subject, values and a yes or no."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from teamlore.claims import vocabulary as known
from teamlore.claims.tokens import COUNT, FLAG, HAN, NAME, PATH, WORD, Token, tokens
from teamlore.claims.vocabulary import stem

LONGEST_STATEMENT = 240
LONGEST_TEXT = 200_000

# Code and tables hold examples and rows, not rules. A line break ends a statement unless prose goes on.
_BREAK = re.compile(
    r"^[ \t]*+(?:```|~~~)(?s:.*?)(?:^[ \t]*+(?:```|~~~)|\Z)|^(?:[ \t]*+[|#>]|\t|    (?![ ]*+[-*])).*"
    r"|^[ \t]*+(?:[-*+]|\d{1,3}[.)])[ \t]|\n(?![ ]{0,3}[a-z]+ [a-z])"
    r"|(?<!e\.g)(?<!i\.e)[.!;](?=\s|\Z)|[。！；]"
    r"|(?<=[?？])",
    re.MULTILINE,
)
# A reason, an aside or the rejected alternative: what follows does not change the statement.
_ASIDE = re.compile(
    r",? (?:because|since|so that|instead of|rather than)\b|, (?:not|never|so|which|as|and it)\b| [-–—]+ "
    r"|，?(?:因为|而不是|以免|否则)|，不[要用是]"
)
_CODE = re.compile(r"[{}\[\]<>|\\]{2}|\w\(|==|=>|[{}]\s*$|\"\s*:|[?？]$")
_ARTICLES = ("the", "a", "an", "our")
_HEADING = re.compile(r"\s*#{1,6} (.*)")
_EMPTY_IT = re.compile(r"\s*it(?: is|['’]s) (?:not |never )?\w+ to ", re.IGNORECASE)
_FIELD = re.compile(r"[:：=]")
_IS_HAN = re.compile(f"[{HAN}]")
_WRITTEN_AS_NAME = re.compile(r"[A-Z\d_]")


@dataclass
class Claim:
    start: int
    end: int
    topic: frozenset[str]  # of the text around it: its title and heading, or else its first sentence
    is_field: bool  # "Status: done" means little outside its text
    is_sentence: bool  # and not a label, a heading or a line of a log
    is_permission: bool  # any number of things can be allowed
    subject: list[str] = field(default_factory=list)  # stems and Chinese characters, in order
    required: set[str] = field(default_factory=set)  # the part of it that the other side must have too
    values: dict[str, list[Token]] = field(default_factory=dict)  # by sort
    negations: list[Token] = field(default_factory=list)

    @property
    def is_denial(self) -> bool:
        return len(self.negations) % 2 == 1


def claims(text: str, title: str = "") -> list[Claim]:
    found = []
    opening = topic = _topic(title)
    for start, end, mark in _sentences(text[:LONGEST_TEXT].rstrip()):
        if not opening and mark == "\n":  # a first line with no full stop is a title
            opening = topic = _topic(text[start:end])
        if claim := _claim(text, start, end, topic):
            found.append(claim)
        if heading := _HEADING.match(mark):
            topic = opening | _topic(heading[1])
            opening = opening or topic
        elif not opening:
            opening = topic = _topic(text[start:end])
    return found


def _topic(text: str) -> frozenset[str]:
    return frozenset(stem(token.text) for token in tokens(text, 0, LONGEST_STATEMENT)) - known.LIGHT


def _sentences(text: str) -> Iterator[tuple[int, int, str]]:
    """Where each starts and ends, and what ends it."""
    start = 0
    for mark in _BREAK.finditer(text):
        yield start, mark.start(), mark[0]
        start = mark.end()
    yield start, len(text), ""


def _claim(text: str, start: int, end: int, topic: frozenset[str]) -> Claim | None:
    sentence = text[start:end]
    if len(sentence) > 2 * LONGEST_STATEMENT or _CODE.search(sentence):
        return None
    statement = _ASIDE.split(sentence, 1)[0].rstrip()
    # What ends in a colon only announces what follows.
    if not 3 < len(statement) <= LONGEST_STATEMENT or statement.endswith((":", "：")):
        return None
    start, end = start + len(statement) - len(statement.lstrip()), start + len(statement)
    found = list(tokens(text, start, end))
    words = {token.text for token in found}
    # Negations in two joined clauses do not cancel.
    is_tangled = "and" in words and sum(token.text in known.NEGATING for token in found) > 1
    verbs = words - {
        token.text
        for before, token in pairwise(found)
        if before.text in _ARTICLES or stem(before.text) == stem("retry")
    }
    is_report = verbs & known.PAST and not words & known.STATING
    has_no_subject = "it" in words and not _EMPTY_IT.match(statement)
    if is_tangled or is_report or has_no_subject or words & known.UNSETTLED:
        return None
    is_field = bool(_FIELD.search(statement))
    is_sentence = not is_field and bool(words & known.STATING)
    claim = _take_apart(text, Claim(start, end, topic, is_field, is_sentence, "can" in words), found)
    return claim if claim.subject or FLAG in claim.values else None


def take_apart(statement: str, found: list[Token]) -> Claim:
    """One statement with its tokens, whether or not it is a rule."""
    return _take_apart(statement, Claim(0, len(statement), frozenset(), False, True, False), found)


def _take_apart(text: str, claim: Claim, found: list[Token]) -> Claim:
    before = ""  # the stem of the last word that is not an article
    is_limited = False
    for place, token in enumerate(found):
        word = stem(token.text) if token.sort == WORD else token.text
        is_limited |= token.text in known.LIMITING
        after = found[place + 1].text if place + 1 < len(found) else ""
        if token.text in known.NEGATING:
            claim.negations.append(token)
        elif sort := _sort_of_value(text, token, before, after, claim):
            claim.values.setdefault(sort, []).append(token)
        elif place and text[token.start : token.end] == "A":
            claim.subject.append("a")
            claim.required.add("a")
        elif word not in known.LIGHT:
            is_name = token.sort != WORD or token.text in known.FAMILIES or not word.isalpha()
            claim.subject.append(word)
            if is_limited or is_name or word in known.DECISIVE:
                claim.required.add(word)
        if token.text not in _ARTICLES:
            before = word if token.sort == WORD else token.sort
    return claim


def _sort_of_value(text: str, token: Token, before: str, after: str, claim: Claim) -> str | None:
    """None for a token that belongs to the subject, as in "shard 3 holds" or "src/a.py is generated"."""
    is_led = before in known.LEADING or before in ("and", "or")
    if token.sort == PATH:
        return PATH if is_led and claim.subject else None
    if token.sort == COUNT and not token.amount:
        return (
            None
            if after in ("is", "has", "does") or _numbers_a_thing(text, token, before, after, claim)
            else COUNT
        )
    if token.sort != WORD:
        return None if token.sort == "date" else token.sort
    if family := known.FAMILIES.get(token.text):
        stands_alone = family in known.PERIODS or family in known.OPPOSITES
        return f"{NAME} {family}" if is_led or stands_alone else None
    is_name = _WRITTEN_AS_NAME.search(text, token.start, token.end) or text[token.start - 1] == "`"
    is_assigned = text[token.start - 1] == "="  # LOG_LEVEL=debug
    is_name = is_name or is_assigned
    is_stated = (is_assigned or not after) and claim.subject and before in known.EQUATING
    return NAME if is_name and is_stated and stem(token.text) not in known.LIGHT else None


def _numbers_a_thing(text: str, token: Token, before: str, after: str, claim: Claim) -> bool:
    """As in "invoice 2041", but not "holds 10", "pool size 20" or "runs PostgreSQL 16"."""
    if not before or before in known.LABELS or (before == "version" and after):
        return True
    if before in known.LIGHT or before in known.MEASURES or _IS_HAN.match(before):
        return False
    *earlier, word = text[claim.start : token.start].split()
    is_product = word.lower() in known.FAMILIES or (bool(earlier) and word[0].isupper())
    return not (is_product or word.endswith(("s", "ed")))


def weight(words: set[str]) -> float:
    """About how many words these are. A Chinese one has two characters."""
    return sum(0.5 if len(word) == 1 and _IS_HAN.match(word) else 1 for word in words)
