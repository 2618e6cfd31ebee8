"""The distill service."""

import asyncio
import time

from sqlalchemy import Connection, select, update

from teamlore import ids
from teamlore.access import require_admin
from teamlore.db.distilling import redo_conversations, resume_conversations
from teamlore.db.tables.auth import teams
from teamlore.db.tables.distilling import distill_jobs
from teamlore.errors import TeamloreError, invalid, not_found
from teamlore.rpc.call import Call, seconds_left
from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling import status
from teamlore.services.ingest.distilling.leasing import HAS_PROBLEM
from teamlore.services.ingest.distilling.llm.writer import Writer
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import RULES
from teamlore.services.ingest.distilling.summaries.following import Summaries
from teamlore.services.ingest.distilling.workers import Workers
from teamlore.settings import Settings
from teamlore.v1 import distill_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

WAIT_SECONDS = 2
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.02, 0.25

_jobs = distill_jobs.c


class DistillService(Service):
    def __init__(self, means: Means, summaries: Summaries, settings: Settings) -> None:
        self._database, self._summaries = means.database, summaries
        self._writer = Writer(means, settings)
        self._workers = Workers(means, self._writer)

    async def start(self) -> None:
        self._workers.start()

    async def stop(self) -> None:
        await self._workers.stop()
        await self._writer.close()

    async def get_distill_status(self, request: pb.GetDistillStatusRequest, call: Call) -> pb.DistillStatus:
        # In the order of the work, so that nothing slips from one part to the next unseen.
        is_busy = await self._database.read(status.has_work_soon, call.principal)
        is_behind = not is_busy and await self._summaries.is_behind(call.principal)
        reply = await self._database.read(status.read_status, call.principal)
        reply.summaries_behind, reply.settled = is_behind, not (is_busy or is_behind)
        reply.distiller = self._writer.model or RULES
        return reply

    async def finish_distilling(self, request: pb.FinishDistillingRequest, call: Call) -> pb.DistillStatus:
        caller, pause = call.principal, FIRST_POLL_SECONDS
        ends = time.monotonic() + min(WAIT_SECONDS, seconds_left(2 * WAIT_SECONDS) / 2)
        while time.monotonic() < ends:
            if await self._database.read(status.has_work_soon, caller):
                await self._hurry(caller)
            elif not await self._summaries.is_behind(caller):
                break
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
        return await self.get_distill_status(pb.GetDistillStatusRequest(), call)

    async def rerun_distilling(
        self, request: pb.RerunDistillingRequest, call: Call
    ) -> pb.RerunDistillingResponse:
        if len(request.ListFields()) > 1:
            raise invalid("give only one of session, all and everyone")
        own = [each.team for each in call.principal.memberships]
        if request.everyone:
            require_admin(call.principal)
        elif own and all(team.distill_off for team in own):
            raise TeamloreError("WRONG_STATE", f"the team {own[0].name!r} has distilling off")
        queued = await self._database.write(_rerun, call.principal, request)
        self._workers.wake()
        return pb.RerunDistillingResponse(queued=queued)

    async def _hurry(self, caller: Principal) -> None:
        waiting = status.pending_of(caller) & (_jobs.changed_at != 0)
        any_waiting = select(_jobs.thread_id).where(waiting).limit(1)
        if await self._database.read(lambda connection: connection.scalar(any_waiting)):
            hurrying = update(distill_jobs).where(waiting).values(changed_at=0)
            await self._database.write(lambda connection: connection.execute(hurrying))
            self._workers.wake()


def _rerun(connection: Connection, caller: Principal, request: pb.RerunDistillingRequest) -> int:
    theirs = status.jobs_of(caller)
    if request.everyone:
        of_instance = _jobs.team_id.in_(select(teams.c.id).where(teams.c.instance_id == caller.instance_id))
        return resume_conversations(connection, of_instance & HAS_PROBLEM & _jobs.lease.is_(None))
    if request.all:
        return redo_conversations(connection, theirs)
    if not request.session:
        is_unfinished = _jobs.resume_at.is_not(None) & _jobs.lease.is_(None)
        return resume_conversations(connection, theirs & is_unfinished)
    this = _jobs.session_key == ids.derived_number(request.session)
    if not (queued := redo_conversations(connection, theirs & this)):
        raise not_found("there is no such session of yours")
    return queued
