"""Erases short-term memory. A purged step leaves its mark, so that a retry does not store it again."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, delete, exists, select

from teamlore import ids
from teamlore.access import reviews_for
from teamlore.db.dialects import one_of
from teamlore.db.erasure import hold_off_writes
from teamlore.db.short_term import node_range, open_workspace, private_workspace, session_mark
from teamlore.db.tables.auth import tasks
from teamlore.db.tables.short_term import steps, workspaces
from teamlore.errors import not_allowed, not_found
from teamlore.names import fold
from teamlore.services.catalog.erasure import removal, tombstones
from teamlore.v1 import erasure_pb2 as pb
from teamlore.v1.auth_pb2 import Principal


def purge_steps(connection: Connection, actor: Principal, request: pb.PurgeStepsRequest) -> pb.Erasure:
    hold_off_writes(connection, actor.instance_id)
    workspace = open_workspace(connection, actor, request.workspace)
    these: ColumnElement[bool] = (steps.c.workspace_id == workspace.id) & steps.c.number.between(
        *node_range(request.node_id)
    )
    if not workspace.task:
        these = _with_copies(connection, these)
    elif not _governs(actor, workspace.team.id):
        others = steps.c.author_id != actor.id
        if connection.scalar(select(exists().where(these, workspace.readable, others))):
            raise not_allowed("only a reviewer of the team or an admin may purge the steps of others")
        these &= ~others
    if not (count := _erase(connection, actor.instance_id, these)):
        raise not_found("there is no such step")
    return pb.Erasure(steps=count)


def delete_private(connection: Connection, owner: Principal, sessions: Iterable[tuple[str, str]]) -> None:
    """Each is a team's id and a session. Unlike a purge, it lets the steps be stored again."""
    named = (private_workspace(team_id, owner.id, session) for team_id, session in sessions)
    these = _with_copies(connection, one_of(steps.c.workspace_id, named))
    if connection.execute(delete(steps).where(these)).rowcount:
        removal.ask_for_scrub(connection)


def purge_session(connection: Connection, actor: Principal, request: pb.PurgeSessionRequest) -> int:
    """Of another's session, only what they put under a task that the caller governs."""
    session_key = ids.derived_number(request.session)
    these = (steps.c.instance_id == actor.instance_id) & (steps.c.session_key == session_key)
    if fold(request.owner) in ("", actor.name):
        these, authors = these & (steps.c.author_id == actor.id), {actor.id}
    else:
        governed = [each.team.id for each in actor.memberships if _governs(actor, each.team.id)]
        its_tasks = select(tasks.c.id).where(one_of(tasks.c.team_id, governed))
        these &= (steps.c.author == fold(request.owner)) & steps.c.workspace_id.in_(its_tasks)
        authors = set(connection.scalars(select(steps.c.author_id).where(these).distinct()))
    tombstones.bury(connection, actor.instance_id, (session_mark(each, session_key) for each in authors))
    return _erase(connection, actor.instance_id, these)


def erase_user(connection: Connection, instance_id: str, user_id: str, keep_shared: bool) -> int:
    """The user's own tombstone keeps out their late writes."""
    own = select(workspaces.c.id).where(workspaces.c.owner_id == user_id)
    theirs = steps.c.workspace_id.in_(own) if keep_shared else steps.c.author_id == user_id
    count = connection.execute(delete(steps).where(steps.c.instance_id == instance_id, theirs)).rowcount
    connection.execute(delete(workspaces).where(workspaces.c.owner_id == user_id))
    return count


def erase_expired(connection: Connection, instance_id: str, step_ids: Sequence[int]) -> int:
    hold_off_writes(connection, instance_id)
    return _erase(connection, instance_id, one_of(steps.c.id, step_ids))


def _erase(connection: Connection, instance_id: str, these: ColumnElement[bool]) -> int:
    if marks := connection.scalars(delete(steps).where(these).returning(steps.c.mark)).all():
        tombstones.bury(connection, instance_id, marks)
        removal.ask_for_scrub(connection)
    return len(marks)


def _with_copies(connection: Connection, private: ColumnElement[bool]) -> ColumnElement[bool]:
    """And those that were handed over from them."""
    return one_of(steps.c.mark, connection.scalars(select(steps.c.mark).where(private)))


def _governs(actor: Principal, team_id: str) -> bool:
    return actor.admin or reviews_for(actor, team_id)
