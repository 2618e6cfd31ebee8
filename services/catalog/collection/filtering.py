"""Counts, lists and deletes the assets that match a filter."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from sqlalchemy import Connection, Row, func, select

from teamlore.db.asset_filters import matching
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, VERSIONS, readable_by, to_asset
from teamlore.db.dialects import one_of
from teamlore.db.erasure import hold_off_writes
from teamlore.db.paging import MAX_PAGE_SIZE, PAGE_BYTES
from teamlore.db.tables.bindings import bindings
from teamlore.db.tables.catalog import assets, versions
from teamlore.errors import invalid
from teamlore.services.catalog import derivation, retraction
from teamlore.services.catalog.changing import Change
from teamlore.services.catalog.erasure import removal, short_term
from teamlore.v1 import collection_pb2 as pb
from teamlore.v1.auth_pb2 import Principal, Team

_LAST_SAID_FIRST = (versions.c.said_at.desc(), versions.c.id.desc())


def query_assets(
    connection: Connection, principal: Principal, request: pb.QueryAssetsRequest
) -> pb.QueryAssetsResponse:
    if not 0 <= request.limit <= MAX_PAGE_SIZE or request.offset < 0:
        raise invalid(f"limit must be from 0 to {MAX_PAGE_SIZE:,}, and offset must not be negative")
    audiences = readable_by(principal)
    query = VERSIONS.where(
        assets.c.instance_id == principal.instance_id,
        *matching(request.filter, principal),
        versions.c.version <= assets.c.newest_version if request.every_version else IS_NEWEST,
        one_of(assets.c.state, request.states) if request.states else IN_USE,
        READABLE,
    )
    # Sizes first, so that neither the sorting nor a page that is cut short loads what is not sent.
    sizes = query.with_only_columns(versions.c.id, func.length(versions.c.content).label("size"))
    page = sizes.order_by(*_LAST_SAID_FIRST).offset(request.offset).limit(request.limit)
    rows = connection.execute(page, audiences).all() if request.limit else []
    reply = pb.QueryAssetsResponse(total=request.offset + len(rows))
    is_last_page = len(rows) < request.limit and (rows or not request.offset)
    if not is_last_page:
        reply.total = connection.execute(query.with_only_columns(func.count()), audiences).scalar_one()
    taken: list[int] = []
    total = 0
    for row in rows:
        total += row.size
        if taken and total > PAGE_BYTES:
            break
        taken.append(row.id)
    whole = VERSIONS.where(one_of(versions.c.id, taken)).order_by(*_LAST_SAID_FIRST)
    for asset in map(to_asset, connection.execute(whole)):
        for resource in asset.resources:
            resource.ClearField("data")
        reply.assets.append(asset)
    return reply


def delete_assets(
    connection: Connection, actor: Principal, request: pb.DeleteAssetsRequest
) -> pb.DeleteAssetsResponse:
    wanted = request.filter
    if not (wanted.kinds and (wanted.ids or wanted.sessions or wanted.name or wanted.labels)):
        raise invalid("the filter must give kinds, and also ids, sessions, a name or labels")
    hold_off_writes(connection, actor.instance_id)
    team_ids = [each.team.id for each in actor.memberships]
    own = VERSIONS.with_only_columns(assets).where(
        assets.c.instance_id == actor.instance_id,
        assets.c.owner_id == actor.id,
        one_of(assets.c.team_id, team_ids),
        *matching(wanted, actor),
        IS_NEWEST,
    )
    rows = connection.execute(own.order_by(assets.c.id).with_for_update(of=assets)).all()
    if request.with_steps:
        sessions = {*product(team_ids, wanted.sessions), *_sessions_of(connection, rows)}
        short_term.delete_private(connection, actor, sessions)
    if not rows:
        return pb.DeleteAssetsResponse()
    numbers = [row.number for row in rows]
    bound = set(
        connection.scalars(select(bindings.c.asset_number).where(one_of(bindings.c.asset_number, numbers)))
    )
    for row in rows:
        if row.locked or row.number in bound:  # only these can be out of their owner's hands
            retraction.require_may_withdraw(Change(connection, actor, row, Team()), "delete it")
    reached = derivation.with_descendants(connection, numbers)
    removal.remove(connection, actor, reached, derivation.flag_dependants(connection, reached, actor.name))
    return pb.DeleteAssetsResponse(count=len(rows))


def _sessions_of(connection: Connection, rows: Sequence[Row[Any]]) -> Iterator[tuple[str, str]]:
    """With the ids of their teams. A session's name is only in its turns' content."""
    one_of_each = {(row.team_id, row.session_key): row.number for row in rows if row.session_key}
    for row in connection.execute(VERSIONS.where(one_of(assets.c.number, one_of_each.values()), IS_NEWEST)):
        yield row.team_id, to_asset(row).turn.session
