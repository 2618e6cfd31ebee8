"""Which code graphs have a say over memory. Anyone can index any code under any name, so not all do."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists

from teamlore import clock
from teamlore.db.graphs import (
    BRANCH_COLUMNS,
    GRAPHS,
    IS_DEFAULT,
    ITS_BRANCH,
    could_be_of,
    is_called,
    reader,
    remotes_of,
)
from teamlore.db.tables.catalog import assets, audiences, versions
from teamlore.db.tables.graph import code_branches, code_graphs
from teamlore.repositories import branch_name, canonical_repository, without_host
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.auth_pb2 import Principal

OWN, OF_A_TEAM = 0, 1

_IS_SHARED = exists().where(audiences.c.holder == assets.c.number, ~audiences.c.sees_held).correlate(assets)
_IS_READY = exists().where(ITS_BRANCH, IS_DEFAULT, code_branches.c.snapshot_id != "").correlate(code_graphs)
_OLDEST_FIRST = GRAPHS.add_columns(
    versions.c.content, _IS_SHARED.label("is_shared"), _IS_READY.label("is_ready")
).order_by(code_graphs.c.graph_number)
_WITH_BRANCH = GRAPHS.add_columns(*BRANCH_COLUMNS).outerjoin(
    code_branches,
    ITS_BRANCH & ((code_branches.c.branch == bindparam("branch")) | IS_DEFAULT & (bindparam("branch") == "")),
)


class Say(NamedTuple):
    """The numbers of graphs that a caller may use."""

    valid: set[int]  # not expired
    speaking: set[int]  # those of them that speak for their teams
    # For one that has only feature branches, its team's graph, whose default branch counts as its own.
    leaders: dict[int, Row[Any]]

    def distance(self, graph: Row[Any], principal: Principal) -> int:
        """OWN, OF_A_TEAM of theirs, or more."""
        if graph.owner_id == principal.id:
            return OWN
        is_theirs = any(each.team.id == graph.team_id for each in principal.memberships)
        return OF_A_TEAM if is_theirs and graph.graph_number in self.speaking else OF_A_TEAM + 1

    def answering(self, rows: list[Row[Any]], branch: str) -> list[Row[Any]]:
        """Of graphs with a branch each. One whose leader is there answers only for a branch that is named."""
        numbers = {row.graph_number for row in rows}
        led = {number for number, leader in self.leaders.items() if leader.graph_number in numbers}
        return [
            row
            for row in rows
            if row.graph_number in self.valid and (row.branch == branch or row.graph_number not in led)
        ]


def read_say(connection: Connection, reading: dict[str, Any]) -> Say:
    """A team's shared graph speaks for it, unless an older one that does answers to any of the same names.

    `reading` is what `reader` gives.
    """
    graphs = list(filter(_is_valid, connection.execute(_OLDEST_FIRST, reading)))
    say = Say({each.graph_number for each in graphs}, set(), {})
    speakers: dict[str, dict[str, Row[Any]]] = defaultdict(dict)  # by team and name
    for graph in graphs:
        if graph.is_shared and speakers[graph.team_id].keys().isdisjoint(names := names_of(graph)):
            speakers[graph.team_id] |= dict.fromkeys(names, graph)
            say.speaking.add(graph.graph_number)
    for graph in (each for each in graphs if not each.default_is_chosen):
        for name in sorted(names_of(graph) & speakers[graph.team_id].keys()):
            if _leads(speaker := speakers[graph.team_id][name], graph):
                say.leaders[graph.graph_number] = speaker
    return say


def branches_called(
    connection: Connection, principal: Principal, repository: str, branch: str
) -> list[tuple[int, Row[Any]]]:
    """The graphs that a name can mean, each with that branch's columns, which are null if it has none.

    No repository means any, and no branch each one's default. Each comes after its distance. Best first:
    one that can answer, the nearest, the one that was synced last.
    """
    say, branch = read_say(connection, reader(principal)), branch_name(branch)
    rows = connection.execute(_WITH_BRANCH, {**reader(principal), "branch": branch})
    called = [row for row in rows if not repository.strip() or is_called(row, repository)]
    return sorted(
        ((say.distance(row, principal), row) for row in say.answering(called, branch)),
        key=lambda pair: (not pair[1].snapshot_id, not pair[1].branch, pair[0], -(pair[1].synced_at or 0)),
    )


def repositories_of(graph: Row[Any]) -> set[str]:
    """All that a scope may call it."""
    return {canonical_repository(each) for each in (graph.name, *remotes_of(graph))}


def names_of(graph: Row[Any]) -> set[str]:
    """Two graphs have one in common if `is_called` could take some repository for both."""
    given = repositories_of(graph)
    return {graph.id, *given, *map(without_host, given)}


def _leads(speaker: Row[Any], graph: Row[Any]) -> bool:
    """One name may be given to different repositories."""
    is_same = not graph.remote or is_called(speaker, graph.remote) or could_be_of(speaker, graph.remote)
    is_same = is_same or could_be_of(graph, speaker.remote)
    return bool(is_same and speaker.is_ready and speaker.default_branch != graph.default_branch)


def _is_valid(graph: Row[Any]) -> bool:
    scope, now = Asset.FromString(graph.content).scope, clock.now()
    has_ended = scope.HasField("valid_to") and scope.valid_to.ToMicroseconds() <= now
    return scope.valid_from.ToMicroseconds() <= now and not has_ended
