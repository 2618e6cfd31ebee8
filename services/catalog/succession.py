"""An atom that a later statement superseded is current again once that statement is taken back."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, select

from teamlore.db.assets import IS_NEWEST, VERSIONS
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets
from teamlore.services.catalog.changing import log_events, update_assets
from teamlore.v1 import asset_pb2
from teamlore.v1.asset_pb2 import KIND_ATOM, STATE_ACTIVE, STATE_CANDIDATE, STATE_SUPERSEDED

RESTORED = "current again"


def restore_predecessors(connection: Connection, gone: Collection[int], actor: str) -> set[int]:
    """Returns their numbers. In a chain, they pass to whatever superseded the one that is gone."""
    leaving = select(*assets.c["id", "state", "successor", "superseded_at"]).where(
        one_of(assets.c.number, gone), assets.c.kind == KIND_ATOM
    )
    by_id = {row.id: row for row in connection.execute(leaving)}
    if not by_id:
        return set()
    earlier = VERSIONS.where(
        one_of(assets.c.successor, by_id),
        assets.c.state == STATE_SUPERSEDED,
        assets.c.superseded_at != 0,
        ~one_of(assets.c.number, gone),
        IS_NEWEST,
    )
    rows = connection.execute(earlier.order_by(assets.c.id).with_for_update(of=assets)).all()
    for row in rows:
        last = _last_gone(by_id[row.successor], by_id)
        if last.successor and last.successor not in by_id and last.superseded_at:
            update_assets(
                connection, [row.number], successor=last.successor, superseded_at=last.superseded_at
            )
        else:
            update_assets(connection, [row.number], successor="", superseded_at=0, **_in_use(row, last))
            log_events(connection, [row.number], RESTORED, actor)
    return {row.number for row in rows}


def parted_from(connection: Connection, atom: Row[Any]) -> list[Row[Any]]:
    """Of this atom and those that it superseded, the ones with readers who cannot read their successor."""
    successor = assets.alias()
    query = (
        VERSIONS.join(successor, successor.c.id == assets.c.successor)
        .add_columns(successor.c.shared_with.label("successors_readers"))
        .where((assets.c.successor == atom.id) | (assets.c.number == atom.number), IS_NEWEST)
        .where(assets.c.state == STATE_SUPERSEDED, assets.c.superseded_at != 0)
    )
    return [
        row
        for row in connection.execute(query)
        if not {*row.successors_readers} >= {*row.shared_with}
        and row.instance_id not in row.successors_readers
    ]


def _last_gone(row: Row[Any], gone: dict[str, Row[Any]]) -> Row[Any]:
    for _ in gone:
        if row.successor not in gone:
            break
        row = gone[row.successor]
    return row


def _in_use(row: Row[Any], successor: Row[Any]) -> dict[str, int]:
    if row.held and row.shared_with:
        return {"state": STATE_CANDIDATE, "review_reason": asset_pb2.REVIEW_REASON_PROPOSED}
    # A successor that was erased may well have been right, so the doubt is shown.
    was_withdrawn = successor.state in (
        asset_pb2.STATE_RETRACTED,
        asset_pb2.STATE_REJECTED,
        asset_pb2.STATE_ARCHIVED,
    )
    return {
        "state": STATE_ACTIVE,
        "review_reason": 0 if was_withdrawn else asset_pb2.REVIEW_REASON_SOURCE_GONE,
    }
