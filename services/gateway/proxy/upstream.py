"""The proxy's providers, and what may cross to and from them."""

import asyncio
from collections.abc import Iterable
from urllib.parse import unquote_plus

from teamlore.endpoint import Endpoint, HeaderList
from teamlore.services.gateway.proxy.paths import Provider
from teamlore.settings import Settings
from teamlore.v1.gateway_pb2 import Part

KEY_PREFIX = "sk-mem-"

_OF_ONE_HOP = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"),
    *("proxy-authenticate", "proxy-authorization", "proxy-connection", "content-length", "content-encoding"),
}
_NOT_SENT = _OF_ONE_HOP | {
    *("host", "expect", "accept-encoding", "cookie", "authorization", "x-api-key", "api-key"),
    *("x-team-id", "x-agent-id", "x-task-id", "forwarded", "x-real-ip"),
    # A server in front of the model might obey these, and reach a route that is not relayed.
    *("x-original-url", "x-original-uri", "x-rewrite-url"),
    *("x-http-method", "x-http-method-override", "x-method-override"),
}
_NOT_SENT_PREFIXES = ("teamlore-", "x-tdai-", "x-forwarded-")
# A client that followed `location` would take its Teamlore key there.
_NOT_RETURNED = _OF_ONE_HOP | {"set-cookie", "location", "date", "alt-svc", "strict-transport-security"}


class Upstream(Endpoint):
    def __init__(self, provider: Provider, settings: Settings) -> None:
        self.provider, name = provider, provider.value
        url, key = getattr(settings, f"{name}_url"), getattr(settings, f"{name}_key")
        is_anthropic = provider is Provider.ANTHROPIC
        super().__init__(f"{name} upstream", f"TEAMLORE_{provider.name}", url, key, is_anthropic=is_anthropic)

    def returned(self, headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        kept = _without(
            [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in headers],
            _NOT_RETURNED,
        )
        return [(name.encode("latin-1"), self.masked(value.encode("latin-1"))) for name, value in kept]


async def describe_upstreams(settings: Settings) -> list[Part]:
    """Whether each is set, can be reached and takes its key."""
    upstreams = [Upstream(provider, settings) for provider in Provider]
    try:
        return await asyncio.gather(*(upstream.describe() for upstream in upstreams))
    finally:
        for upstream in upstreams:
            await upstream.close()


def sent_headers(headers: Iterable[tuple[bytes, bytes]], key: str) -> HeaderList:
    # aiohttp writes headers as UTF-8.
    decoded = [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in headers]
    return [
        (name, value)
        for name, value in _without(decoded, _NOT_SENT)
        if not name.startswith(_NOT_SENT_PREFIXES) and not holds_key(f"{name} {value}", key)
    ]


def sent_query(query: str, key: str) -> str:
    return "&".join(part for part in query.split("&") if not holds_key(part, key))


def holds_key(text: str, key: str) -> bool:
    """The caller's key, which may be a sign-in token, or any other of Teamlore's."""
    return key in text or KEY_PREFIX in (plain := unquote_plus(text)) or key in plain


def _without(headers: HeaderList, names: set[str]) -> HeaderList:
    """Also without those that `connection` says are for one hop."""
    named = {
        each.strip().lower() for name, value in headers if name == "connection" for each in value.split(",")
    }
    return [(name, value) for name, value in headers if name not in names and name not in named]
