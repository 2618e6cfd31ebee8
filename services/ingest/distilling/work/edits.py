"""What a tool call writes into files, in each of the forms that agents give it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from teamlore.services.ingest.short_term.calls import fields_of, storable_text
from teamlore.services.ingest.short_term.commands import writes_a_file

_OLD_KEYS = ("old_string", "oldString", "old_str", "old_text", "oldText", "search")
_NEW_KEYS = (
    "new_string",
    "newString",
    "new_str",
    "new_text",
    "newText",
    "replace",
    "new_source",
    "code_edit",
)
_WHOLE_KEYS = ("content", "contents", "file_text", "text")
_PATCH_HEADING = re.compile(r"^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?)(.+)", re.MULTILINE)
_REPLACEMENT = re.compile(r"^(?:<{5,} SEARCH|={5,}|>{5,} REPLACE)\s*?$", re.MULTILINE)
_ECHOED = re.compile(r"""\b(?:echo|printf) (?:-\w )?(?:'([^']*)'|"([^"]*)"|([^>]*)) *>""")
_SUBSTITUTION = re.compile(r"""['" ]s([/|#])((?:(?!\1).)*+)\1((?:(?!\1).)*+)\1""")


@dataclass(frozen=True)
class Edit:
    path: str
    before: str
    after: str
    is_whole: bool = False  # `after` is the whole file, and what it held is not known

    @property
    def added(self) -> list[str]:
        return _lines_not_in(self.after, self.before)

    @property
    def removed(self) -> list[str]:
        return _lines_not_in(self.before, self.after)


def edits_of(given: str, command: str, files: Sequence[str]) -> list[Edit]:
    """`files` are those that the call is known to write. One whose change cannot be read has empty texts."""
    fields = fields_of(given)
    text = command or next((each for each in map(storable_text, fields.values()) if "\n" in each), given)
    path = files[0] if files else ""
    if not command and (found := [*_of_fields(path, fields)]):
        return found
    if "*** Begin Patch" in text or "\n+++ " in text:
        return [*_of_patch(text)]
    if len(pieces := _REPLACEMENT.split(text)) > 2:
        path = path or pieces[0].strip().partition("\n")[0]
        return [Edit(path, before, after) for before, after in zip(pieces[1::3], pieces[2::3], strict=False)]
    if len(files) == 1 and (edit := _of_command(path, command or given)):
        return [edit]
    return [Edit(file, "", "") for file in files]


def _lines_not_in(text: str, other: str) -> list[str]:
    others = {line.strip() for line in other.splitlines()}
    return [line for each in text.splitlines() if (line := each.strip()) and line not in others]


def _of_fields(path: str, fields: Mapping[str, Any]) -> Iterator[Edit]:
    several = fields.get("edits")
    for each in several if isinstance(several, list) else [fields]:
        if isinstance(each, dict):
            before, after, whole = (
                next((storable_text(each[key]) for key in keys if key in each), "")
                for keys in (_OLD_KEYS, _NEW_KEYS, _WHOLE_KEYS)
            )
            if before or after or whole:
                yield Edit(path, before, after or whole, is_whole=not (before or after))


def _of_patch(patch: str) -> Iterator[Edit]:
    pieces = _PATCH_HEADING.split(patch)
    for verb, path, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        lines = [line for line in body.splitlines() if not line.startswith("--- ")]
        before, after = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "-+")
        yield Edit(path.strip(), before, after, is_whole=verb == "Add")


def _of_command(path: str, command: str) -> Edit | None:
    first, _, rest = command.partition("\n")
    if rest.rstrip().endswith("end_of_edit") or ("<<" in first and rest):
        body = rest.rstrip().rpartition("\n")[0]
        return Edit(path, "", body, is_whole="<<" in first and ">>" not in first and " -a " not in first)
    if found := _ECHOED.search(first):
        return Edit(path, "", "".join(found.groups("")))
    if writes_a_file(first) and (found := _SUBSTITUTION.search(first)):
        return Edit(path, found[2], found[3])
    return None
