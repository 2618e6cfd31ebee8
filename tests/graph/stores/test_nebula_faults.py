"""What the NebulaGraph store does when a statement fails, and what its statements hold."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.errors import TeamloreError
from teamlore.services.graph.stores.base import CopyMissing
from teamlore.services.graph.stores.nebula.sessions import POOL_SIZE
from teamlore.services.graph.stores.nebula.statements import quote
from tests.harness.nebula import FAULTS
from tests.harness.nebula_grammar import MAX_BYTES, BadSyntax, parse
from tests.harness.nebula_stores import QUICK, assert_holds, call, eventually, nebula_store, step, write

EDGES = [call(number, number // 2, line) for number in range(30) for line in (1, 2)]
SHAPES = ("INSERT VERTEX", "INSERT EDGE", "FETCH PROP", "GO", "LOOKUP", "DELETE VERTEX")
ALL_TRIES = len(QUICK.pauses) + 1


@pytest.fixture
async def store(nebula):
    """A second replica. It checks the cluster only once, so each fault is met by the test's own call."""
    async with nebula_store(nebula.url()):
        pass
    async with nebula_store(nebula.url(), timing=QUICK._replace(check_every=3600)) as store:
        yield store


async def use_fully(store, nebula):
    await write(store, "snap", EDGES)
    await assert_holds(store, "snap", EDGES)
    await store.drop("snap")
    assert not nebula.pending and not nebula.contents()


@pytest.mark.parametrize("fault", [each for each in FAULTS if each != "timeout"])
async def test_any_statement_may_fail_in_any_way_and_no_session_is_left(store, nebula, fault):
    for shape in SHAPES:
        nebula.fail(shape, fault, times=2)
    nebula.fail("DELETE VERTEX", fault, after=1)
    await use_fully(store, nebula)
    await eventually(lambda: len(nebula.sessions) == 1)


async def test_a_write_that_timed_out_and_was_applied_counts_once(store, nebula):
    async with nebula_store(nebula.url(), timing=QUICK._replace(timeout=0.5)) as impatient:
        nebula.fail("INSERT EDGE", "timeout")
        await use_fully(impatient, nebula)


async def test_expired_sessions_and_a_passing_login_failure_cost_no_query(store, nebula):
    await write(store, "snap", EDGES)
    for _ in range(2):
        await asyncio.gather(*(assert_holds(store, "snap", EDGES) for _ in range(3 * POOL_SIZE)))
        assert nebula.most_sessions <= POOL_SIZE
    nebula.sessions.clear()
    nebula.logins_to_refuse = 2
    await assert_holds(store, "snap", EDGES)
    assert not nebula.logins_to_refuse


@pytest.mark.parametrize("fault", ["leader change", "partial", "dropped reply"])
async def test_a_read_that_keeps_failing_is_an_error_that_quotes_nothing(store, nebula, fault):
    await write(store, "snap", EDGES)
    nebula.fail("GO", fault, times=ALL_TRIES)
    with pytest.raises(TeamloreError, match=r"^NebulaGraph cannot be used: [A-Za-z_ ]+$") as raised:
        await step(store, "snap", [1])
    assert raised.value.reason == "UNAVAILABLE" and "GO" not in raised.value.message
    await assert_holds(store, "snap", EDGES)


@pytest.mark.parametrize(("shape", "after"), [("INSERT VERTEX", 0), ("INSERT EDGE", 0), ("INSERT EDGE", 1)])
async def test_a_write_that_fails_half_way_is_not_read_and_can_be_dropped(store, nebula, shape, after):
    nebula.fail(shape, "partial", after=after)
    nebula.fail(shape, "leader change", times=ALL_TRIES - 1)
    with pytest.raises(TeamloreError, match="Not the leader"):
        await write(store, "snap", EDGES)
    with pytest.raises(CopyMissing):
        await assert_holds(store, "snap", EDGES)
    assert nebula.contents()
    await store.drop("snap")
    assert not nebula.contents()


async def test_a_drop_that_fails_half_way_is_not_read_and_can_be_finished(store, nebula):
    await write(store, "snap", [call(number, number + 1) for number in range(1200)])
    nebula.fail("DELETE VERTEX", "partial", after=2, times=ALL_TRIES)
    with pytest.raises(TeamloreError, match="RPC failure"):
        await store.drop("snap")
    with pytest.raises(CopyMissing):
        await step(store, "snap", [1])
    await store.drop("snap")
    assert not nebula.contents()


async def test_a_wipe_during_a_write_leaves_neither_a_gap_nor_a_dangling_edge(store, nebula):
    nebula.fail("INSERT EDGE", nebula.space.clear)
    await use_fully(store, nebula)


async def test_the_loss_of_one_storage_host_of_three_is_noticed(store, nebula):
    for host in range(3):
        await write(store, "snap", EDGES)
        nebula.space.lose_partitions(range(host, 16, 3))
        with pytest.raises(CopyMissing):
            await step(store, "snap", [1])


async def test_a_snapshot_larger_than_a_request_is_cut_up_and_holds_no_text(store, nebula):
    edges = [call(1, 2, line) for line in range(MAX_BYTES // 75)]
    await write(store, "snap", edges)
    assert nebula.largest_request < MAX_BYTES / 4
    assert len(nebula.space.edge_records) == 2 * (len(edges) + 16)
    assert {str(each) for each in nebula.space.vertices.values()} == {"('sym', {'snap': b'snap'})"}


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("\\\"'`\n\r\t\b;|u0x17n😀é") | st.characters(min_codepoint=1, codec="utf-8")))
def test_any_text_stays_one_literal(text):
    assert parse(f"ADD HOSTS {quote(text)}:1".encode()) == ("ADD HOSTS", [text.encode(), 1])


@pytest.mark.parametrize("text", ["a\0", "\ud83d"])
def test_what_no_literal_can_hold_is_refused(text):
    with pytest.raises(ValueError, match="no literal"):
        quote(text)


def test_the_stand_in_reads_escapes_as_the_server_does():
    assert parse(rb'ADD HOSTS "\101\u00e9\x0041\x41\q\n":1')[1][0] == "AéAx41q\n".encode()


@pytest.mark.parametrize(
    "request_",
    [
        "MATCH (v) RETURN v",
        "SHOW HOSTS; SHOW HOSTS",
        "USE teamlore",
        'DELETE VERTEX "a"',
        "DELETE VERTEX WITH EDGE",
        "DELETE VERTEX $vid WITH EDGE",
        'DELETE VERTEX "a\nb" WITH EDGE',
        r'DELETE VERTEX "\400" WITH EDGE',
        'GO FROM "a" OVER `calls` YIELD src(edge) AS s',
        'GO 2 STEPS FROM "a" OVER `calls` YIELD src(edge) AS s | LIMIT 1',
        pytest.param(f'DELETE VERTEX "{"a" * MAX_BYTES}" WITH EDGE', id="too large"),
    ],
)
def test_the_stand_in_rejects_any_other_statement(request_):
    with pytest.raises(BadSyntax):
        parse(request_.encode())
