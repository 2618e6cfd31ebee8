"""Asks retrieval for a pack without letting it hold up the agent."""

import asyncio
import time
from urllib.parse import quote

from teamlore.errors import TeamloreError
from teamlore.failures.lines import error_lines, first_and_last
from teamlore.rpc.call import Call, seconds_left
from teamlore.rpc.metadata import AGENT, AUTHORIZATION, TASK, TEAM
from teamlore.rpc.peers import Peers
from teamlore.v1.retrieval_pb2 import BuildPackRequest, Pack
from teamlore.v1.session_pb2 import Acting, PrepareTurnRequest

# While retrieval hangs, a prompt waits only this long. Now and then one waits in full: it may be just slow.
SHORT_WAIT_SECONDS = 0.3
FULL_WAIT_EVERY_SECONDS = 30
# Of the time that the call has left, the rest is kept for recording and replying.
SHARE_FOR_WAITING = 0.8
_MOST_ERRORS = 50
_READ_ON_THE_LOOP = 50_000


class Packs:
    def __init__(self, peers: Peers, deadline_ms: int) -> None:
        self._retrieval = peers.retrieval
        self._seconds = deadline_ms / 1000
        self._next_full_wait = 0.0  # 0 unless retrieval hangs

    async def build(self, request: BuildPackRequest, call: Call, acting: Acting) -> Pack | None:
        """None if retrieval is away."""
        seconds, now = self._seconds, time.monotonic()
        if now < self._next_full_wait:
            seconds = min(seconds, SHORT_WAIT_SECONDS)
        elif self._next_full_wait:
            self._next_full_wait = now + FULL_WAIT_EVERY_SECONDS
        timeout = SHARE_FOR_WAITING * seconds_left(seconds / SHARE_FOR_WAITING)
        try:
            pack: Pack = await self._retrieval.BuildPack(
                request, metadata=as_acting(call, acting), timeout=timeout
            )
        except TeamloreError as error:
            if error.reason == "KEY_INVALID":
                raise
            # A caller who allows little time proves nothing about retrieval.
            if time.monotonic() - now >= SHARE_FOR_WAITING * self._seconds:
                self._next_full_wait = time.monotonic() + FULL_WAIT_EVERY_SECONDS
            return None
        self._next_full_wait = 0.0
        return pack


def as_acting(call: Call, acting: Acting) -> list[tuple[str, str]]:
    """The metadata for calling a public method with the caller's key, as `acting` and nothing else."""
    named = ((TEAM, acting.team), (AGENT, acting.agent), (TASK, acting.task))
    return [
        (AUTHORIZATION, call.credentials[AUTHORIZATION]),
        *((key, quote(each)) for key, each in named if each),
    ]


async def errors_in(request: PrepareTurnRequest) -> list[str]:
    outputs = list(request.tool_outputs)

    def read() -> list[str]:
        return first_and_last((line for output in outputs for line in error_lines(output)), _MOST_ERRORS)

    return await asyncio.to_thread(read) if sum(map(len, outputs)) > _READ_ON_THE_LOOP else read()
