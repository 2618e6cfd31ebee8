"""Whether a graph's owner may still have it fetched. A job keeps no key, so this reads who they are now."""

from typing import Any

from sqlalchemy import Connection, Row, null, select

from teamlore.db.assets import CLOSED_REPOSITORIES
from teamlore.db.graphs import ALL_GRAPHS, GRAPHS, reader
from teamlore.db.tables.auth import agents, instances, memberships, teams, users
from teamlore.db.tables.graph import code_graphs
from teamlore.errors import not_allowed
from teamlore.repositories import without_host
from teamlore.v1.auth_pb2 import Membership, Principal, Team


def entitled_owner(connection: Connection, job: Row[Any], repository: str) -> tuple[Row[Any], Principal]:
    """The graph, and its owner as they would act in its team."""
    this = code_graphs.c.graph_number == job.graph_number
    graph = connection.execute(ALL_GRAPHS.where(this)).first()
    owner = _member(connection, graph) if graph and graph.owner_id == job.owner_id else None
    if not graph or not owner:
        raise not_allowed("whoever asked for the fetch has left the team, or no longer owns the graph")
    if without_host(repository) in map(without_host, connection.scalars(CLOSED_REPOSITORIES, reader(owner))):
        raise not_allowed(f"the repository {repository} is restricted, and the graph's owner is not a reader")
    is_open = connection.execute(GRAPHS.where(this), reader(owner)).first()
    if not is_open or graph.locked or graph.remote != repository:
        raise not_allowed("the graph was withdrawn, locked or given another remote meanwhile")
    return graph, owner


def _member(connection: Connection, graph: Row[Any]) -> Principal | None:
    team = (
        select(teams, instances.c.name.label("instance"))
        .join_from(teams, instances)
        .where(teams.c.id == graph.team_id)
    )
    as_user = (
        team.add_columns(memberships.c.role)
        .join(memberships, memberships.c.team_id == teams.c.id)
        .join(users, users.c.id == memberships.c.user_id)
        .where(users.c.id == graph.owner_id, ~users.c.deactivated)
    )
    as_agent = (
        team.add_columns(null().label("role"))
        .join(agents, agents.c.team_id == teams.c.id)
        .where(agents.c.id == graph.owner_id)
    )
    if not (row := connection.execute(as_user).first() or connection.execute(as_agent).first()):
        return None
    settings = {
        field.name: getattr(row, field.name) for field in Team.DESCRIPTOR.fields if field.name in teams.c
    }
    return Principal(
        instance_id=row.instance_id,
        instance=row.instance,
        id=graph.owner_id,
        memberships=[Membership(team=Team(**settings), role=row.role)],
    )
