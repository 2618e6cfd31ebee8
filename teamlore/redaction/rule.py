"""The form of Teamlore's own rules, and how they are run."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from teamlore.redaction.view import REMOVED

_REREAD_LENGTH = 40


class Found(NamedTuple):
    start: int
    end: int
    kind: str


class Rule:
    """A verbose pattern whose group `secret` is removed if `accept` agrees.

    `hints` are lower-case words, one of which is in every match: most text has none and skips the pattern.
    Classes such as `\\w` and `\\b` are ASCII, so Chinese or Japanese next to a secret is a boundary.
    Patterns run on a backtracking engine: bound each repeat, or make it possessive and start it only once.
    """

    def __init__(
        self,
        kind: str,
        hints: str,
        pattern: str,
        accept: Callable[[re.Match[str]], bool] = lambda _: True,
    ) -> None:
        self.kind = kind
        self.hints = hints.split() or [""]
        self.pattern = re.compile(pattern, re.ASCII | re.VERBOSE)
        self.accept = accept


def find(rules: Sequence[Rule], text: str) -> Iterator[Found]:
    lowered = text.lower()
    for rule in rules:
        if not any(map(lowered.__contains__, rule.hints)):
            continue
        position = 0
        while match := rule.pattern.search(text, position):
            if match["secret"].strip(REMOVED) and rule.accept(match):
                yield Found(*match.span("secret"), rule.kind)
                position = match.end()
            else:
                # A harmless value may hold the next label, as in `token=a|password=b`. Going back only so
                # far keeps the time linear.
                position = max(match.start("secret"), match.start() + 1, match.end() - _REREAD_LENGTH)
