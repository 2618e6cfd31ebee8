"""Acting in one team, as an agent or on a task. Each only ever narrows a principal's teams."""

import copy
from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from teamlore.access import audiences_of
from teamlore.db.tables.auth import agent_grants, agents, memberships, tasks
from teamlore.errors import TeamloreError, not_allowed
from teamlore.names import fold
from teamlore.v1.auth_pb2 import Principal

_TASK = select(tasks.c.team_id, tasks.c.agents).where(tasks.c.id == bindparam("id"))
_AGENT_NAME = select(agents.c.name).where(agents.c.id == bindparam("id"))
_GRANTED = (
    select(agents.c.team_id, agents.c.id)
    .join(agent_grants)
    .where(
        agent_grants.c.user_id == bindparam("user_id"),
        (agents.c.name == bindparam("agent")) | (agents.c.id == bindparam("agent")),
    )
)
_EVERY_WAY = (
    select(memberships.c.team_id, memberships.c.role, agent_grants.c.agent_id)
    .outerjoin_from(memberships, agent_grants)
    .where(memberships.c.user_id == bindparam("user_id"))
)


def narrow(
    connection: Connection, principal: Principal, team: str = "", agent: str = "", task: str = ""
) -> None:
    """In place. A team or an agent is given by name or id."""
    if team:
        _keep_teams(
            principal,
            [each.team.id for each in principal.memberships if fold(team) in (each.team.name, each.team.id)],
            f"you are not in a team named {fold(team)!r}",
        )
    principal.task_id = task or principal.task_id
    its_agents = _work_on_task(connection, principal) if principal.task_id and (task or agent) else []
    if fold(agent):
        _act_as_agent(connection, principal, fold(agent))
    if its_agents and principal.agent_id and (name := agent_name(connection, principal)) not in its_agents:
        raise not_allowed(f"the agent {name!r} is not one of this task's")


def agent_name(connection: Connection, principal: Principal) -> str:
    if principal.agent_id == principal.id:
        return principal.name
    return (principal.agent_id and connection.scalar(_AGENT_NAME, {"id": principal.agent_id})) or ""


def in_team(principal: Principal, team_id: str) -> Principal:
    narrowed = copy.copy(principal)
    _keep_teams(narrowed, [team_id], "you are not in that team")
    return narrowed


def widest_audiences(connection: Connection, principal: Principal) -> list[str]:
    """The tokens that the caller holds in any of their teams and as any agent that is granted to them."""
    widest = Principal(instance_id=principal.instance_id, id=principal.id)
    rows = connection.execute(_EVERY_WAY, {"user_id": principal.id}).all()
    for row in rows:
        widest.memberships.add(role=row.role).team.id = row.team_id
    granted = {row.agent_id for row in rows if row.agent_id}
    return [*audiences_of(principal) | audiences_of(widest) | granted]


def _keep_teams(principal: Principal, team_ids: Collection[str], refusal: str) -> None:
    kept = [copy.copy(each) for each in principal.memberships if each.team.id in team_ids]
    if not kept:
        raise not_allowed(refusal)
    del principal.memberships[:]
    principal.memberships.extend(kept)


def _work_on_task(connection: Connection, principal: Principal) -> list[str]:
    """Returns the names of its agents."""
    task = connection.execute(_TASK, {"id": principal.task_id}).first()
    _keep_teams(principal, [task.team_id] if task else [], "there is no such task in your teams")
    return list(task.agents) if task else []


def _act_as_agent(connection: Connection, principal: Principal, agent: str) -> None:
    if principal.agent_id == principal.id:
        if agent not in (principal.name, principal.id):
            raise not_allowed("an agent's key acts only as that agent")
        return
    rows = connection.execute(_GRANTED, {"user_id": principal.id, "agent": agent})
    granted = {row.team_id: row.id for row in rows}
    _keep_teams(principal, granted, f"no agent named {agent!r} is granted to you")
    if len(principal.memberships) > 1:
        raise TeamloreError("TEAM_REQUIRED", f"several of your teams have an agent {agent!r}; name the team")
    principal.agent_id = granted[principal.memberships[0].team.id]
