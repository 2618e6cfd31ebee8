"""Finding short-term memory: which steps a request names, and which of them its caller may read."""

import re
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, select

from teamlore import ids
from teamlore.access import only_membership
from teamlore.db.assets import CLOSED_REPOSITORIES, readable_by
from teamlore.db.dialects import one_of
from teamlore.db.tables.auth import agents, tasks
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.short_term import steps
from teamlore.errors import invalid, not_found
from teamlore.repositories import canonical_repository, without_host
from teamlore.v1.asset_pb2 import STATE_RETRACTED
from teamlore.v1.auth_pb2 import Principal, Task, Team
from teamlore.v1.short_term_pb2 import Workspace

LONGEST_SESSION = 1000
# TencentDB's routes put `001-` before an id.
_NODE_ID = re.compile(r"(?:001-(?=n))?n?([0-9]{1,9})(?:[-_–]n?([0-9]{1,9}))?", re.IGNORECASE)


@dataclass(frozen=True)
class Opened:
    """A workspace that the caller may read and add to."""

    id: str
    team: Team
    task: Task | None  # None if it is private
    closed: frozenset[int]  # the keys of the repositories that the caller may not read

    @property
    def readable(self) -> ColumnElement[bool]:
        """The access predicate over steps."""
        retracted = exists().where(assets.c.number == steps.c.turn_number, assets.c.state == STATE_RETRACTED)
        is_open = ~one_of(steps.c.repository_key, self.closed)
        return (steps.c.workspace_id == self.id) & is_open & ~retracted


def open_workspace(connection: Connection, principal: Principal, named: Workspace) -> Opened:
    if len(named.session) > LONGEST_SESSION:
        raise invalid(f"session must be at most {LONGEST_SESSION:,} characters")
    if named.private and named.task:
        raise invalid("a task's steps are its team's, so they cannot be private")
    parameters = {"instance_id": principal.instance_id, **readable_by(principal)}
    closed = frozenset(map(repository_key, connection.scalars(CLOSED_REPOSITORIES, parameters)))
    if task_id := named.task.strip() or ("" if named.private else principal.task_id):
        return Opened(task_id, *_find_task(connection, principal, task_id), closed)
    if not named.session:
        raise invalid("name a task, whose steps its team shares, or a session, whose steps are private")
    team = only_membership(principal).team
    return Opened(private_workspace(team.id, principal.id, named.session), team, None, closed)


def private_workspace(team_id: str, owner_id: str, session: str) -> str:
    return ids.fingerprint("workspace", team_id, owner_id, session)


def node_range(node_id: str) -> tuple[int, int]:
    """The first and last number. No node_id means all."""
    if not node_id.strip():
        return 1, 2**31 - 1
    found = _NODE_ID.fullmatch(node_id.strip())
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise invalid("node_id must be a step, such as N12, or a range, such as N3-40")
    return int(found[1]), int(found[2] or found[1])


def repository_key(repository: str) -> int:
    return ids.derived_number(without_host(canonical_repository(repository)))


def session_mark(author_id: str, session_key: int) -> str:
    """Buried when the session is purged."""
    return ids.fingerprint("steps of a session", author_id, str(session_key))


def _find_task(connection: Connection, principal: Principal, task_id: str) -> tuple[Team, Task]:
    teams = {membership.team.id: membership.team for membership in principal.memberships}
    row = connection.execute(select(tasks).where(tasks.c.id == task_id)).first()
    is_open = row and row.team_id in teams
    if row and is_open and row.agents and principal.agent_id:
        is_open = (
            connection.scalar(select(agents.c.name).where(agents.c.id == principal.agent_id)) in row.agents
        )
    if not row or not is_open:
        raise not_found("there is no such task that you may work on; `teamlore task list` shows a team's")
    return teams[row.team_id], Task(id=row.id, goal=row.goal, state=row.state, owner=row.owner)
