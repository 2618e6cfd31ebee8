"""A page's sections, and the fields such as `Status: accepted` that it opens with."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, takewhile
from typing import NamedTuple

from teamlore.pages.blocks import BOLD_HEADING, CELL, Block, plain

_NUMBERING = re.compile(r"^[\W_]*+(?:(?:\d[\d.]*+|[一二三四五六七八九十]++(?=[、.．)）]))[\W_]*+)?")
_FIELD = re.compile(r"[\W_]{0,4}(\w[\w /()'-]{0,30}?)[ \t]{0,9}(?:[:：](?!//)|\|)(.*)")
_ABOUT_ITSELF = re.compile(
    r"(?:document |adr |decision |record )?(?:meta ?data|meta|info(?:rmation)?|properties|details|header)"
    r"|preamble|(?:table of )?contents|元数据|元信息|(?:基本|文档)信息|目录"
)
_MOST_HEADER_BLOCKS = 40


class Field(NamedTuple):
    name: str  # as `name_of` gives it
    words: str


def name_of(label: str) -> str:
    """A heading or label without its number, ornaments and letter case."""
    name = _NUMBERING.sub("", plain(label[:200]).casefold())
    return " ".join(re.sub(r"\{#[\w-]+\}|[\W_]", " ", name).split())


def field_in(line: str) -> Field | None:
    found = _FIELD.match(line)
    return Field(name_of(found[1]), found[2].strip(" \t|:：")) if found else None


class Outline:
    def __init__(self, blocks: Sequence[Block], title: str) -> None:
        self.blocks = blocks
        self._headings = [(at, name_of(block.words)) for at, block in enumerate(blocks) if block.level]
        self._headings = [(at, name) for at, name in self._headings if name]
        # The heading that the page opens with is its title, unless it is one of several alike.
        if self._headings:
            (at, name), *later = self._headings
            is_above = blocks[at].level < BOLD_HEADING and all(
                blocks[other].level > blocks[at].level for other, _ in later
            )
            if (
                is_above
                or name == name_of(title)
                or (blocks[at].level == 1 and re.search(r"\d", blocks[at].text))
            ):
                self._headings = later

    def sections(self, named: re.Pattern[str], *, top: bool = False) -> Iterator[list[Block]]:
        """Each begins with its heading. With `top`, not those that lie inside another."""
        above, end = BOLD_HEADING, 0
        for at, name in self._headings:
            level = self.blocks[at].level
            if at >= end and named.fullmatch(name) and not (top and level > above):
                end = at + 1
                while end < len(self.blocks) and not 0 < self.blocks[end].level <= level:
                    end += 1
                yield list(self.blocks[at:end])
            if not _ABOUT_ITSELF.fullmatch(name):
                above = min(above, level)

    def has(self, named: re.Pattern[str]) -> bool:
        return any(named.fullmatch(name) for _, name in self._headings)

    @cached_property
    def header(self) -> list[Block]:
        """What comes before its first section."""
        starts = (
            at
            for at, name in self._headings
            if not (_ABOUT_ITSELF.fullmatch(name) or self._is_field_or_banner(self.blocks[at]))
        )
        return list(self.blocks[: min(next(starts, len(self.blocks)), _MOST_HEADER_BLOCKS)])

    @staticmethod
    def _is_field_or_banner(heading: Block) -> bool:
        found = field_in(heading.text)
        return heading.level == BOLD_HEADING or bool(
            found and found.words and not re.search(r"\d|option", found.name)
        )

    @cached_property
    def fields(self) -> list[Field]:
        found: list[Field] = []
        for table, blocks in groupby(self.header, key=lambda block: block.table):
            found += (_of_table if table else _of_lines)(list(blocks))
        return found


def _of_table(rows: Sequence[Block]) -> list[Field]:
    """Names are down its side, or along its top if it has one row of values. A longer one is a list."""
    cells = [row.words.split(CELL) for row in rows]
    down = [Field(name_of(row[at]), row[at + 1]) for row in cells for at in range(0, len(row) - 1, 2)]
    along = [Field(name_of(name), words) for name, words in zip(cells[0], cells[-1], strict=False)]
    return [*(along if len(cells) == 2 else []), *(down if len(cells[0]) in (2, 4) else [])]


def _of_lines(blocks: Sequence[Block]) -> Iterator[Field]:
    """A name alone on its line takes the line or the list that follows."""
    lines = [(line, block) for block in blocks for line in block.words.splitlines()[:_MOST_HEADER_BLOCKS]]
    for at, (line, _) in enumerate(lines):
        parts = [each for part in re.split(r" [|·•] (?=[\w ]{1,20}[:：])", line) if (each := field_in(part))]
        yield from (each for each in parts if each.words)
        if len(line) < 30 and not any(each.words for each in parts):
            after = lines[at + 1 : at + _MOST_HEADER_BLOCKS]
            values = [*takewhile(lambda each: each[1].is_item and not field_in(each[0]), after)] or after[:1]
            yield from (
                Field(name_of(line), value.lstrip(": ")) for value, _ in values if not field_in(value)
            )
