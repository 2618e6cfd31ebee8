"""Takes assets out of every table, and notes that the files have to follow."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select

from teamlore import ids
from teamlore.db.dialects import one_of, upsert
from teamlore.db.distilling import mark_due, redo_what_remains
from teamlore.db.tables.catalog import assets, audiences, guards, links, scopes, threads, versions
from teamlore.db.tables.distilling import outlived
from teamlore.db.tables.erasure import scrubs_due
from teamlore.services.catalog import derivation
from teamlore.services.catalog.change_log import record_erasure
from teamlore.services.catalog.distilled.unwanted import unwanted_marks
from teamlore.services.catalog.erasure import tombstones
from teamlore.services.catalog.sessions import ledger
from teamlore.v1.auth_pb2 import Principal


def remove(
    connection: Connection, actor: Principal, numbers: Collection[int], changed: Collection[int] = ()
) -> None:
    """Call it last, with writes held off. `changed` are other assets that indexes must look at again."""
    mark_due(connection, numbers)
    redo_what_remains(connection, numbers)
    _remove(connection, actor, numbers, changed)


def remove_expired(connection: Connection, instance_id: str, turns: Collection[int]) -> None:
    """What was distilled from them stays as it is, and keeps only the key of their session."""
    made = assets.alias()
    pairs = (
        select(made.c.number, assets.c.session_key)
        .join_from(assets, links, links.c.source_number == assets.c.number)
        .join(made, made.c.number == links.c.asset_number)
        .where(one_of(assets.c.number, turns), links.c.derived, made.c.owner_id == assets.c.owner_id)
    )
    noting = upsert(connection, outlived).from_select(["asset_number", "session_key"], pairs.distinct())
    connection.execute(noting.on_conflict_do_nothing())
    _remove(connection, Principal(instance_id=instance_id), turns, ())


def _remove(
    connection: Connection, actor: Principal, numbers: Collection[int], changed: Collection[int]
) -> None:
    these = one_of(assets.c.number, numbers)
    holders = {*numbers, *(guard.holder for guard in derivation.guards_of(connection, numbers))}
    turns = connection.execute(select(assets.c.thread_id, assets.c.session_key).where(these).distinct()).all()
    tombstones.bury(connection, actor.instance_id, unwanted_marks(connection, numbers))
    remove_versions(connection, actor.instance_id, one_of(versions.c.asset_number, numbers))
    connection.execute(delete(assets).where(these))
    _remove_unused_audiences(connection, [holder for holder in holders if holder > 0])
    going_on = select(assets.c.thread_id).where(
        one_of(assets.c.session_key, {turn.session_key for turn in turns} - {0})
    )
    ended = {turn.thread_id for turn in turns} - set(connection.scalars(going_on.distinct()))
    connection.execute(delete(threads).where(one_of(threads.c.id, ended)))
    ask_for_scrub(connection)
    record_erasure(connection, actor, {*numbers, *changed})


def remove_versions(connection: Connection, instance_id: str, which: ColumnElement[bool]) -> None:
    """With the scopes that only they had, since a path or a branch can be the secret."""
    ledger.withdraw_holding(connection, which)
    had = set(connection.scalars(delete(versions).where(which).returning(versions.c.scope_id)))
    had.discard(ids.derived_number(b""))  # "everywhere" is no secret
    in_use = select(versions.c.id).join(assets).where(assets.c.instance_id == instance_id)
    for scope_id in had:  # one at a time, so that each looks no further than the first version that has it
        if connection.scalar(in_use.where(versions.c.scope_id == scope_id).limit(1)) is None:
            connection.execute(
                delete(scopes).where(scopes.c.instance_id == instance_id, scopes.c.id == scope_id)
            )


def ask_for_scrub(connection: Connection) -> None:
    connection.execute(insert(scrubs_due).values(id=ids.new_id("scrub")))


def derived_until(connection: Connection, roots: Collection[int], spared: Collection[int]) -> set[int]:
    """These assets and what derives from them, but not the spared ones or what is reached only by them."""
    found: set[int] = set()
    generation = set(roots)
    while generation:
        found |= generation
        children = select(links.c.asset_number).where(
            one_of(links.c.source_number, generation), links.c.derived
        )
        generation = {each for each in connection.scalars(children) if each not in spared} - found
    return found


def _remove_unused_audiences(connection: Connection, holders: Collection[int]) -> None:
    """A holder without an audience is open to all, so one that still guards an asset keeps its own."""
    guarding = select(guards.c.holder).where(one_of(guards.c.holder, holders))
    connection.execute(
        delete(audiences).where(
            one_of(audiences.c.holder, set(holders) - set(connection.scalars(guarding.distinct()))),
            ~exists().where(assets.c.number == audiences.c.holder),
        )
    )
