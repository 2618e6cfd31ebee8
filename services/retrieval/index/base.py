"""What every search index offers. An index is a projection of SQL and is never trusted for access."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from teamlore.clock import EARLIEST
from teamlore.services.retrieval.passages import HEADING_LEVELS, Passage
from teamlore.terms import terms

Vectors = NDArray[np.float32]
Numbers = NDArray[np.int64]
NO_NUMBERS: Numbers = np.empty(0, np.int64)
Groups = Collection[Collection[str]]  # of terms


# What a query learns about a row. The text itself always comes from SQL.
ROW = np.dtype(
    [
        ("version_id", "i8"),
        ("thread_id", "i8"),
        ("said_at", "i8"),
        ("position", "i4"),
        ("number", "i4"),  # of the passage within its version
        ("start", "i4"),
        ("end", "i4"),
        ("headings", "i4", HEADING_LEVELS),  # padded with -1
        ("speaker", "u4"),  # a name_code, or 0
        ("form", "i1"),
        ("embeds", "?"),  # whether it should have a vector
        ("has_vector", "?"),
    ],
    align=True,
)
Rows = NDArray[np.void]


@dataclass(frozen=True, slots=True)
class Entry:
    """One version of one asset. The index keeps a row for each of its passages."""

    version_id: int
    kind: int
    audiences: frozenset[str]
    scope_id: int
    said_at: int
    replaced_at: int  # when the next version was said, or LATEST
    valid_from: int
    valid_to: int
    thread_id: int  # the conversation of a turn, else 0
    position: int  # a turn's place in it
    speaker: str
    passages: Sequence[Passage]

    def rows(self) -> list[tuple[object, ...]]:
        """The fields of ROW for each passage, as yet without vectors."""
        names = terms(self.speaker)
        speaker = name_code(names[0]) if names else 0
        place = (self.version_id, self.thread_id, self.said_at, self.position)
        rows: list[tuple[object, ...]] = []
        for number, passage in enumerate(self.passages):
            headings = (*passage.headings, *[-1] * HEADING_LEVELS)[:HEADING_LEVELS]
            span = (number, passage.start, passage.end, headings)
            rows.append((*place, *span, speaker, passage.form, bool(passage.embed_text), False))
        return rows


def join_rows(*parts: Rows | np.void) -> Rows:
    """Like np.concatenate, which copies records field by field and takes ten times as long."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), ROW)


def turn_keys(rows: Rows) -> Numbers:
    """Numbers that count along a conversation. An odd multiplier spreads conversations far apart."""
    keys: Numbers = rows["thread_id"] * 0x5851F42D4C957F2D + rows["position"]
    return keys


def name_code(term: str) -> int:
    return zlib.crc32(term.encode())


@dataclass(frozen=True, slots=True)
class Filter:
    """The rows that a query may see. It applies before scoring."""

    audiences: frozenset[str]  # a row needs one of them, so none means no rows
    excluded_scopes: frozenset[int]
    kinds: frozenset[int]  # none means every kind
    as_of: int  # said_at < as_of <= replaced_at; LATEST sees the newest versions
    valid_at: int  # valid_from <= valid_at < valid_to
    pinned: frozenset[int] = frozenset()  # versions that were replaced at these moments are seen as well
    starts_by: int = EARLIEST  # rows that become valid by this later moment are seen as well


@dataclass(frozen=True, slots=True)
class Hits:
    """The best rows of one leg of a search, best first."""

    rows: Rows
    scores: Vectors  # BM25 on any scale, or cosines
    searched: int  # about how many rows passed the filter


NO_HITS = Hits(np.empty(0, ROW), np.empty(0, np.float32), 0)


@dataclass(frozen=True, slots=True)
class TermCounts:
    """How many rows hold each term, whoever may read them."""

    holding: Mapping[str, int]
    total: int


class Searchable(Protocol):
    """The queries of one instance's index."""

    async def by_keywords(
        self, weights: Mapping[str, float], where: Filter, limit: int, holding: Groups = ()
    ) -> Hits:
        """The rows that hold any of the terms, by BM25 with each term's score multiplied by its weight.

        With `holding`, a row must also hold every term of one of those groups.
        """

    async def by_vector(self, model: str, vector: Vectors, where: Filter, limit: int) -> Hits:
        """The rows nearest to a unit vector. Raises TeamloreError if it holds another model's vectors."""

    async def around(self, turns: Rows, before: int, after: int, where: Filter) -> Rows:
        """The first row of every turn within that many positions of one of these, each once."""

    async def count_terms(self, wanted: Sequence[str]) -> TermCounts: ...


class SearchIndex(Searchable, Protocol):
    """The index of one instance. Queries may run while one writer changes it."""

    @property
    def position(self) -> int:
        """The number of the last change that queries can see. After a crash it can be an earlier one."""

    @property
    def scrubbed(self) -> int:
        """The position at its last `scrub`."""

    @property
    def model(self) -> str:
        """The identity of the model whose vectors it holds."""

    async def replace(self, assets: Mapping[int, Sequence[Entry]], position: int) -> None:
        """Makes these the only entries of each asset, by number. Versions that stay keep their vectors."""

    async def use_model(self, identity: str, dimensions: int) -> None:
        """Drops every vector if the model is another than before. A shared index is only ever given one."""

    async def set_vectors(self, vectors: Mapping[int, Vectors]) -> None:
        """Gives versions, by id, one vector for each passage that has `embed_text`. Ignores unknown ids."""

    async def versions_without_vectors(self) -> list[int]:
        """The ids of the versions that have a passage to embed and no vectors."""

    async def save(self) -> None:
        """Makes the state at the call the one that the next start finds. Changes may go on meanwhile."""

    async def scrub(self) -> None:
        """`save`, so that no file holds a word of the entries that were replaced before the call."""

    async def close(self) -> None: ...
