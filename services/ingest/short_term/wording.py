"""Short lines about stored text."""

import re
from collections.abc import Iterable

from teamlore.labels import visible

_LONG_PATH = re.compile(r"(?<![\w/:.~-])(?:~|[A-Z]:)?(?:[/\\][\w.@+-]++){3,}")
_LINK = re.compile(r"\[([^][]++)\]\([^()\s]++\)")


def line_of(text: str, length: int) -> str:
    line = " ".join(visible(text[: length * 8]).split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def without_folders(text: str) -> str:
    """An absolute path keeps its last two parts: the rest is somebody's machine."""
    return _LONG_PATH.sub(lambda path: "…/" + "/".join(re.split(r"[/\\]", path[0])[-2:]), text)


def without_links(text: str) -> str:
    return _LINK.sub(r"\1", text)


def some_of(names: Iterable[str], most: int) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
