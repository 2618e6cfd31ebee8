"""The one way through the proxy: authenticate, give memory, relay, capture."""

import asyncio
import time
from urllib.parse import quote

from cachetools import LRUCache
from starlette.requests import Request
from starlette.types import Send

from teamlore import ids, telemetry
from teamlore.errors import TeamloreError, invalid
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.bodies import read_body
from teamlore.services.gateway.headers import metadata_of, refusal_headers
from teamlore.services.gateway.proxy import metrics, relay
from teamlore.services.gateway.proxy.capture import Keeper, ReplyKeeper
from teamlore.services.gateway.proxy.commands import answer_command
from teamlore.services.gateway.proxy.decoding import decoded
from teamlore.services.gateway.proxy.gate import Caller, Gate
from teamlore.services.gateway.proxy.paths import Provider, api_path, check_relayed, provider_of
from teamlore.services.gateway.proxy.protocols import (
    CHAT,
    MESSAGES,
    RESPONSES,
    Conversation,
    Protocol,
    ReplyReader,
    Unreadable,
)
from teamlore.services.gateway.proxy.turn import Turn, situation_of, work_on
from teamlore.services.gateway.proxy.upstream import (
    Upstream,
    holds_key,
    sent_headers,
    sent_query,
)
from teamlore.settings import Settings

COMPACTION = "responses/compact"
CONVERSATIONS = {
    "messages": MESSAGES,
    "chat/completions": CHAT,
    "responses": RESPONSES,
    COMPACTION: RESPONSES,
}
# The ledger gives up on retrieval first, and then still has this long to answer.
LEDGER_MARGIN_SECONDS = 1.0
REMEMBERED_MISMATCHES = 10_000
LONGEST_WARNING = 300
_OF_THE_CALLER = {"KEY_MISSING", "KEY_INVALID", "NOT_ALLOWED", "RATE_LIMITED", "TEAM_REQUIRED"}


class Proxy:
    """What all requests share."""

    def __init__(self, mesh: Peer, settings: Settings) -> None:
        self.gate, self.keeper = Gate(mesh), Keeper()
        self.upstreams = {provider: Upstream(provider, settings) for provider in Provider}
        self.ledger_seconds = settings.retrieval_deadline_ms / 1000 + LEDGER_MARGIN_SECONDS
        # Conversations in which an outage left thinking that is bound to another prefix.
        self.mismatched: LRUCache[int, bool] = LRUCache(REMEMBERED_MISMATCHES)

    async def close(self) -> None:
        await self.keeper.stop()
        for upstream in self.upstreams.values():
            await upstream.close()


class Passage:
    """One request on its way through."""

    def __init__(self, proxy: Proxy, client: str, request: Request, send: Send) -> None:
        self._proxy, self._client, self._request, self._send = proxy, client, request, send
        self._metadata = metadata_of(request)
        self._path = api_path(request.path_params["tail"])
        self._upstream = proxy.upstreams[provider_of(client, self._path, request.headers)]
        self._protocol = CONVERSATIONS.get(self._path) if request.method == "POST" else None
        self._own_headers: list[tuple[bytes, bytes]] = []
        self._arrived = 0.0
        self._listener: ReplyKeeper | None = None
        self.label = self._protocol.name if self._protocol else "other"
        self._outcome = ""

    @property
    def outcome(self) -> str:
        """A client that leaves at the last event has lost nothing."""
        return self._outcome or ("ok" if self._listener and self._listener.reader.reply else "cancelled")

    async def run(self) -> None:
        caller = None
        try:
            caller = await self._proxy.gate.caller(self._metadata, self._request.path_params["instance"])
            await self._serve(caller)
        except TeamloreError as error:
            if caller and not caller.is_checked:
                self._proxy.gate.forget(caller)
            await self._refuse(error)

    async def _serve(self, caller: Caller) -> None:
        if not self._protocol:
            await caller.check()
            check_relayed(self._request.method, self._path)
            if holds_key(self._path, caller.key):
                raise invalid("the path holds a Teamlore key")
        body = await self._body()
        self._arrived = time.perf_counter()
        turn = await self._turn(caller, self._protocol, body) if self._protocol else None
        if turn and turn.conversation.command:
            content_type, answer = turn.conversation.answer(await answer_command(turn))
            self._outcome = "command"
            await relay.answer(self._send, 200, [(b"content-type", content_type.encode())], answer)
        elif turn and self._upstream.is_set:
            await self._pass_on(await self._converse(turn))
        else:
            await caller.check()
            await self._pass_on(await self._relay(caller, body, {}))

    async def _body(self) -> bytes:
        body = bytes(await read_body(self._request))
        encoding = self._request.headers.get("content-encoding", "").strip().lower()
        return body if encoding in ("", "identity") else await asyncio.to_thread(decoded, body, encoding)

    async def _turn(self, caller: Caller, protocol: Protocol, body: bytes) -> Turn | None:
        sent, side_call = self._request.headers, self._path == COMPACTION
        headers = dict(sent.items()) | {"anthropic-beta": ",".join(sent.getlist("anthropic-beta"))}
        try:
            conversation = await work_on(
                len(body), lambda: Conversation(protocol, body, headers, side_call=side_call)
            )
        except Unreadable:
            metrics.without_memory.labels("unreadable").inc()
            return None
        session = conversation.hints.session or self._proxy.keeper.session_begun_in_outage(
            caller.id, conversation.link
        )
        situation = situation_of(self._metadata, conversation)
        return Turn(caller, self._client, conversation, len(body), situation, session)

    async def _converse(self, turn: Turn) -> relay.Failure | None:
        try:
            prepared = await turn.prepare(self._proxy.ledger_seconds)
        except TeamloreError as error:
            if error.reason in _OF_THE_CALLER:
                raise
            await turn.caller.check()
            metrics.without_memory.labels("catalog" if error.http_status >= 500 else "unreadable").inc()
            self._warn(f"no new memory: {error.message}")
            return await self._relay(turn.caller, *await turn.rewritten(prefix_changed=True), turn)
        if prepared.retrieval_failed:
            self._warn("no new memory: retrieval did not answer")
        elif prepared.warnings:
            self._warn("; ".join(each.message for each in prepared.warnings))
        name = ids.derived_number(turn.caller.id, prepared.conversation)
        is_changed = prepared.withdrawn or name in self._proxy.mismatched
        body, headers = await turn.rewritten(prefix_changed=is_changed)
        failure = await self._relay(turn.caller, body, headers, turn)
        if failure and failure.refuses_signature and prepared.injections and not is_changed:
            # Only the upstream knows that the model once thought without memory which is back now.
            forgiving, headers = await turn.rewritten(prefix_changed=True)
            if forgiving != body:
                self._proxy.mismatched[name] = True
                failure = await self._relay(turn.caller, forgiving, headers, turn)
        return failure

    async def _relay(
        self, caller: Caller, body: bytes, added: dict[str, str], turn: Turn | None = None
    ) -> relay.Failure | None:
        """Streams a success to the client. A failure is returned, unsent."""
        request, upstream = self._request, self._upstream
        passed = [each for each in sent_headers(request.headers.raw, caller.key) if each[0] not in added]
        query = sent_query(request.scope["query_string"].decode("latin-1"), caller.key)
        sent = time.perf_counter()
        if self._arrived:  # and not again for a resend
            metrics.added_seconds.labels(self.label).observe(sent - self._arrived, telemetry.exemplar())
            self._arrived = 0.0
        with metrics.open_streams.track_inprogress():
            reply = await upstream.send(request.method, self._path, query, [*passed, *added.items()], body)
            async with reply:
                metrics.upstream_seconds.labels(self.label).observe(time.perf_counter() - sent)
                headers = [*upstream.returned(reply.raw_headers), *self._own_headers]
                if reply.status >= 300:
                    return relay.Failure(reply.status, headers, await relay.read_failure(upstream, reply))
                if turn and self._protocol and self._path != COMPACTION:
                    self._listener = ReplyKeeper(self._proxy.keeper, turn, ReplyReader(self._protocol))
                is_whole = await relay.stream(self._send, reply, headers, self._listener)
        is_clean = not self._listener or self._listener.reader.reply
        self._outcome = ("ok" if is_clean else "upstream_error") if is_whole else "upstream_failed"
        return None

    async def _pass_on(self, failure: relay.Failure | None) -> None:
        if failure:
            self._outcome = "upstream_error"
            await relay.answer(self._send, *failure)

    def _warn(self, why: str) -> None:
        warning = quote(why[:LONGEST_WARNING], " :;,'")
        self._own_headers.append((b"teamlore-warning", warning.encode()))

    async def _refuse(self, error: TeamloreError) -> None:
        status = error.http_status
        self._outcome = "refused" if status < 500 else "upstream_failed" if status == 502 else "failed"
        should_retry = "true" if status >= 500 or status == 429 else "false"
        headers = refusal_headers(error) | {
            "content-type": "application/json",
            "x-should-retry": should_retry,
        }
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        shape = MESSAGES if self._upstream.provider is Provider.ANTHROPIC else CHAT
        await relay.answer(self._send, status, encoded, shape.error(status, f"Teamlore: {error.message}"))
