"""A search index in a folder and this process's memory."""

import asyncio
import logging
import shutil
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import tantivy
from numpy.typing import NDArray

from teamlore.clock import LATEST
from teamlore.errors import unavailable
from teamlore.services.retrieval.index import keywords
from teamlore.services.retrieval.index.base import (
    NO_HITS,
    Entry,
    Filter,
    Hits,
    Numbers,
    Rows,
    TermCounts,
    Vectors,
)
from teamlore.services.retrieval.index.table import Table
from teamlore.services.retrieval.index.vectors import Codes

_TABLE = "table.npz"
_KEYWORDS = "keywords"
_NEXT_KEYWORDS = "keywords.draft"
_OLD_KEYWORDS = "keywords.old"
_REMEMBERED_FILTERS = 128
_MOST_DELETED = 0.3  # the share of deleted rows at which the index is rewritten
_INLINE_WORK = 20_000  # rows times terms below which a search is quicker than a hop to a thread

_log = logging.getLogger(__name__)
# Shared by every index, and apart from the default pool so that no search waits behind a write.
_searches = ThreadPoolExecutor(thread_name_prefix="search")
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class _Allowed:
    """The rows that pass one filter, in the form that each leg takes."""

    count: int
    slots: Codes  # a bitmap
    slots_with_vectors: Codes
    conditions: list[tuple[tantivy.Occur, tantivy.Query]]

    def holds(self, slots: Numbers) -> NDArray[np.bool_]:
        return np.asarray(self.slots[slots >> 3] >> (slots & 7) & 1, np.bool_)


@dataclass(frozen=True, slots=True)
class _Snapshot:
    table: Table
    searcher: tantivy.Searcher
    _filters: dict[Hashable, _Allowed] = field(default_factory=dict)

    def allowed(self, where: Filter) -> _Allowed:
        table = self.table
        key = table.gates.cache_key(where)
        if key not in self._filters:
            open_gates = table.gates.open_to(where)
            passes = open_gates.take(table.gate)
            if where.as_of != LATEST:
                passes &= table.rows["said_at"][: len(table)] < where.as_of
            if len(self._filters) >= _REMEMBERED_FILTERS:
                del self._filters[next(iter(self._filters))]
            self._filters[key] = _Allowed(
                int(np.count_nonzero(passes)),
                np.packbits(passes, bitorder="little"),
                np.packbits(passes & table.has_vector, bitorder="little"),
                keywords.conditions(open_gates, where.as_of),
            )
        return self._filters[key]


class LocalIndex:
    """A SearchIndex. Each query reads one snapshot, which the writer replaces whole."""

    def __init__(self, folder: Path, table: Table) -> None:
        self._folder = folder
        self._keywords = keywords.KeywordStore(folder / _KEYWORDS)
        self._snapshot = _Snapshot(table, self._keywords.rewind(table.next_id))
        self._keywords.rest()
        # Held in the writing thread, which goes on when the task that waits for it is cancelled.
        self._writing = threading.Lock()

    @classmethod
    async def open(cls, folder: Path) -> "LocalIndex":
        """Creates it, or loads what `save` left. A damaged folder starts empty, at position 0."""
        return await asyncio.to_thread(cls._open, folder)

    @classmethod
    def _open(cls, folder: Path) -> "LocalIndex":
        if (folder / _TABLE).exists():
            try:
                if tantivy.Index.exists(str(folder / _KEYWORDS)):
                    return cls(folder, Table.load(folder / _TABLE))
            except Exception:  # damage surfaces as any error of zip, NumPy, JSON or tantivy
                _log.warning("The search index is damaged and will be rebuilt.", exc_info=True)
        shutil.rmtree(folder, ignore_errors=True)
        return cls(folder, Table())

    @property
    def position(self) -> int:
        return self._snapshot.table.position

    @property
    def scrubbed(self) -> int:
        return self._snapshot.table.scrubbed

    @property
    def model(self) -> str:
        return self._snapshot.table.model

    async def by_keywords(self, weights: Mapping[str, float], where: Filter, limit: int) -> Hits:
        snapshot = self._snapshot
        table, allowed = snapshot.table, snapshot.allowed(where)
        if not allowed.count or not weights:
            return NO_HITS
        ids, scores = await _run(
            len(table) * len(weights),
            lambda: keywords.best_rows(snapshot.searcher, weights, allowed.conditions, limit),
        )
        return Hits(table.read(table.slots_of_ids(ids)), scores, allowed.count)

    async def by_vector(self, model: str, vector: Vectors, where: Filter, limit: int) -> Hits:
        table, allowed = self._snapshot.table, self._snapshot.allowed(where)
        store = table.vectors
        if store is None or (model, len(vector)) != (table.model, store.dimensions):
            raise unavailable("The index does not hold this model's vectors yet.")
        if not allowed.count:
            return NO_HITS
        slots, cosines = await _run(
            allowed.count + len(table) // 8, lambda: store.nearest(vector, allowed.slots_with_vectors, limit)
        )
        return Hits(table.read(slots), cosines, allowed.count)

    async def around(self, turns: Rows, before: int, after: int, where: Filter) -> Rows:
        table, allowed = self._snapshot.table, self._snapshot.allowed(where)
        slots = table.slots_around(turns, before, after)
        return table.read(slots[allowed.holds(slots)])

    async def count_terms(self, wanted: Sequence[str]) -> TermCounts:
        searcher = self._snapshot.searcher
        holding = await _run(
            len(wanted) * searcher.num_segments * 50,
            lambda: {term: searcher.doc_freq("terms", term) for term in wanted},
        )
        return TermCounts(holding, searcher.num_docs)

    async def replace(self, assets: Mapping[int, Sequence[Entry]], position: int) -> None:
        def change(before: Table) -> None:
            old = before.slots_of_assets(list(assets))
            table = before.replacing(old, assets, position)
            texts = [one.terms for entries in assets.values() for entry in entries for one in entry.passages]
            searcher = self._snapshot.searcher
            if texts or len(old):
                documents = (_document(table, slot, text) for slot, text in enumerate(texts, len(before)))
                searcher = self._keywords.replace(before.ids[old].tolist(), documents)
            self._snapshot = _Snapshot(table, searcher)

        await self._write(change)

    async def use_model(self, identity: str, dimensions: int) -> None:
        await self._write(lambda table: self._publish(table.with_model(identity, dimensions)))

    async def set_vectors(self, vectors: Mapping[int, Vectors]) -> None:
        if vectors:
            await self._write(lambda table: self._publish(table.with_vectors(vectors)))

    async def versions_without_vectors(self) -> list[int]:
        table = self._snapshot.table
        return await _run(len(table), table.versions_without_vectors)

    async def save(self) -> None:
        await self._write(self._save)

    async def scrub(self) -> None:
        await self._write(self._rewrite)

    async def close(self) -> None:
        await self._write(lambda _: self._keywords.rest())

    async def _write(self, change: Callable[[Table], None]) -> None:
        def alone() -> None:
            with self._writing:
                change(self._snapshot.table)

        await asyncio.to_thread(alone)

    def _publish(self, table: Table) -> None:
        self._snapshot = _Snapshot(table, self._snapshot.searcher)

    def _save(self, table: Table) -> None:
        if np.count_nonzero(table.gate) < len(table) * (1 - _MOST_DELETED):
            self._rewrite(table)
        else:
            self._keywords.rest()
            table.save(self._folder / _TABLE)

    def _rewrite(self, table: Table) -> None:
        """Into a new folder, so that nothing depends on which old files tantivy sees fit to delete."""
        old, present, draft = (self._folder / name for name in (_OLD_KEYWORDS, _KEYWORDS, _NEXT_KEYWORDS))
        table = table.compacted()
        for leftover in filter(Path.exists, (old, draft)):
            shutil.rmtree(leftover)
        store = keywords.KeywordStore(draft)
        store.change(None, _rewritten(table, self._snapshot.searcher))
        store.rest()
        self._keywords.rest()
        # Gate numbers change, so a crash from here on must not find the old table.
        (self._folder / _TABLE).unlink(missing_ok=True)
        present.rename(old)
        draft.rename(present)
        self._keywords = keywords.KeywordStore(present)
        searcher = self._keywords.rewind(table.next_id)
        try:
            shutil.rmtree(old)  # queries under way keep the files that they have mapped
            table.save(self._folder / _TABLE)
        except OSError:
            table = replace(table, scrubbed=0)  # older files may be left
            raise
        finally:
            self._snapshot = _Snapshot(table, searcher)


def _document(table: Table, slot: int, terms: str) -> keywords.Document:
    return int(table.ids[slot]), int(table.gate[slot]), int(table.rows["said_at"][slot]), terms


def _rewritten(table: Table, searcher: tantivy.Searcher) -> Iterator[keywords.Document]:
    """Every row anew: tantivy frees deleted rows only when it happens to merge their segment."""
    for row_id, terms in keywords.stored_terms(searcher):
        yield _document(table, int(table.ids.searchsorted(row_id)), terms)


async def _run(size: int, work: Callable[[], _Result]) -> _Result:
    if size < _INLINE_WORK:
        return work()
    return await asyncio.get_running_loop().run_in_executor(_searches, work)
