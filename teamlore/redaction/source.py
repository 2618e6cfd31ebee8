"""Tells the strings and comments of source code from the code around them.

It reads Python, JavaScript, TypeScript, Go, Java, Rust, C and C++. A passage is the inside of a string or
comment, less any `${…}` in it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from teamlore.redaction.rule import Found

Span = tuple[int, int]

# An alternative's last group is its inside. One without a group is code that only looks like an opening.
# A form of several lines that is never closed runs to the end, so that nothing is searched twice.
_EVERYWHERE = r"""
      \\.
    | //[/!]?(?P<comment>[^\n]*+)
    | /\*(?P<block>(?s:.*?))(?:\*/|\Z)
    | \#(?P<remark>[^\n]*+)
    | (?P<three>"{3}|'{3})(?P<long>(?s:\\.|(?!(?P=three)).)*+)(?:(?P=three)|\Z)
    | '(?P<single>(?:[^'\\\n]++|\\\r?(?s:.))*+)'
    | "(?P<double>(?:[^"\\\n]++|\\\r?(?s:.))*+)" """
_PYTHON = r"""
      (?:(?<=[\w)\]][ ])|(?<=[\w)\]]))//                            # division
    | (?<=[a-z\d]:[ ])"(?:[a-z_]++\.)*+[A-Z][A-Za-z.\[\]|, ]*+"     # a type in quotes
"""
_BRACES = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}"
_GO = r"`(?P<raw>[^`]*+)(?:`|\Z)"
_C_LIKE = rf"""
      (?<=r)(?P<hashes>\#{{1,9}})"(?P<rust>(?s:.*?))(?:"(?P=hashes)|\Z)
    | (?<=\br)"(?P<folder>[^"\n]*\\)"(?=[;,)])                      # r"C:\"
    | (?<=R)"(?P<tag>[\w*=-]{{0,16}})\((?P<cpp>(?s:.*?))(?:\)(?P=tag)"|\Z)
    | `(?P<template>(?:\${_BRACES}|\\(?s:.)|[^`])*+)(?:`|\Z)
    | \#(?: (?<=\.\#) | (?<=\br\#) | !?\[ | \] | \#(?=[ ]?\w)(?<=\S\#\#)
          | (?:define|if|ifn?def|elif|include)\b | [ \t]++(?:ifn?def\b|define(?=[ \t]++\w*[A-Z_])) )
    | (?<=[&<])'\w++(?!')(?:(?:,|:|[ ]\+)[ ]'\w++(?!'))*+           # lifetimes
    | '(?:[a-z]|static)(?=>|,[ ][A-Z]:|[ ]\+[ ][A-Z?]) | (?<=\d)'   # more of them, and 1'000
    | (?:(?<=[(\[=,:!\t])|(?<=[=,:&|?> ][ ])|(?<=return[ ]))
      /(?![\s/*>])(?P<regex>(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){{0,80}}+\]){{1,200}}+)/
    | (?<![=-])[>}}](?P<jsx>(?:[^<>{{}}"'`/;=]|/(?!\*)|\b'\b)++)
      (?=</|<(?:a|b|br|code|em|i|span|strong)[ />]|\{{[\w.]{{1,80}}\}}[^<>{{}};]{{0,80}}</)
"""
_PRIVATE_MEMBER = r"\#(?=[\w$])"
_RUST_LINES = r"""(?:(?<=[(\s])|(?<=\b[br]))"(?P<lines>(?:[^"\\]++|\\(?s:.))*+)"(?=\s*+[;,).])"""

_GO_FILE = re.compile(r"^package \w+[ \t\r]*(?://.*)?$", re.MULTILINE)
_PYTHON_FILE = re.compile(
    r"^(?: {0,8}(?:async )?def \w+\(|from [\w.]+ import |import [\w.]+\r?$|class \w+(?:\(.*\))?:\r?$)",
    re.MULTILINE,
)
# How a file begins that may quote Python, but is not Python.
_C_LIKE_FILE = re.compile(
    r"""\s*+(?:/[/*]|\#(?:include|pragma|ifndef)\b|"""
    r"""(?:const|let|var|use|fn|package|export|function) [^\n]*[;{`]\r?\n|import [^\n]*["'])"""
)
_TEMPLATE_HOLE = re.compile(rf"\\.|(?P<hole>\${_BRACES})")
_FORMAT_HOLE = re.compile(rf"\{{\{{|(?P<hole>{_BRACES})")
_FORMAT_PREFIX = re.compile(r"""\b(?:[ft]r?|r[ft])\Z""", re.IGNORECASE)
_STRINGS = ("single", "double", "long")
_LINE_BREAK = re.compile(r"\\?\r?\n")
_JOIN = re.compile(r"""["'][\s\\]*+\+?\s*+[bruL]?["']""")


def _pattern_for(text: str) -> re.Pattern[str]:
    """Where the languages read the same signs differently, the file's own lines tell which it is."""
    if _PYTHON_FILE.search(text) and not _C_LIKE_FILE.match(text) and not _GO_FILE.match(text):
        forms = [_PYTHON, _EVERYWHERE]
    elif _GO_FILE.search(text):
        forms = [_GO, _EVERYWHERE]
    else:
        forms = [_C_LIKE, *([_PRIVATE_MEMBER] if "this.#" in text else []), _EVERYWHERE, _RUST_LINES]
    return re.compile(rf"""(?=[/\#"'`>}}\\])(?:{"|".join(forms)})""", re.VERBOSE)


class Source:
    """Passages are found on first use, so a file with nothing that looks like a secret is never read."""

    def __init__(self, text: str) -> None:
        self._text = text

    def is_in_passage(self, offset: int) -> bool:
        return bool(self._overlapping(offset, offset + 1))

    def with_joined_strings(self, secrets: list[Found]) -> list[Found]:
        """A secret that fills its string goes on in those that are joined to it, as in `"ab" + "cd"`."""
        extended: list[Found] = []
        for start, end, kind in secrets:
            index = self._overlapping(start, end).start
            is_new = not extended or extended[-1].end <= start
            if is_new and self._passages[index : index + 1] == [(start, end)]:
                while index + 1 < len(self._passages) and _JOIN.fullmatch(
                    self._text, end, self._passages[index + 1][0]
                ):
                    index += 1
                    end = self._passages[index][1]
            extended.append(Found(start, end, kind))
        return extended

    def remains_of(self, start: int, end: int) -> str:
        """What a secret leaves behind: its line breaks, and the code between its passages."""
        if not self.is_in_passage(start):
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

    def _overlapping(self, start: int, end: int) -> range:
        """Indexes into the passages."""
        first = bisect_right(self._passages, start, key=lambda span: span[1])
        return range(first, bisect_left(self._passages, end, key=lambda span: span[0]))

    @cached_property
    def _passages(self) -> list[Span]:
        pattern = _pattern_for(self._text)
        return [(start, end) for start, end in self._read(pattern, 0, len(self._text)) if start < end]

    def _read(self, pattern: re.Pattern[str], start: int, end: int) -> Iterator[Span]:
        for match in pattern.finditer(self._text, start, end):
            if not match.lastgroup:
                continue
            position, last = match.span(match.lastgroup)
            for hole in self._holes(match):
                yield position, hole.start()
                yield from self._read(pattern, *hole.span())
                position = hole.end()
            yield position, last

    def _holes(self, match: re.Match[str]) -> list[re.Match[str]]:
        kind, opening = match.lastgroup, match.start()
        if kind == "template":
            holes = _TEMPLATE_HOLE
        elif kind in _STRINGS and _FORMAT_PREFIX.search(self._text, max(0, opening - 2), opening):
            holes = _FORMAT_HOLE
        else:
            return []
        return [hole for hole in holes.finditer(self._text, *match.span(kind)) if hole["hole"]]
