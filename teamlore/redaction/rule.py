"""The form of Teamlore's own rules, and how they are run."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import re2

from teamlore.redaction.values import is_generated
from teamlore.redaction.view import REMOVED

_REREAD_LENGTH = 40
# Not the end of a longer name, nor a name such as `ASIAPACIFICSOUTHEAST`.
_APART_WITH_DIGIT = re.compile(r"(?<!\w)\D*+\d", re.ASCII)
# `re` takes each for a letter of some label, but `lower` does not turn it into that letter.
_ODD_CASE = "İıſᲂᲄᲅ"
# The hint of a rule that has no word to go by. Unlike other hints, it is a pattern.
BASE64_RUN = "[a-z0-9/+]{40}"


class Found(NamedTuple):
    start: int
    end: int
    kind: str


class Rule:
    """A verbose pattern whose group `secret` is removed if `accept` agrees.

    `hints` are lower-case words, one of which is in every match: most text has none and skips the pattern.
    If they are common, give `starts` too, the words a match can begin with: it is tried only at those.
    In source code a rule applies only to strings and comments, unless its form is `unmistakable`.
    Classes such as `\\w` and `\\b` are ASCII, so Chinese or Japanese next to a secret is a boundary.
    Patterns run on a backtracking engine: bound each repeat, or make it possessive and start it only once.
    """

    def __init__(
        self,
        kind: str,
        hints: str,
        pattern: str,
        accept: Callable[[re.Match[str]], bool] = lambda _: True,
        starts: str = "",
        unmistakable: bool = False,
    ) -> None:
        self.kind = kind
        self.hints = frozenset(hints.split())
        self.starts = frozenset(starts.split())
        self.accept = accept
        self.unmistakable = unmistakable
        self._pattern = pattern

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._pattern, re.ASCII | re.VERBOSE)


class Vocabulary:
    """Tells in one pass which of the rules' words a text holds."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._words = sorted({word for rule in rules for word in rule.hints | rule.starts})
        self._set = re2.Set.SearchSet()
        for word in self._words:
            self._set.Add(word if word == BASE64_RUN else re2.escape(word))
        self._set.Compile()

    def words_in(self, lowered: str) -> set[str]:
        return {self._words[index] for index in self._set.Match(lowered.encode(errors="replace")) or ()}


class Search:
    """Runs rules on one text. `is_text` says whether an offset is outside code."""

    def __init__(self, text: str, vocabulary: Vocabulary, is_text: Callable[[int], bool]) -> None:
        self._is_text = is_text
        self._text = text
        self._lowered = text.lower()
        self._words = vocabulary.words_in(self._lowered)
        self._places: dict[str, list[int]] = {}  # Rules share most of their words.

    def find(self, rules: Iterable[Rule]) -> Iterator[Found]:
        for rule in rules:
            if rule.hints.isdisjoint(self._words):
                continue
            next_match, position = self._matcher(rule), 0
            while match := next_match(position):
                if match["secret"].strip(REMOVED) and rule.accept(match) and not self._is_code(rule, match):
                    yield Found(*match.span("secret"), rule.kind)
                    position = match.end()
                else:
                    # A harmless value may hold the next label, as in `token=a|password=b`. Going back only
                    # so far keeps the time linear.
                    position = max(match.start("secret"), match.start() + 1, match.end() - _REREAD_LENGTH)

    def _is_code(self, rule: Rule, match: re.Match[str]) -> bool:
        start, end = match.span("secret")
        if (
            rule.unmistakable
            and _APART_WITH_DIGIT.match(self._text, start, end)
            and is_generated(match["secret"].replace(" ", ""))
        ):
            return False
        return not self._is_text(start)

    def _matcher(self, rule: Rule) -> Callable[[int], re.Match[str] | None]:
        """A function that gives the rule's first match from a position on."""
        text, pattern = self._text, rule.pattern
        if not rule.starts or any(letter in text for letter in _ODD_CASE):
            return partial(pattern.search, text)
        starts = sorted(start for word in rule.starts & self._words for start in self._places_of(word))

        def next_match(position: int) -> re.Match[str] | None:
            for index in range(bisect_left(starts, position), len(starts)):
                if match := pattern.match(text, starts[index]):
                    return match
            return None

        return next_match

    def _places_of(self, word: str) -> list[int]:
        if word not in self._places:
            self._places[word], place = [], -1
            while (place := self._lowered.find(word, place + 1)) >= 0:
                self._places[word].append(place)
        return self._places[word]
