"""The LLM proxy: it gives a conversation its memory on the way to the model, and keeps its turns."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from opentelemetry import propagate
from opentelemetry.trace import SpanKind, StatusCode
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from teamlore import telemetry
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.proxy import metrics
from teamlore.services.gateway.proxy.paths import CLIENTS
from teamlore.services.gateway.proxy.pipeline import Passage, Proxy
from teamlore.settings import Settings


@asynccontextmanager
async def proxy_routes(mesh: Peer, settings: Settings) -> AsyncIterator[list[BaseRoute]]:
    proxy = Proxy(mesh, settings)
    try:
        yield [
            Route("/api/hello", _hello),
            *(Route(f"/{client}/{{instance}}/api/hello", _hello) for client in CLIENTS),
            *(Route(f"/{client}/{{instance}}/{{tail:path}}", _Door(proxy, client)) for client in CLIENTS),
        ]
    finally:
        await proxy.close()


async def _hello(_: Request) -> Response:
    """Claude Code warms its connection with this, and sends no key."""
    return Response()


class _Door:
    def __init__(self, proxy: Proxy, client: str) -> None:
        self._proxy, self._client = proxy, client

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if request.headers.get("upgrade", "").lower() == "websocket":
            # On this status Codex turns to HTTP at once.
            refusal = PlainTextResponse(
                "WebSockets are not relayed; use HTTP\n", 426, {"connection": "close"}
            )
            await refusal(scope, receive, send)
            return
        passage = Passage(self._proxy, self._client, request, send)
        parent = propagate.extract(request.headers) if telemetry.is_tracing() else None
        with telemetry.span("gateway/proxy", context=parent, kind=SpanKind.SERVER) as span:
            try:
                await passage.run()
            finally:
                facts = {"client": self._client, "protocol": passage.label, "outcome": passage.outcome}
                span.set_attributes({f"teamlore.{name}": value for name, value in facts.items()})
                if passage.outcome in ("failed", "upstream_failed"):
                    span.set_status(StatusCode.ERROR)
                metrics.requests.labels(passage.label, passage.outcome).inc()
