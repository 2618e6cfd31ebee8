"""Reads conflicts. One exists only for a caller who may read both of its sides."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, or_, select

from teamlore import clock
from teamlore.db.assets import READABLE, VERSIONS, readable_by, to_asset
from teamlore.db.conflicts import IS_OPEN, SIDES, on_both_sides
from teamlore.db.dialects import one_of
from teamlore.db.paging import fetch_page
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.conflicts import conflicts
from teamlore.errors import not_found
from teamlore.summaries import summary_of
from teamlore.v1 import conflict_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

MAX_PAGE_SIZE = 100

_IN_STATE = {
    pb.CONFLICT_STATE_CLOSED: ~IS_OPEN & ~conflicts.c.dismissed,
    pb.CONFLICT_STATE_DISMISSED: conflicts.c.dismissed,
}


def _readable(principal: Principal) -> Select[Any]:
    return select(conflicts, IS_OPEN.label("is_open")).where(
        conflicts.c.instance_id == principal.instance_id, on_both_sides(READABLE)
    )


def readable_conflict(connection: Connection, principal: Principal, conflict_id: str) -> Row[Any]:
    query = _readable(principal).where(conflicts.c.id == conflict_id)
    row = connection.execute(query, readable_by(principal)).first()
    if row is None:
        raise not_found("there is no such conflict")
    return row


def get_conflict(connection: Connection, principal: Principal, request: pb.GetConflictRequest) -> pb.Conflict:
    found = _messages(connection, [readable_conflict(connection, principal, request.id)])
    if not found:
        raise not_found("there is no such conflict")
    return found[0]


def list_conflicts(
    connection: Connection, principal: Principal, request: pb.ListConflictsRequest
) -> pb.ListConflictsResponse:
    query = _readable(principal).where(_IN_STATE.get(request.state, IS_OPEN))
    if request.asset_id:
        its_versions = select(versions.c.id).join(assets).where(assets.c.id == request.asset_id)
        query = query.where(or_(*(side.in_(its_versions) for side in SIDES)))
    request.page_size = min(request.page_size, MAX_PAGE_SIZE)
    audiences = readable_by(principal)
    rows, token = fetch_page(connection, query, conflicts.c.id, request, audiences)
    return pb.ListConflictsResponse(conflicts=_messages(connection, rows), next_page_token=token)


def _messages(connection: Connection, rows: Sequence[Row[Any]]) -> list[pb.Conflict]:
    """Without those that lost a side to a purge since they were read."""
    wanted = {row._mapping[side] for row in rows for side in SIDES}
    read = {
        each.version_id: each for each in connection.execute(VERSIONS.where(one_of(versions.c.id, wanted)))
    }
    return [
        pb.Conflict(
            id=row.id,
            state=_state(row),
            difference=row.difference,
            sides=map(_side, (read[row.first_version_id], read[row.second_version_id]), row.places),
            create_time=clock.timestamp(row.found_at),
        )
        for row in rows
        if row.first_version_id in read and row.second_version_id in read
    ]


def _state(row: Row[Any]) -> pb.ConflictState.ValueType:
    if row.dismissed:
        return pb.CONFLICT_STATE_DISMISSED
    return pb.CONFLICT_STATE_OPEN if row.is_open else pb.CONFLICT_STATE_CLOSED


def _side(version: Row[Any], places: list[int]) -> pb.ConflictSide:
    asset = to_asset(version)
    text, asset.text = asset.text, summary_of(asset.text)
    start, end, part_start, part_end = places
    return pb.ConflictSide(asset=asset, statement=text[start:end], part=text[part_start:part_end])
