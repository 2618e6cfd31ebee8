"""Who is calling. Nothing of a stranger's body is read."""

from dataclasses import dataclass

import grpc
from cachetools import TTLCache

from teamlore import ids
from teamlore.errors import TeamloreError, not_allowed
from teamlore.names import fold
from teamlore.rpc.dispatch import AUTH_TIMEOUT
from teamlore.rpc.metadata import AUTHORIZATION, Metadata, credentials_in
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.caller import channel_as
from teamlore.services.gateway.proxy.upstream import KEY_PREFIX
from teamlore.services.gateway.tdai.identity import check_instance, proxy_credentials
from teamlore.v1.auth_pb2 import GetCallerRequest, Principal
from teamlore.v1.auth_pb2_grpc import AuthServiceStub

FAMILIAR_KEYS = 50_000
FAMILIAR_SECONDS = 300


@dataclass
class Caller:
    mesh: Peer
    key: str
    credentials: Metadata
    id: str = ""
    is_checked: bool = False  # whether auth has accepted the key in this request

    @property
    def channel(self) -> grpc.aio.Channel:
        return channel_as(self.mesh, self.credentials)

    async def check(self) -> None:
        if not self.is_checked:
            await self.identify()

    async def identify(self) -> Principal:
        auth = AuthServiceStub(self.channel)
        try:
            principal: Principal = await auth.GetCaller(GetCallerRequest(), timeout=AUTH_TIMEOUT)
        except TeamloreError as error:
            if error.http_status < 500:
                raise
            raise TeamloreError(
                "UNAVAILABLE", "the key cannot be checked now, so nothing is relayed; retry", 1
            ) from None
        self.is_checked = True
        return principal


class Gate:
    """A key that was good a moment ago has its body read at once, and is checked by the call that follows.

    That saves a call. It admits nothing: no request is relayed before auth has accepted its key anew.
    """

    def __init__(self, mesh: Peer) -> None:
        self._mesh = mesh
        self._familiar: TTLCache[str, tuple[str, str]] = TTLCache(FAMILIAR_KEYS, FAMILIAR_SECONDS)

    async def caller(self, headers: Metadata, instance: str) -> Caller:
        key = _key_in(headers)
        credentials = {**credentials_in(headers), AUTHORIZATION: f"Bearer {key}"}
        caller = Caller(self._mesh, key, await proxy_credentials(self._mesh, headers, credentials))
        if not (holder := self._familiar.get(digest := ids.fingerprint(key))):
            principal = await caller.identify()
            holder = self._familiar[digest] = principal.id, principal.instance
        caller.id, own_instance = holder
        if fold(instance) not in ("default", own_instance):
            await caller.check()
            raise not_allowed(
                "the URL names another instance than the key's; end the base URL with /CLIENT/default"
            )
        check_instance(headers.get("x-tdai-service-id"), own_instance)
        return caller

    def forget(self, caller: Caller) -> None:
        self._familiar.pop(ids.fingerprint(caller.key), None)


def _key_in(headers: Metadata) -> str:
    """A client may send its provider's credential beside ours."""
    scheme, _, bearer = headers.get(AUTHORIZATION, "").partition(" ")
    sent = [headers.get("x-api-key", "").strip(), bearer.strip() if scheme.lower() == "bearer" else ""]
    if key := max(sent, key=lambda each: (each.startswith(KEY_PREFIX), each.count(".") == 2, bool(each))):
        return key
    raise TeamloreError("KEY_MISSING", f"give your Teamlore key ({KEY_PREFIX}…) as the client's API key")
