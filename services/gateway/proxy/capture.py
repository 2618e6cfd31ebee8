"""Keeps a turn once its reply has ended cleanly."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache

from teamlore import clock, ids
from teamlore.errors import TeamloreError
from teamlore.messages import MAX_LIST_LENGTH
from teamlore.services.gateway.proxy import metrics
from teamlore.services.gateway.proxy.backlog import Backlog, Capture
from teamlore.services.gateway.proxy.protocols import Reply, ReplyReader
from teamlore.services.gateway.proxy.turn import Turn, work_on
from teamlore.v1.asset_pb2 import Origin
from teamlore.v1.ingest_pb2 import CapturedTurn, QueueTurnsRequest

log = logging.getLogger(__name__)

# The longest that the end of a reply waits for the link, and then for the queue.
HOLD_SECONDS = 1.0
LINK_SECONDS = 10.0
REMEMBERED = 50_000
BATCH_BYTES = 2**20
MOST_TOOL_RESULTS = 50


class Named(NamedTuple):
    session: str
    is_in_ledger: bool


class Keeper:
    """What it remembers only saves work and bridges outages. Any replica can take the next turn."""

    def __init__(self) -> None:
        self._backlog = Backlog()
        self._keeping: set[asyncio.Task[Capture | None]] = set()
        # The places that were captured here, each with the ledger's `kept_since` of the time.
        self._captured: LRUCache[int, str] = LRUCache(REMEMBERED)
        self._sessions_by_link: LRUCache[int, Named] = LRUCache(REMEMBERED)

    def session_begun_in_outage(self, owner: str, link: str) -> str:
        named = self._sessions_by_link.get(ids.derived_number(owner, link)) if link else None
        return named.session if named and not named.is_in_ledger else ""

    def keep(self, turn: Turn, reply: Reply, linked: asyncio.Event) -> asyncio.Task[Capture | None]:
        """In a task of its own, since the client may leave at once."""
        task = asyncio.create_task(self._keep(turn, reply, linked))
        self._keeping.add(task)
        task.add_done_callback(self._end)
        return task

    def _end(self, task: asyncio.Task[Capture | None]) -> None:
        self._keeping.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a capture failed", exc_info=error)
            metrics.captures_lost.labels("refused").inc()

    async def stop(self) -> None:
        await asyncio.gather(*self._keeping, return_exceptions=True)
        await self._backlog.stop()

    async def _keep(self, turn: Turn, reply: Reply, linked: asyncio.Event) -> Capture | None:
        conversation, session = turn.conversation, self._session_of(turn)
        links = conversation.links_after(reply) if conversation.anchor else []
        for link in links if session and not conversation.hints.named else ():
            is_in_ledger = bool(not turn.named_session and (turn.prepared or conversation.link))
            self._sessions_by_link[ids.derived_number(turn.caller.id, link)] = Named(session, is_in_ledger)
        # Without a link the ledger still finds the conversation by its anchors.
        with suppress(TeamloreError):
            for link in links if turn.prepared else ():
                await turn.link(link, LINK_SECONDS)
        linked.set()
        if not conversation.anchor or (turn.prepared and not turn.prepared.kept_since):
            return None
        if not session:  # its owner may have turned capture off
            metrics.captures_lost.labels("unknown_session").inc()
            return None
        since = self._first_uncaptured(turn, session)
        requests = await work_on(
            turn.size, lambda: deque(_requests(turn, session, conversation.turns(reply, since=since)))
        )
        capture = Capture(turn.caller.channel, requests)
        if self._backlog.add(turn.caller.id, session, capture):
            kept_since = turn.prepared.kept_since if turn.prepared else ""
            self._captured[ids.derived_number(turn.caller.id, session, conversation.anchor)] = kept_since
        return capture

    def _session_of(self, turn: Turn) -> str:
        """Empty if only the ledger could tell, and it is away."""
        if turn.prepared or turn.named_session:
            return turn.prepared.session if turn.prepared else turn.named_session
        if not turn.conversation.link:
            return ids.new_id("conv")
        named = self._sessions_by_link.get(ids.derived_number(turn.caller.id, turn.conversation.link))
        return named.session if named else ""

    def _first_uncaptured(self, turn: Turn, session: str) -> str:
        """The anchor to send the history from, or nothing for only what this request adds."""
        conversation, prepared = turn.conversation, turn.prepared
        anchors = conversation.anchors

        def captured(anchor: str) -> str | None:
            return self._captured.get(ids.derived_number(turn.caller.id, session, anchor))

        if anchors and captured(anchors[-1]) is not None:
            return ""
        if not prepared or prepared.kept_since == conversation.anchor:
            return conversation.anchor
        # Once memory is withdrawn, ingest could not tell which of the older replies repeat it.
        if prepared.withdrawn or prepared.kept_since not in anchors:
            return ""
        window = anchors[anchors.index(prepared.kept_since) :]
        return next((each for each in reversed(window) if captured(each) == window[0]), window[0])


class ReplyKeeper:
    """Listens to one reply as it is relayed."""

    def __init__(self, keeper: Keeper, turn: Turn, reader: ReplyReader) -> None:
        self._keeper, self._turn, self.reader = keeper, turn, reader
        self._keeping: asyncio.Task[Capture | None] | None = None

    async def hear(self, chunk: bytes) -> None:
        self.reader.feed(chunk)
        await self._keep_if_ended()

    async def _keep_if_ended(self) -> None:
        if self.reader.reply and not self._keeping:
            linked = asyncio.Event()
            self._keeping = self._keeper.keep(self._turn, self.reader.reply, linked)
            # The client may send its next request as soon as it has this chunk.
            await _hold_for(linked)

    async def settle(self) -> None:
        self.reader.end()
        await self._keep_if_ended()
        if not self._keeping:
            return
        await asyncio.wait([self._keeping], timeout=HOLD_SECONDS)
        if self._keeping.done() and not self._keeping.exception() and (capture := self._keeping.result()):
            await _hold_for(capture.tried)


async def _hold_for(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(HOLD_SECONDS):
            await event.wait()
    event.set()  # so that later replies do not wait behind what is slow


def _requests(turn: Turn, session: str, turns: Sequence[CapturedTurn]) -> Iterator[QueueTurnsRequest]:
    hints, now = turn.conversation.hints, clock.timestamp(clock.now())
    origin = Origin(
        format=turn.client, branch=turn.situation.branch, commit=hints.commit, directory=hints.directory
    )
    given = [each.text for each in turn.prepared.injections] if turn.prepared else []
    if not turn.prepared or turn.prepared.withdrawn:
        # The model can still repeat memory that is not here, from where it repeated it before.
        given += turn.conversation.last_answers()
    recalled = [*turn.conversation.recalled()[-MOST_TOOL_RESULTS:], *given][-MAX_LIST_LENGTH:]
    for each in turns:
        each.said_time.CopyFrom(now)  # it may wait here
    for batch in _batches(turns):
        yield QueueTurnsRequest(
            session=session,
            turns=batch,
            repository=turn.situation.repository,
            origin=origin,
            recalled=recalled,
        )


def _batches(turns: Sequence[CapturedTurn]) -> Iterator[list[CapturedTurn]]:
    batch: list[CapturedTurn] = []
    size = 0
    for turn in turns:
        if size > BATCH_BYTES or len(batch) == MAX_LIST_LENGTH:
            yield batch
            batch, size = [], 0
        batch.append(turn)
        size += turn.ByteSize()
    if batch:
        yield batch
