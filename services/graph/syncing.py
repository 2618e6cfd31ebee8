"""Runs a sync from its first file to the switch."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from msgspec import msgpack
from sqlalchemy import Connection, select

from teamlore import ids
from teamlore.access import only_membership
from teamlore.background import Background
from teamlore.db.tables.graph import code_snapshots
from teamlore.errors import TeamloreError
from teamlore.services.graph import analysis
from teamlore.services.graph.attempts import LEASE_SECONDS, Attempt, Start, Target, find_start
from teamlore.services.graph.building import Building, Leftovers, counts_of
from teamlore.services.graph.following import Switch, Writing
from teamlore.services.graph.graphs import ALL_BRANCHES, Graphs, to_graph
from teamlore.services.graph.libraries.following import follow_manifests
from teamlore.services.graph.owning import checked_branch, own_graph, this_branch
from teamlore.services.graph.reading import Redacting
from teamlore.services.graph.snapshot import Listing, Snapshot, decode_listing, gone
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.auth_pb2 import Principal, Team
from teamlore.worker import Worker

Follower = Callable[[Switch, pb.CodeSync], Awaitable[Writing]]


class Syncer:
    def __init__(self, graphs: Graphs, worker: Worker, followers: Sequence[Follower]) -> None:
        self._graphs = graphs
        self._database = graphs.database
        self._worker = worker
        self._followers: list[Follower] = [partial(follow_manifests, self._worker), *followers]
        # Only of the snapshot that was built last, and only until it is forgotten, as after a purge.
        self._leftovers = WeakKeyDictionary[Snapshot, Leftovers]()

    async def sync(
        self,
        target: Target,
        team: Team,
        files: AsyncIterable[Sequence[pb.CodeFile]],
        *,
        base: str = "",
        rebuild: bool = False,
    ) -> pb.CodeSync:
        """Without a `base` the files are all that the branch has. If they raise, nothing changes."""
        attempt = Attempt(ids.new_id("snap"), target, recipe_for(team))
        lease = Background()
        try:
            start = await self._database.write(attempt.begin)
            lease.repeat("renew a sync's lease", lambda: self._renew(attempt))
            is_reused = start and start.recipe == attempt.recipe and not rebuild
            previous = decode_listing(start.listing) if start and is_reused else {}
            listed = await self._database.read(_read_base, attempt, base) if base else {}
            leftovers = self._leftovers_of(start.snapshot_id) if start and is_reused else None
            building = Building(
                self._database, self._worker, attempt, _redacting(team), previous, leftovers, listed
            )
            async for batch in files:
                await building.take(batch)
            differs = await building.finish_files()
            if start and is_reused and start.branch == target.branch and not differs:
                await self._database.write(attempt.keep)
            else:
                await self._switch(attempt, start, building)
        except BaseException as error:
            problem = error.message if isinstance(error, TeamloreError) else "it was interrupted"
            with suppress(TeamloreError):  # the lease runs out instead
                await asyncio.shield(self._database.write(attempt.fail, problem))
            raise
        finally:
            await lease.stop()
        this = ALL_BRANCHES.where(this_branch(attempt.graph_number, target.branch))
        if not (row := await self._database.look_up(lambda connection: connection.execute(this).first())):
            raise gone()
        building.report.graph.CopyFrom(to_graph(row))
        return building.report

    async def _switch(self, attempt: Attempt, start: Start | None, building: Building) -> None:
        snapshots = self._graphs.snapshots
        listing, edges, leftovers = await building.link()
        before = await snapshots.get(start.snapshot_id) if start else None
        after = await snapshots.assemble(attempt.id, attempt.graph_number, listing)
        await self._graphs.copies.write(after, edges)
        switch = Switch(attempt.target, before, start.branch if start else "", after)
        also = [await follow(switch, building.report) for follow in self._followers]
        counts = counts_of(after, edges).SerializeToString()
        await self._database.write(attempt.switch, msgpack.encode(listing), counts, also)
        self._leftovers = WeakKeyDictionary({after: leftovers})

    def _leftovers_of(self, snapshot_id: str) -> Leftovers | None:
        return next((each for snapshot, each in self._leftovers.items() if snapshot.id == snapshot_id), None)

    async def _renew(self, attempt: Attempt) -> None:
        await asyncio.sleep(LEASE_SECONDS / 4)
        await self._database.write(attempt.renew)


def recipe_for(team: Team) -> str:
    return f"{analysis.VERSION} {team.redact_emails:d}{team.redact_internal_addresses:d}"


def get_listing(
    connection: Connection, principal: Principal, request: pb.GetCodeListingRequest
) -> pb.CodeListing:
    graph = own_graph(connection, principal, request.name)
    start = graph and find_start(connection, graph, checked_branch(request.branch))
    if not start or start.recipe != recipe_for(only_membership(principal).team):
        return pb.CodeListing()
    digests = {path: entry.digest for path, entry in decode_listing(start.listing).items()}
    return pb.CodeListing(base=start.snapshot_id, digests=digests)


def _redacting(team: Team) -> Redacting:
    return Redacting(team.redact_emails, team.redact_internal_addresses)


def _read_base(connection: Connection, attempt: Attempt, base: str) -> Listing:
    snapshots = code_snapshots.c
    this = (
        (snapshots.id == base)
        & (snapshots.graph_number == attempt.graph_number)
        & (snapshots.recipe == attempt.recipe)
    )
    if not (listing := connection.scalar(select(snapshots.listing).where(this))):
        raise gone()
    return decode_listing(listing)
