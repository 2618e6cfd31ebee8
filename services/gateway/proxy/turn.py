"""One request of a conversation, and what the ledger says of it."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from teamlore.errors import TeamloreError
from teamlore.rpc.metadata import Metadata
from teamlore.services.gateway.proxy import metrics
from teamlore.services.gateway.proxy.gate import Caller
from teamlore.services.gateway.proxy.protocols import Conversation
from teamlore.v1.retrieval_pb2 import Situation
from teamlore.v1.session_pb2 import LinkAnswerRequest, PrepareTurnRequest, PrepareTurnResponse
from teamlore.v1.session_pb2_grpc import SessionServiceStub

T = TypeVar("T")

# Work on a body of this size takes a few milliseconds. Less is done sooner on the loop than in a thread.
LARGE_BODY_BYTES = 1_000_000
CROWDED_PAUSE_SECONDS = 0.2


async def work_on(size: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if size > LARGE_BODY_BYTES else work()


@dataclass
class Turn:
    caller: Caller
    client: str
    conversation: Conversation
    size: int
    situation: Situation
    named_session: str  # empty if the ledger is to recognise the conversation
    prepared: PrepareTurnResponse | None = None  # None if the ledger did not answer

    async def prepare(self, seconds: float) -> PrepareTurnResponse:
        conversation = self.conversation
        request = PrepareTurnRequest(
            session=self.named_session,
            situation=self.situation,
            anchors=conversation.anchors,
            whole_session=conversation.whole_session,
            anchor=conversation.anchor,
            prompt=conversation.prompt,
            tool_outputs=await work_on(self.size, lambda: conversation.tool_outputs),
            link=conversation.link if conversation.follows or not self.named_session else "",
        )
        ledger, end = SessionServiceStub(self.caller.channel), time.monotonic() + seconds
        while self.prepared is None:
            try:
                self.prepared = await ledger.PrepareTurn(request, timeout=end - time.monotonic())
            except TeamloreError as error:
                # To go on without the ledger costs the prompt cache, which is worse than a short wait.
                if error.reason != "OVERLOADED" or time.monotonic() + 2 * CROWDED_PAUSE_SECONDS > end:
                    raise
                await asyncio.sleep(random.uniform(0, CROWDED_PAUSE_SECONDS))
        self.caller.is_checked = True
        if self.prepared.retrieval_failed:
            metrics.without_memory.labels("retrieval").inc()
        new = (each.tokens for each in self.prepared.injections if each.anchor == conversation.anchor)
        metrics.injected_tokens.inc(sum(new))
        return self.prepared

    async def rewritten(self, *, prefix_changed: bool) -> tuple[bytes, dict[str, str]]:
        memory = {each.anchor: each.text for each in self.prepared.injections} if self.prepared else {}
        return await work_on(self.size, lambda: self.conversation.rewritten(memory, withdrawn=prefix_changed))

    async def link(self, name: str, seconds: float) -> None:
        """Lets the request that follows this one's answer be known as part of the same conversation."""
        assert self.prepared
        anchor = self.conversation.anchor or "".join(self.conversation.anchors[-1:])
        request = LinkAnswerRequest(
            session=self.named_session, conversation=self.prepared.conversation, anchor=anchor, link=name
        )
        await SessionServiceStub(self.caller.channel).LinkAnswer(request, timeout=seconds)


def situation_of(headers: Metadata, conversation: Conversation) -> Situation:
    def named(name: str) -> str:
        return unquote(headers.get(f"teamlore-{name}", "")).strip()

    return Situation(
        repository=named("repository") or conversation.hints.repository,
        branch=named("branch") or conversation.hints.branch,
        environment=named("environment"),
    )
