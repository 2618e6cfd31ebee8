"""Writes, follows and drops snapshots in a space that has no transactions."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from teamlore.services.graph.model import Edge, pack_edges
from teamlore.services.graph.stores.base import CopyMissing, Step
from teamlore.services.graph.stores.nebula.sessions import Failure, Rows, Sessions
from teamlore.services.graph.stores.nebula.statements import MARKERS, RELATIONS, SEAL, Statements
from teamlore.v1.code_pb2 import CERTAINTY_LIKELY

WRITE_ROUNDS = 3


class Space:
    def __init__(self, sessions: Sessions, pauses: Sequence[float]) -> None:
        """A statement that fails is sent again after each of `pauses`. Any of them can be, whole."""
        self._sessions = sessions
        self._pauses = pauses

    async def write(self, snapshot_id: str, symbol_ids: Collection[int], edges: bytes) -> None:
        statements = Statements(snapshot_id)
        for _ in range(WRITE_ROUNDS):
            # This fails until every storage host knows the index. `drop` would never find earlier rows.
            await self._run(statements.lookup())
            # Vertices go first, since an edge can be found only through them.
            await self._run_all(statements.insert_vertices(chain(MARKERS, symbol_ids)))
            await self._run_all(statements.insert_edges(edges))
            # A wipe or a drop meanwhile took the markers, and with them who knows what.
            if await self.count_markers(snapshot_id) == len(MARKERS):
                await self._run(statements.insert_seals())
                return
        raise Failure("it does not keep what is written")

    async def step(
        self,
        snapshot_id: str,
        symbol_ids: Collection[int],
        relations: Collection[int],
        *,
        backwards: bool,
        limit: int,
    ) -> Step:
        statements = Statements(snapshot_id)
        edges: list[Edge] = []
        for go in statements.go(symbol_ids, relations, backwards, limit):
            found = list(map(statements.edge_in, await self._run(go)))
            edges += (each for each in found if each.relation != SEAL)
            if len(edges) > limit:  # true of a part is true of the whole, so this needs no seals
                return Step(sorted(edges)[:limit], is_cut=True)
            if sum(each.relation == SEAL for each in found) < len(MARKERS):
                raise CopyMissing
        return Step(sorted(edges), is_cut=False)

    async def drop(self, snapshot_id: str) -> None:
        statements = Statements(snapshot_id)
        batch: set[int] = set()
        while True:
            # The markers go with every batch, so that a reader or a writer notices.
            await self._run(statements.delete(batch.union(MARKERS)))
            deleted, batch = batch, await self._look_up(statements)
            if not batch:
                return
            if batch == deleted:
                raise Failure("it still lists what was deleted")

    async def count_markers(self, snapshot_id: str) -> int:
        return len(await self._run(Statements(snapshot_id).fetch_markers()))

    async def probe(self, snapshot_id: str) -> None:
        """Uses every statement and edge type on a small snapshot, and checks the answers."""
        symbol_ids = {1, 2, 3}
        edges = [Edge(1, 2, line, each, CERTAINTY_LIKELY) for line in (7, 8) for each in RELATIONS]
        await self.write(snapshot_id, symbol_ids, pack_edges(edges))
        steps = [
            await self.step(snapshot_id, symbol_ids, RELATIONS, backwards=backwards, limit=len(edges))
            for backwards in (False, True)
        ]
        listed = await self._look_up(Statements(snapshot_id))
        await self.drop(snapshot_id)
        if steps != [Step(sorted(edges), is_cut=False)] * 2 or listed != symbol_ids.union(MARKERS):
            raise Failure("a test write was not read back as it was written")
        if await self.count_markers(snapshot_id):
            raise Failure("a test write was not deleted")

    async def _look_up(self, statements: Statements) -> set[int]:
        return {statements.symbol_in(vid) for (vid,) in await self._run(statements.lookup())}

    async def _run_all(self, batches: Iterator[str]) -> None:
        while batch := await asyncio.to_thread(next, batches, ""):  # making one would hold up the loop
            await self._run(batch)

    async def _run(self, statement: str) -> Rows:
        for pause in self._pauses:
            with suppress(Failure):
                return await self._sessions.run(statement)
            await asyncio.sleep(pause)
        return await self._sessions.run(statement)
