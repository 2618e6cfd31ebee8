"""AddSteps."""

import asyncio

from teamlore import ids
from teamlore.db.database import Database
from teamlore.db.short_term import Opened, open_workspace, repository_key
from teamlore.errors import not_allowed
from teamlore.services.ingest.short_term import drafting
from teamlore.services.ingest.short_term.drafting import Draft
from teamlore.services.ingest.short_term.storing import store, stored_among
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.auth_pb2 import Principal


async def add_steps(
    database: Database, author: Principal, request: pb.AddStepsRequest
) -> pb.AddStepsResponse:
    workspace = await database.look_up(open_workspace, author, request.workspace)
    if repository_key(request.repository) in workspace.closed:
        raise not_allowed("that repository is restricted, and you are not among its readers")
    marks = await asyncio.to_thread(_marks, request, workspace, author)
    reply = pb.AddStepsResponse(team=workspace.team.name if workspace.task else "")
    stored = await database.read(stored_among, workspace, marks)
    if unknown := {
        mark: new for mark, new in zip(marks, request.steps, strict=True) if mark and mark not in stored
    }:
        drafts, reply.redactions = await asyncio.to_thread(_drafts, unknown, request, workspace)
        await database.write(store, author, request.workspace, drafts)
        stored = await database.read(stored_among, workspace, marks)
    reply.steps.extend(stored.get(mark, pb.TaskStep()) for mark in marks)
    return reply


def _marks(request: pb.AddStepsRequest, workspace: Opened, author: Principal) -> list[str]:
    """Empty for a step that is not to be kept."""
    request_id = request.request_id or ids.new_id("request")
    marks = []
    for place, new in enumerate(request.steps, 1):
        drafting.check(new, place)
        # Without a session, only the task tells one run's call ids from another's.
        session, key = request.workspace.session or workspace.id, new.call_id or f"{request_id} {place}"
        is_kept = not drafting.is_recalled(new)
        marks.append(drafting.mark_of(new, workspace.team.id, author.id, session, key) if is_kept else "")
    return marks


def _drafts(
    by_mark: dict[str, pb.NewStep], request: pb.AddStepsRequest, workspace: Opened
) -> tuple[list[Draft], int]:
    """And how many secrets were removed."""
    redactions = sum(drafting.clean(new, workspace.team) for new in by_mark.values())
    keys = ids.derived_number(request.workspace.session), repository_key(request.repository)
    drafts = [
        Draft(
            mark, drafting.describe(new), new.input.encode(), new.text.encode(), drafting.time_of(new), *keys
        )
        for mark, new in by_mark.items()
    ]
    return drafts, redactions
