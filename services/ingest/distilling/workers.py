"""The loops that take conversations from the queue."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any

from prometheus_client import Gauge
from sqlalchemy import Row

from teamlore import ids
from teamlore.access import only_membership
from teamlore.background import Background
from teamlore.db.acting import member
from teamlore.queues import SAMPLE_SECONDS, Queue
from teamlore.services.ingest.distilling import failing, leasing
from teamlore.services.ingest.distilling.leasing import Lane, Progress
from teamlore.services.ingest.distilling.llm.writer import Writer
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.steps import Steps
from teamlore.v1.auth_pb2 import Principal

LOOK_SECONDS = 0.5
QUIET_SECONDS = 1
PAID_QUIET_SECONDS = 60  # a task that grows is paid for again
BATCH = 32
TURN_SECONDS = 1  # then the rest of a batch goes back, and it is the next owner's turn
MODEL_CALLS = 4

_QUEUE = Queue("ingest", "distill")
_failed = Gauge("teamlore_undistilled_conversations", "Conversations whose distilling was given up.")


class Workers:
    def __init__(self, means: Means, writer: Writer) -> None:
        self._database, self._steps = means.database, Steps(means, writer)
        replica = ids.new_id("replica")
        # The rules need the processor, so more workers would only slow requests. A model is waited for.
        if writer.model:
            live, bulk = (
                Lane(replica, False, PAID_QUIET_SECONDS, 1),
                Lane(replica, True, PAID_QUIET_SECONDS, 1),
            )
            self._lanes = {live: MODEL_CALLS, bulk: MODEL_CALLS}
        else:
            live, bulk = Lane(replica, False, QUIET_SECONDS, BATCH), Lane(replica, True, QUIET_SECONDS, BATCH)
            self._lanes = {live: 2, bulk: 1}
        self._last_owner = dict.fromkeys(self._lanes, "")
        self._looking = {lane: asyncio.Lock() for lane in self._lanes}
        self._is_wanted = {lane: asyncio.Event() for lane in self._lanes}
        self._leased: dict[str, list[Progress]] = {}  # by token
        self._background = Background()

    def start(self) -> None:
        _QUEUE.watch(self._background, self._database, leasing.read_waiting)
        self._background.repeat("measure", self._count_failed)
        self._background.repeat("renew leases", self._renew)
        for lane, count in self._lanes.items():
            for _ in range(count):
                self._background.repeat("distil", partial(self._work, lane))

    async def stop(self) -> None:
        await self._background.stop()
        with suppress(Exception):  # the leases end by themselves too
            async with asyncio.timeout(1):
                for token, batch in self._leased.items():
                    await self._database.write(leasing.release, token, batch)

    def wake(self) -> None:
        for event in self._is_wanted.values():
            event.set()

    async def _count_failed(self) -> None:
        await asyncio.sleep(SAMPLE_SECONDS)
        _failed.set(await self._database.read(leasing.count_failed))

    async def _renew(self) -> None:
        await asyncio.sleep(leasing.LEASE_SECONDS / 3)
        if self._leased:
            await self._database.write(leasing.renew, list(self._leased))

    async def _work(self, lane: Lane) -> None:
        token = ids.new_id("lease")
        jobs = await self._take(lane, token)
        batch = self._leased[token] = [Progress.of(job) for job in jobs]
        try:
            await self._run(batch)
            await self._database.write(leasing.release, token, batch)
        except Exception:
            del self._leased[token]
            raise
        del self._leased[token]  # not if it is cancelled, since `stop` then releases it
        self._is_wanted[lane].set()

    async def _take(self, lane: Lane, token: str) -> list[Row[Any]]:
        async with self._looking[lane]:
            while True:
                self._is_wanted[lane].clear()
                if owner_id := await self._database.read(leasing.next_owner, lane, self._last_owner[lane]):
                    self._last_owner[lane] = owner_id
                    if jobs := await self._database.write(leasing.lease, lane, owner_id, token):
                        return jobs
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._is_wanted[lane].wait(), LOOK_SECONDS)

    async def _run(self, batch: list[Progress]) -> None:
        """Replaces each that it gets to."""
        ends = time.monotonic() + TURN_SECONDS
        owners: dict[str, Principal | None] = {}  # by team
        for place, job in enumerate([each.job for each in batch]):
            if job.team_id not in owners:
                owners[job.team_id] = await self._database.look_up(member, job.team_id, job.owner_id)
            batch[place] = await self._attempt(owners[job.team_id], job)
            if time.monotonic() > ends or batch[place].holds_the_rest:
                break

    async def _attempt(self, owner: Principal | None, job: Row[Any]) -> Progress:
        if not owner or only_membership(owner).team.distill_off:
            return Progress(job, job.resume_at, 0, "", is_stopped=True)
        if job.attempts >= failing.MOST_ATTEMPTS and job.problem == leasing.INTERRUPTED:
            return Progress(job, job.resume_at, job.attempts, job.problem, is_stopped=True)
        with _QUEUE.job([job.trace]) as counted:
            try:
                return await self._steps.run(owner, job)
            except Exception as error:
                counted.outcome = "failed"
                return failing.after_failure(job, error)
