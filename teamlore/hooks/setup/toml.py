"""Edits TOML. tomlkit takes the comments above a table for part of the one before, which this allows for."""

import difflib
import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from teamlore.hooks.setup.jsonc import Keys


def parse(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: Any) -> str:
    """A new table goes at the end, unless its parent is an inline table. A new top value goes first."""
    if len(keys) == 1 and not isinstance(value, dict) and keys[0] not in parse(text):
        schema = "".join(re.findall(r"\A#:schema.*\n", text))  # editors read it only on the first line
        return schema + tomlkit.dumps({str(keys[0]): value}) + text.removeprefix(schema)
    if isinstance(value, dict):
        nested: Any = value
        for key in reversed(keys):
            nested = {key: nested}
        gap = "\n" * min(len(text), 1 if text.endswith("\n") else 2)
        with suppress(tomllib.TOMLDecodeError):
            parse(longer := text + gap + tomlkit.dumps(nested))
            return longer
    return _edited(text, keys, value)


def remove(text: str, keys: Keys) -> str:
    before, after = text.splitlines(keepends=True), _edited(text, keys, None).splitlines(keepends=True)
    kept: list[str] = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind == "delete":
            kept += [line for line in before[start:end] if line.lstrip().startswith("#")]
        kept += after[new_start:new_end]
    return "".join(kept)


def _edited(text: str, keys: Keys, value: Any) -> str:
    try:
        whole = tomlkit.parse(text)
        table: Any = whole
        for key in keys[:-1]:
            table = table[key]
        if value is None:
            del table[keys[-1]]
        else:
            table[keys[-1]] = value
    except TOMLKitError as error:
        raise ValueError(str(error)) from None
    return whole.as_string()
