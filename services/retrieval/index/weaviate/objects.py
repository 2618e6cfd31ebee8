"""Rows as Weaviate's objects, and a Filter as its filter."""

import hashlib
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import gcd
from typing import Any
from uuid import UUID

import numpy as np
from weaviate.classes.query import Filter as Where
from weaviate.collections.classes.filters import FilterReturn as Condition

from teamlore import ids
from teamlore.clock import LATEST
from teamlore.services.retrieval.index.base import ROW, Entry, Filter, Groups, Rows, turn_keys

_CODE_BYTES = 6
_REPEATS_A_WEIGHT = 10
_EXACT_TIMES = 2**52  # microseconds on either side of 1970: from 1827 to 2112
_COARSER_BITS = 11

field = Where.by_property


@dataclass(slots=True)
class Object:
    id: UUID
    properties: dict[str, Any]
    vector: list[float] | None = None

    def give(self, vector: list[float]) -> None:
        row = rows_of([self.properties]).copy()
        row["has_vector"] = True
        self.properties |= {"row": _text_of(row), "waiting": False}
        self.vector = vector


def object_id(version_id: int, place: int) -> UUID:
    """`place` counts a version's passages that take vectors from 0 up, and the others from -1 down."""
    return UUID(ids.fingerprint(f"{version_id} {place}"))


def objects_of(asset: int, entry: Entry, secret: bytes) -> Iterator[Object]:
    """As yet without vectors."""
    rows = np.zeros(len(entry.passages), ROW)  # also between the fields
    rows[:] = entry.rows()
    shared = {
        "asset": str(asset),
        "version": entry.version_id,
        "audiences": sorted(entry.audiences),
        "scope": str(entry.scope_id),
        "kind": entry.kind,
        "said_at": _moment(entry.said_at),
        "replaced_at": _moment(entry.replaced_at),
        "valid_from": _moment(entry.valid_from),
        "valid_to": _moment(entry.valid_to),
    }
    embedded = 0
    for number, passage in enumerate(entry.passages):
        own = {
            "terms": " ".join(sorted(code_of(term, secret) for term in passage.terms.split())),
            "row": _text_of(rows[number : number + 1]),
            "waiting": bool(passage.embed_text),
        }
        if entry.thread_id and not number:
            own["turn"] = str(turn_keys(rows[:1])[0])
        yield Object(object_id(entry.version_id, embedded if passage.embed_text else ~number), shared | own)
        embedded += bool(passage.embed_text)


def rows_of(found: Iterable[Mapping[str, Any]]) -> Rows:
    return np.frombuffer(b"".join(b64decode(properties["row"]) for properties in found), ROW)


@lru_cache(maxsize=50_000)
def code_of(term: str, secret: bytes) -> str:
    """Weaviate gets this in place of a word, because its files keep what is deleted for a long time."""
    return urlsafe_b64encode(
        hashlib.blake2b(term.encode(), key=secret, digest_size=_CODE_BYTES).digest()
    ).decode()


def keyword_query(weights: Mapping[str, float], secret: bytes) -> str:
    """Weaviate has no weights for terms, but multiplies a term's score by the times that it is given."""
    repeats = {term: max(1, round(weight * _REPEATS_A_WEIGHT)) for term, weight in weights.items()}
    common = gcd(*repeats.values())
    return " ".join(code_of(term, secret) for term, times in repeats.items() for _ in range(times // common))


def holding_one_of(groups: Groups, secret: bytes) -> Condition:
    return Where.any_of(
        [field("terms").contains_all([code_of(term, secret) for term in group]) for group in groups]
    )


def condition_of(where: Filter) -> Condition:
    """The filter must have an audience."""
    is_seen = field("replaced_at").greater_or_equal(_moment(where.as_of))
    if where.pinned:
        is_seen |= field("replaced_at").contains_any([_moment(each) for each in where.pinned])
    conditions = [
        field("audiences").contains_any(list(where.audiences)),
        is_seen,
        field("valid_from").less_or_equal(_moment(max(where.valid_at, where.starts_by))),
        field("valid_to").greater_than(_moment(where.valid_at)),
    ]
    if where.as_of != LATEST:
        conditions.append(field("said_at").less_than(_moment(where.as_of)))
    if where.excluded_scopes:
        conditions.append(field("scope").contains_none([str(each) for each in where.excluded_scopes]))
    if where.kinds:
        conditions.append(field("kind").contains_any(list(where.kinds)))
    return Where.all_of(conditions)


def _text_of(row: Rows) -> str:
    return b64encode(row.tobytes()).decode()


def _moment(microseconds: int) -> int:
    """Keeps times in order within the 53 bits of a double, by counting distant ones in steps of 2 ms."""
    near = max(-_EXACT_TIMES, min(microseconds, _EXACT_TIMES))
    return near + ((microseconds - near) >> _COARSER_BITS)
