"""In whose name a graph's proposals are stored, which decides who may ever read them."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from teamlore.db.graphs import GRAPHS, reader
from teamlore.db.tables.catalog import assets, links
from teamlore.db.tables.graph import code_graphs
from teamlore.v1.auth_pb2 import Membership, Principal, Team

MACHINE = "code graph"  # no user's or agent's name has a space


class Author(NamedTuple):
    principal: Principal
    for_team: bool
    subjects: set[str]  # of all that was proposed before, whatever became of it


def find_author(connection: Connection, graph: Row[Any]) -> Author | None:
    """The graph itself if its whole team may read it, or else its owner. None if it is withdrawn.

    Catalog opens what is derived from another's asset only to that asset's readers. So a proposal that is
    not the owner's closes whenever the graph does, even after a reviewer has accepted it.
    """
    this = GRAPHS.where(code_graphs.c.graph_number == graph.graph_number)
    team = [Membership(team=Team(id=graph.team_id, name=graph.team))]
    for key, name in ((graph.id, MACHINE), (graph.owner_id, graph.owner)):
        principal = Principal(instance_id=graph.instance_id, id=key, name=name, memberships=team)
        if connection.execute(this, reader(principal)).first():
            return Author(principal, name == MACHINE, _subjects(connection, graph))
    return None


def source_key(subject: str, graph: Row[Any]) -> str:
    """A graph that is purged and indexed anew starts afresh."""
    return f"{subject}-{graph.id}"


def _subjects(connection: Connection, graph: Row[Any]) -> set[str]:
    """Teammates may each index one repository, and the team should hear of a subject once."""
    of_any_graph = (
        select(assets.c.source_key)
        .join_from(code_graphs, links, links.c.source_number == code_graphs.c.graph_number)
        .join(assets, assets.c.number == links.c.asset_number)
        .where(
            code_graphs.c.instance_id == graph.instance_id,
            assets.c.team_id == graph.team_id,
            (assets.c.owner == MACHINE) | (code_graphs.c.graph_number == graph.graph_number),
        )
    )
    return {key.partition("-")[0] for key in connection.scalars(of_any_graph)}
