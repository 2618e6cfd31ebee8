"""Decides whether a text quotes an error, whole or by its telling part.

A quotation is a run of the error's words. It must end where the writer stopped quoting, not where the text
goes on to quote another error: "No module named 'toml'" does not quote "No module named 'yaml'".
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from teamlore.failures.signatures import Sort, Word, error_words, without, words
from teamlore.failures.vocabulary import AROUND_A_QUOTE, CARRYING_ON, LINKS, is_failing, is_generic, is_label

_SHORTEST, _SHORTEST_UNSPACED = 3, 5  # in words, and in characters of Chinese
_MOST_WORDS, _LONGEST_CORE = 80, 16
_SHORTEST_CALM = 4  # of a run in which nothing fails
_LEAST_SHARE = 0.3  # of a long error, for a run of few words
_FEWEST_BEFORE = 2  # words, if none follows: a text that has only the error does not fix it
_SLACK = 2  # links such as "at" that a quotation may leave off
# Between two words of one phrase. A quotation mark belongs to the word that it touches.
_SAME_PHRASE = {-1: re.compile(r"['\"`’”)\]]*[:：]?\s*"), 1: re.compile(r"\s*[:：]?[ \n]*['\"`‘“(\[]*")}
_END_OF_CLAUSE = re.compile(r"[:.,;!?] |[()\[\]，。：；]| - ")
# Such a name says what went wrong with no message, unless the point of the message is what was not found.
_SPEAKING = re.compile(r"(?:[A-Z]+_){2,}[A-Z]+|(?:[A-Z]+[a-z]+){2,}(?:Error|Exception)")
_MISSING = re.compile(r"not_?found|no_?such|undefined", re.IGNORECASE)
_END_OF_PHRASE = re.compile(r"[,;?!\n，。；→—]|\. | -+>? |=>|^[`\"”]\s|\s[`\"“]$")


class Quote(NamedTuple):
    share: float  # of the error's words
    start: int  # in the text


class _Run(NamedTuple):
    first: int  # among the error's words
    size: int
    at: int  # among the text's words


class Failure:
    """One error line, ready to be looked for in many texts."""

    def __init__(self, line: str) -> None:
        self.line = line
        self.words = error_words(line)[:_MOST_WORDS]
        self._unwanted = {Sort.FILE, Sort.PORT} - {word.sort for word in self.words}
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self.words):
            self._places[word.text].append(place)
        self._subjects = [word.text for word in self.words if word.sort not in (Sort.PLAIN, Sort.CODE)]
        self._message = [word for word in self.words if not is_label(word.text) and word.sort != Sort.CODE]
        self._clauses = [span for span in _clauses(self.words) if _says_much(self.words[slice(*span)])]

    def cores(self) -> Iterator[Sequence[Word]]:
        """The shortest runs that could be a quotation. A text that quotes it has one of them."""
        ends = [self._telling_end(first) for first in range(len(self.words))]
        for first, end in enumerate(ends):
            if end and end not in ends[first + 1 : end]:
                yield self.words[first:end]
        yield from ([word] for word in self.words if _is_own_code(word) or _is_speaking(word))

    def quoted_in(self, text: str) -> Quote | None:
        theirs = without(words(text), self._unwanted)
        runs = list(self._runs(theirs))
        met = {run.first + step for run in runs if run.size > 1 for step in range(run.size)}
        quotations = []
        for run in runs:
            differing = {self._parting(run, theirs, side) for side in (-1, 1)} - {None}
            is_weighty = run.size > 2 or any(is_failing(word.text) for word in self._words_of(run))
            if is_weighty and any(self._is_name(place) for place in differing - met):
                return None  # the same words about another name or code
            if not differing and self._is_quotation(run, theirs):
                quotations.append(run)
        quotations = [run for run in quotations if not self._is_inside_another(run, theirs, met)]
        best = max(quotations, key=lambda run: run.size, default=None)
        if best is None or (best.at < _FEWEST_BEFORE and best.at + best.size == len(theirs)):
            return None
        return Quote(max(len(met), best.size) / len(self.words), theirs[best.at].start)

    def _telling_end(self, first: int) -> int:
        ends = range(first + 1, min(first + _LONGEST_CORE, len(self.words)) + 1)
        return next((end for end in ends if self._is_telling(first, end)), 0)

    def _has_clause(self, first: int, size: int) -> bool:
        return any(first <= start and stop <= first + size for start, stop in self._clauses)

    def _is_name(self, place: int | None) -> bool:
        return place is not None and self.words[place].sort != Sort.PLAIN

    def _is_inside_another(self, run: _Run, theirs: Sequence[Word], met: set[int]) -> bool:
        """Whether the text's phrase goes on to names of its own where the error has others."""
        for side, ours in ((-1, range(run.first)), (1, range(run.first + run.size, len(self.words)))):
            if any(_identifies(self.words[place]) and place not in met for place in ours):
                gap = self.words[run.first + run.size * (side > 0)].before
                if ":" not in gap and _END_OF_CLAUSE.search(gap) and self._has_clause(run.first, run.size):
                    continue  # the error's other names are in another sentence
                beyond = _rest_of_phrase(theirs, run.at + (run.size - 1) * (side > 0), side, ":" in gap)
                near = islice(beyond, len(ours) + _SLACK)
                if any(_identifies(word) and word.text not in self._places for word in near):
                    return True
        return False

    def _words_of(self, run: _Run) -> list[Word]:
        return self.words[run.first : run.first + run.size]

    def _runs(self, theirs: Sequence[Word]) -> Iterator[_Run]:
        """Every run that the two share and that cannot be made longer."""
        ours = self.words
        for at, word in enumerate(theirs):
            for first in self._places.get(word.text, ()):
                if not (first and at and ours[first - 1].text == theirs[at - 1].text):
                    pairs = zip(ours[first:], theirs[at : at + len(ours)], strict=False)
                    differs = (size for size, (one, other) in enumerate(pairs) if one.text != other.text)
                    yield _Run(first, next(differs, min(len(ours) - first, len(theirs) - at)), at)

    def _is_quotation(self, run: _Run, theirs: Sequence[Word]) -> bool:
        if self._is_telling(run.first, run.first + run.size):
            return True
        ours, following = self._words_of(run), theirs[run.at + run.size : run.at + run.size + 1]
        # After a colon, a class has a message of its own.
        has_message = is_label(ours[-1].text) and any(":" in word.before for word in following)
        if any(map(_is_speaking, ours)) and not has_message:
            return True
        # A code alone does not say which name was missing. A word in capitals, such as SDK, is seldom that.
        names = (word for word in self.words if word.text in self._subjects)
        name = next((word.text for word in names if word.is_quoted or not _is_acronym(word)), None)
        return any(map(_is_own_code, ours)) and (not name or any(word.text == name for word in theirs))

    def _is_telling(self, first: int, end: int) -> bool:
        run = self.words[first:end]
        own = [word for word in run if not is_generic(word.text) or word.sort == Sort.NAME]
        if not own:
            return False
        is_whole = len(run) == len(self.words) or (run == self._message and own[0].text.count("-") > 1)
        if is_whole or self._has_clause(first, len(run)):
            return True
        if len(run) < min(_SHORTEST_UNSPACED, _LEAST_SHARE * len(self._message)):
            return False
        # After a bar, `undefined` is a type.
        fails = any(
            (is_failing(word.text) and "|" not in word.before) or word.sort == Sort.CODE for word in run
        )
        has_subject = any(word.text in self._subjects for word in own)
        if any(word.is_unspaced for word in run):
            return fails and len(run) >= _SHORTEST_UNSPACED and len(own) >= 2 - has_subject
        if not fails:
            said = sum(word in self._message for word in run)
            return said >= _SHORTEST_CALM and len(own) >= 2 and 2 * said >= min(len(self._message), 12)
        if has_subject:
            return (
                len(run) >= _SHORTEST or is_label(run[0].text) or run[0].sort == Sort.CODE or _has_colon(run)
            )
        return len(run) >= _SHORTEST and len(own) >= 1 + bool(self._subjects)

    def _parting(self, run: _Run, theirs: Sequence[Word], side: int) -> int | None:
        """The place of the error's next word on that side, if the text has another word there."""
        place, at = (run.first - 1, run.at - 1) if side < 0 else (run.first + run.size, run.at + run.size)
        if not (0 <= place < len(self.words) and 0 <= at < len(theirs)):
            return None
        ours, other = self.words[place], theirs[at]
        our_gap, their_gap = self.words[place + (side < 0)].before, theirs[at + (side < 0)].before
        if is_label(ours.text) or is_label(other.text):
            return None
        is_same_gap = their_gap.split() == our_gap.split()
        if not (is_same_gap or _SAME_PHRASE[side].fullmatch(their_gap)) or their_gap.count("\n") > 1:
            return None
        if ours.sort != Sort.PLAIN:
            if other.sort == Sort.PLAIN:
                is_rival = not _is_writers_own(other, side) and _marks(their_gap) == _marks(our_gap)
                return place if is_rival and ours.sort != Sort.CODE and not other.is_unspaced else None
            return place if (ours.sort == Sort.CODE) == (other.sort == Sort.CODE) else None
        if side < 0 and ":" in our_gap and not all(is_label(word.text) for word in self.words[:place]):
            return None  # a cause is the same under whatever was being done, unless that names the program
        goes_on = their_gap.strip() == our_gap.strip() in ("", ":", "(") and not self._ends_soon(place, side)
        return place if goes_on and not _is_writers_own(other, side) else None

    def _ends_soon(self, place: int, side: int) -> bool:
        """Whether only links stand between the run and the end of the error's phrase."""
        for at in range(place, place + side * _SLACK, side):
            if self.words[at].text not in LINKS:
                return False
            if not 0 <= at + side < len(self.words) or self.words[at + (side > 0)].before.strip():
                return True
        return False


def _rest_of_phrase(theirs: Sequence[Word], last: int, side: int, has_colon: bool) -> Iterator[Word]:
    """A colon where the error has none is the writer's, as before a remedy."""
    for at in range(last + side, len(theirs) if side > 0 else -1, side):
        gap = theirs[at + (side < 0)].before
        if _END_OF_PHRASE.search(gap) or theirs[at].text in AROUND_A_QUOTE or (": " in gap and not has_colon):
            return
        yield theirs[at]


def _clauses(found: Sequence[Word]) -> Iterator[tuple[int, int]]:
    starts = [place for place, word in enumerate(found) if not place or _END_OF_CLAUSE.search(word.before)]
    return pairwise([*starts, len(found)])


def _says_much(clause: Sequence[Word]) -> bool:
    """Whether it tells an error by itself, however long the rest of the line is."""
    own = sum(not is_generic(word.text) for word in clause)
    if any(word.is_unspaced for word in clause):
        return own >= _SHORTEST_UNSPACED
    fails = any(is_failing(word.text) for word in clause)
    return own >= 2 and len(clause) >= (_SHORTEST if fails else _SHORTEST_CALM + 1)


def _is_speaking(word: Word) -> bool:
    is_spelt_so = word.sort != Sort.NAME and _SPEAKING.fullmatch(word.spelling)
    return bool(is_spelt_so) and not (is_generic(word.text) or _MISSING.search(word.text))


def _is_acronym(word: Word) -> bool:
    return word.spelling.isalpha() and word.spelling.isupper()


def _is_writers_own(word: Word, side: int) -> bool:
    return word.text in AROUND_A_QUOTE or (word.text in LINKS and (side < 0 or word.text not in CARRYING_ON))


def _identifies(word: Word) -> bool:
    return word.sort != Sort.PLAIN or (is_label(word.text) and not is_generic(word.text))


def _is_own_code(word: Word) -> bool:
    return word.sort == Sort.CODE and not word.text.isdecimal() and not is_generic(word.text)


def _has_colon(run: Sequence[Word]) -> bool:
    return any(":" in word.before for word in run[1:])


def _marks(gap: str) -> str:
    return gap.strip(" \n'\"`‘’“”")
