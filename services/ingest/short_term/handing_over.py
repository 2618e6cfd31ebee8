"""HandOverTask. It goes in batches; one that is interrupted is sent again, and adds what is missing."""

import asyncio
from collections.abc import AsyncIterator

from sqlalchemy import Connection, select

from teamlore import ids
from teamlore.db.database import Database
from teamlore.db.short_term import Opened, open_workspace
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.short_term import steps
from teamlore.errors import invalid, not_found
from teamlore.services.ingest.short_term import captured
from teamlore.services.ingest.short_term.drafting import Draft
from teamlore.services.ingest.short_term.storing import store
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_TURN
from teamlore.v1.auth_pb2 import Principal

STEPS_A_BATCH = 16
TURNS_A_BATCH = 100


async def hand_over(
    database: Database, principal: Principal, request: pb.HandOverTaskRequest
) -> pb.HandOverTaskResponse:
    if not request.task.strip() and not principal.task_id:
        raise invalid("name the task")
    named = pb.Workspace(task=request.task, session=request.session)
    task = await database.look_up(open_workspace, principal, named)
    owner = Principal()
    owner.CopyFrom(principal)
    del owner.memberships[:]  # what they keep in another team stays there
    owner.memberships.extend(each for each in principal.memberships if each.team.id == task.team.id)
    # A session's steps hold the same calls as its turns, and hold them whole.
    for source in (_private_steps, _turns):
        counts = [
            await database.write(store, owner, named, drafts)
            async for drafts in source(database, owner, task, request.session)
        ]
        if counts:
            return pb.HandOverTaskResponse(steps=sum(counts), team=task.team.name)
    if request.session:
        raise not_found(f"you have no steps or turns of that session in the team {task.team.name!r}")
    raise not_found("no turns of yours were captured under this task; name a session to hand over")


async def _private_steps(
    database: Database, owner: Principal, task: Opened, session: str
) -> AsyncIterator[list[Draft]]:
    if not session:
        return
    private = await database.look_up(open_workspace, owner, pb.Workspace(session=session, private=True))
    last = 0
    while batch := await database.read(_steps_after, private, last):
        last = max(batch)
        yield list(batch.values())


def _steps_after(connection: Connection, workspace: Opened, last: int) -> dict[int, Draft]:
    query = select(steps).where(workspace.readable, steps.c.number > last).order_by(steps.c.number)
    return {
        row.number: Draft(
            row.mark,
            pb.TaskStep.FromString(row.description),
            row.input,
            row.text,
            row.at,
            row.session_key,
            row.repository_key,
        )
        for row in connection.execute(query.limit(STEPS_A_BATCH))
    }


async def _turns(
    database: Database, owner: Principal, task: Opened, session: str
) -> AsyncIterator[list[Draft]]:
    theirs = (
        (assets.c.kind == KIND_TURN) & (assets.c.owner_id == owner.id) & (assets.c.team_id == task.team.id)
    )
    theirs &= assets.c.session_key == ids.derived_number(session) if session else assets.c.task_id == task.id
    last = 0
    while turns := await database.read(
        captured.readable_assets, owner, theirs & (assets.c.number > last), assets.c.number, TURNS_A_BATCH
    ):
        last = turns[-1].number
        yield await asyncio.to_thread(captured.drafts_of, turns)
