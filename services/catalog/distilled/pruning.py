"""Keeps the history of a scenario or persona short, however often its atoms change."""

from sqlalchemy import Connection, delete, exists, func, select

from teamlore.db.tables.catalog import events, links, versions
from teamlore.db.tables.receipts import pins, receipt_items
from teamlore.db.tables.sessions import injected_items

KEPT_VERSIONS = 5
KEPT_FOR_RECEIPTS = 100


def prune(connection: Connection, number: int, newest: int) -> None:
    """A version stays while a task is pinned to it, a conversation holds it or a fork began from it."""
    if newest <= KEPT_VERSIONS:
        return
    made_from_it = exists().where(links.c.source_number == number, links.c.derived)
    was_given = exists().where(
        receipt_items.c.asset_number == number, receipt_items.c.version == versions.c.version
    )
    is_needed = (
        (was_given & (versions.c.version > newest - KEPT_FOR_RECEIPTS))
        | exists().where(pins.c.asset_number == number, pins.c.version == versions.c.version)
        | exists().where(injected_items.c.version_id == versions.c.id)
        | made_from_it.where(links.c.forked_at == versions.c.version)
    )
    its = versions.c.asset_number == number
    connection.execute(delete(versions).where(its, versions.c.version <= newest - KEPT_VERSIONS, ~is_needed))
    kept = select(versions.c.version).where(its)
    connection.execute(delete(events).where(events.c.asset_number == number, events.c.version.not_in(kept)))
    # What a person made from an old version must still go when one of that version's atoms is purged.
    if not connection.scalar(select(made_from_it)):
        oldest = connection.scalar(kept.with_only_columns(func.min(versions.c.version)))
        connection.execute(delete(links).where(links.c.asset_number == number, links.c.dropped_at <= oldest))
