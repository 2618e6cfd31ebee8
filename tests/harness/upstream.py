"""A scripted model provider on loopback. It speaks Messages, Chat Completions and Responses."""

import asyncio
import json
import threading
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from tests.harness.upstream_rules import CHECKS, Refused, signature
from tests.harness.upstream_wire import WIRES, compact, pieces

ANTHROPIC_KEY, OPENAI_KEY = "upstream-anthropic-key", "upstream-openai-key"
PROTOCOLS = {"/v1/messages": "messages", "/v1/chat/completions": "chat", "/v1/responses": "responses"}
MODEL = {"id": "m", "object": "model", "type": "model", "created": 1, "owned_by": "tests"}
OTHER_ROUTES = {
    "/v1/messages/count_tokens": {"input_tokens": 7},
    "/v1/responses/input_tokens": {"object": "response.input_tokens", "input_tokens": 7},
    "/v1/responses/compact": {
        "id": "resp_compact",
        "object": "response.compaction",
        "output": [{"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed"}],
    },
    "/v1/models": {"object": "list", "data": [MODEL], "has_more": False},
    "/v1/models/m": MODEL,
    "/api/hello": {},
}


@dataclass
class Call:
    name: str
    arguments: dict
    namespace: str = ""  # Responses only


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)  # streamed with their fragments interleaved
    thinking: str | None = None  # signed; "" is a block with a signature alone
    input_tokens: int = 10
    piece: int = 4  # characters in each delta
    chunk_bytes: int = 0  # bytes in each write; default one event
    delay: float = 0  # seconds before each write
    hang_after: int | None = None  # writes; 0 hangs before the status line. `Received.release()` goes on.
    fail_after: int | None = None  # events, then the protocol's error event
    end_after: int | None = None  # events, then the body ends as if it were whole
    drop_after: int | None = None  # writes, then the connection is dropped
    gzip: bool = False
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | None = None  # sent in place of the protocol's reply or error


class Received:
    """One request, and what became of it."""

    def __init__(self, request, body):
        self.method, self.path, self.query = request.method, request.path, request.query_string
        self.headers, self.body = request.headers, body  # names in any letter case; the bytes as sent
        self.protocol = PROTOCOLS.get(self.path)
        self.port = request.transport.get_extra_info("peername")[1]  # tells connections apart
        self.status, self.sent, self.writes = None, b"", 0  # `sent` is before compression
        self.finished = threading.Event()  # the whole reply was written
        self.closed = threading.Event()  # the caller closed the connection before that
        self._released, self._loop = asyncio.Event(), asyncio.get_running_loop()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def messages(self):
        asked = self.json
        said = asked.get("messages", asked.get("input", []))
        return [{"role": "user", "content": said}] if isinstance(said, str) else said

    @property
    def text(self):
        """The body with its escapes undone, for `in`."""
        return compact(self.json)

    def release(self):
        self._loop.call_soon_threadsafe(self._released.set)


class Script:
    def __init__(self, replies, then, strict):
        self.replies, self.then, self.strict = list(replies), then, strict
        self.requests = []

    def add(self, *replies):
        self.replies += replies

    def next(self, received):
        reply = self.replies.pop(0) if self.replies else self.then
        reply = reply(received) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply


class Upstream:
    """One serves a whole session. Each test begins with `script()`."""

    def __enter__(self):
        self.script()
        self._ids = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.url = f"http://127.0.0.1:{self._run(self._start())}"
        self.settings = {
            "TEAMLORE_ANTHROPIC_URL": self.url,
            "TEAMLORE_ANTHROPIC_KEY": ANTHROPIC_KEY,
            "TEAMLORE_OPENAI_URL": f"{self.url}/v1",
            "TEAMLORE_OPENAI_KEY": OPENAI_KEY,
        }
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def script(self, *replies, then="ok", strict=True):
        """Answers the next requests, on any route, with `replies`, and later ones with `then`.

        Each is a Reply, its text, or a function from the Received to either. If `strict`, what a real
        provider would refuse gets a 400 and uses up no reply.
        """
        self._script = Script(replies, then, strict)
        return self._script

    def connections(self):
        return sum(1 for handler in self._runner.server.connections if handler.transport)

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        server = web.Server(self._handle, handler_cancellation=True, auto_decompress=False, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        return self._runner.addresses[0][1]

    async def _handle(self, request):
        script, received = self._script, Received(request, await request.content.read())
        script.requests.append(received)
        wire = WIRES[received.protocol or ("messages" if "anthropic-version" in request.headers else "chat")]
        try:
            asked = self._checked(received, script.strict)
        except Refused as refusal:
            reply = Reply(str(refusal), status=400)
        else:
            reply = script.next(received)
        status, content_type = reply.status, "application/json"
        if reply.body is not None:
            parts = [reply.body]
        elif status != 200:
            parts = [compact(wire.error(reply.text or "scripted failure")).encode()]
        elif not received.protocol:
            status = 200 if received.path in OTHER_ROUTES else 404
            parts = [compact(OTHER_ROUTES.get(received.path, wire.error("no such route"))).encode()]
        else:
            content_type = "text/event-stream" if asked.get("stream") else content_type
            parts = [part.encode() for part in self._written(wire, reply, asked)]
        received.status = status
        headers = {"content-type": content_type, "request-id": "req_upstream"} | reply.headers
        response = web.StreamResponse(status=status, headers=headers)
        try:
            await _send(request, response, received, reply, parts)
        except ConnectionError:
            received.closed.set()
        except asyncio.CancelledError:
            received.closed.set()
            raise
        return response

    def _checked(self, received, strict):
        if not received.protocol:
            return {}
        try:
            asked = dict(received.json)
            if strict:
                CHECKS[received.protocol](asked, received.headers, self._ids)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise Refused("The request body is not valid.") from error
        return asked

    def _written(self, wire, reply, asked):
        signed = signature(asked) if reply.thinking is not None else ""
        written = wire(reply, asked, uuid.uuid4().hex[:12], signed)
        whole = written.whole()
        self._ids |= {whole["id"], *(item["id"] for item in whole.get("output", []))}
        if not asked.get("stream"):
            return [compact(whole)]
        events = list(written.events())
        if reply.fail_after is not None:
            return [*events[: reply.fail_after], wire.failure]
        return events[: reply.end_after]


async def _send(request, response, received, reply, parts):
    if reply.chunk_bytes:
        parts = pieces(b"".join(parts), reply.chunk_bytes)
    if packer := zlib.compressobj(wbits=31) if reply.gzip else None:
        response.headers["content-encoding"] = "gzip"
    for part in parts:
        if received.writes == reply.hang_after:
            await received._released.wait()
        if received.writes == reply.drop_after:
            request.transport.close()
            return
        await asyncio.sleep(reply.delay)
        await response.prepare(request)
        received.sent += part
        received.writes += 1
        if request.method != "HEAD":
            await response.write(packer.compress(part) + packer.flush(zlib.Z_SYNC_FLUSH) if packer else part)
    await response.prepare(request)
    # A caller may leave as soon as it has read the last event.
    with suppress(ConnectionError):
        received.finished.set()
        await response.write_eof(packer.flush() if packer else b"")
