"""A model provider's address and key, as the operator set them."""

import asyncio
import importlib
import io
import urllib.request
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from teamlore.errors import TeamloreError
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
ANTHROPIC_VERSION = ("anthropic-version", "2023-06-01")
# A shorter key is a placeholder such as `none`, and may be an ordinary word of a reply.
SHORTEST_SECRET = 8


class UpstreamDown(TeamloreError):
    def __init__(self, message: str) -> None:
        super().__init__("UNAVAILABLE", message)
        self.http_status = 502


class Endpoint:
    def __init__(self, name: str, setting: str, url: str, key: str, *, is_anthropic: bool) -> None:
        """`setting` is what the names of its variables start with."""
        self._name, self._setting, self._url, self._key = name, setting, urlsplit(url), key.strip()
        # As in each SDK: Anthropic's base URL has no version, and OpenAI's has.
        version = "/v1" if is_anthropic else ""
        self._base = f"{self._url.scheme}://{self._url.netloc}{self._url.path.rstrip('/')}{version}"
        header = ("x-api-key", self._key) if is_anthropic else ("authorization", f"Bearer {self._key}")
        # Not the session's default headers, which aiohttp also shows to an HTTP proxy, outside TLS.
        self._own_headers = [("accept-encoding", "gzip, deflate"), *([header] if self._key else [])]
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

    def masked(self, data: bytes) -> bytes:
        """Some servers quote the key that they refuse."""
        return (
            data.replace(self._key.encode(), b"[upstream key]") if len(self._key) >= SHORTEST_SECRET else data
        )

    async def describe(self) -> Part:
        part = Part(name=self._name, detail=f"not set ({self._setting}_URL)")
        if self.is_set:
            part.detail = self._base
            try:
                async with asyncio.timeout(PROBE_SECONDS):
                    reply = await self.send("GET", "models", "", [ANTHROPIC_VERSION], b"")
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
