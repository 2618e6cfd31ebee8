"""Keeps scenarios and personas up with the atoms."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Row

from teamlore import ids
from teamlore.background import Background
from teamlore.db.tables.summaries import summaries
from teamlore.errors import TeamloreError
from teamlore.pacing import mark_as_bulk
from teamlore.queues import Queue
from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.summaries import marking, placing, writing
from teamlore.services.ingest.distilling.summaries.vectors import current_model
from teamlore.services.ingest.distilling.summaries.waiting import hurry, read_behind
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.catalog_pb2 import OUTCOME_PURGED
from teamlore.v1.distilled_pb2 import StoreDistilledRequest

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
REST_SECONDS = 0.02
SUMMARIES_AT_ONCE = 20

_QUEUE = Queue("ingest", "summaries")


class Summaries(Service):
    def __init__(self, means: Means) -> None:
        self._database, self._peers = means.database, means.peers
        self._background = Background()
        self._is_wanted = asyncio.Event()

    async def start(self) -> None:
        _QUEUE.watch(self._background, self._database, marking.read_waiting)
        self._background.repeat("summarise", self._look)

    async def stop(self) -> None:
        await self._background.stop()

    async def is_behind(self, principal: Principal) -> bool:
        """Whether the caller's atoms have changed since their scenarios and personas were written.

        Somebody is waiting, so those are then written without the usual delay.
        """
        is_ungrouped, unwritten = await self._database.read(read_behind, principal, with_atoms=True)
        if is_ungrouped and (await current_model(self._peers)).is_late:
            is_ungrouped, unwritten = await self._database.read(read_behind, principal, with_atoms=False)
        if unwritten:
            await self._database.write(hurry, unwritten)
        if is_ungrouped or unwritten:
            self._is_wanted.set()
        return is_ungrouped or bool(unwritten)

    async def _look(self) -> None:
        """A little for each instance in turn, so that none waits behind another's import or failure."""
        mark_as_bulk()
        self._is_wanted.clear()
        failures: list[Exception] = []

        async def for_each(instance_ids: Sequence[str], work: Callable[[str], Awaitable[bool]]) -> bool:
            has_more = False
            for instance_id in instance_ids:
                try:
                    has_more |= await work(instance_id)
                except Exception as error:
                    failures.append(error)
            return has_more

        read = self._database.read
        is_unread = await for_each(await read(marking.read_unread), self._follow)
        has_worked = await for_each(await read(marking.read_due), self._work)
        if failures:
            raise failures[0]
        await asyncio.sleep(REST_SECONDS)
        if not (is_unread or has_worked):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_wanted.wait(), LOOK_SECONDS)

    async def _follow(self, instance_id: str) -> bool:
        return await self._database.write(marking.follow, instance_id)

    async def _work(self, instance_id: str) -> bool:
        """False if another replica has the instance. After a failure the lease is left to run out."""
        database, holder = self._database, ids.new_id("lease")
        if not await database.write(marking.lease, instance_id, holder):
            return False
        with suppress(marking.LeaseLost), _QUEUE.job():
            plan = await database.read(placing.plan, instance_id, await current_model(self._peers))
            if plan.done:
                await database.write(placing.apply, instance_id, holder, plan)
            for summary in await database.read(marking.take_due, summaries, instance_id, SUMMARIES_AT_ONCE):
                await self._rewrite(holder, summary)
            await database.write(marking.release, instance_id, holder)
        return True

    async def _rewrite(self, holder: str, summary: Row[Any]) -> None:
        rewrite = await self._database.read(writing.plan, summary)
        is_stored = rewrite.storing is not None and await self._store(rewrite.storing)
        if rewrite.retiring and not is_stored:
            await self._store(rewrite.retiring)
        await self._database.write(writing.finish, holder, summary, rewrite)

    async def _store(self, request: StoreDistilledRequest) -> bool:
        try:
            reply = await self._peers.distilled.StoreDistilled(request)
        except TeamloreError as error:
            if error.http_status >= 500 or error.http_status == 429:
                raise
            log.warning("a scenario or persona was refused", extra={"facts": {"reason": error.reason}})
            return False
        return all(each.outcome != OUTCOME_PURGED for each in reply.results)
