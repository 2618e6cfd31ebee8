"""The versions that a pack gave, as far as the caller may still read them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, case, select, update

from teamlore.access import role_in
from teamlore.db.assets import READABLE, VERSIONS, readable_by
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.receipts import receipt_items, receipts
from teamlore.errors import not_found
from teamlore.services.catalog.changing import Change, newest_row
from teamlore.v1.asset_pb2 import STATE_ACTIVE, TIER_BACKGROUND, ReviewReason
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.feedback_pb2 import VERDICT_NOT_APPLICABLE, GiveFeedbackRequest
from teamlore.v1.receipt_pb2 import Receipt

_GIVEN: Select[Any] = (
    VERSIONS.with_only_columns(
        assets.c.id,
        assets.c.number,
        assets.c.team_id,
        versions.c.id.label("version_id"),
        versions.c.version,
        receipt_items.c.receipt_id,
        receipts.c.caller_id,
        receipts.c.request,
        receipts.c.at,
    )
    .join(
        receipt_items,
        (receipt_items.c.asset_number == assets.c.number) & (receipt_items.c.version == versions.c.version),
    )
    .join(receipts, receipts.c.id == receipt_items.c.receipt_id)
    .where(READABLE)
)


def own_item(connection: Connection, caller: Principal, request: GiveFeedbackRequest) -> Row[Any] | None:
    """None if no pack held it, and the verdict needs none."""
    query = _GIVEN.where(assets.c.id == request.id, receipts.c.caller_id == caller.id)
    if request.receipt_id:
        query = query.where(receipts.c.id == request.receipt_id)
    latest = query.order_by(receipts.c.at.desc()).limit(1)
    if item := connection.execute(latest, readable_by(caller)).first():
        return item
    if request.receipt_id:
        raise not_found("no receipt of yours has that id and holds that asset")
    if not request.without_receipt:
        raise not_found("none of your packs held that asset; feedback is on what a pack gave you")
    if request.verdict == VERDICT_NOT_APPLICABLE:
        raise not_found("none of your packs held that asset, so there is no request to keep it out of")
    return None


def reportable_items(
    connection: Connection, reporter: Principal, receipt_id: str, asset_ids: Sequence[str]
) -> list[Row[Any]]:
    rows = connection.execute(_GIVEN.where(receipts.c.id == receipt_id), readable_by(reporter))
    items = {row.id: row for row in rows if row.caller_id == reporter.id or vouches_for(reporter, row)}
    own = select(receipts.c.id).where(receipts.c.id == receipt_id, receipts.c.caller_id == reporter.id)
    if not (items or connection.scalar(own)):
        raise not_found("there is no such receipt that you may report on")
    if missing := [asset_id for asset_id in asset_ids if asset_id not in items]:
        raise not_found(f"the receipt holds no item {missing[0][:40]!r} that you may report on")
    return [items[asset_id] for asset_id in asset_ids]


def was_marked(connection: Connection, item: Row[Any]) -> bool:
    """Whether the pack said that its code had changed."""
    details = connection.scalar(select(receipts.c.details).where(receipts.c.id == item.receipt_id))
    return any(
        each.code_changed and each.asset_id == item.id for each in Receipt.FromString(details or b"").items
    )


def vouches_for(reporter: Principal, item: Row[Any]) -> bool:
    return reporter.trusted and role_in(reporter, item.team_id) is not None


def count(change: Change, *, used_at: int = 0, **counts: Any) -> None:
    """Unlike `Change.set`, it leaves the etag and the indexes alone."""
    latest = case((assets.c.used_at < used_at, used_at), else_=assets.c.used_at)
    statement = update(assets).where(assets.c.number == change.row.number)
    change.connection.execute(statement.values(**counts, **({"used_at": latest} if used_at else {})))
    change.row = newest_row(change.connection, change.row.number)


def doubt(change: Change, reason: ReviewReason.ValueType, *, lowest: int = TIER_BACKGROUND) -> bool:
    """Queues a review and, unless it is locked, lowers it one tier. Returns whether it lowered it."""
    if change.row.state == STATE_ACTIVE:  # a candidate is in the queue already
        change.set(review_reason=reason)
    if change.row.locked or change.row.tier <= lowest:
        return False
    change.set_tier(change.row.tier - 1)
    return True
