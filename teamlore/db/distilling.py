"""Marks conversations as due for distilling, in the transaction that changes them."""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Insert, exists, func, select, update
from sqlalchemy.dialects import postgresql, sqlite

from teamlore import clock
from teamlore.db.dialects import lesser, one_of
from teamlore.db.tables.catalog import assets, links
from teamlore.db.tables.distilling import distill_jobs, distill_results

_jobs, _results = distill_jobs.c, distill_results.c
_THREAD = (assets.c.thread_id, assets.c.team_id, assets.c.owner_id, assets.c.session_key)
_CHANGED = (
    select(*_THREAD, func.min(assets.c.position).label("changed_from"), func.max(assets.c.position))
    .where(one_of(assets.c.number, parameter="numbers"), assets.c.thread_id != 0)
    .group_by(*_THREAD)
    .order_by(assets.c.thread_id)
)


def mark_due(connection: Connection, asset_numbers: Collection[int], *, bulk: bool = False) -> None:
    """The conversations of those of these assets that are turns."""
    now = clock.now()
    times = {"bulk": bulk, "queued_at": now, "changed_at": now}
    if changed := connection.execute(_CHANGED, {"numbers": list(asset_numbers)}).all():
        keys = [*(each.name for each in _THREAD), "changed_from"]
        rows = [dict(zip(keys, row, strict=False)) | times for row in changed]
        connection.execute(_marking(connection.dialect.name), rows)


def mark_restored(connection: Connection, asset_numbers: Collection[int]) -> None:
    """New turns from an export, which has what was distilled from them too."""
    if asset_numbers:
        mark_due(connection, asset_numbers, bulk=True)
        for thread_id, *_, first, last in connection.execute(
            _CHANGED, {"numbers": list(asset_numbers)}
        ).all():
            follows_on = (_jobs.thread_id == thread_id) & (_jobs.restored == first)
            connection.execute(update(distill_jobs).where(follows_on).values(restored=last + 1))


def redo_what_remains(connection: Connection, withdrawn: Collection[int]) -> None:
    """What falls with a turn is made again from the other turns that said it."""
    these = one_of(assets.c.number, withdrawn)
    if connection.scalar(select(exists().where(these, assets.c.thread_id != 0))):
        sources = select(links.c.source_number).join_from(
            assets, links, links.c.asset_number == assets.c.number
        )
        _redo_turns(
            connection, set(connection.scalars(sources.where(these, assets.c.distilled))) - set(withdrawn)
        )


def redo_sources(connection: Connection, atom_number: int) -> None:
    """So that the atom is weighed against the others again."""
    sources = select(links.c.source_number).where(links.c.asset_number == atom_number, links.c.derived)
    _redo_turns(connection, connection.scalars(sources).all())


def _redo_turns(connection: Connection, asset_numbers: Collection[int]) -> None:
    """Has the tasks of these turns distilled again, although they are as they were."""
    mark_due(connection, asset_numbers, bulk=True)
    for thread_id, *_, first, last in connection.execute(_CHANGED, {"numbers": list(asset_numbers)}).all():
        _take_back(connection, _jobs.thread_id == thread_id, restored=lesser(_jobs.restored, first))
        its = _results.thread_id == thread_id
        begun = select(func.coalesce(func.max(_results.start), 0)).where(its, _results.start <= first)
        those = its & _results.start.between(connection.execute(begun).scalar_one(), last)
        connection.execute(update(distill_results).where(those).values(digest=""))


def redo_conversations(connection: Connection, which: ColumnElement[bool]) -> int:
    """From their first turns. Returns how many."""
    count = _take_back(connection, which, resume_at=0, restored=0, bulk=True)
    theirs = _results.thread_id.in_(select(_jobs.thread_id).where(which))
    connection.execute(update(distill_results).where(theirs).values(digest=""))
    return count


def resume_conversations(connection: Connection, which: ColumnElement[bool]) -> int:
    """From where they stopped. Returns how many."""
    return _take_back(connection, which)


def _take_back(connection: Connection, which: ColumnElement[bool], **values: Any) -> int:
    """A worker that has one of them loses its lease, and so cannot record it as done."""
    due = {"queued_at": func.coalesce(_jobs.queued_at, clock.now()), "changed_at": 0}
    afresh = {"lease": None, "held_until": 0, "attempts": 0, "problem": ""}
    return connection.execute(update(distill_jobs).where(which).values(due | afresh | values)).rowcount


@cache
def _marking(dialect: str) -> Insert:
    statement = (sqlite if dialect == "sqlite" else postgresql).insert(distill_jobs)
    new = statement.excluded
    changes = {
        "queued_at": func.coalesce(_jobs.queued_at, new.queued_at),
        "changed_from": lesser(_jobs.changed_from, new.changed_from),
        **{name: new[name] for name in ("changed_at", "bulk", "trace")},
    }
    marking: Insert = statement.on_conflict_do_update(index_elements=["thread_id"], set_=changes)
    return marking
