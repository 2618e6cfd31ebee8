"""A provider as the operator set it, and what may cross to and from it."""

import asyncio
import importlib
import io
import urllib.request
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus, urlsplit

from teamlore.errors import TeamloreError
from teamlore.services.gateway.proxy.paths import Provider
from teamlore.settings import Settings
from teamlore.v1.gateway_pb2 import Part

if TYPE_CHECKING:
    import aiohttp

HeaderList = list[tuple[str, str]]

CONNECT_SECONDS = 10
# Longer than any client waits, so that the client decides when a model is too slow.
SILENCE_SECONDS = 900
PROBE_SECONDS = 4
LONGEST_HEADER = 2**16
# A longer body is sent piece by piece, so that encrypting it does not hold up other streams.
LONGEST_WRITE = 2**20
KEY_PREFIX = "sk-mem-"
# A shorter key is a placeholder such as `none`, and may be an ordinary word of a reply.
SHORTEST_SECRET = 8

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


class UpstreamDown(TeamloreError):
    def __init__(self, message: str) -> None:
        super().__init__("UNAVAILABLE", message)
        self.http_status = 502


class Upstream:
    def __init__(self, provider: Provider, settings: Settings) -> None:
        self.provider = provider
        self._setting = f"TEAMLORE_{provider.name}"
        self._url = urlsplit(getattr(settings, f"{provider.value}_url"))
        self._key: str = getattr(settings, f"{provider.value}_key").strip()
        # As in each SDK: Anthropic's base URL has no version, and OpenAI's has.
        version = "/v1" if (is_anthropic := provider is Provider.ANTHROPIC) else ""
        self._base = f"{self._url.scheme}://{self._url.netloc}{self._url.path.rstrip('/')}{version}"
        key = ("x-api-key", self._key) if is_anthropic else ("authorization", f"Bearer {self._key}")
        # Not the session's default headers, which aiohttp also shows to an HTTP proxy, outside TLS.
        self._own_headers = [("accept-encoding", "gzip, deflate"), *([key] if self._key else [])]
        self._session: aiohttp.ClientSession | None = None

    @property
    def is_set(self) -> bool:
        return bool(self._url.netloc)

    async def send(
        self, method: str, path: str, query: str, headers: HeaderList, body: bytes
    ) -> "aiohttp.ClientResponse":
        """Returns once the reply has begun. Its body is decoded as it is read."""
        if not self.is_set:
            raise TeamloreError(
                "WRONG_STATE", f"this upstream is not set; start the server with {self._setting}_URL"
            )
        session = self._session or await self._open()
        import aiohttp
        from yarl import URL

        query = "&".join(filter(None, [self._url.query, query]))
        url = URL(f"{self._base}/{path}{query and '?'}{query}", encoded=True)
        headers = [*headers, *self._own_headers]
        data = io.BytesIO(body) if len(body) > LONGEST_WRITE else body or None
        try:
            return await session.request(method, url, headers=headers, data=data, allow_redirects=False)
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own words can hold the address and password of an HTTP proxy.
            problem = _problem_in(error)
            raise UpstreamDown(f"the upstream at {self._setting}_URL {problem}") from None

    def returned(self, headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        kept = _without(
            [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in headers],
            _NOT_RETURNED,
        )
        return [(name.encode("latin-1"), self.masked(value.encode("latin-1"))) for name, value in kept]

    def masked(self, data: bytes) -> bytes:
        """Some servers quote the key that they refuse."""
        return (
            data.replace(self._key.encode(), b"[upstream key]") if len(self._key) >= SHORTEST_SECRET else data
        )

    async def describe(self) -> Part:
        part = Part(name=f"{self.provider.value} upstream", detail=f"not set ({self._setting}_URL)")
        if self.is_set:
            part.detail = self._base
            try:
                async with asyncio.timeout(PROBE_SECONDS):
                    reply = await self.send("GET", "models", "", [("anthropic-version", "2023-06-01")], b"")
                reply.close()
                if reply.status == 401:
                    part.problem = f"it refuses {self._setting}_KEY"
                elif 300 <= reply.status < 400:
                    part.problem = f"it redirects; give its new address in {self._setting}_URL"
            except UpstreamDown as error:
                part.problem = error.message
            except TimeoutError:
                part.problem = f"it did not answer in {PROBE_SECONDS} seconds"
        return part

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _open(self) -> "aiohttp.ClientSession":
        await asyncio.to_thread(importlib.import_module, "aiohttp")  # it takes a fifth of a second
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=LONGEST_HEADER,
            skip_auto_headers=("user-agent", "content-type", "accept"),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            proxy=self._http_proxy(),
        )
        return self._session

    def _http_proxy(self) -> str | None:
        """aiohttp's `trust_env` would look this up in a thread on every request, and send ~/.netrc too."""
        proxy = urllib.request.getproxies().get(self._url.scheme)
        if not proxy or urllib.request.proxy_bypass(self._url.netloc):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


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


def _problem_in(error: Exception) -> str:
    import aiohttp

    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "has a certificate that the server does not trust; name its CA in SSL_CERT_FILE"
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return "cannot be reached through the server's HTTPS_PROXY or HTTP_PROXY"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "cannot be reached"
    return (
        "did not answer in time"
        if isinstance(error, TimeoutError)
        else "ended the connection without an answer"
    )
