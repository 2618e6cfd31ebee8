"""Refilling a store from SQL, and dropping what is dead."""

import asyncio
import threading

import pytest

from teamlore.db.database import connect
from teamlore.db.migrate import migrate
from teamlore.errors import TeamloreError
from teamlore.services.graph.copies import Copies
from teamlore.services.graph.model import pack_edges
from teamlore.services.graph.stores.base import CopyMissing
from teamlore.services.graph.stores.sql import SqlStore
from tests.harness.nebula_stores import RELATIONS, call, eventually, nebula_store, step, symbols_of

EDGES = [call(1, 3), call(2, 3)]


class SmallSnapshot:
    """No branch has it, so it also counts as dead."""

    id = "snap"

    def __init__(self):
        self.symbols = {each.id: each for each in symbols_of(EDGES)}
        self.reads = 0
        self.may_read = asyncio.Event()
        self.may_read.set()

    async def edges(self):
        self.reads += 1
        await self.may_read.wait()
        return {"shop/cart.py": pack_edges(EDGES)}


@pytest.fixture
def snapshot():
    return SmallSnapshot()


@pytest.fixture
async def database(tmp_path):
    database = connect("", tmp_path)
    await database.write(migrate)
    yield database
    await database.close()


@pytest.fixture
async def copies(database, nebula):
    async with nebula_store(nebula.url()) as store:
        yield Copies(database, store)


async def callers(copies, snapshot):
    return (await copies.step(snapshot, [3], RELATIONS, backwards=True, limit=10)).edges


async def test_queries_share_one_copy_at_first_use_and_one_after_a_loss(copies, snapshot, nebula):
    for reads in (1, 2):
        assert await asyncio.gather(*(callers(copies, snapshot) for _ in range(20))) == [EDGES] * 20
        assert snapshot.reads == reads
        nebula.space.clear()


async def test_a_refill_outlives_the_query_that_began_it(copies, snapshot):
    snapshot.may_read.clear()
    first = asyncio.create_task(callers(copies, snapshot))
    await eventually(lambda: snapshot.reads)
    first.cancel()
    await asyncio.wait([first])
    snapshot.may_read.set()
    assert await callers(copies, snapshot) == EDGES and snapshot.reads == 1


async def test_a_refill_that_fails_is_an_error_and_the_next_query_tries_again(copies, snapshot, nebula):
    nebula.fail("INSERT EDGE", "leader change", times=4)
    with pytest.raises(TeamloreError, match="Not the leader"):
        await callers(copies, snapshot)
    assert await callers(copies, snapshot) == EDGES


async def test_a_purge_during_a_write_leaves_nothing(copies, snapshot, nebula):
    swept = threading.Event()

    def wait_for_the_sweep():
        nebula.lock.release()
        swept.wait(120)
        nebula.lock.acquire()

    nebula.fail("INSERT EDGE", wait_for_the_sweep)
    writing = asyncio.create_task(copies.write(snapshot, pack_edges(EDGES)))
    await eventually(lambda: not nebula.pending)
    await copies.drop_dead()
    swept.set()
    await writing
    await copies.drop_dead()
    assert not nebula.contents()


async def test_what_the_sql_store_held_before_a_change_of_store_is_dropped_too(copies, snapshot, database):
    assert await callers(Copies(database, SqlStore(database)), snapshot) == EDGES
    await copies.drop_dead()
    with pytest.raises(CopyMissing):
        await step(SqlStore(database), snapshot.id, [1])
