"""The guard in front of every service. No call reaches a handler any other way."""

import asyncio
import hmac
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any
from urllib.parse import unquote

from google.protobuf.message import Message

from teamlore.db.journal import Journal
from teamlore.errors import TeamloreError, not_allowed, unavailable
from teamlore.messages import validate
from teamlore.pacing import URGENT_METHODS, urgent
from teamlore.rpc.admission import FOR_SERVICES, FOR_STREAMS, Admission, Room, overloaded
from teamlore.rpc.auditing import AuditLog
from teamlore.rpc.backlog import Backlog
from teamlore.rpc.call import Call, deadline
from teamlore.rpc.deadlines import LONGEST_SILENCE
from teamlore.rpc.metadata import (
    AGENT,
    AUTHORIZATION,
    MESH_SECRET,
    SENT,
    TASK,
    TEAM,
    Metadata,
    credentials_in,
)
from teamlore.rpc.methods import METHODS, Method
from teamlore.rpc.observe import declare, observe
from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.v1.auth_pb2 import AuthenticateRequest, Principal

AUTH_TIMEOUT = 5.0
UNWIND_SECONDS = 3.0


class Dispatcher:
    """A service in this process, as a Peer."""

    def __init__(
        self,
        name: str,
        service: Service,
        peers: Peers,
        mesh_secrets: Sequence[str],
        journal: Journal | None,
        room: Room,
    ) -> None:
        self._audit = AuditLog(journal)
        self._name = name
        self._service = service
        self._peers = peers
        self._mesh_secrets = [secret.encode() for secret in mesh_secrets]
        methods = [method for method in METHODS.values() if method.service == name]
        self._handlers = {method.path: _handler(service, method) for method in methods}
        declare(name, methods)
        # Apart, so that slow writes and long streams cannot take the places of searches.
        self._reads, self._writes = Admission(name, room), Admission(name, room)
        self._streams, self._of_services = Admission(name, FOR_STREAMS), Admission(name, FOR_SERVICES)
        self._backlog = Backlog(room.waiting)
        self._under_way = 0
        self._is_idle = asyncio.Event()

    async def is_ready(self) -> bool:
        return self._service.ready

    async def call(self, method: Method, request: Any, metadata: Metadata, timeout: float) -> Any:
        end = asyncio.get_running_loop().time() + timeout
        outer_deadline = deadline.set(end)
        sent = metadata.get(MESH_SECRET, "").encode()
        from_mesh = any(hmac.compare_digest(sent, secret) for secret in self._mesh_secrets)
        self._under_way += 1
        try:
            with (
                observe(self._name, method, metadata),
                urgent() if method.name in URGENT_METHODS else nullcontext(),
            ):
                async with asyncio.timeout_at(end), self._admission(method, metadata, from_mesh).place():
                    call = await self._identify(method, metadata, from_mesh)
                    if method.public:
                        return await self._answer_user(method, request, call)
                    return await self._answer_service(method, request, call)
        finally:
            self._under_way -= 1
            if not self._under_way:
                self._is_idle.set()
            deadline.reset(outer_deadline)

    async def settle(self) -> None:
        """Lets the calls that a stop has cancelled unwind, and so reach the audit log."""
        if self._under_way:
            self._is_idle.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_idle.wait(), UNWIND_SECONDS)

    def _admission(self, method: Method, metadata: Metadata, from_mesh: bool) -> Admission:
        is_too_late = SENT in metadata and self._backlog.is_too_late(metadata[SENT], time.monotonic())
        if from_mesh:
            return self._of_services
        if method.streams_requests:
            return self._streams
        if is_too_late:
            raise overloaded(self._name)
        return self._reads if method.only_reads else self._writes

    async def _answer_user(self, method: Method, request: Any, call: Call) -> Any:
        """The reply leaves only once the call is in the audit log."""
        stream = _Validated(request, call) if method.streams_requests else None
        try:
            if not stream:
                _check(request, call)
            reply = await self._handlers[method.path](stream or request, call)
        except BaseException as error:  # a cancelled import, too, may have stored something
            self._audit.failed(call.principal, method, stream.first if stream else request, error)
            raise
        await self._audit.succeeded(call, method, stream.first if stream else request, reply)
        return reply

    async def _answer_service(self, method: Method, request: Any, call: Call) -> Any:
        try:
            return await self._handlers[method.path](request, call)
        except TeamloreError as error:
            self._audit.refused_credential(method, error)
            raise

    async def _identify(self, method: Method, metadata: Metadata, from_mesh: bool) -> Call:
        if method.public:
            credentials = credentials_in(metadata)
            return Call(await self._authenticate(credentials, method, from_mesh), credentials)
        if method.internal and from_mesh:
            return Call(Principal(), {})
        raise not_allowed(f"{method.name} is only for Teamlore's own services")

    async def _authenticate(self, credentials: Metadata, method: Method, nested: bool) -> Principal:
        """Asks auth on every call. Nothing is cached, so a revocation holds from the next one."""
        scheme, _, key = credentials.get(AUTHORIZATION, "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise TeamloreError("KEY_MISSING", "send your key as `authorization: Bearer sk-mem-…`")
        team, agent, task = (unquote(credentials.get(name, "")) for name in (TEAM, AGENT, TASK))
        request = AuthenticateRequest(
            key=key.strip(), team=team, agent=agent, task=task, method=method.path, nested=nested
        )
        try:
            principal: Principal = await self._peers.auth.Authenticate(request, timeout=AUTH_TIMEOUT)
        except TeamloreError as error:
            if error.http_status >= 500:
                message = f"auth cannot check the key, so nothing is served: {error.message}"
                raise unavailable(message) from error
            raise
        return principal


def _handler(service: Service, method: Method) -> Any:
    name = re.sub(r"\B([A-Z])", r"_\1", method.name).lower()
    return next(getattr(part, name) for part in (service, *service.parts) if hasattr(part, name))


def _check(request: Message, call: Call) -> None:
    if request.ByteSize() > (limit := call.principal.limits.request_bytes):
        raise TeamloreError("TOO_LARGE", f"with this key a message may take at most {limit:,} bytes")
    validate(request)


class _Validated:
    """A stream of requests, each checked as it arrives."""

    def __init__(self, requests: AsyncIterator[Message], call: Call) -> None:
        self._call = call
        self.first: Message | None = None
        self._requests = aiter(requests)

    def __aiter__(self) -> "_Validated":
        return self

    async def __anext__(self) -> Message:
        try:
            async with asyncio.timeout(LONGEST_SILENCE):
                request = await anext(self._requests)
        except TimeoutError:
            message = f"the stream sent nothing for {LONGEST_SILENCE:.0f} seconds"
            raise TeamloreError("DEADLINE_EXCEEDED", message) from None
        _check(request, self._call)
        self.first = self.first or request
        return request
