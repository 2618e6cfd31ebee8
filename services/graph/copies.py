"""Tracks which snapshots the graph store holds, so that a missing one is written and a dead one dropped."""

from sqlalchemy import Connection, bindparam, delete, exists, select

from teamlore.db.database import Database
from teamlore.db.dialects import upsert
from teamlore.db.tables.graph import code_copies, code_snapshots
from teamlore.services.graph.snapshot import Snapshot
from teamlore.services.graph.stores.base import GraphStore

_THIS = (code_copies.c.snapshot_id == bindparam("snapshot_id")) & (code_copies.c.store == bindparam("store"))
_IS_WHOLE = select(code_copies.c.is_whole).where(_THIS)
_DEAD = select(code_copies.c.snapshot_id).where(
    code_copies.c.store == bindparam("store"),
    ~exists().where(code_snapshots.c.id == code_copies.c.snapshot_id),
)


class Copies:
    def __init__(self, database: Database, store: GraphStore) -> None:
        self._database = database
        self._store = store

    async def write(self, snapshot: Snapshot, edges: bytes) -> None:
        is_whole = False
        await self._database.write(self._note, snapshot.id, is_whole)
        try:
            await self._store.write(snapshot.id, snapshot.symbols.values(), edges)
            is_whole = True
        finally:
            # Also after a failure: a purge meanwhile may have dropped the first part, and the note.
            await self._database.write(self._note, snapshot.id, is_whole)

    async def ensure(self, snapshot: Snapshot) -> None:
        """After a change of store, each snapshot is copied when it is first used."""
        this = {"snapshot_id": snapshot.id, "store": self._store.name}
        if not await self._database.look_up(lambda connection: connection.scalar(_IS_WHOLE, this)):
            await self.write(snapshot, b"".join((await snapshot.edges()).values()))

    async def drop_dead(self) -> None:
        store = {"store": self._store.name}
        for snapshot_id in await self._database.read(
            lambda connection: connection.scalars(_DEAD, store).all()
        ):
            await self._store.drop(snapshot_id)
            await self._database.write(self._forget, snapshot_id)

    def _note(self, connection: Connection, snapshot_id: str, is_whole: bool) -> None:
        row = upsert(connection, code_copies).values(
            snapshot_id=snapshot_id, store=self._store.name, is_whole=is_whole
        )
        whole = {"is_whole": code_copies.c.is_whole | row.excluded.is_whole}
        connection.execute(row.on_conflict_do_update(index_elements=["snapshot_id", "store"], set_=whole))

    def _forget(self, connection: Connection, snapshot_id: str) -> None:
        connection.execute(
            delete(code_copies).where(_THIS), {"snapshot_id": snapshot_id, "store": self._store.name}
        )
