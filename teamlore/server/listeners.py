"""A process's open ports."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol

import grpc
import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from teamlore.errors import TeamloreError, unavailable
from teamlore.json_wire import error_to_json
from teamlore.rpc.health import Health

# It says to install a package whenever a client tries a WebSocket, which is refused on purpose.
logging.getLogger("uvicorn.error").addFilter(lambda record: "WebSocket library" not in str(record.msg))


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # As on the gRPC ports, `::` takes IPv4 too.
        takes_both = host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server((host, port), family=family, dualstack_ipv6=takes_both)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise TeamloreError("WRONG_STATE", f"cannot listen on {address(host, port)}: {reason}") from None


class Listener(Protocol):
    async def stop(self, grace: float) -> None:
        """Takes no more calls, and cancels those that are still under way after `grace` seconds."""


async def listen_for_grpc(
    server: grpc.aio.Server, health: Health, host: str, port: int, tls: grpc.ServerCredentials | None = None
) -> Listener:
    health.serve_on(server)
    if tls:
        server.add_secure_port(address(host, port), tls)
    else:
        server.add_insecure_port(address(host, port))
    await server.start()
    return server


class HttpListener(uvicorn.Server):
    def __init__(self, app: ASGIApp, health: Health, host: str, port: int) -> None:
        config = uvicorn.Config(
            partial(_answer, app, health),
            interface="asgi3",
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_keep_alive=75,
        )
        super().__init__(config)
        self._serving = asyncio.create_task(self.serve([bind(host, port)]))

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process handles them, for all of its listeners

    async def stop(self, grace: float) -> None:
        self.config.timeout_graceful_shutdown = round(grace)
        self.should_exit = True
        await self._serving


async def _answer(app: ASGIApp, health: Health, scope: Scope, receive: Receive, send: Send) -> None:
    """As in gRPC, a caller who leaves ends the work, and a drain moves callers on."""
    watching: asyncio.Task[None] | None = None
    has_begun = False

    async def end_when_the_caller_leaves() -> None:
        await receive()  # all that follows the body is the disconnection
        work.reschedule(0)

    async def receive_and_watch() -> Message:
        nonlocal watching
        message = await receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            watching = asyncio.create_task(end_when_the_caller_leaves())
        return message

    async def send_and_close(message: Message) -> None:
        nonlocal has_begun
        has_begun = True
        if health.is_draining and message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (b"connection", b"close")]
        await send(message)

    with suppress(TimeoutError):
        async with asyncio.timeout(None) as work:
            try:
                await app(scope, receive_and_watch, send_and_close)
            except asyncio.CancelledError:
                if work.expired():
                    raise
                if has_begun:
                    return  # uvicorn cuts the connection, so the caller knows that the reply is not whole
                # The drain has run out, and uvicorn would answer 500.
                error = unavailable("the server stopped before the call had finished; retry")
                await JSONResponse(error_to_json(error), error.http_status)(scope, receive, send_and_close)
            finally:
                if watching:
                    watching.cancel()
