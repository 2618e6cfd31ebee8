"""Reads and appends injections. Their text is never changed, only taken away."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, insert, select, update

from teamlore.db.acting import widest_audiences
from teamlore.db.assets import READABLE, readable_by
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.sessions import injected_items, injections
from teamlore.services.catalog.sessions import metrics
from teamlore.services.catalog.sessions.finding import Conversation
from teamlore.v1.asset_pb2 import KIND_TURN, STATE_RETRACTED
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.retrieval_pb2 import GROUND_FIX, Pack

_MAY_STAY = READABLE & (assets.c.state != STATE_RETRACTED)
_ITEMS = select(injected_items).select_from(injected_items.join(versions).join(assets))
_HOLDS_REVOKED = exists(_ITEMS.where(injected_items.c.injection_id == injections.c.id, ~_MAY_STAY))
_INJECTIONS = (
    select(*injections.c["id", "anchor", "text", "tokens", "receipt_id"])
    .add_columns(((injections.c.text != "") & _HOLDS_REVOKED).label("is_revoked"))
    .where(injections.c.conversation_key == bindparam("key"))
    .order_by(injections.c.id)
)
_IS_OUTDATED = (versions.c.version < assets.c.newest_version) & (assets.c.kind != KIND_TURN) | (
    assets.c.successor != ""
)
_HELD = (
    _ITEMS.add_columns(assets.c.id.label("asset_id"), versions.c.version, _IS_OUTDATED.label("is_outdated"))
    .where(one_of(injected_items.c.injection_id, parameter="ids"))
    .order_by(injected_items.c.injection_id)
)
_STILL_THERE = (
    select(assets.c.id, versions.c.version, versions.c.id.label("version_id"))
    .join_from(assets, versions)
    .where(one_of(assets.c.id, parameter="ids"), one_of(versions.c.version, parameter="versions"), _MAY_STAY)
)


def read_injections(connection: Connection, conversation: Conversation) -> Sequence[Row[Any]]:
    """Choosing another team or agent revokes nothing, so they are judged by all that the owner may read."""
    audiences = widest_audiences(connection, conversation.owner)
    return connection.execute(_INJECTIONS, {"key": conversation.key, "audiences": audiences}).all()


def read_items(connection: Connection, injection_ids: Collection[int]) -> Sequence[Row[Any]]:
    return connection.execute(_HELD, {"ids": list(injection_ids)}).all() if injection_ids else []


def read_revoked(connection: Connection, owner: Principal, injection_ids: Collection[int]) -> list[str]:
    """The ids of the revoked assets that these held. An erased one has left no id."""
    wanted = {"ids": list(injection_ids), "audiences": widest_audiences(connection, owner)}
    return sorted({row.asset_id for row in connection.execute(_HELD.where(~_MAY_STAY), wanted)})


def withdraw(connection: Connection, which: ColumnElement[bool], cause: str = "erased") -> int:
    """The row stays, to say that the model has seen what it is now not shown."""
    blanking = (
        update(injections).where(which, injections.c.text != "").values(text="", tokens=0, receipt_id="")
    )
    count = connection.execute(blanking).rowcount
    metrics.withdrawals.labels(cause).inc(count)
    return count


def withdraw_holding(connection: Connection, which_versions: ColumnElement[bool]) -> int:
    holding = select(injected_items.c.injection_id).join(versions).where(which_versions)
    return withdraw(connection, injections.c.id.in_(holding))


def items_of(connection: Connection, reader: Principal, pack: Pack) -> list[dict[str, Any]] | None:
    """Their rows. None if an item was revoked after it was packed. Hold off erasure first."""
    wanted = {
        "ids": [item.id for item in pack.items],
        "versions": [item.version for item in pack.items],
        **readable_by(reader),
    }
    found = {(row.id, row.version): row.version_id for row in connection.execute(_STILL_THERE, wanted)}
    rows: dict[int, dict[str, Any]] = {}
    for item in pack.items:
        if (item.id, item.version) not in found:
            return None
        key = found[item.id, item.version]
        row = rows.setdefault(key, {"version_id": key, "passages": [], "as_fix": item.ground == GROUND_FIX})
        row["passages"].extend(item.passages)
    return list(rows.values())


def append(connection: Connection, where: dict[str, Any], pack: Pack, items: list[dict[str, Any]]) -> None:
    row = {**where, "text": pack.text, "tokens": pack.tokens, "receipt_id": pack.receipt_id}
    injection_id = connection.scalar(insert(injections).returning(injections.c.id), row)
    if items:
        connection.execute(insert(injected_items), [{"injection_id": injection_id, **each} for each in items])
