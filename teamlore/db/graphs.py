"""Reading code graphs: which ones a caller may use, and which of them a name means."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from teamlore.access import audiences_of
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.graph import code_branches, code_graphs
from teamlore.names import fold
from teamlore.repositories import branch_name, canonical_repository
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

BRANCH_COLUMNS = [each for each in code_branches.c if each.name != "graph_number"]
_WITH_BRANCH = GRAPHS.add_columns(*BRANCH_COLUMNS).outerjoin(
    code_branches,
    (code_branches.c.graph_number == code_graphs.c.graph_number)
    & (
        (code_branches.c.branch == bindparam("branch"))
        | (code_branches.c.branch == code_graphs.c.default_branch) & (bindparam("branch") == "")
    ),
)


def reader(principal: Principal) -> dict[str, Any]:
    return {"instance_id": principal.instance_id, "audiences": list(audiences_of(principal))}


def is_called(graph: Row[Any], repository: str) -> bool:
    """By its name, its asset's id, or its remote in any form."""
    wanted = canonical_repository(repository)
    return (
        wanted in (graph.id, graph.name)
        or fold(repository) == graph.name
        or (bool(graph.remote) and same_repository(wanted, graph.remote))
    )


def branches_called(
    connection: Connection, principal: Principal, repository: str, branch: str
) -> list[Row[Any]]:
    """The graphs that a name can mean, each with that branch's columns, which are null if it has none.

    No repository means any, and no branch each one's default. Best first: one that can answer, the
    caller's own, the one that was synced last.
    """
    parameters = {**reader(principal), "branch": branch_name(branch)}
    rows = connection.execute(_WITH_BRANCH, parameters)
    return sorted(
        (row for row in rows if not repository.strip() or is_called(row, repository)),
        key=lambda row: (
            not row.snapshot_id,
            not row.branch,
            row.owner_id != principal.id,
            -(row.synced_at or 0),
        ),
    )
