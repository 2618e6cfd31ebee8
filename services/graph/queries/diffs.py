"""Finds the symbols that a diff touches. The snapshot may be its old side, its new side or near either."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from teamlore.diffs import FileChange, Hunk, Line
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.snapshot import Snapshot

# A hunk that has moved is looked for at this many places.
_PLACES_TRIED = 12


class Touched(NamedTuple):
    symbols: list[Symbol]
    unmatched: list[str]  # the files in which most of some hunk's lines were not found


async def touched_symbols(snapshot: Snapshot, changes: Sequence[FileChange]) -> list[Symbol]:
    return (await match_diff(snapshot, changes)).symbols


async def match_diff(snapshot: Snapshot, changes: Sequence[FileChange]) -> Touched:
    """The innermost symbol around each change, in the diff's order.

    A file itself is touched by a change outside its definitions, and by being renamed, added or deleted.
    """
    found = [(path, change) for change in changes if (path := path_in(snapshot, change))]
    sources = await snapshot.sources({path for path, _ in found})

    def touched() -> Touched:
        files = {path: _File(snapshot.outlines[path].symbols, source) for path, source in sources.items()}
        ids = (symbol.id for path, change in found for symbol in files[path].touched_by(change))
        symbols = [snapshot.symbols[each] for each in dict.fromkeys(ids)]
        return Touched(symbols, sorted(path for path, file in files.items() if file.lacks_a_hunk))

    return await asyncio.to_thread(touched)


def path_in(snapshot: Snapshot, change: FileChange) -> str:
    """Empty if it is no source file of the snapshot."""
    return next((path for path in (change.new_path, change.old_path) if path in snapshot.outlines), "")


class _File:
    def __init__(self, symbols: list[Symbol], source: str) -> None:
        self._file = symbols[0]
        self.lacks_a_hunk = False
        self._lines = dict(enumerate((line.rstrip() for line in source.split("\n")), 1))
        self._places = defaultdict(list)
        for number, line in self._lines.items():
            self._places[line].append(number)
        # By line, outermost first.
        self._around: dict[int, list[Symbol]] = defaultdict(list)
        for symbol in sorted(symbols[1:], key=lambda each: (each.start - each.end, len(each.name))):
            for number in range(symbol.start, symbol.end + 1):
                self._around[number].append(symbol)

    def touched_by(self, change: FileChange) -> Iterator[Symbol]:
        if change.old_path != change.new_path:
            yield self._file
        for hunk in change.hunks:
            mark, number = self._locate(hunk)
            for is_context, group in groupby(hunk.lines, lambda line: line.mark == " "):
                run = list(group)
                here = [line.text for line in run if line.mark in (mark, " ")]
                written = [number + offset for offset, text in enumerate(here) if text.strip()]
                if not is_context and written:
                    yield from ((self._around[each] or [self._file])[-1] for each in written)
                elif not is_context:
                    yield from self._taking_in(run, number)
                number += len(here)

    def _locate(self, hunk: Hunk) -> tuple[str, int]:
        """The mark of the side that this file shows, and the line where the hunk starts in it."""
        has_context = any(line.mark == " " for line in hunk.lines)
        options = []
        for mark, stated in (("+", hunk.new_start), ("-", hunk.old_start)):
            side = [line.text.rstrip() for line in hunk.lines if line.mark in (mark, " ")]
            for start in {stated, *(self._starts(side) if has_context else ())}:
                # Not all need match: secrets were removed from the source, and it may have moved on.
                same = sum(self._lines.get(start + offset) == text for offset, text in enumerate(side))
                options.append((2 * same - len(side), -abs(start - stated), mark, start))
        self.lacks_a_hunk |= max(options)[0] < 0
        return max(options)[2:]

    def _starts(self, side: list[str]) -> list[int]:
        """Where its rarest lines would put it."""
        seen = [(places, offset) for offset, text in enumerate(side) if (places := self._places.get(text))]
        rarest = sorted(seen, key=lambda each: len(each[0]))[:_PLACES_TRIED]
        starts = (place - offset for places, offset in rarest for place in places[:_PLACES_TRIED])
        return list(dict.fromkeys(starts))[:_PLACES_TRIED]

    def _taking_in(self, run: list[Line], below: int) -> Iterator[Symbol]:
        """What would hold lines that this side lacks, and that belong just above line `below`."""
        texts = [line.text for line in run if line.text.strip()]
        if not texts:
            return
        if all(text.lstrip().startswith(("@", "#[")) for text in texts) and self._around[below]:
            yield self._around[below][-1]  # its decorator
            return
        above = next((each for each in range(below - 1, below - 10, -1) if self._lines.get(each)), 0)
        holders = [
            symbol
            for symbol in self._around[above]
            # A body with no closing line goes on for as long as it is indented.
            if symbol.end >= below or _indent(texts[0]) > _indent(self._lines.get(symbol.start, ""))
        ]
        yield (holders or [self._file])[-1]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
