"""Shows a change. Settings hold keys of every shape, so none of the user's own values is shown."""

import difflib
import re
from collections.abc import Iterator

from teamlore.hooks.setup.plans import Change

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_PARTS = re.compile(
    rf"""(?P<name>(?:{_STRING}|'[^'\n]*+')(?=\s*[:=]))"""
    rf"""|(?P<value>\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|{_STRING}|'[^'\n]*+')"""
    r"|(?P<comment>//.*|#.*|/\*[\s\S]*?\*/)"
)
_OUR_WORDS = re.compile(
    r'"(command|stdio|local|-P|-E|-m|teamlore|hook|mcp|.*-m teamlore hook .*'
    r'|sha256:[0-9a-f]{64}|.*hooks\.json:\w+:\d+:\d+)"'
)
_WIDTH = 2_000


def diff(change: Change, our_paths: list[str]) -> Iterator[str]:
    before, after = ((content or b"").decode("utf-8-sig") for content in (change.before, change.after))
    if change.path.suffix != ".js":
        before, after = _masked(before, our_paths), _masked(after, our_paths)
    old, new = (
        "/dev/null" if content is None else str(change.path) for content in (change.before, change.after)
    )
    for line in difflib.unified_diff(before.splitlines(), after.splitlines(), old, new, n=2, lineterm=""):
        # A file that is all on one line is changed near its end.
        yield line if len(line) <= _WIDTH else f"{line[0]}…{line[-_WIDTH:]}"


def _masked(text: str, our_paths: list[str]) -> str:
    def mask(part: re.Match[str]) -> str:
        if part["name"] or _OUR_WORDS.fullmatch(part[0]) or part[0][1:-1] in our_paths:
            return part[0]
        mark = '"…"' if part["value"] else "# …" if part[0][0] == "#" else "// …"
        return mark + "\n" * part[0].count("\n")

    return _PARTS.sub(mask, text)
