"""What the worker does for a sync: bytes become redacted text, then facts, then links."""

import io
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import msgpack

from teamlore.code_files import language_of
from teamlore.redaction import redact
from teamlore.services.graph import analysis
from teamlore.services.graph.model import Links
from teamlore.services.graph.passages import passages_in


class Redacting(NamedTuple):
    """A team's settings."""

    emails: bool
    internal_addresses: bool


class ReadFile(NamedTuple):
    outline: bytes
    facts: bytes
    source: bytes
    redactions: int


def read_files(files: Sequence[tuple[str, bytes]], redacting: Redacting) -> list[ReadFile]:
    return [_read(path, content, redacting) for path, content in files]


def changed_links(
    facts: Mapping[str, bytes], manifests: Mapping[str, str], previous: analysis.Previous | None
) -> dict[str, Links]:
    before = previous.links if previous else {}
    linked = analysis.link(facts, manifests, previous)
    return {path: links for path, links in linked.items() if before.get(path) != links}


def _read(path: str, content: bytes, redacting: Redacting) -> ReadFile:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read()
    passages = partial(passages_in, path) if language_of(path) else None
    # Before extracting, so that no name, signature or comment that is kept can hold a secret.
    text, redactions = redact(text, passages=passages, **redacting._asdict())
    source = zlib.compress(text.encode(), 1)
    if not language_of(path):
        return ReadFile(b"", b"", source, redactions)
    outline, facts = analysis.extract(path, text)
    return ReadFile(msgpack.encode(outline), facts, source, redactions)
