"""The YAML block that opens a Markdown page or a SKILL.md."""

import re
from typing import Any

import yaml

_BLOCK = re.compile(r"---[ \t\r]*\n(.{0,20000}?)^(?:---|\.\.\.)[ \t\r]*$", re.DOTALL | re.MULTILINE)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its fields by their names in lower case, none if it cannot be parsed, and what follows the block."""
    if not (block := _BLOCK.match(text)):
        return {}, text
    # The base loader makes only text, lists and mappings, and shares an alias's value without copying it.
    try:
        fields = yaml.load(block[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        fields = None
    named = {name.lower(): value for name, value in fields.items()} if isinstance(fields, dict) else {}
    return named, text[block.end() :]
