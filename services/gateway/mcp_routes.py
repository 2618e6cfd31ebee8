"""MCP over streamable HTTP. It keeps no session, so any replica can answer any request."""

import asyncio
import importlib
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import grpc
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Message

from teamlore.errors import TeamloreError, not_allowed
from teamlore.rpc.deadlines import timeout_for
from teamlore.rpc.metadata import AUTHORIZATION, TEAM, Metadata, credentials_in
from teamlore.rpc.methods import Method
from teamlore.rpc.peers import Peer
from teamlore.rpc.stubs import async_channel
from teamlore.services.gateway.bodies import parse_json, read_body, whole_characters
from teamlore.services.gateway.headers import metadata_of, refusal_headers
from teamlore.v1.auth_pb2 import GetCallerRequest
from teamlore.v1.auth_pb2_grpc import AuthServiceStub
from teamlore.v1.retrieval_pb2 import Situation

_SERVER_MODULE = "teamlore.services.gateway.tools.mcp_server"
_INVALID_REQUEST = -32600


@asynccontextmanager
async def mcp_routes(mesh: Peer) -> AsyncIterator[list[BaseRoute]]:
    server: Any = None

    async def endpoint(request: Request) -> Response:
        nonlocal server
        try:
            _check_origin(request)
            caller = _Caller(mesh, metadata_of(request))
            if server is None or AUTHORIZATION not in request.headers:
                await caller.check()  # no stranger makes the process load the SDK, or read a body
            server = server or await asyncio.to_thread(importlib.import_module, _SERVER_MODULE)
            body = await parse_json(await read_body(request), whole_characters)
            response = await _exchange(server.http_session(caller), request, body)
            await caller.check()
        except TeamloreError as error:
            failure = {"code": _INVALID_REQUEST, "message": error.message, "data": {"reason": error.reason}}
            refusal = {"jsonrpc": "2.0", "id": None, "error": failure}
            return JSONResponse(refusal, error.http_status, refusal_headers(error))
        return response

    methods = ["POST", "GET", "DELETE"]  # the SDK answers the last two with 405
    yield [Route(path, endpoint, methods=methods) for path in ("/mcp", "/mcp/")]


class _Caller:
    """The tool's own call checks the key, so that a request counts once against its rate."""

    def __init__(self, mesh: Peer, headers: Metadata) -> None:
        self._mesh, self._headers = mesh, headers
        self._has_called = False
        self._refusal: TeamloreError | None = None

    def channel(self, team: str = "") -> grpc.aio.Channel:
        home = {TEAM: quote(team)} if team else {}
        return async_channel(partial(self._invoke, {**home, **credentials_in(self._headers)}))

    async def situate(self, arguments: dict[str, Any]) -> Situation:
        repository, branch, environment = (
            unquote(self._headers.get(f"teamlore-{name}", ""))
            for name in ("repository", "branch", "environment")
        )
        return Situation(repository=repository, branch=branch, environment=environment)

    async def check(self) -> None:
        """Raises unless the key has been accepted."""
        if self._refusal:
            raise self._refusal
        if not self._has_called:
            await AuthServiceStub(self.channel()).GetCaller(GetCallerRequest())

    async def _invoke(self, credentials: Metadata, method: Method, request: Any) -> Any:
        self._has_called = True
        try:
            return await self._mesh.call(method, request, credentials, timeout_for(method, None))
        except TeamloreError as error:
            if error.http_status == 401:
                self._refusal = error
            raise


async def _exchange(manager: Any, request: Request, body: bytes) -> Response:
    """The SDK's answer, held back so that a refusal of the key can still take its place."""
    incoming: asyncio.Queue[Message] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": body})
    outgoing: asyncio.Queue[Message] = asyncio.Queue()
    async with manager.run():
        await manager.handle_request(request.scope, incoming.get, outgoing.put)
    start, *parts = (outgoing.get_nowait() for _ in range(outgoing.qsize()))
    response = Response(b"".join(part.get("body", b"") for part in parts), start["status"])
    response.raw_headers = list(start["headers"])
    return response


def _check_origin(request: Request) -> None:
    """Only browsers send one. A page may call the host that served it, and one on this machine any host.

    Over plain HTTP a page's own name proves nothing, since its owner can point that name at this server.
    """
    if "origin" not in request.headers:
        return
    with suppress(ValueError):
        origin = urlsplit(request.headers["origin"].lower())
        is_own = origin.netloc == request.headers.get("host", "").lower()
        if origin.hostname == "localhost" or (is_own and origin.scheme == "https"):
            return
        if ipaddress.ip_address(origin.hostname or "").is_loopback or is_own:
            return
    raise not_allowed("a web page of that origin may not call this server")
