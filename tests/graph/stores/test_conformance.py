"""What every graph store must do. With TEAMLORE_TEST_NEBULA_URL set, a live NebulaGraph is one of them."""

import asyncio
import os
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teamlore import ids
from teamlore.db.database import connect
from teamlore.db.migrate import migrate
from teamlore.services.graph.model import Edge
from teamlore.services.graph.stores.base import CopyMissing
from teamlore.services.graph.stores.opening import open_store
from teamlore.settings import Settings
from teamlore.v1.code_pb2 import RELATION_CALLS, RELATION_IMPORTS, Certainty
from tests.harness.nebula_stores import RELATIONS, assert_holds, call, nebula_store, running, step, write

LIVE_URL = os.environ.get("TEAMLORE_TEST_NEBULA_URL", "")
LARGEST_ID = 2**63 - 1


@pytest.fixture(params=["sqlite", "postgresql", "nebula", *["live nebula"] * bool(LIVE_URL)])
def open_replica(request, tmp_path):
    """Each store that it opens sees the same data."""
    if request.param == "nebula":
        url = request.getfixturevalue("nebula").url()
        return lambda: nebula_store(url)
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
    chosen = Settings(nebula_url=LIVE_URL if request.param == "live nebula" else "")

    @asynccontextmanager
    async def opened():
        async with AsyncExitStack() as stack:
            database = connect(url, tmp_path)
            stack.push_async_callback(database.close)
            await database.write(migrate)
            yield await stack.enter_async_context(running(open_store(database, chosen)))

    return opened


@pytest.fixture
async def store(open_replica):
    async with open_replica() as store:
        yield store


@pytest.fixture
async def snapshots(store):
    """Two ids of this test's own, which it leaves nothing under."""
    made = [ids.new_id("snap") for _ in range(2)]
    yield made
    for each in made:
        await store.drop(each)


async def assert_missing(store, snapshot_id):
    with pytest.raises(CopyMissing):
        await step(store, snapshot_id, [1])


async def test_a_step_follows_the_chosen_relations_one_hop_either_way(store, snapshots):
    imports = Edge(1, 3, 1, RELATION_IMPORTS, 2)
    await write(store, snapshots[0], [call(2, 3), call(1, 2, 9), call(1, 2, 4), imports, call(3, 3)])

    async def edges(*arguments, **options):
        return (await step(store, snapshots[0], *arguments, **options)).edges

    assert await edges([1]) == [call(1, 2, 4), call(1, 2, 9), imports]
    assert await edges([1, 1], [RELATION_IMPORTS, RELATION_IMPORTS]) == [imports]
    assert await edges([3], [RELATION_CALLS], backwards=True) == [call(2, 3), call(3, 3)]
    assert await edges([1], backwards=True) == await edges([404]) == []
    assert await edges([]) == await edges([1], []) == []


async def test_an_answer_is_cut_only_if_there_is_more(store, snapshots):
    edges = [call(caller, 0) for caller in range(1, 41)]
    await write(store, snapshots[0], edges)
    for limit in (0, 1, 20, 39, 40, 41, LARGEST_ID):
        found, is_cut = await step(store, snapshots[0], [0], backwards=True, limit=limit)
        assert (len(found), is_cut) == (min(limit, 40), limit < 40)
        assert found == sorted(set(found) & set(edges))


async def test_a_snapshot_with_no_edges_differs_from_one_that_is_missing(store, snapshots):
    await write(store, snapshots[0], [])
    assert await step(store, snapshots[0], [1]) == ([], False)
    await assert_missing(store, snapshots[1])


async def test_writing_and_dropping_can_be_repeated_and_touch_one_snapshot(store, snapshots):
    first, second = snapshots
    await store.drop(first)
    await asyncio.gather(*(write(store, first, [call(1, 2)]) for _ in range(3)))
    await write(store, second, [call(2, 1)])
    await assert_holds(store, first, [call(1, 2)])
    await asyncio.gather(store.drop(first), store.drop(first))
    await assert_missing(store, first)
    await assert_holds(store, second, [call(2, 1)])
    await write(store, first, [call(1, 2, 5)])
    await assert_holds(store, first, [call(1, 2, 5)])


async def test_another_replica_sees_what_was_written(store, snapshots, open_replica):
    async with open_replica() as other:
        await assert_missing(other, snapshots[0])
        await write(store, snapshots[0], [call(1, 2)])
        await assert_holds(other, snapshots[0], [call(1, 2)])


async def test_a_snapshot_and_a_step_may_be_larger_than_any_batch(store, snapshots):
    edges = [call(number, number + 1) for number in range(0, 8000, 2)]
    await write(store, snapshots[0], edges)
    assert await step(store, snapshots[0], range(8000), limit=4000) == (edges, False)
    found, is_cut = await step(store, snapshots[0], range(8000), backwards=True, limit=3999)
    assert is_cut and len(set(found) & set(edges)) == len(found) == 3999


async def test_many_steps_at_once_each_get_their_own_answer(store, snapshots):
    edges = [call(number, number + 1) for number in range(40)]
    await write(store, snapshots[0], edges)
    found = await asyncio.gather(*(step(store, snapshots[0], [edge.source]) for edge in edges))
    assert found == [([edge], False) for edge in edges]


_ids = st.sampled_from([0, 1, 2, 3, 2**32, LARGEST_ID])
_edge = st.builds(
    Edge,
    _ids,
    _ids,
    st.sampled_from([0, 1, 2, 2**31 - 1]),
    st.sampled_from(RELATIONS),
    st.sampled_from(Certainty.values()[1:]),
)
_graph = st.lists(_edge, max_size=25, unique_by=lambda edge: edge[:4])
_question = st.tuples(
    st.lists(_ids, max_size=5), st.lists(st.sampled_from(RELATIONS)), st.booleans(), st.integers(0, 8)
)
_action = st.tuples(st.sampled_from(["write", "write", "drop", "ask"]), st.integers(0, 1), _question)


async def test_it_answers_as_a_plain_list_of_edges_does(store, snapshots):
    async def play(graphs, actions):
        model = {}
        for each in snapshots:
            await store.drop(each)
        for verb, which, (symbol_ids, relations, backwards, limit) in actions:
            if verb == "write":
                await write(store, snapshots[which], graphs[which])
                model[which] = graphs[which]
            elif verb == "drop":
                await store.drop(snapshots[which])
                model.pop(which, None)
            if which not in model:
                await assert_missing(store, snapshots[which])
                continue
            right = {
                edge
                for edge in model[which]
                if (edge.target if backwards else edge.source) in symbol_ids and edge.relation in relations
            }
            found, is_cut = await step(store, snapshots[which], symbol_ids, relations, backwards, limit)
            assert found == sorted(right.intersection(found))
            assert (len(found), is_cut) == (min(limit, len(right)), len(right) > limit)

    loop = asyncio.get_running_loop()

    @settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.tuples(_graph, _graph), st.lists(_action, min_size=3, max_size=8))
    def check(graphs, actions):
        asyncio.run_coroutine_threadsafe(play(graphs, actions), loop).result()

    await asyncio.to_thread(check)
