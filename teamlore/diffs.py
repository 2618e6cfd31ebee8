"""Reads a unified diff, as git or diff writes it."""

import codecs
import re
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from teamlore.errors import TeamloreError, invalid

MAX_DIFF_CHARACTERS = 3_000_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*+[mK]")
# No line of a hunk can start like these, since each starts with its mark.
_SECTION = re.compile(r"^(?=diff --git |(?:From|commit) [0-9a-f]{7})", re.MULTILINE)
_MERGE = re.compile(r"^diff --(?:cc|combined) ", re.MULTILINE)
_BINARY = re.compile(r"^Binary file(.*)$", re.MULTILINE)
_GIT_FACT = re.compile(r"^((?:rename|copy) (?:from|to)|(?:new|deleted) file mode) (.*)$", re.MULTILINE)
_NO_FILE = "/dev/null"


class Line(NamedTuple):
    mark: str  # "-", "+", or " " for context
    text: str


class Hunk(NamedTuple):
    """Each start is the number that the hunk's first line on that side has, or would have."""

    old_start: int
    new_start: int
    lines: list[Line]


class FileChange(NamedTuple):
    old_path: str  # empty for a new file
    new_path: str  # empty for a deleted one
    hunks: list[Hunk]  # none for a binary file, or one that was only renamed

    @property
    def path(self) -> str:
        return self.new_path or self.old_path

    @property
    def text(self) -> str:
        """The removed and added lines, without their marks."""
        return "\n".join(line.text for hunk in self.hunks for line in hunk.lines if line.mark != " ")


def changed_lines(diff: str) -> list[FileChange]:
    """In the diff's order. A series of commits can name a file twice, and a blank diff names none."""
    if len(diff) > MAX_DIFF_CHARACTERS:
        raise TeamloreError(
            "TOO_LARGE", f"a diff may have {MAX_DIFF_CHARACTERS:,} characters; leave out generated files"
        )
    diff = diff if "\n" in diff else diff.replace("\r", "\n")
    diff = re.sub(r"(?<!\r)\r++\n", "\n", _COLOUR.sub("", diff.removeprefix("\ufeff")) + "\n")
    if _MERGE.search(diff):
        raise invalid("that is the combined diff of a merge; diff it against one parent")
    sections = [each for each in _SECTION.split(diff) if each.startswith("diff --git ")]
    try:
        changes = [*map(_git_change, sections)] or [*map(_plain_change, _parse(diff))]
    except (UnidiffParseError, ValueError):
        raise invalid("the diff is cut short or damaged: a hunk does not match its @@ line") from None
    if diff.strip() and not changes:
        raise invalid("that is not a unified diff; make one with `git diff` or `diff -u`")
    return changes


def _parse(diff: str) -> PatchSet:
    def as_headers(binary: re.Match[str]) -> str:
        old, _, new = binary[1].removeprefix("s ").removesuffix(" differ").partition(" and ")
        return f"--- {old}\n+++ {new}\nbinary" if new else "binary"

    # unidiff's own pattern for these lines takes quadratic time.
    return PatchSet(_BINARY.sub(as_headers, diff))


def _git_change(section: str) -> FileChange:
    """unidiff guesses a git header's paths, and guesses wrong if they hold spaces."""
    header, _, body = section.partition("\n--- ")
    header = "\n".join(line.rstrip(" ") for line in header.split("\n"))  # a pasted diff may pad its lines
    facts = {name: _unquoted(value) for name, value in _GIT_FACT.findall(header)}
    if renamed := facts.get("rename to") or facts.get("copy to"):
        old, new = facts.get("rename from", ""), renamed
    else:
        both = header.partition("\n")[0].removeprefix("diff --git ")
        old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
        if body and old.partition("/")[2] != new.partition("/")[2]:  # two files, with --no-index
            return _plain_change(_first_file(body))
        old, new = _without_prefixes(_unquoted(old), _unquoted(new))
    return FileChange(
        "" if "new file mode" in facts else old,
        "" if "deleted file mode" in facts else new,
        _hunks(_first_file(body)) if body else [],
    )


def _first_file(body: str) -> PatchedFile:
    file, *_ = _parse(f"--- {body}")
    return file


def _plain_change(file: PatchedFile) -> FileChange:
    old, new = (_unquoted(name.strip()) for name in (file.source_file, file.target_file))
    if _NO_FILE in (old, new):
        old, new = ("" if name == _NO_FILE else re.sub(r"^[ab.]/", "", name) for name in (old, new))
    else:
        old, new = _without_prefixes(old.removeprefix("./"), new.removeprefix("./"))
    return FileChange(old, new, _hunks(file))


def _without_prefixes(old: str, new: str) -> tuple[str, str]:
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
    is_prefixed = (old_top, new_top) == ("a", "b") or (old_top != new_top and old_rest == new_rest)
    return (old_rest, new_rest) if is_prefixed and old_rest and new_rest else (old, new)


def _unquoted(path: str) -> str:
    """git writes an unusual path as a C string of its UTF-8 bytes."""
    if not (path.startswith('"') and path.endswith('"')):
        return path
    return codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


def _hunks(file: PatchedFile) -> list[Hunk]:
    return [
        Hunk(
            # An empty side is numbered by the line before it.
            hunk.source_start + (not hunk.source_length),
            hunk.target_start + (not hunk.target_length),
            [
                Line(line.line_type, line.value.removesuffix("\n").removeprefix("\ufeff"))
                for line in hunk
                if line.line_type in ("-", "+", " ")
            ],
        )
        for hunk in file
    ]
