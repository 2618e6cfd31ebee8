"""Reads and edits JSON in pieces. What is not edited stays `Raw`, and so keeps its bytes."""

from collections.abc import Container
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder, decode, encode

from teamlore.services.gateway.bodies import whole_characters

T = TypeVar("T")
Fields = dict[str, Raw]

NULL = Raw(b"null")
# msgspec's own errors and those of bad UTF-8 are all ValueErrors.
MALFORMED = (ValueError, RecursionError)

LISTED: Decoder[str | list[Raw] | None] = Decoder(str | list[Raw] | None)
_FIELDS = Decoder(Fields)


class Part(Struct, gc=False):
    """One piece of a message's content. Unknown kinds may use any field in any way."""

    type: Any = None
    text: Any = None


def fields_of(source: bytes | Raw) -> Fields:
    try:
        return _FIELDS.decode(source)
    except msgspec.DecodeError:
        return _FIELDS.decode(whole_characters(bytes(source)))


def optional(source: bytes | Raw | str | None, kind: type[T]) -> T:
    """Empty if it is missing or of another kind."""
    try:
        return decode(source or b"", type=kind)
    except MALFORMED:
        return kind()


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def raw(value: object) -> Raw:
    return Raw(encode(value))


def texts_of(content: object) -> list[str]:
    if isinstance(content, list):
        return [part.text for part in content if isinstance(part.text, str)]
    return [content] if isinstance(content, str) else []


def prose(content: Raw | None) -> str:
    """The text of content that is a string or a list of parts."""
    return optional(content, str) or "\n".join(texts_of(optional(content, list[Part])))


def with_part(message: Raw, text: str) -> Raw:
    fields = fields_of(message)
    return raw(fields | {"content": [*_parts(fields), {"type": "text", "text": text}]})


def without_parts(message: Raw, *, kinds: Container[str] = (), texts: Container[str] = ()) -> list[Raw]:
    """Nothing, if no content is left."""
    fields = fields_of(message)
    parts = ((part, optional(part, Part)) for part in _parts(fields))
    kept = [part for part, read in parts if read.type not in kinds and string(read.text) not in texts]
    return [raw(fields | {"content": kept})] if kept else []


def event(kind: str, **fields: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (kind.encode(), encode({"type": kind, **fields}))


def _parts(message: Fields) -> list[Raw]:
    content = LISTED.decode(message.get("content", NULL)) or []
    return [raw({"type": "text", "text": content})] if isinstance(content, str) else content
