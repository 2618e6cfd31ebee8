"""Which code graphs have a say over memory. Anyone can index any code under any name, so not all do."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists

from teamlore import clock
from teamlore.db.graphs import GRAPHS, reader
from teamlore.db.tables.catalog import assets, audiences, versions
from teamlore.db.tables.graph import code_graphs
from teamlore.repositories import canonical_repository, without_host
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.auth_pb2 import Principal

_IS_SHARED = exists().where(audiences.c.holder == assets.c.number, ~audiences.c.sees_held).correlate(assets)
_OLDEST_FIRST = GRAPHS.add_columns(versions.c.content, _IS_SHARED.label("is_shared")).order_by(
    code_graphs.c.graph_number
)


class Say(NamedTuple):
    """The numbers of graphs that a caller may use."""

    valid: set[int]  # not expired
    speaking: set[int]  # those of them that speak for their teams


def read_say(connection: Connection, principal: Principal) -> Say:
    """A team's shared graph speaks for it, unless an older one that does answers to any of the same names."""
    say = Say(set(), set())
    taken: dict[str, set[str]] = defaultdict(set)
    for graph in filter(_is_valid, connection.execute(_OLDEST_FIRST, reader(principal))):
        say.valid.add(graph.graph_number)
        if graph.is_shared and taken[graph.team_id].isdisjoint(names := names_of(graph)):
            taken[graph.team_id] |= names
            say.speaking.add(graph.graph_number)
    return say


def names_of(graph: Row[Any]) -> set[str]:
    """Two graphs have one in common if `is_called` could take some repository for both."""
    given = [canonical_repository(each) for each in (graph.name, graph.remote) if each]
    return {graph.id, *given, *map(without_host, given)}


def _is_valid(graph: Row[Any]) -> bool:
    scope, now = Asset.FromString(graph.content).scope, clock.now()
    has_ended = scope.HasField("valid_to") and scope.valid_to.ToMicroseconds() <= now
    return scope.valid_from.ToMicroseconds() <= now and not has_ended
