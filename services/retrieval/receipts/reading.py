"""Reads receipts, with only the items that the reader may read today."""

from collections.abc import Sequence
from typing import Any, Final

from sqlalchemy import Connection, Row, select

from teamlore.db.assets import READABLE, VERSIONS, readable_by
from teamlore.db.dialects import one_of
from teamlore.db.paging import fetch_page
from teamlore.db.tables.auth import tasks
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.receipts import receipt_items, receipts
from teamlore.errors import not_found
from teamlore.services.retrieval.receipts.pins import require_task
from teamlore.v1 import receipt_pb2 as pb
from teamlore.v1.asset_pb2 import Tier
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.retrieval_pb2 import GROUND_ANCHORED, GROUND_CALLER, GROUND_RELEVANT

# They depend on all that the caller could read, so they would tell another reader of it.
_CALLERS_OWN: Final = ("keyword_rank", "vector_rank", "evidence", "code_changed")


def get_receipt(connection: Connection, principal: Principal, request: pb.GetReceiptRequest) -> pb.Receipt:
    of_their_teams = one_of(tasks.c.team_id, [each.team.id for each in principal.memberships])
    of_their_task = select(tasks).where(tasks.c.id == receipts.c.task_id, of_their_teams).exists()
    query = select(receipts).where(
        receipts.c.id == request.receipt_id, (receipts.c.caller_id == principal.id) | of_their_task
    )
    if rows := connection.execute(query).all():
        return _as_seen(connection, principal, rows)[0]
    raise not_found("there is no such receipt")


def list_receipts(
    connection: Connection, principal: Principal, request: pb.ListReceiptsRequest
) -> pb.ListReceiptsResponse:
    whose = receipts.c.caller_id == principal.id
    if task_id := request.task_id or principal.task_id:
        require_task(connection, principal, task_id)
        whose = receipts.c.task_id == task_id
    rows, token = fetch_page(connection, select(receipts).where(whose), receipts.c.id, request)
    return pb.ListReceiptsResponse(receipts=_as_seen(connection, principal, rows), next_page_token=token)


def _as_seen(connection: Connection, principal: Principal, rows: Sequence[Row[Any]]) -> list[pb.Receipt]:
    found = [pb.Receipt.FromString(row.details) for row in rows]
    named = {item.asset_id for receipt in found for item in (*receipt.items, *receipt.left_out)}
    query = VERSIONS.with_only_columns(assets.c.id, versions.c.version, versions.c.tier).where(
        one_of(assets.c.id, named), READABLE
    )
    readable = connection.execute(query, readable_by(principal))
    tiers = {(each.id, each.version): each.tier for each in readable}
    commits = _commits(connection, [row.id for row in rows])
    for row, receipt in zip(rows, found, strict=True):
        receipt.caller = row.caller
        for items in (receipt.items, receipt.left_out):
            kept = [item for item in items if (item.asset_id, item.version) in tiers]
            del items[:]
            items.extend(kept)
        for item in receipt.items:
            item.commit = commits.get((row.id, item.asset_id), "")
        if row.caller_id != principal.id:
            receipt.ClearField("warnings")
            receipt.ClearField("left_out")
            for item in receipt.items:
                _for_another_reader(item, tiers[item.asset_id, item.version])
    return found


def _for_another_reader(item: pb.ReceiptItem, own_tier: Tier.ValueType) -> None:
    """Marks and anchors come from the caller's graphs, which may be closed to this reader."""
    if item.code_changed:
        item.tier = own_tier
    if item.ground in (GROUND_ANCHORED, GROUND_CALLER):
        item.ground = GROUND_RELEVANT
    for name in _CALLERS_OWN:
        item.ClearField(name)


def _commits(connection: Connection, receipt_ids: Sequence[str]) -> dict[tuple[str, str], str]:
    """By the ids of the receipt and the graph."""
    query = select(receipt_items, assets.c.id).join(assets)
    shown = query.where(one_of(receipt_items.c.receipt_id, receipt_ids), receipt_items.c.commit != "")
    return {(row.receipt_id, row.id): row.commit for row in connection.execute(shown)}
