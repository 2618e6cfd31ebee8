"""A search index in a folder and this process's memory."""

import asyncio
import logging
import shutil
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import tantivy
from numpy.typing import NDArray

from teamlore.clock import LATEST
from teamlore.errors import unavailable
from teamlore.services.retrieval.index import keywords, table_file
from teamlore.services.retrieval.index.base import (
    NO_HITS,
    Entry,
    Filter,
    Groups,
    Hits,
    Numbers,
    Rows,
    TermCounts,
    Vectors,
)
from teamlore.services.retrieval.index.gates import CLOSED
from teamlore.services.retrieval.index.table import Table
from teamlore.services.retrieval.index.vectors import Codes

_TABLE = "table.npz"
_KEYWORDS = "keywords"
_NEXT_KEYWORDS = "keywords.draft"
_OLD_KEYWORDS = "keywords.old"
_REWRITTEN_AT_ONCE = 5000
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

    async def allowed(self, where: Filter) -> _Allowed:
        key = self.table.gates.cache_key(where)
        if key not in self._filters:
            allowed = await _run(len(self.table) // 10, lambda: self._apply(where))
            if len(self._filters) >= _REMEMBERED_FILTERS:
                del self._filters[next(iter(self._filters))]
            self._filters[key] = allowed
        return self._filters[key]

    def _apply(self, where: Filter) -> _Allowed:
        table = self.table
        open_gates = table.gates.open_to(where)
        passes = open_gates.take(table.gate)
        open_rows = int(np.count_nonzero(passes))
        closed_rows = int(np.count_nonzero(table.gate)) - open_rows
        if where.as_of != LATEST:
            passes &= table.rows["said_at"][: len(table)] < where.as_of
        return _Allowed(
            int(np.count_nonzero(passes)),
            np.packbits(passes, bitorder="little"),
            np.packbits(passes & table.has_vector, bitorder="little"),
            keywords.conditions(open_gates, open_rows, closed_rows, where.as_of),
        )

    def documents(self, slots: Numbers) -> Iterator[keywords.Document]:
        """Those of the rows in these slots that the keyword index holds."""
        for start in range(0, len(slots), _REWRITTEN_AT_ONCE):
            first, last = self.table.ids[slots[start : start + _REWRITTEN_AT_ONCE][[0, -1]]].tolist()
            terms = keywords.stored_terms(self.searcher, first, last)
            held = self.table.slots_of_ids(np.array(list(terms), np.int64))
            yield from _documents(self.table, held, terms.values())


class LocalIndex:
    """A SearchIndex. Each query reads one snapshot, which the writer replaces whole."""

    def __init__(self, folder: Path, table: Table) -> None:
        self._folder = folder
        self._keywords = keywords.KeywordStore(folder / _KEYWORDS)
        self._snapshot = _Snapshot(table, self._keywords.rewind(table.next_id))
        self._keywords.rest()
        # Held in the writing thread, which goes on when the task that waits for it is cancelled.
        self._writing = threading.Lock()
        self._saving = threading.Lock()  # taken first, and for long. Writes go on meanwhile.

    @classmethod
    async def open(cls, folder: Path, erased: int = 0) -> "LocalIndex":
        """Creates it, or loads what `save` left. A damaged folder starts empty, at position 0.

        One that starts empty never sees what was erased up to that position, so it counts as scrubbed.
        """
        return await asyncio.to_thread(cls._open, folder, erased)

    @classmethod
    def _open(cls, folder: Path, erased: int) -> "LocalIndex":
        if (folder / _TABLE).exists():
            try:
                if tantivy.Index.exists(str(folder / _KEYWORDS)):
                    keywords.check_segments(folder / _KEYWORDS)
                    return cls(folder, table_file.load(folder / _TABLE))
            except Exception:  # damage surfaces as any error of zip, NumPy, JSON or tantivy
                _log.warning("The search index is damaged and will be rebuilt.", exc_info=True)
        shutil.rmtree(folder, ignore_errors=True)
        return cls(folder, Table(scrubbed=erased))

    @property
    def position(self) -> int:
        return self._snapshot.table.position

    @property
    def scrubbed(self) -> int:
        return self._snapshot.table.scrubbed

    @property
    def model(self) -> str:
        return self._snapshot.table.model

    async def by_keywords(
        self, weights: Mapping[str, float], where: Filter, limit: int, holding: Groups = ()
    ) -> Hits:
        snapshot = self._snapshot
        table, allowed = snapshot.table, await snapshot.allowed(where)
        if not allowed.count or not weights:
            return NO_HITS
        required = [*allowed.conditions, keywords.holding_one_of(holding)] if holding else allowed.conditions
        ids, scores = await _run(
            len(table) * len(weights),
            lambda: keywords.best_rows(snapshot.searcher, weights, required, limit),
        )
        return Hits(table.read(table.slots_of_ids(ids)), scores, allowed.count)

    async def by_vector(self, model: str, vector: Vectors, where: Filter, limit: int) -> Hits:
        table, allowed = self._snapshot.table, await self._snapshot.allowed(where)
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
        table, allowed = self._snapshot.table, await self._snapshot.allowed(where)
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
                documents = _documents(table, np.arange(len(before), len(table)), texts)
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
        await asyncio.to_thread(self._save, self._snapshot.table, scrub=False)

    async def scrub(self) -> None:
        await asyncio.to_thread(self._save, self._snapshot.table, scrub=True)

    async def close(self) -> None:
        def rest() -> None:
            with self._saving, self._writing:
                self._keywords.rest()

        await asyncio.to_thread(rest)

    async def _write(self, change: Callable[[Table], None]) -> None:
        def alone() -> None:
            with self._writing:
                change(self._snapshot.table)

        await asyncio.to_thread(alone)

    def _publish(self, table: Table) -> None:
        self._snapshot = _Snapshot(table, self._snapshot.searcher)

    def _save(self, table: Table, *, scrub: bool) -> None:
        """Saves the table as it was when asked. The keywords can be ahead of it, as after a crash."""
        with self._saving:
            if table.scrubbed != self.scrubbed:  # it could bring back what a scrub has just removed
                table = self._snapshot.table
            is_sparse = np.count_nonzero(table.gate) < len(table) * (1 - _MOST_DELETED)
            if scrub or is_sparse:
                self._rewrite_keywords()
                table = replace(table, scrubbed=max(table.scrubbed, table.position))
                if table.vectors:
                    table.vectors.erase(np.flatnonzero(table.gate == CLOSED))
            table_file.save(table, self._folder / _TABLE)
            with self._writing:
                self._keywords.rest()
                present = self._snapshot.table
                if is_sparse or table.scrubbed != present.scrubbed:
                    self._publish(
                        replace(present.compacted() if is_sparse else present, scrubbed=table.scrubbed)
                    )

    def _rewrite_keywords(self) -> None:
        """Every row anew: tantivy frees deleted rows only when it happens to merge their segment.

        Into a new folder, so that nothing depends on which old files tantivy sees fit to delete.
        """
        old, present, draft = (self._folder / name for name in (_OLD_KEYWORDS, _KEYWORDS, _NEXT_KEYWORDS))
        for leftover in filter(Path.exists, (old, draft)):
            shutil.rmtree(leftover)
        store, before = keywords.KeywordStore(draft), self._snapshot
        copied = np.flatnonzero(before.table.gate)
        store.change(None, before.documents(copied))
        store.rest()
        with self._writing:  # only what has changed meanwhile is left
            table = self._snapshot.table
            closed = table.ids[copied[table.gate[copied] == CLOSED]].tolist()
            store.replace(closed, self._snapshot.documents(np.arange(len(before.table), len(table))))
            store.rest()
            self._keywords.rest()
            present.rename(old)
            draft.rename(present)
            self._keywords = keywords.KeywordStore(present)
            self._snapshot = _Snapshot(table, self._keywords.rewind(table.next_id))
        shutil.rmtree(old)  # queries under way keep the files that they have mapped


def _documents(table: Table, slots: Numbers, terms: Iterable[str]) -> Iterator[keywords.Document]:
    columns = table.ids, table.gate, table.rows["said_at"]
    ids, gates, times = (column[slots].tolist() for column in columns)
    return zip(ids, gates, times, terms, strict=True)


async def _run(size: int, work: Callable[[], _Result]) -> _Result:
    if size < _INLINE_WORK:
        return work()
    return await asyncio.get_running_loop().run_in_executor(_searches, work)
