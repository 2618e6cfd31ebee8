"""One settings file, as text and as data. An edit that would change anything else is refused."""

import codecs
import copy
from pathlib import Path
from typing import Any

from teamlore.errors import TeamloreError, invalid
from teamlore.hooks.setup import jsonc, toml
from teamlore.hooks.setup.jsonc import Keys

SIZE_LIMIT = 100_000_000


def read(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > SIZE_LIMIT:
        raise refusal(path, f"it is not a file of at most {SIZE_LIMIT:,} bytes")
    return path.read_bytes()


def refusal(path: Path, cause: str) -> TeamloreError:
    return invalid(f"cannot change {path}: {cause}. Nothing was changed")


class Document:
    """JSON, JSONC or TOML. `created` gathers the objects, lists and defaults that edits had to add."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = read(path)
        self.created: list[Keys] = []
        self._is_toml = path.suffix == ".toml"
        content = self.original or b""
        self.has_bom = content.startswith(codecs.BOM_UTF8)
        self._is_crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
        try:
            self.text = content.decode("utf-8-sig")
            if self._is_crlf:
                self.text = self.text.replace("\r\n", "\n")
            self.data = self._parse(self.text)
        except UnicodeDecodeError:
            raise refusal(path, "it is not UTF-8") from None
        except RecursionError:
            raise refusal(path, "it is nested too deeply") from None
        except ValueError as error:
            raise refusal(path, f"it is not valid {'TOML' if self._is_toml else 'JSON'} ({error})") from None
        if not isinstance(self.data, dict):
            raise refusal(path, "it does not hold a JSON object")

    def content(self) -> bytes:
        text = self.text.replace("\n", "\r\n") if self._is_crlf else self.text
        return text.encode("utf-8-sig" if self.has_bom else "utf-8")

    def get(self, *keys: str | int) -> Any:
        """None if it is not there."""
        value = self.data
        for key in keys:
            if isinstance(value, dict):
                value = value.get(key)
            else:
                is_there = isinstance(value, list) and isinstance(key, int) and key < len(value)
                value = value[key] if is_there else None
        return value

    def items(self, *keys: str | int) -> list[Any]:
        """Empty unless it is a list."""
        return value if isinstance(value := self.get(*keys), list) else []

    def put(self, keys: Keys, value: Any) -> None:
        """An index past the end of a list adds to it. An object that is there keeps its other members."""
        old = self.get(*keys)
        if old == value:
            return
        if isinstance(old, dict) and isinstance(value, dict):
            for name, member in value.items():
                self.put((*keys, name), member)
            return
        *above, key = keys
        parent, kind = self.get(*above), dict if isinstance(key, str) else list
        if parent is None:
            self.created.append(tuple(above))
            self.put(tuple(above), {key: value} if kind is dict else [value])
            return
        if not isinstance(parent, kind):
            name = ".".join(map(str, above))
            raise refusal(self.path, f"its `{name}` is not {'an object' if kind is dict else 'a list'}")
        if isinstance(parent, list) and key == len(parent):
            parent.append(None)
        self.get(*above)[key] = copy.deepcopy(value)
        self._edit(keys, value)

    def put_default(self, name: str, value: Any) -> None:
        if self.get(name) is None:
            self.put((name,), value)
            self.created.append((name,))

    def remove(self, keys: Keys) -> None:
        del self.get(*keys[:-1])[keys[-1]]
        self._edit(keys, None)

    def _edit(self, keys: Keys, value: Any) -> None:
        """Makes the text agree with the data."""
        try:
            syntax = toml if self._is_toml else jsonc
            self.text = (
                syntax.remove(self.text, keys) if value is None else syntax.put(self.text, keys, value)
            )
            agrees = _filled(self._parse(self.text)) == _filled(self.data)
        except ValueError:
            agrees = False
        if not agrees:
            raise refusal(self.path, f"its `{keys[0]}` is written in a way that cannot be edited safely")
        self.data = self._parse(self.text)

    def _parse(self, text: str) -> Any:
        return toml.parse(text) if self._is_toml else jsonc.parse(text)


def _filled(data: Any) -> Any:
    """Without its empty tables: one that TOML only implies goes with its last member."""
    if not isinstance(data, dict):
        return data
    return {key: kept for key, value in data.items() if (kept := _filled(value)) != {}}
