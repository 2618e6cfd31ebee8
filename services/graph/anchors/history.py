"""What a sync leaves on record: which assets it marked, and which states of files it replaced."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from teamlore import clock, ids
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, VERSIONS
from teamlore.db.dialects import one_of, upsert
from teamlore.db.graphs import owner_as_reader
from teamlore.db.tables.anchors import anchor_events, past_files
from teamlore.db.tables.catalog import assets
from teamlore.labels import change_words
from teamlore.services.graph.anchors.rows import Anchor
from teamlore.services.graph.attempts import Target
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.asset_pb2 import STATE_ACTIVE, STATE_CANDIDATE, CodeChange

_READABLE = VERSIONS.with_only_columns(func.count()).where(
    one_of(assets.c.number, parameter="numbers"), IS_NEWEST, READABLE, IN_USE
)


def count_readable(connection: Connection, graph: Row[Any], numbers: Collection[int]) -> int:
    """By the graph's owner."""
    count: int = connection.execute(
        _READABLE, {"numbers": list(numbers), **owner_as_reader(graph)}
    ).scalar_one()
    return count


def log_marks(connection: Connection, target: Target, marked: Sequence[Anchor]) -> None:
    first = {each.asset_number: each for each in reversed(marked)}
    live = select(*assets.c["number", "newest_version"]).where(
        one_of(assets.c.number, first), assets.c.state.in_((STATE_ACTIVE, STATE_CANDIDATE))
    )
    rows = []
    for number, version in connection.execute(live).all() if first else ():
        anchor = first[number]
        change = CodeChange(
            graph=target.graph.name,
            branch=target.branch,
            commit=target.commit,
            address=anchor.address,
            removed=anchor.removed,
        )
        rows.append(
            {"asset_number": number, "version": version, "note": change_words(change), "at": anchor.marked_at}
        )
    if rows:
        connection.execute(insert(anchor_events).values(graph_number=target.graph.graph_number), rows)


def state_of(snapshot: Snapshot, path: str) -> int:
    """Being absent is a state too."""
    return snapshot.listing[path].file_key if path in snapshot.listing else ids.derived_number(path)


def note_past(connection: Connection, before: Snapshot, paths: Collection[str]) -> None:
    statement = upsert(connection, past_files).values(
        graph_number=before.graph_number, replaced_at=clock.now()
    )
    if rows := [{"state": state_of(before, path)} for path in paths]:
        connection.execute(statement.on_conflict_do_nothing(), rows)


def read_past(
    connection: Connection, graph_number: int, snapshot: Snapshot, paths: Collection[str]
) -> dict[str, int]:
    """When the default branch left behind each of these files, if it ever had it as the snapshot does."""
    states = {state_of(snapshot, path): path for path in paths}
    past = select(past_files).where(
        past_files.c.graph_number == graph_number, one_of(past_files.c.state, states)
    )
    return {states[row.state]: row.replaced_at for row in connection.execute(past)}
