"""Clears away snapshots that were replaced, abandoned or purged."""

import asyncio

from sqlalchemy import Connection, Table, delete, select, update

from teamlore import clock
from teamlore.db.dialects import one_of
from teamlore.db.tables.graph import code_branches, code_files, code_graphs, code_links, code_snapshots
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.snapshot import decode_listing
from teamlore.v1.code_pb2 import SYNC_STATE_BUILDING, SYNC_STATE_FAILED

SWEEP_SECONDS = 3


async def sweep(graphs: Graphs) -> None:
    await asyncio.sleep(SWEEP_SECONDS)
    database = graphs.database
    due = select(code_snapshots.c.graph_number).where(code_snapshots.c.keep_until < clock.now()).distinct()
    for graph_number in await database.read(lambda connection: connection.scalars(due).all()):
        await database.write(_sweep_graph, graph_number)
    if in_memory := graphs.snapshots.ids:
        stored = select(code_snapshots.c.id).where(one_of(code_snapshots.c.id, in_memory))
        graphs.snapshots.forget(set(in_memory) - await database.read(lambda each: set(each.scalars(stored))))
    await graphs.copies.drop_dead()


def _sweep_graph(connection: Connection, graph_number: int) -> None:
    connection.execute(
        select(code_graphs).where(code_graphs.c.graph_number == graph_number).with_for_update()
    )
    its = code_snapshots.c.graph_number == graph_number
    is_over = code_snapshots.c.keep_until < clock.now()
    abandoned = update(code_branches).where(
        code_branches.c.graph_number == graph_number,
        code_branches.c.sync_state == SYNC_STATE_BUILDING,
        code_branches.c.attempt_id.in_(select(code_snapshots.c.id).where(its, is_over)),
    )
    connection.execute(abandoned.values(sync_state=SYNC_STATE_FAILED, problem="its server stopped"))
    listings = connection.scalars(select(code_snapshots.c.listing).where(its, ~is_over)).all()
    if not all(listings):
        return  # a running sync may be about to use any of the files
    connection.execute(delete(code_snapshots).where(its, is_over))
    file_keys, links_keys = set(), set()
    for listing in listings:
        for entry in decode_listing(listing).values():
            file_keys.add(entry.file_key)
            links_keys.add(entry.links_key)
    _keep_only(connection, code_files, graph_number, file_keys)
    _keep_only(connection, code_links, graph_number, links_keys)


def _keep_only(connection: Connection, table: Table, graph_number: int, keys: set[int]) -> None:
    its = table.c.graph_number == graph_number
    unused = set(connection.scalars(select(table.c.key).where(its))) - keys
    connection.execute(delete(table).where(its, one_of(table.c.key, unused)))
