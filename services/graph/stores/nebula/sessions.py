"""A pool of sessions with graphd, on threads of its own.

It is built on the client's Connection. Its SessionPool resolves the host's name once, checks a certificate
against the address, and on a failed login signs out over sockets that other threads are using.
"""

import asyncio
import ssl
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Any

from nebula3.common.ttypes import ErrorCode
from nebula3.Config import SSL_config
from nebula3.Exception import AuthFailedException, ClientServerIncompatibleException
from nebula3.gclient.net import Connection

from teamlore.errors import TeamloreError
from teamlore.services.graph.stores.nebula import statements
from teamlore.services.graph.stores.nebula.address import Address

POOL_SIZE = 8

# A server's message can quote the statement, so only these parts of one are passed on.
HOST_EXISTS = "Existed!"
_CAUSES = (
    HOST_EXISTS,
    "Host not enough!",
    "SpaceNotFound",
    "Space not found",
    "No schema found",
    "Tag not found",
    "Edge not found",
    "Index not found",
    "Not the leader",
    "RPC failure",
)

Rows = list[Sequence[Any]]  # strings are bytes


class Failure(TeamloreError):
    def __init__(self, problem: str) -> None:
        super().__init__("UNAVAILABLE", f"NebulaGraph cannot be used: {problem}")


class Refusal(Failure):
    """The server answered a statement with an error."""

    def __init__(self, code: int, message: bytes) -> None:
        self.cause = next((each for each in _CAUSES if each.encode() in message), "")
        super().__init__(f"it answered {ErrorCode._VALUES_TO_NAMES.get(code, code)} {self.cause}".rstrip())


@dataclass(slots=True)
class _Session:
    connection: Any
    id: int
    is_in_space: bool = False

    def execute(self, statement: str) -> Rows:
        reply = self.connection.execute(self.id, statement)
        if reply.error_code != ErrorCode.SUCCEEDED:  # which a partial success is not
            raise Refusal(reply.error_code, reply.error_msg or b"")
        return [[each.value for each in row.values] for row in reply.data.rows] if reply.data else []


class Sessions:
    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        # A thread opens a session only if none is idle, so there are never more sessions than threads.
        self._threads = ThreadPoolExecutor(POOL_SIZE, "nebula")
        self._lock = Lock()
        self._idle: list[_Session] = []
        self._abandoned: list[int] = []  # the server keeps these for hours, and allows only 300

    async def run(self, statement: str, *, in_space: bool = True) -> Rows:
        """One attempt. What failed may still have been applied, wholly or in part."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, statement, in_space)

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)
        await asyncio.to_thread(self._discard)

    def _run(self, statement: str, in_space: bool) -> Rows:
        with self._lock:
            session = self._idle.pop() if self._idle else None
        try:
            session = session or self._sign_in()
            if in_space and not session.is_in_space:
                session.execute(statements.use(self._address))
                session.is_in_space = True
            rows = session.execute(statement)
        except Exception as error:  # the client lets Thrift's and the socket's own errors through
            # What ended one session has likely ended the idle ones: a restart, expiry, a space made anew.
            self._discard(*filter(None, [session]))
            raise _failure_from(error) from None
        with self._lock:
            self._idle.append(session)
        return rows

    def _sign_in(self) -> _Session:
        address, tls = self._address, None
        if address.ca:
            tls = SSL_config()  # which verifies nothing by default
            tls.cert_reqs, tls.ca_certs, tls.verify_name = ssl.CERT_REQUIRED, address.ca, True
        connection = Connection()
        try:
            connection.open_SSL(*address.host, self._timeout * 1000, tls)
            with self._lock:
                abandoned, self._abandoned = self._abandoned, []
            for session_id in abandoned:
                connection.signout(session_id)
            signed_in = connection.authenticate(address.user, address.password)
        except Exception:
            connection.close()
            raise
        return _Session(connection, signed_in.get_session_id())

    def _discard(self, *failed: _Session) -> None:
        """Also all idle ones. Signing out has no reply, so the next connection does it once more."""
        with self._lock:
            sessions, self._idle = [*failed, *self._idle], []
            self._abandoned += (each.id for each in sessions)
        for session in sessions:
            with suppress(Exception):
                session.connection.signout(session.id)
            session.connection.close()


def _failure_from(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, AuthFailedException):
        return Failure("it refused the login")
    if isinstance(error, ClientServerIncompatibleException):
        return Failure("it does not accept this version of the client")
    if "certificate" in str(error):
        return Failure("its certificate is not from that ca, or not for that host")
    return Failure("it did not answer in time" if "timed out" in str(error) else "the connection failed")
