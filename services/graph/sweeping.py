"""Clears away snapshots that were replaced, abandoned or purged."""

import asyncio
from collections.abc import Iterable

from sqlalchemy import Connection, Table, delete, exists, select, update

from teamlore import clock
from teamlore.db.dialects import one_of
from teamlore.db.tables.graph import code_branches, code_files, code_links, code_snapshots
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.owning import lock_graph_if_there
from teamlore.services.graph.snapshot import decode_listing
from teamlore.v1.code_pb2 import SYNC_STATE_BUILDING, SYNC_STATE_FAILED

SWEEP_SECONDS = 3


async def sweep(graphs: Graphs) -> None:
    await asyncio.sleep(SWEEP_SECONDS)
    database = graphs.database
    due = select(code_snapshots.c.graph_number).where(code_snapshots.c.keep_until < clock.now()).distinct()
    for graph_number in await database.read(lambda connection: connection.scalars(due).all()):
        listings = await database.write(_end_abandoned, graph_number)
        if all(listings.values()):  # or a running sync may be about to use any of the files
            keys = await asyncio.to_thread(_keys_in, listings.values())
            await database.write(_delete_unused, graph_number, set(listings), *keys)
    if in_memory := graphs.snapshots.ids:
        stored = select(code_snapshots.c.id).where(one_of(code_snapshots.c.id, in_memory))
        graphs.snapshots.forget(set(in_memory) - await database.read(lambda each: set(each.scalars(stored))))
    await graphs.copies.drop_dead()


def _end_abandoned(connection: Connection, graph_number: int) -> dict[str, bytes]:
    """Returns the listings of the snapshots that stay."""
    lock_graph_if_there(connection, graph_number)
    its = select(code_snapshots.c.id).where(code_snapshots.c.graph_number == graph_number)
    is_over = code_snapshots.c.keep_until < clock.now()
    abandoned = update(code_branches).where(
        code_branches.c.graph_number == graph_number,
        code_branches.c.sync_state == SYNC_STATE_BUILDING,
        code_branches.c.attempt_id.in_(its.where(is_over)),
    )
    connection.execute(abandoned.values(sync_state=SYNC_STATE_FAILED, problem="its server stopped"))
    return dict(connection.execute(its.add_columns(code_snapshots.c.listing).where(~is_over)).all())


def _keys_in(listings: Iterable[bytes]) -> tuple[set[int], set[int]]:
    file_keys, links_keys = set(), set()
    for listing in listings:
        for entry in decode_listing(listing).values():
            file_keys.add(entry.file_key)
            links_keys.add(entry.links_key)
    return file_keys, links_keys


def _delete_unused(
    connection: Connection, graph_number: int, staying: set[str], file_keys: set[int], links_keys: set[int]
) -> None:
    lock_graph_if_there(connection, graph_number)
    others = (code_snapshots.c.graph_number == graph_number) & ~one_of(code_snapshots.c.id, staying)
    if connection.scalar(select(exists().where(others, code_snapshots.c.keep_until >= clock.now()))):
        return  # a sync has begun meanwhile
    connection.execute(delete(code_snapshots).where(others))
    _keep_only(connection, code_files, graph_number, file_keys)
    _keep_only(connection, code_links, graph_number, links_keys)


def _keep_only(connection: Connection, table: Table, graph_number: int, keys: set[int]) -> None:
    its = table.c.graph_number == graph_number
    unused = set(connection.scalars(select(table.c.key).where(its))) - keys
    connection.execute(delete(table).where(its, one_of(table.c.key, unused)))
