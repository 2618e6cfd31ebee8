"""Erases turns, receipts and audit entries that are older than their instance keeps them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Select, case, delete, select

from teamlore.access import require_admin
from teamlore.db.assets import IS_NEWEST, VERSIONS
from teamlore.db.database import Database
from teamlore.db.dialects import one_of, upsert
from teamlore.db.erasure import cutoff, hold_off_writes
from teamlore.db.tables.audit import audit
from teamlore.db.tables.capture import queued_turns
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.erasure import retention
from teamlore.db.tables.receipts import receipts
from teamlore.db.tables.sessions import injections
from teamlore.db.tables.short_term import steps
from teamlore.errors import invalid
from teamlore.services.catalog.erasure import removal, sessions, short_term, tombstones
from teamlore.v1 import erasure_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_TURN
from teamlore.v1.auth_pb2 import Principal

MOST_DAYS = 36_500
BATCH_ROWS = 1000


def get_retention(connection: Connection, principal: Principal, _: pb.GetRetentionRequest) -> pb.Retention:
    return _retention_of(connection, principal.instance_id)


def update_retention(
    connection: Connection, principal: Principal, request: pb.UpdateRetentionRequest
) -> pb.Retention:
    require_admin(principal)
    days = {field.name: value for field, value in request.ListFields()}
    for name, value in days.items():
        if not 0 <= value <= MOST_DAYS:
            raise invalid(f"{name} must be from 1 to {MOST_DAYS:,}, or 0 for ever")
    if days:
        setting = upsert(connection, retention).values(instance_id=principal.instance_id, **days)
        connection.execute(setting.on_conflict_do_update(index_elements=["instance_id"], set_=days))
    return _retention_of(connection, principal.instance_id)


async def sweep_all(database: Database) -> None:
    those = select(retention.c.instance_id)
    for instance_id in await database.read(lambda connection: connection.scalars(those).all()):
        await sweep(database, instance_id, pb.Erasure())


async def sweep(database: Database, instance_id: str, erased: pb.Erasure) -> None:
    """Counts in `erased` as it goes. A batch that another replica took first is simply empty."""
    for kind in _KINDS:
        batch: Sequence[Any] = ()
        while batch := await database.read(_next_batch, kind, instance_id, batch[-1] if batch else None):
            count = await database.write(kind.erase, instance_id, batch)
            if kind.counted_as:
                setattr(erased, kind.counted_as, getattr(erased, kind.counted_as) + count)


class _Kind(NamedTuple):
    setting: str
    counted_as: str
    rows: Select[Any]
    key: Column[Any]
    time: ColumnElement[Any]
    erase: Callable[[Connection, str, Sequence[Any]], int]


def _retention_of(connection: Connection, instance_id: str) -> pb.Retention:
    row = connection.execute(select(retention).where(retention.c.instance_id == instance_id)).first()
    return pb.Retention(**{kind.setting: getattr(row, kind.setting) for kind in _KINDS} if row else {})


def _next_batch(connection: Connection, kind: _Kind, instance_id: str, after: Any) -> Sequence[Any]:
    """Reads the setting each time, so that lifting it ends a sweep."""
    days = getattr(_retention_of(connection, instance_id), kind.setting)
    if not days:
        return ()
    expired = kind.rows.with_only_columns(kind.key).where(
        kind.key.table.c.instance_id == instance_id, kind.time < cutoff(days)
    )
    if after is not None:
        expired = expired.where(kind.key > after)
    return connection.scalars(expired.order_by(kind.key).limit(BATCH_ROWS)).all()


def _erase_turns(connection: Connection, instance_id: str, numbers: Sequence[int]) -> int:
    """What was made from them stays, and is not flagged: that a turn grew old casts no doubt on it."""
    hold_off_writes(connection, instance_id)
    these = select(assets.c.number, assets.c.id).where(one_of(assets.c.number, numbers))
    turns = connection.execute(these.order_by(assets.c.id).with_for_update()).all()
    if turns:
        tombstones.bury(connection, instance_id, (turn.id for turn in turns))
        removal.remove_expired(connection, instance_id, [turn.number for turn in turns])
    return len(turns)


def _rows_of(key: Column[Any]) -> Callable[[Connection, str, Sequence[Any]], int]:
    return lambda connection, _, keys: connection.execute(delete(key.table).where(one_of(key, keys))).rowcount


_TURNS = VERSIONS.where(assets.c.kind == KIND_TURN, IS_NEWEST)
# A turn that is dated ahead would otherwise never expire.
_TURN_TIME = case((versions.c.said_at > assets.c.created_at, assets.c.created_at), else_=versions.c.said_at)
_INJECTED = select(injections).where(injections.c.text != "")
_KINDS = (
    _Kind("turn_days", "assets", _TURNS, assets.c.number, _TURN_TIME, _erase_turns),
    _Kind("turn_days", "steps", select(steps), steps.c.id, steps.c.at, short_term.erase_expired),
    _Kind("turn_days", "", _INJECTED, injections.c.id, injections.c.at, sessions.expire_injections),
    _Kind(
        "turn_days",
        "",
        select(queued_turns),
        queued_turns.c.id,
        queued_turns.c.queued_at,
        sessions.expire_queued,
    ),
    _Kind(
        "receipt_days", "receipts", select(receipts), receipts.c.id, receipts.c.at, _rows_of(receipts.c.id)
    ),
    _Kind("audit_days", "audit_entries", select(audit), audit.c.id, audit.c.at, _rows_of(audit.c.id)),
)
