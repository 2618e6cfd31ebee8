"""Reads fields of parsed JSON. An absent field is empty; one of the wrong type is Malformed."""

from typing import Any, TypeVar

from teamlore.services.ingest.formats.source import Malformed

Json = dict[str, Any]
T = TypeVar("T")


def _field(record: Json, name: str, kind: type[T], description: str) -> T:
    value = record.get(name)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise Malformed(f"`{name}` is not {description}")
    return value


def string(record: Json, name: str) -> str:
    return _field(record, name, str, "text")


def identifier(record: Json, name: str) -> str:
    value = record.get(name)
    return str(value) if isinstance(value, int | float) else string(record, name).strip()


def child(record: Json, name: str) -> Json:
    return _field(record, name, dict, "an object")


def blocks(record: Json, name: str) -> list[Json]:
    """Message content, which is text or a list of texts and typed blocks, as a list of blocks."""
    value = record.get(name)
    parts = [value] if isinstance(value, str) else _field(record, name, list, "text or a list")
    if not all(isinstance(part, str | dict | None) for part in parts):
        raise Malformed(f"`{name}` holds something that is neither text nor an object")
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts if part]


def prose(record: Json, name: str) -> str:
    """The text of message content, without its images and reasoning."""
    texts = (string(block, "text") for block in blocks(record, name) if block.get("type") != "reasoning")
    return "\n".join(text for text in texts if text)


def is_failure(exit_code: object) -> bool:
    return isinstance(exit_code, int) and exit_code != 0
