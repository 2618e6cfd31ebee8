"""Cuts a diff or a specification into parts, each of which is short enough to be a prompt of its own."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from teamlore.diffs import changed_lines
from teamlore.errors import TeamloreError
from teamlore.services.retrieval.cutting import spans

MAX_SPEC_CHARACTERS = 200_000

_PART_SIZE = 320  # bytes. In a longer part, the one sentence that matters is drowned out
# Before a heading, a list item or a table's row, and after a paragraph. A heading stays with what follows it.
_NEW_POINT = re.compile(r"^(?=\#+\s|[ \t]*+(?:[-*+|]|\d++[.)])\s)|\n\n", re.MULTILINE)
_AFTER_HEADING = re.compile(r"^(\#++ [^\n]*+)\s++(?!\#)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Review:
    diff: str
    paths: list[str]  # that the diff touches
    spec_parts: list[str]
    diff_parts: list[str]  # the files take turns, so that one long file cannot use up the allowance

    @classmethod
    def of(cls, diff: str, spec: str) -> "Review":
        if len(spec) > MAX_SPEC_CHARACTERS:
            raise TeamloreError(
                "TOO_LARGE",
                f"a specification may have {MAX_SPEC_CHARACTERS:,} characters; review it in parts",
            )
        changes = changed_lines(diff)
        paths = (path for change in changes for path in (change.new_path, change.old_path) if path)
        by_file = [_parts("\n".join(map(str.strip, each.text.splitlines()))) for each in changes]
        in_turns = (part for turn in zip_longest(*by_file) for part in turn if part)
        points = _NEW_POINT.split(
            _AFTER_HEADING.sub(r"\1: ", "\n".join(map(str.rstrip, spec.removeprefix("\ufeff").splitlines())))
        )
        spec_parts = (part for point in points for part in _parts(point))
        return cls(diff, [*dict.fromkeys(paths)], [*dict.fromkeys(spec_parts)], [*dict.fromkeys(in_turns)])

    @property
    def parts(self) -> list[str]:
        return [*self.spec_parts, *self.diff_parts]


def _parts(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text, 0, len(text), _PART_SIZE)]
