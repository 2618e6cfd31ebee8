"""Tracks which snapshots the graph store holds, so that a missing one is written and a dead one dropped."""

import asyncio
import contextvars
import logging
from collections.abc import Collection
from functools import partial

from sqlalchemy import Connection, bindparam, delete, exists, select

from teamlore.db.database import Database
from teamlore.db.dialects import upsert
from teamlore.db.tables.graph import code_copies, code_snapshots
from teamlore.services.graph.snapshot import Snapshot
from teamlore.services.graph.stores.base import CopyMissing, GraphStore, Step
from teamlore.services.graph.stores.sql import SqlStore

log = logging.getLogger(__name__)

_THIS = (code_copies.c.snapshot_id == bindparam("snapshot_id")) & (code_copies.c.store == bindparam("store"))
_DEAD = select(code_copies.c.snapshot_id).where(
    code_copies.c.store == bindparam("store"),
    ~exists().where(code_snapshots.c.id == code_copies.c.snapshot_id),
)


class Copies:
    def __init__(self, database: Database, store: GraphStore) -> None:
        self._database = database
        self._store = store
        self._refills: dict[str, asyncio.Task[None]] = {}

    async def write(self, snapshot: Snapshot, edges: bytes) -> None:
        await self._database.write(self._note, snapshot.id)
        try:
            await self._store.write(snapshot.id, snapshot.symbols.values(), edges)
        finally:
            # Again, since a purge meanwhile may have dropped the first part, and the note.
            await self._database.write(self._note, snapshot.id)

    async def step(
        self,
        snapshot: Snapshot,
        symbol_ids: Collection[int],
        relations: Collection[int],
        *,
        backwards: bool,
        limit: int,
    ) -> Step:
        """The store's, after refilling it if it has lost the snapshot or has taken another store's place."""
        step = partial(self._store.step, snapshot.id, symbol_ids, relations, backwards=backwards, limit=limit)
        try:
            return await step()
        except CopyMissing:
            await self._join_refill(snapshot)
            return await step()

    async def drop_dead(self) -> None:
        """Also what the SQL store was given before another took its place."""
        stores = {SqlStore.name: SqlStore(self._database), self._store.name: self._store}
        for name, store in stores.items():
            for snapshot_id in await self._database.read(_find_dead, name):
                await store.drop(snapshot_id)
                await self._database.write(_forget, snapshot_id, name)

    async def _join_refill(self, snapshot: Snapshot) -> None:
        """Queries share one, and it outlives them: a large copy may take longer than any of them waits."""
        if not (refill := self._refills.get(snapshot.id)):
            refill = asyncio.create_task(self._refill(snapshot), context=contextvars.Context())
            self._refills[snapshot.id] = refill
            refill.add_done_callback(lambda _: self._refills.pop(snapshot.id))
        await asyncio.shield(refill)

    async def _refill(self, snapshot: Snapshot) -> None:
        try:  # an earlier query or another replica may just have done it
            for backwards in (False, True):
                await self._store.step(snapshot.id, (), (), backwards=backwards, limit=0)
        except CopyMissing:
            log.info("refilling the graph store", extra={"facts": {"snapshot": snapshot.id}})
            await self.write(snapshot, b"".join((await snapshot.edges()).values()))

    def _note(self, connection: Connection, snapshot_id: str) -> None:
        row = {"snapshot_id": snapshot_id, "store": self._store.name}
        connection.execute(upsert(connection, code_copies).on_conflict_do_nothing(), row)


def _find_dead(connection: Connection, store: str) -> list[str]:
    return list(connection.scalars(_DEAD, {"store": store}))


def _forget(connection: Connection, snapshot_id: str, store: str) -> None:
    connection.execute(delete(code_copies).where(_THIS), {"snapshot_id": snapshot_id, "store": store})
