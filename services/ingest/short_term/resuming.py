"""GetCanvas and ResumeTask. Each reads only the newest steps, so a task's length does not slow it."""

import asyncio
from collections.abc import Sequence
from heapq import merge
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from teamlore import clock
from teamlore.db.database import Database
from teamlore.db.dialects import one_of
from teamlore.db.erasure import buried_among
from teamlore.db.short_term import Opened, open_workspace
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.short_term import steps
from teamlore.errors import not_found
from teamlore.labels import counted, label_value
from teamlore.messages import word_for
from teamlore.quoting import fenced, note
from teamlore.services.ingest.short_term import canvas, captured, progress
from teamlore.services.ingest.short_term.state import State
from teamlore.services.ingest.short_term.storing import DESCRIBED, to_step
from teamlore.services.ingest.short_term.wording import some_of
from teamlore.summaries import summary_of
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_TURN, Asset, Tier
from teamlore.v1.auth_pb2 import Principal, TaskState

CANVAS_STEPS = 400
RESUME_STEPS = 5000
RESUME_TURNS = 500

_NOTE_KINDS = (
    pb.STEP_KIND_GOAL,
    pb.STEP_KIND_DONE,
    pb.STEP_KIND_FAILED,
    pb.STEP_KIND_NEXT,
    pb.STEP_KIND_NOTE,
)
_PRIVATE = "from your own conversations, which others cannot see until `teamlore task handover`"
_NO_STEPS = "No steps that you may read. A conversation is private until `teamlore task handover`."


class _Window(NamedTuple):
    workspace: Opened
    older_notes: list[pb.TaskStep]
    newest: list[pb.TaskStep]
    is_complete: bool

    @property
    def task_goal(self) -> str:
        return self.workspace.task.goal if self.workspace.task else ""


async def get_canvas(database: Database, principal: Principal, named: pb.Workspace) -> pb.Canvas:
    window = await database.read(_read_window, principal, named, CANVAS_STEPS)
    return await asyncio.to_thread(_canvas_of, window)


async def resume(database: Database, principal: Principal, named: pb.Workspace) -> pb.Progress:
    window = await database.read(_read_window, principal, named, RESUME_STEPS)
    if not window.workspace.task:
        if not window.newest:
            raise not_found("you have no steps of that session")
        return await asyncio.to_thread(_progress_of, window, [], 0, [])
    turns, atoms = await database.read(_stored_under, principal, window.workspace)
    drafts = await asyncio.to_thread(captured.drafts_of, turns)
    known = await database.read(_known, principal, window.workspace, [draft.mark for draft in drafts])
    by_id = {turn.id: turn for turn in turns}
    in_turns, private = [], 0
    for draft in drafts:
        if draft.mark not in known:
            step, turn = draft.description, by_id[draft.turn_id]
            step.MergeFrom(pb.TaskStep(node_id=turn.id, author=turn.owner, time=clock.timestamp(draft.at)))
            in_turns.append(step)
            private += not turn.shared_with
    return await asyncio.to_thread(_progress_of, window, in_turns, private, atoms)


def _read_window(connection: Connection, principal: Principal, named: pb.Workspace, most: int) -> _Window:
    workspace = open_workspace(connection, principal, named)
    readable = DESCRIBED.where(workspace.readable)
    newest_first = readable.order_by(steps.c.number.desc())
    rows = connection.execute(newest_first.limit(most + 1)).all()
    notes: list[Row[Any]] = []
    if len(rows) > most:
        older = steps.c.number <= rows[most].number
        first_request = readable.where(older, steps.c.kind == pb.STEP_KIND_REQUEST).order_by(steps.c.number)
        notes += connection.execute(first_request.limit(1))
        for kind in _NOTE_KINDS:
            notes += connection.execute(
                newest_first.where(older, steps.c.kind == kind).limit(progress.MOST_NOTES)
            )
    older_notes = [to_step(row) for row in sorted(notes, key=lambda row: row.number)]
    return _Window(workspace, older_notes, [to_step(row) for row in reversed(rows[:most])], len(rows) <= most)


def _stored_under(
    connection: Connection, principal: Principal, task: Opened
) -> tuple[Sequence[Row[Any]], Sequence[Row[Any]]]:
    """The newest turns and atoms that the caller may read, in order."""
    turns, atoms = (
        captured.readable_assets(
            connection,
            principal,
            (assets.c.task_id == task.id) & (assets.c.kind == kind),
            assets.c.number.desc(),
            most,
        )[::-1]
        for kind, most in ((KIND_TURN, RESUME_TURNS), (KIND_ATOM, progress.MOST_NOTES))
    )
    return turns, atoms


def _known(connection: Connection, principal: Principal, task: Opened, marks: list[str]) -> set[str]:
    """Those that were handed over, or purged since."""
    stored = select(steps.c.mark).where(steps.c.workspace_id == task.id, one_of(steps.c.mark, marks))
    return {*connection.scalars(stored), *buried_among(connection, principal.instance_id, marks)}


def _canvas_of(window: _Window) -> pb.Canvas:
    state = State.after(window.older_notes + window.newest)
    is_complete = window.is_complete and len(window.newest) <= CANVAS_STEPS
    return canvas.draw(window.newest[-CANVAS_STEPS:], state, state.goal(window.task_goal), is_complete)


def _progress_of(
    window: _Window, in_turns: list[pb.TaskStep], private: int, atoms: Sequence[Row[Any]]
) -> pb.Progress:
    all_steps = list(
        merge(window.older_notes + window.newest, in_turns, key=lambda step: step.time.ToMicroseconds())
    )
    state = State.after(all_steps)
    reply = progress.progress_of(state, state.goal(window.task_goal), map(_remembered, atoms))
    reply.private_steps = private
    reply.canvas.CopyFrom(_canvas_of(window))
    lines = [_heading(window, all_steps), note(f"{counted(private, 'step')} {_PRIVATE}.") * bool(private)]
    lines += [progress.lines_of(reply), canvas.lines_of(reply.canvas.mermaid) * bool(window.newest)]
    reply.text = fenced("".join(lines))
    return reply


def _remembered(row: Row[Any]) -> pb.ProgressItem:
    text = summary_of(Asset.FromString(row.content).text)
    return pb.ProgressItem(text=f"Remembered ({word_for(Tier, row.tier)}): {text}", source=row.id)


def _heading(window: _Window, all_steps: Sequence[pb.TaskStep]) -> str:
    task = window.workspace.task
    what = f"Task {task.id}, {word_for(TaskState, task.state)}." if task else "A private session."
    if not all_steps:
        return note(f"{what} {_NO_STEPS}")
    count = counted(len(all_steps), "step") if window.is_complete else f"The last {RESUME_STEPS:,} steps"
    authors = some_of((label_value(step.author) for step in reversed(all_steps)), 5)
    return note(f"{what} {count} by {authors}, until {all_steps[-1].time.ToDatetime():%Y-%m-%d %H:%M} UTC.")
