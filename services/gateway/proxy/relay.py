"""Passes an upstream's reply on as it arrives."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from starlette.types import Send

from teamlore.endpoint import UpstreamDown
from teamlore.services.gateway.proxy.upstream import Upstream

if TYPE_CHECKING:
    from aiohttp import ClientResponse

log = logging.getLogger(__name__)

LONGEST_FAILURE = 4 * 2**20
_OF_A_SIGNATURE = (b"bound to a different conversation", b"`signature`")


class Failure(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes

    @property
    def refuses_signature(self) -> bool:
        return self.status == 400 and any(words in self.body for words in _OF_A_SIGNATURE)


class Listener(Protocol):
    async def hear(self, chunk: bytes) -> None:
        """Before the client gets it."""

    async def settle(self) -> None:
        """Before the client is told that the reply is over."""


async def answer(send: Send, status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> None:
    length = [] if status == 304 else [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": [*headers, *length]})
    await send({"type": "http.response.body", "body": body})


async def read_failure(upstream: Upstream, reply: "ClientResponse") -> bytes:
    """Whole, so that the upstream's key is found in it wherever the chunks end."""
    from aiohttp import ClientError

    body = bytearray()
    try:
        while len(body) < LONGEST_FAILURE and (chunk := await reply.content.readany()):
            body += chunk
    except (ClientError, TimeoutError):
        raise UpstreamDown(f"the upstream answered {reply.status}, and then broke off") from None
    return upstream.masked(bytes(body))


async def stream(
    send: Send, reply: "ClientResponse", headers: list[tuple[bytes, bytes]], listener: Listener | None
) -> bool:
    """False if the upstream broke off. The response is then left unfinished, so the server cuts it too."""
    from aiohttp import ClientError

    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    try:
        while chunk := await reply.content.readany():
            if listener:
                await listener.hear(chunk)
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
    except (ClientError, TimeoutError):
        log.warning("an upstream broke off its reply")
        return False
    if listener:
        await listener.settle()
    await send({"type": "http.response.body"})
    return True
