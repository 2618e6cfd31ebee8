"""Keeps the code of a source file out of what is removed.

A passage is a part that is not code, such as the inside of a string or comment, less any `${…}` in it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property

from teamlore.redaction.rule import Found

Span = tuple[int, int]
# Gives a text's passages in order, as offsets of characters. None is empty, and no two touch.
FindPassages = Callable[[str], list[Span]]

_LINE_BREAK = re.compile(r"\\?\r?\n")
_NO_CLOSING_SIGN = re.compile(r"""(?<=\n)(?!["'`${*)<])""")
_JOIN = re.compile(r"""["'][\s\\]*+\+?\s*+[bruL]?["']""")


class Source:
    """Passages are found on first use, so a file with nothing that looks like a secret is never parsed."""

    def __init__(self, text: str, find_passages: FindPassages) -> None:
        self._text = text
        self._find_passages = find_passages

    def is_in_passage(self, offset: int) -> bool:
        return bool(self._overlapping(offset, offset + 1))

    def with_joined_strings(self, secrets: list[Found]) -> list[Found]:
        """A secret that fills its string goes on in those that are joined to it, as in `"ab" + "cd"`."""
        extended: list[Found] = []
        for start, end, kind in secrets:
            is_new = not extended or extended[-1].end <= start
            if is_new and self._passage_ends.get(start) == end:
                while (join := _JOIN.match(self._text, end)) and join.end() in self._passage_ends:
                    end = self._passage_ends[join.end()]
            extended.append(Found(start, end, kind))
        return extended

    def remains_of(self, start: int, end: int) -> str:
        """What a secret leaves behind: its line breaks, and the code between its passages."""
        if not self.is_in_passage(start) or self._runs_on_unquoted(start):
            return "".join(_LINE_BREAK.findall(self._text, start, end))
        remains = []
        for index in self._overlapping(start, end):
            first, last = self._passages[index]
            remains += [
                self._text[start:first],
                *_LINE_BREAK.findall(self._text, max(start, first), min(end, last)),
            ]
            start = last
        return "".join([*remains, self._text[start:end]])

    def _runs_on_unquoted(self, start: int) -> bool:
        """A key pasted without quotes starts in a passage, but its later lines may read as code."""
        _, end = self._passages[self._overlapping(start, start + 1).start]
        return bool(_NO_CLOSING_SIGN.match(self._text, end))

    def _overlapping(self, start: int, end: int) -> range:
        """Indexes into the passages."""
        first = bisect_right(self._passages, start, key=lambda span: span[1])
        return range(first, bisect_left(self._passages, end, key=lambda span: span[0]))

    @cached_property
    def _passages(self) -> list[Span]:
        return self._find_passages(self._text)

    @cached_property
    def _passage_ends(self) -> dict[int, int]:
        return dict(self._passages)
