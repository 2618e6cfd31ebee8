"""Running graph stores, and small snapshots to give them."""

import asyncio
from contextlib import asynccontextmanager

from teamlore.services.graph.model import Edge, Symbol, pack_edges
from teamlore.services.graph.stores.nebula.address import parse_address
from teamlore.services.graph.stores.nebula.store import NebulaStore, Timing
from teamlore.v1.code_pb2 import CERTAINTY_CERTAIN, RELATION_CALLS, Relation

RELATIONS = Relation.values()[1:]
QUICK = Timing(pauses=(0, 0, 0), check_every=0.01)


async def eventually(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@asynccontextmanager
async def running(store, wait=True):
    await store.start()
    try:
        await eventually(lambda: store.ready or not wait)
        yield store
    finally:
        await store.stop()


def nebula_store(url, wait=True, timing=QUICK):
    return running(NebulaStore(parse_address(url), timing), wait)


def call(source, target, line=1):
    return Edge(source, target, line, RELATION_CALLS, CERTAINTY_CERTAIN)


def symbols_of(edges):
    ids = {end for edge in edges for end in (edge.source, edge.target)}
    return [Symbol(each, "shop/cart.py", "total", 1, 1, 2, "def total()", "Adds up.", False) for each in ids]


async def write(store, snapshot_id, edges):
    await store.write(snapshot_id, symbols_of(edges), pack_edges(edges))


async def step(store, snapshot_id, symbol_ids, relations=RELATIONS, backwards=False, limit=100_000):
    return await store.step(snapshot_id, symbol_ids, relations, backwards=backwards, limit=limit)


async def assert_holds(store, snapshot_id, edges):
    ids = [each.id for each in symbols_of(edges)]
    for backwards in (False, True):
        assert await step(store, snapshot_id, ids, backwards=backwards) == (sorted(edges), False)
