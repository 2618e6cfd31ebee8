"""TOML, within limits. The time that tomllib takes grows with the square of a key's depth."""

import tomllib
from typing import Any

_DEEPEST_TABLE = 50
_MOST_DOTS = 2000  # in a line, whose versions and markers also have them


def load_toml(text: str) -> dict[str, Any]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > (_DEEPEST_TABLE if line.lstrip().startswith("[") else _MOST_DOTS):
            raise ValueError(f"line {number} is nested too deeply")
    return tomllib.loads(text)
