"""Hands captured turns to ingest, and holds them for it while it is away."""

import asyncio
import logging
import random
from collections import deque
from dataclasses import dataclass, field

import grpc

from teamlore.errors import TeamloreError
from teamlore.services.gateway.proxy import metrics
from teamlore.v1.ingest_pb2 import QueueTurnsRequest
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub

log = logging.getLogger(__name__)

MOST_BYTES = 64 * 2**20
# So that one caller, say one over their rate limit, leaves room for the rest.
MOST_BYTES_OF_ONE = MOST_BYTES // 4
BYTES_AROUND_A_CAPTURE = 4000
CALL_SECONDS = 20
FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0
STOP_SECONDS = 3


@dataclass
class Capture:
    channel: grpc.aio.Channel
    requests: deque[QueueTurnsRequest]
    tried: asyncio.Event = field(default_factory=asyncio.Event)  # queued, lost, or waiting out a failure

    def __post_init__(self) -> None:
        self.size = BYTES_AROUND_A_CAPTURE + sum(request.ByteSize() for request in self.requests)


class Backlog:
    """A session's captures go in order, and no session waits for another."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[str, str], deque[Capture]] = {}
        self._senders: set[asyncio.Task[None]] = set()
        self._bytes_by_owner: dict[str, int] = {}
        self._bytes = 0

    def add(self, owner: str, session: str, capture: Capture) -> bool:
        """False if there is no room for it."""
        if self._bytes >= MOST_BYTES or self._bytes_by_owner.get(owner, 0) >= MOST_BYTES_OF_ONE:
            _lose(capture, "full")
            return False
        self._count(owner, capture, 1)
        if waiting := self._sessions.get((owner, session)):
            if waiting[0].tried.is_set():
                capture.tried.set()
            waiting.append(capture)
            return True
        self._sessions[owner, session] = deque([capture])
        sender = asyncio.create_task(self._send_all(owner, session))
        self._senders.add(sender)
        sender.add_done_callback(self._senders.discard)
        return True

    async def stop(self) -> None:
        if self._senders:
            await asyncio.wait(self._senders, timeout=STOP_SECONDS)
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)

    async def _send_all(self, owner: str, session: str) -> None:
        waiting = self._sessions[owner, session]
        try:
            while waiting:
                await _send(waiting[0])
                self._count(owner, waiting.popleft(), -1)
        finally:
            for capture in self._sessions.pop((owner, session)):
                self._count(owner, capture, -1)
                _lose(capture, "stopped")

    def _count(self, owner: str, capture: Capture, sign: int) -> None:
        metrics.captures_waiting.inc(sign)
        self._bytes += sign * capture.size
        if held := self._bytes_by_owner.pop(owner, 0) + sign * capture.size:
            self._bytes_by_owner[owner] = held


async def _send(capture: Capture) -> None:
    ingest, pause = IngestServiceStub(capture.channel), FIRST_PAUSE
    while capture.requests:
        try:
            await ingest.QueueTurns(capture.requests[0], timeout=CALL_SECONDS)
            capture.requests.popleft()
        except TeamloreError as error:
            # A fault inside ingest would meet the same turns again.
            if error.http_status not in (429, 503, 504):
                _lose(capture, "refused", error.reason)
                return
            capture.tried.set()
            await asyncio.sleep(max(error.retry_seconds, pause * random.uniform(0.5, 1)))
            pause = min(2 * pause, LONGEST_PAUSE)
    capture.tried.set()


def _lose(capture: Capture, cause: str, reason: str = "") -> None:
    log.warning("a capture was lost", extra={"facts": {"cause": cause, "reason": reason}})
    metrics.captures_lost.labels(cause).inc()
    capture.tried.set()
