"""Reading code graphs: which ones a caller may use, and which of them a name means."""

from typing import Any

from sqlalchemy import Row, bindparam, select

from teamlore.access import owner_token
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, readable_by
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.graph import code_branches, code_graphs
from teamlore.names import fold
from teamlore.repositories import LOCAL, canonical_repository
from teamlore.scopes import same_repository
from teamlore.v1.auth_pb2 import Principal

# A graph with its asset, whoever may read it.
ALL_GRAPHS = select(
    code_graphs,
    *assets.c["id", "team_id", "team", "owner_id", "owner", "state", "locked", "shared_with"],
).join_from(code_graphs, assets, assets.c.number == code_graphs.c.graph_number)

# Each graph that the caller may use. It takes the parameters of `reader`.
GRAPHS = ALL_GRAPHS.join(versions, versions.c.asset_number == assets.c.number).where(
    code_graphs.c.instance_id == bindparam("instance_id"), IS_NEWEST, READABLE, IN_USE
)

ITS_BRANCH = code_branches.c.graph_number == code_graphs.c.graph_number
IS_DEFAULT = code_branches.c.branch == code_graphs.c.default_branch
BRANCH_COLUMNS = [each for each in code_branches.c if each.name != "graph_number"]


def reader(principal: Principal) -> dict[str, Any]:
    return {"instance_id": principal.instance_id, **readable_by(principal)}


def owner_as_reader(graph: Row[Any]) -> dict[str, Any]:
    """As a member of its team. Nobody else syncs it."""
    tokens = [graph.instance_id, graph.team_id, graph.owner_id, owner_token(graph.team_id, graph.owner_id)]
    return {"instance_id": graph.instance_id, "audiences": tokens}


def remotes_of(graph: Row[Any]) -> list[str]:
    """Those that it has had, and last the one that it has."""
    return [each for each in (*graph.former_remotes.split("\n"), graph.remote) if each]


def is_called(graph: Row[Any], repository: str) -> bool:
    """By its name, its asset's id, or a remote of it in any form."""
    wanted = canonical_repository(repository)
    return (
        wanted in (graph.id, graph.name)
        or fold(repository) == graph.name
        or any(same_repository(wanted, each) for each in remotes_of(graph))
    )


def could_be_of(graph: Row[Any], remote: str) -> bool:
    """A folder may become a checkout, and a checkout may gain its first remote."""
    is_first = graph.remote.startswith(LOCAL) and not remote.startswith(LOCAL)
    return not graph.remote or is_first or same_repository(graph.remote, remote)
