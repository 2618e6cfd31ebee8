"""The loops that take conversations from the queue."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from prometheus_client import Gauge
from sqlalchemy import Row

from teamlore import ids
from teamlore.access import only_membership
from teamlore.background import Background
from teamlore.db.acting import member
from teamlore.pacing import mark_as_bulk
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
BATCH = 64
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
        self._leased: dict[str, dict[int, Progress]] = {}  # by token and thread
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
                    await self._database.write(leasing.release, token, [*batch.values()])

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
        mark_as_bulk()
        token = ids.new_id("lease")
        jobs = await self._take(lane, token)
        batch = self._leased[token] = {job.thread_id: Progress.of(job) for job in jobs}
        try:
            batch |= {each.job.thread_id: each for each in await self._run(jobs)}
            await self._database.write(leasing.release, token, [*batch.values()])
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

    async def _run(self, jobs: Sequence[Row[Any]]) -> list[Progress]:
        """Those that it gets to. The rest go back, and it is the next owner's turn."""
        first = jobs[0]
        jobs = [job for job in jobs if job.team_id == first.team_id]
        owner = await self._database.look_up(member, first.team_id, first.owner_id)
        if not owner or only_membership(owner).team.distill_off:
            return [Progress(job, job.resume_at, 0, "", is_stopped=True) for job in jobs]
        if first.attempts >= failing.MOST_ATTEMPTS and first.problem == leasing.INTERRUPTED:
            return [Progress(first, first.resume_at, first.attempts, first.problem, is_stopped=True)]
        return await self._attempt(owner, jobs)

    async def _attempt(self, owner: Principal, jobs: Sequence[Row[Any]]) -> list[Progress]:
        with _QUEUE.job(job.trace for job in jobs) as counted:
            try:
                return await self._steps.run(owner, jobs)
            except Exception as error:
                counted.outcome = "failed"
                if len(jobs) == 1 or failing.is_outage(error):
                    return [failing.after_failure(jobs[0], error)]
        # By halves, to find the one that is at fault.
        middle = len(jobs) // 2
        return [*await self._attempt(owner, jobs[:middle]), *await self._attempt(owner, jobs[middle:])]
