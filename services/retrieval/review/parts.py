"""Cuts a diff or a specification into parts, each of which is short enough to be a prompt of its own."""

from dataclasses import dataclass
from itertools import zip_longest

from teamlore.diffs import changed_lines
from teamlore.errors import TeamloreError
from teamlore.services.retrieval.cutting import spans

MAX_SPEC_CHARACTERS = 200_000
MOST_DIFF_PARTS = 200

_PART_SIZE = 320  # bytes. In a longer part, the one sentence that matters is drowned out
_MOST_FULL_SPEC_PARTS = 150  # a longer specification has longer parts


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
        by_file = [_parts("\n".join(map(str.strip, each.text.splitlines())), _PART_SIZE) for each in changes]
        in_turns = (part for turn in zip_longest(*by_file) for part in turn if part)
        spec = spec.replace("\r\n", "\n")
        spec_size = max(_PART_SIZE, len(spec.encode()) // _MOST_FULL_SPEC_PARTS)
        return cls(diff, [*dict.fromkeys(paths)], _parts(spec, spec_size), [*dict.fromkeys(in_turns)])

    @property
    def parts(self) -> list[str]:
        return [*self.spec_parts, *self.diff_parts]


def _parts(text: str, size: int) -> list[str]:
    return [text[start:end] for start, end in spans(text, 0, len(text), size)]
