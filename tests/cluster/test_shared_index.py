"""Several retrieval replicas on one Weaviate."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, closing, suppress
from functools import partial

import pytest
from prometheus_client import REGISTRY

from teamlore.client import requests
from teamlore.db.database import SQLITE_FILE
from teamlore.errors import TeamloreError
from teamlore.services.retrieval.conflicts import finder
from teamlore.services.retrieval.index.weaviate import server
from teamlore.services.retrieval.shared import examiner, indexer, lease, view, writer
from teamlore.v1.auth_pb2 import AddMemberRequest, CreateInstanceRequest
from teamlore.v1.conflict_pb2 import ListConflictsRequest
from teamlore.v1.conflict_pb2_grpc import ConflictServiceStub
from teamlore.v1.erasure_pb2 import (
    PENDING_INDEX,
    EraseInstanceRequest,
    FinishErasureRequest,
    PurgeAssetRequest,
)
from teamlore.v1.erasure_pb2_grpc import ErasureServiceStub
from teamlore.v1.gateway_pb2 import GetStatusRequest
from teamlore.v1.gateway_pb2_grpc import GatewayServiceStub
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.retrieval_pb2 import WARNING_REASON_INDEX_BEHIND, ReindexRequest
from tests.harness.people import Company
from tests.harness.replicas import CountedWords, Replica, until
from tests.harness.waiting import wait_until
from tests.harness.weaviate import Weaviate

pytestmark = pytest.mark.slow


class Install(AsyncExitStack):
    def __init__(self, data, weaviate):
        super().__init__()
        self.data, self.weaviate, self.model = data, weaviate, CountedWords()

    async def add_replica(self, *, wait=True):
        replica = await self.enter_async_context(Replica())
        await replica.start(self.data, self.model, weaviate_url=self.weaviate.url_with(replicas=3))
        if wait:
            await until(replica.is_ready)
        return replica

    async def writer_and_reader(self):
        """And the id of a note."""
        first = await self.add_replica()
        note = await first.remember("Deploys go out on Tuesday.")
        assert await first.found("deploys") == {note}
        return first, await self.add_replica(), note

    def open_database(self):
        return closing(sqlite3.connect(self.data / SQLITE_FILE, isolation_level=None))

    def builds(self, column="id"):
        with self.open_database() as database:
            return {value for (value,) in database.execute(f"SELECT {column} FROM index_builds")}

    def tenants(self):
        """How many rows each has."""
        held = self.weaviate.contents().get("Teamlore", {})
        rows = {name: sum("row" in each for each in objects.values()) for name, objects in held.items()}
        return {name: count for name, count in rows.items() if not name.startswith("probe")}

    async def until_replaced(self, old):
        await until(lambda: (now := self.builds()) and now.isdisjoint(old))


@pytest.fixture(scope="module")
def running():
    with Weaviate() as running:
        yield running


@pytest.fixture
def weaviate(running, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 3600)  # so that one that is not handed over shows
    monkeypatch.setattr(server, "WATCH_SECONDS", 0.2)
    monkeypatch.setattr(writer, "CHECK_SECONDS", 0.3)
    monkeypatch.setattr(indexer, "RETIRED_SECONDS", 0.5)
    running.empty()
    return running


@pytest.fixture
async def install(weaviate, tmp_path):
    async with Install(tmp_path / "data", weaviate) as install:
        yield install


def purge(replica, asset_id):
    return replica.call(ErasureServiceStub(replica.peers.channel).PurgeAsset, PurgeAssetRequest(id=asset_id))


async def count_conflicts(replica):
    listing = ConflictServiceStub(replica.peers.channel).ListConflicts
    return len((await replica.call(listing, ListConflictsRequest())).conflicts)


async def has_all(replica, query, expected):
    """Until then, every answer must be whole, or say that it is not."""
    with suppress(TeamloreError):
        reply = await replica.search(query)
        assert reply.warnings or {item.id for item in reply.items} == expected
        return not reply.warnings


async def test_a_replica_that_does_not_write_knows_all_that_the_writer_does(install):
    _, reader, note = await install.writer_and_reader()
    holders = install.builds("holder")
    scoped = await reader.remember("Deploys of billing need a ticket.", repository="acme/billing")
    assert await reader.found("deploys") == {note, scoped}
    dropped = REGISTRY.get_sample_value("teamlore_dropped_hits_total")
    assert await reader.found("deploys", repository="acme/search") == {note}
    assert REGISTRY.get_sample_value("teamlore_dropped_hits_total") == dropped  # the filter knew the scope

    rivals = {await reader.remember(f"The gateway timeout is {seconds} seconds.") for seconds in (30, 60)}
    assert await reader.found("timeout") >= rivals
    assert await count_conflicts(reader) == 1

    assert not (await purge(reader, scoped)).pending
    assert (list(install.tenants().values()), install.builds("holder")) == ([3], holders)


async def test_nothing_waits_for_a_large_writes_conflicts_and_they_outlast_their_writer(install, monkeypatch):
    may_look_up, neighbours = asyncio.Event(), finder.neighbours

    async def slow_neighbours(index, text, *others):
        if len(text) > 1000:
            await may_look_up.wait()
        return await neighbours(index, text, *others)

    monkeypatch.setattr(examiner, "SMALL_BYTES", 1000)
    monkeypatch.setattr(finder, "neighbours", slow_neighbours)
    first, second, note = await install.writer_and_reader()
    await first.remember("The gateway timeout is 30 seconds.")
    await first.found("timeout")
    await first.remember("The gateway timeout is 60 seconds.\n\n" + "Words and more words " * 60)
    await first.found("timeout")
    rivals = {await second.remember(f"The cache size is {size} MB.") for size in (64, 128)}
    assert await second.found("cache") >= rivals
    assert await count_conflicts(second) == 1
    assert not (await purge(second, note)).pending

    await first.aclose()
    may_look_up.set()

    async def has_both():
        return await count_conflicts(second) == 2

    await until(has_both)


async def test_vectors_that_wait_show_on_every_replica_and_outlast_their_writer(install):
    first, second, _ = await install.writer_and_reader()
    install.model.is_working.clear()
    turns = [CapturedTurn(id=str(at), role="TURN_ROLE_USER", text=f"turn number {at}") for at in range(9)]
    await second.call(second.peers.ingest.Capture, requests.capture("session", turns, {}))

    async def waiting():
        return (await second.status()).caller_pending_vectors

    await until(waiting)
    assert (await waiting(), (await second.status()).caller_searchable) == (9, False)
    await first.aclose()
    with install.open_database() as database:
        database.execute("UPDATE vectors SET leased_until = 0")  # as after ten seconds
    install.model.is_working.set()

    async def is_searchable():
        return (await second.status()).caller_searchable

    await until(is_searchable)
    assert len(await second.found("unheard")) == 10


async def test_a_rebuild_serves_every_write_meanwhile(install):
    first, second, note = await install.writer_and_reader()
    old, notes = install.builds(), {note}
    await second.call(second.peers.retrieval.Reindex, ReindexRequest())
    while not old.isdisjoint(install.builds()) and len(notes) < 20:
        notes.add(await first.remember(f"Ticket PAY-{len(notes)}x is closed."))
        assert await second.found("ticket") == notes
    await install.until_replaced(old)
    assert (await first.found("ticket"), (await first.status()).rebuilding) == (notes, False)
    assert install.tenants() == dict.fromkeys(install.builds(), len(notes))


async def test_another_model_gets_another_tenant(install):
    _, reader, note = await install.writer_and_reader()
    old = install.builds()
    install.model.dimensions = 24
    assert [item.id for item in (await reader.search("deploys")).items] == [note]
    await install.until_replaced(old)
    await until(lambda: has_all(reader, "unheard", {note}))
    assert install.tenants().keys() == install.builds()


async def test_an_outage_is_an_error_that_names_it_and_heals(install):
    first, second, note = await install.writer_and_reader()
    old = install.builds()
    with install.weaviate.down():
        with pytest.raises(TeamloreError) as caught:
            await second.search("deploys")
        assert caught.value.reason == "UNAVAILABLE"
        later = await first.remember("Deploys stop in December.")
        await until(lambda: install.builds("holder") == {""})
        with pytest.raises(TeamloreError, match="Weaviate failed at connecting: the connection failed"):
            await first.search("deploys")
        assert PENDING_INDEX in (await purge(first, note)).pending
        third = await install.add_replica(wait=False)
        status = await first.call(GatewayServiceStub(first.peers.channel).GetStatus, GetStatusRequest())
        assert "the connection failed" in status.index_problem
        assert (await first.is_ready(), await third.is_ready()) == (True, False)
    for replica in (first, second, third):
        await until(lambda: has_all(replica, "deploys", {later}))  # noqa: B023
    assert not (
        await first.call(ErasureServiceStub(first.peers.channel).FinishErasure, FinishErasureRequest())
    ).pending
    assert install.tenants() == dict.fromkeys(old, 1)


async def test_everyone_is_told_while_weaviate_takes_no_writes(install, monkeypatch):
    monkeypatch.setattr(view, "STALL_SECONDS", 0)
    author, teammate, _ = await install.writer_and_reader()
    joining = AddMemberRequest(team="default", user="bo", role="ROLE_MEMBER")
    teammate.key = (await author.call(author.peers.auth.AddMember, joining)).key

    async def is_warned():
        return [each.reason for each in (await teammate.search("deploys")).warnings] == [
            WARNING_REASON_INDEX_BEHIND
        ]

    async def author_is_warned_without_a_wait():
        waits = partial(REGISTRY.get_sample_value, "teamlore_stage_seconds_count", {"stage": "wait"})
        before, request = waits(), requests.search("deploys", 5, "", {})
        with suppress(TeamloreError):
            reply = await author.call(author.peers.retrieval.Search, request, timeout=1)
            return (
                WARNING_REASON_INDEX_BEHIND in {each.reason for each in reply.warnings} and waits() == before
            )

    with install.weaviate.read_only():
        shared = await author.remember("Deploys stop in December.", visibility="team")
        await until(is_warned)
        await until(author_is_warned_without_a_wait)
    await until(lambda: has_all(teammate, "deploys", {shared}))


async def test_a_weaviate_that_lost_its_data_is_filled_again(install):
    _, reader, note = await install.writer_and_reader()
    install.weaviate.empty()
    await until(lambda: has_all(reader, "deploys", {note}))
    assert list(install.tenants().values()) == [1]


async def test_a_former_writers_late_request_cannot_bring_back_what_was_purged(install):
    first, second, note = await install.writer_and_reader()
    old = install.builds()
    with install.weaviate.holding_a_batch():
        secret = await first.remember("The codename is heron.")
        await until(lambda: install.weaviate.is_holding)
        await first.aclose()  # Weaviate does not answer it, and still it hands over
        assert await second.found("codename") == {note, secret}
        assert not (await purge(second, secret)).pending
    await install.until_replaced(old)
    assert list(install.tenants().values()) == [1]


async def test_a_database_from_an_older_backup_gets_a_new_index_and_leaves_the_old(install, tmp_path):
    first, second, note = await install.writer_and_reader()
    copy = Install(tmp_path / "copy", install.weaviate)
    copy.data.mkdir()
    with install.open_database() as source, copy.open_database() as target:
        source.backup(target)
        target.execute("UPDATE index_builds SET leased_until = 0")
    later = await first.remember("Deploys stop in December.")
    assert await second.found("deploys") == {note, later}
    (original,) = install.builds()
    async with copy:
        restored = await copy.add_replica()
        own = await restored.remember("Deploys need two approvals.")
        await copy.until_replaced({original})
        await until(lambda: has_all(restored, "deploys", {note, own}))
    assert (install.builds(), install.tenants()[original]) == ({original}, 2)


async def test_an_erased_instance_loses_its_tenant_and_another_install_does_not(install, tmp_path):
    async with Install(tmp_path / "other", install.weaviate) as other:
        neighbour = await other.add_replica()
        kept = await neighbour.remember("Deploys are theirs.")
        operator, member = await install.add_replica(), await install.add_replica()
        member.key = (
            await operator.call(operator.peers.auth.CreateInstance, CreateInstanceRequest(name="x"))
        ).key
        gone = await member.remember("Deploys are ours.")
        assert (await member.found("deploys"), await neighbour.found("deploys")) == ({gone}, {kept})
        erase = ErasureServiceStub(operator.peers.channel).EraseInstance
        assert not (await operator.call(erase, EraseInstanceRequest(name="x"))).pending
        assert (install.tenants().keys(), await neighbour.found("deploys")) == (other.builds(), {kept})


def test_a_writer_that_is_paused_or_killed_is_taken_over(production):
    """Real processes. Whichever was the writer, the second has become it by the time that it is killed."""
    first, second = production.pods("retrieval")
    with Company(production) as company:
        doors, notes = company.on_every_replica("admin"), set()

        def write_and_find(door):
            notes.add(door.remember(f"Ticket PAY-{len(notes)}x is closed.").id)
            door.wait_until_searchable()
            assert {item.id for item in door.search("ticket").items} == notes

        write_and_find(doors[0])
        with first.frozen():
            write_and_find(doors[1])
        try:
            second.stop(kill=True)
            wait_until(lambda: production.ready("retrieval") == [first])
            wait_until(lambda: doors[0].gateway.GetStatus(GetStatusRequest()).HasField("index"))
            write_and_find(doors[0])
        finally:
            production.start()
