"""Finds the files that a prompt or a tool call is about."""

import os
import re
from itertools import islice
from pathlib import Path

from teamlore.hooks.events import Event, Kind

MOST_PATHS = 50
_WORD = re.compile(r"[\w./+~-]+")
_SEARCHED = 20_000  # characters
_MOST_TRIED = 200
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path")


def paths_in(event: Event, *texts: str) -> list[str]:
    """Absolute. A word counts if it is written as a path, and one of that name exists."""
    arguments = event.payload.get("tool_input")
    holders = [arguments] if event.kind == Kind.TOOL else event.payload.get("attachments") or []
    named = [
        holder[field]
        for holder in holders
        if isinstance(holder, dict) and holder.get("type") != "rule"
        for field in _PATH_FIELDS
        if isinstance(holder.get(field), str)
    ]
    command = arguments.get("command") if isinstance(arguments, dict) else None
    text = "\n".join(each[:_SEARCHED] for each in (*texts, command) if isinstance(each, str))
    words = dict.fromkeys(word.rstrip(".") for word in _WORD.findall(text))
    written = islice((word for word in words if "/" in word or "." in word), _MOST_TRIED)
    found = [*named, *(word for word in written if os.access(Path(event.directory, word), os.F_OK))]
    return [os.path.normpath(Path(event.directory, path)) for path in found][:MOST_PATHS]


def within(root: str, paths: list[str]) -> list[str]:
    """Those that are in the checkout, from its root."""
    resolved = (Path(os.path.realpath(path)) for path in paths)
    relative = (str(path.relative_to(root)) for path in resolved if root and path.is_relative_to(root))
    return [path for path in dict.fromkeys(relative) if path != "."]
