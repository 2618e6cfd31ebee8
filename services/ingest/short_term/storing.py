"""Numbers steps and stores each once."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select, update

from teamlore import clock
from teamlore.db.dialects import one_of, upsert
from teamlore.db.erasure import buried_among, hold_off_erasure, oldest_kept
from teamlore.db.short_term import Opened, open_workspace, session_mark
from teamlore.db.tables.short_term import steps, workspaces
from teamlore.services.ingest.short_term.drafting import Draft
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

DESCRIBED: Select[Any] = select(
    steps.c.number, steps.c.mark, steps.c.author, steps.c.at, steps.c.size, steps.c.description
)


def to_step(row: Row[Any]) -> pb.TaskStep:
    """From a row of DESCRIBED."""
    step = pb.TaskStep.FromString(row.description)
    step.node_id, step.author = f"N{row.number}", row.author
    step.time.CopyFrom(clock.timestamp(row.at))
    return step


def stored_among(connection: Connection, workspace: Opened, marks: Iterable[str]) -> dict[str, pb.TaskStep]:
    those = DESCRIBED.where(workspace.readable, one_of(steps.c.mark, marks))
    return {row.mark: to_step(row) for row in connection.execute(those)}


def store(connection: Connection, author: Principal, named: pb.Workspace, drafts: Sequence[Draft]) -> int:
    """Returns how many were new."""
    hold_off_erasure(connection, author.instance_id)
    workspace = open_workspace(connection, author, named)
    drafts = not_erased(connection, author, drafts)
    if not drafts:
        return 0
    length = _lock(connection, author, workspace)
    new = {draft.mark: draft for draft in drafts}
    known = select(steps.c.mark).where(steps.c.workspace_id == workspace.id, one_of(steps.c.mark, new))
    for mark in connection.scalars(known).all():
        del new[mark]
    if new:
        shared = {
            "instance_id": author.instance_id,
            "workspace_id": workspace.id,
            "author_id": author.id,
            "author": author.name,
        }
        numbered = enumerate(new.values(), length + 1)
        connection.execute(insert(steps), [_row(draft) | shared | {"number": n} for n, draft in numbered])
        connection.execute(
            update(workspaces).where(workspaces.c.id == workspace.id).values(length=length + len(new))
        )
    return len(new)


def not_erased(connection: Connection, author: Principal, drafts: Collection[Draft]) -> list[Draft]:
    def marks_of(draft: Draft) -> set[str]:
        return {draft.mark, draft.turn_id, author.id, session_mark(author.id, draft.session_key)}

    buried = buried_among(
        connection, author.instance_id, {mark for each in drafts for mark in marks_of(each)}
    )
    oldest = oldest_kept(connection, author.instance_id)
    return [draft for draft in drafts if draft.at >= oldest and buried.isdisjoint(marks_of(draft))]


def _lock(connection: Connection, author: Principal, workspace: Opened) -> int:
    """Writers of one workspace take turns from here on. Returns its newest number."""
    first = upsert(connection, workspaces).values(
        id=workspace.id,
        instance_id=author.instance_id,
        task_id=workspace.id if workspace.task else None,
        owner_id="" if workspace.task else author.id,
        length=0,
    )
    taken = first.on_conflict_do_update(index_elements=["id"], set_={"length": workspaces.c.length})
    return int(connection.execute(taken.returning(workspaces.c.length)).scalar_one())


def _row(draft: Draft) -> dict[str, Any]:
    return {
        "mark": draft.mark,
        "kind": draft.description.kind,
        "session_key": draft.session_key,
        "repository_key": draft.repository_key,
        "turn_number": draft.turn_number,
        "at": draft.at,
        "size": len(draft.input) + len(draft.text),
        "description": draft.description.SerializeToString(),
        "input": draft.input,
        "text": draft.text,
    }
