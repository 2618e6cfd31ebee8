"""Edits JSON that may have comments and trailing commas, and moves no character that it need not."""

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*[\s\S]*?\*/)|/\*[\s\S]*")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])")
_BETWEEN = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_decode = json.JSONDecoder().raw_decode


class _Child(NamedTuple):
    """Where a member or an item stands."""

    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    plain = _plain(text)
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Keys, value: Any) -> str:
    """Replaces a value, or adds it as the last of its parent, which must exist."""
    if not _plain(text).strip():
        text += "{}\n" if text[-1:] in ("", "\n") else "\n{}\n"
    opening, children, closing = _container(text, keys[:-1])
    is_flat = bool(children) and "\n" not in text[opening:closing]
    step = None if is_flat else _indent_step(text)
    if old := _find(children, keys[-1]):
        return text[: old.value_start] + _written(value, step, _indent_at(text, old.start)) + text[old.end :]

    outer = _indent_at(text, opening)
    has_own_line = children and "\n" in text[opening : children[-1].start]
    indent = _indent_at(text, children[-1].start) if has_own_line else outer + (step or "")
    name = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    added = (" " if is_flat else f"\n{indent}") + name + _written(value, step, indent)
    at = len(text[:closing].rstrip())  # after any comment
    if not is_flat and "\n" not in text[at:closing]:
        added += f"\n{outer}"
    if not children:
        return text[:at] + added + text[at:]
    end = children[-1].end
    if _comma_after(text, end) is None:
        return f"{text[:end]},{text[end:at]}{added}{text[at:]}"
    return f"{text[:at]}{added.rstrip()},{added[len(added.rstrip()) :]}{text[at:]}"


def remove(text: str, keys: Keys) -> str:
    opening, children, closing = _container(text, keys[:-1])
    child = _find(children, keys[-1])
    assert child
    if len(children) == 1 and not (text[opening + 1 : child.start] + text[child.end : closing]).strip():
        return text[: opening + 1] + text[closing:]
    start, comma = len(text[: child.start].rstrip()), _comma_after(text, child.end)
    if comma is None and len(children) > 1:
        comma = _comma_after(text, children[-2].end)
    rest = text[child.end + (comma == child.end) :]
    if "\n" in text[start : child.start] and not rest.lstrip(" \t").startswith(("\n", "\r")):
        start = child.start  # or the rest of its line would join the line above, which may end in a comment
    gone = [(start, child.end), *([] if comma is None else [(comma, comma + 1)])]
    for begin, end in sorted(gone, reverse=True):
        text = text[:begin] + text[end:]
    return text


def _plain(text: str) -> str:
    """Strict JSON, with everything in its place."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _comma_after(text: str, position: int) -> int | None:
    rest = _blanked(_COMMENT, text[position:]).lstrip()
    return len(text) - len(rest) if rest.startswith(",") else None


def _container(text: str, keys: Keys) -> tuple[int, list[_Child], int]:
    """Its opening bracket, its children and its closing bracket."""
    plain = _plain(text)
    opening = _skip(plain, 0)
    children, closing = _children(plain, opening)
    for key in keys:
        child = _find(children, key)
        assert child
        opening = child.value_start
        children, closing = _children(plain, opening)
    return opening, children, closing


def _children(plain: str, opening: int) -> tuple[list[_Child], int]:
    children: list[_Child] = []
    end = opening + 1
    while plain[start := _skip(plain, end)] not in "]}":
        key, after_key = _decode(plain, start) if plain[opening] == "{" else (len(children), start)
        value_start = _skip(plain, after_key)
        _, end = _decode(plain, value_start)
        children.append(_Child(key, start, value_start, end))
    return children, start


def _find(children: list[_Child], key: str | int) -> _Child | None:
    """Of two with one name, the last counts."""
    return next((child for child in reversed(children) if child.key == key), None)


def _skip(plain: str, position: int) -> int:
    between = _BETWEEN.match(plain, position)
    return between.end() if between else position


def _indent_at(text: str, position: int) -> str:
    indent = _INDENT.match(text, text.rfind("\n", 0, position) + 1)
    return indent[0] if indent else ""


def _indent_step(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def _written(value: Any, step: str | None, indent: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")
