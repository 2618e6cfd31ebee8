"""The NebulaGraph store, and whether it is ready."""

import asyncio
import logging
from collections.abc import Collection
from typing import NamedTuple

from teamlore import ids
from teamlore.background import Background
from teamlore.errors import TeamloreError, unavailable
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.stores.base import Step
from teamlore.services.graph.stores.nebula.address import Address
from teamlore.services.graph.stores.nebula.bootstrap import bootstrap
from teamlore.services.graph.stores.nebula.sessions import Sessions
from teamlore.services.graph.stores.nebula.space import Space

log = logging.getLogger(__name__)


class Timing(NamedTuple):
    """In seconds."""

    timeout: float = 10  # of one statement
    pauses: tuple[float, ...] = (0, 0.2, 1, 2)  # before it is sent again
    check_every: float = 1


DEFAULT_TIMING = Timing()


class NebulaStore:
    name = "nebula"

    def __init__(self, address: Address, timing: Timing = DEFAULT_TIMING) -> None:
        self._address = address
        self._check_every = timing.check_every
        self._sessions = Sessions(address, timing.timeout)
        self._space = Space(self._sessions, timing.pauses)
        self._background = Background()
        self._probe_id = ids.new_id("probe")  # one for all its tries, so that the last clears up after them
        self._problem = "NebulaGraph has not answered yet"

    @property
    def ready(self) -> bool:
        return not self._problem

    async def start(self) -> None:
        self._background.repeat("watch NebulaGraph", self._watch)

    async def stop(self) -> None:
        self._problem = "the server is stopping"
        await self._background.stop()
        await self._sessions.close()

    async def write(self, snapshot_id: str, symbols: Collection[Symbol], edges: bytes) -> None:
        await self._ready_space().write(snapshot_id, [each.id for each in symbols], edges)

    async def step(
        self,
        snapshot_id: str,
        symbol_ids: Collection[int],
        relations: Collection[int],
        *,
        backwards: bool,
        limit: int,
    ) -> Step:
        space = self._ready_space()
        return await space.step(snapshot_id, symbol_ids, relations, backwards=backwards, limit=limit)

    async def drop(self, snapshot_id: str) -> None:
        await self._ready_space().drop(snapshot_id)

    def _ready_space(self) -> Space:
        if self._problem:
            raise unavailable(self._problem)
        return self._space

    async def _watch(self) -> None:
        """After an outage it starts from the beginning, since the cluster may have come back empty."""
        try:
            if self.ready:
                await self._space.count_markers(self._probe_id)
            else:
                await bootstrap(self._sessions, self._address)
                await self._space.probe(self._probe_id)
                self._problem = ""
                log.info("the graph store is ready")
        except TeamloreError as error:
            if error.message != self._problem:
                log.warning("the graph store is not ready", extra={"facts": {"problem": error.message}})
            self._problem = error.message
        await asyncio.sleep(self._check_every)
