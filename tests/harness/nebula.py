"""A strict stand-in for NebulaGraph, which the real client talks Thrift to on a loopback socket."""

import itertools
import socket
import socketserver
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from nebula3.common.ttypes import DataSet, ErrorCode, Row, Value
from nebula3.fbthrift.protocol.THeaderProtocol import THeaderProtocol
from nebula3.fbthrift.transport import TSocket, TTransport
from nebula3.graph import GraphService
from nebula3.graph.ttypes import AuthResponse, ExecutionResponse, VerifyClientVersionResp

from tests.harness.nebula_cluster import Cluster, Refused, Space
from tests.harness.nebula_grammar import BadSyntax, parse

PASSWORD = "tin/whistle@9?#%"
STORAGE = [(f"storaged-{number}.storaged", 9779) for number in range(3)]
FAULTS = ("leader change", "partial", "timeout", "dropped request", "dropped reply", "session expiry")


class _NoReply(Exception):
    pass


@dataclass
class Session:
    user: str
    space: Space | None = None


class Nebula:
    """It starts as a new cluster, with no host registered. Leaving it fails if it rejected a statement."""

    def __init__(self, tls=None, space="teamlore"):
        self.cluster = Cluster(STORAGE)
        self.space_name = space
        self.statements_per_beat = 1  # heartbeats follow the traffic, not the clock. With 0 there are none
        self.logins_to_refuse = 0
        self.sessions = {}
        self.most_sessions = 0
        self.received = Counter()  # by shape
        self.largest_request = 0
        self.rejected = []
        self.pending = []  # of `fail`
        self.lock = threading.RLock()
        self._is_down = False
        self._tls = tls
        self._sockets = set()
        self._session_ids = itertools.count(1)
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._serve, bind_and_activate=False)
        self._server.request_queue_size = 64
        self._server.daemon_threads = True

    def __enter__(self):
        self._server.server_bind()
        self._server.server_activate()
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.go_down()
        self._server.shutdown()
        self._server.server_close()
        assert not self.rejected

    def url(self, user="root", password=PASSWORD, host="127.0.0.1", **options):
        options = {"storage": ",".join(f"{name}:{port}" for name, port in STORAGE), **options}
        query = urlencode({name: value for name, value in options.items() if value})
        return f"nebula://{user}:{quote(password, safe='')}@{host}:{self.port}/{self.space_name}?{query}"

    @property
    def space(self):
        return self.cluster.spaces[self.space_name]

    def contents(self):
        """Every vertex and edge record."""
        with self.lock:
            return {*self.space.vertices, *self.space.edge_records}

    def go_down(self):
        """It keeps its port, and hangs up on everyone."""
        with self.lock:
            self._is_down = True
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def come_up(self):
        self._is_down = False

    def fail(self, shape, fault, after=0, times=1):
        """`fault` is one of FAULTS, or a function to call first. `after` statements of that shape pass."""
        with self.lock:
            self.pending += [(shape, None)] * after + [(shape, fault)] * times

    def _serve(self, peer, *_):
        with suppress(OSError, TTransport.TTransportException):
            peer = self._tls.wrap_socket(peer, server_side=True) if self._tls else peer
            with self.lock:
                if self._is_down:
                    return
                self._sockets.add(peer)
            transport = TSocket.TSocket()
            transport.setHandle(peer)
            protocol = THeaderProtocol(TTransport.TBufferedTransport(transport))
            processor = GraphService.Processor(_Handler(self, peer))
            with peer:
                while True:
                    processor.process(protocol, protocol)

    def sign_in(self, user, password):
        with self.lock:
            self.logins_to_refuse -= (is_refused := self.logins_to_refuse > 0)
            if is_refused or password != PASSWORD.encode():
                return AuthResponse(ErrorCode.E_BAD_USERNAME_PASSWORD, b"Invalid password")
            self.sessions[session_id := next(self._session_ids)] = Session(user.decode())
            self.most_sessions = max(self.most_sessions, len(self.sessions))
            return AuthResponse(ErrorCode.SUCCEEDED, None, session_id, 0, b"UTC")

    def execute(self, session_id, request):
        with self.lock:
            self.largest_request = max(self.largest_request, len(request))
            try:
                shape, parts = parse(request)
            except BadSyntax as error:
                self.rejected.append(request[:200])
                raise Refused(f"SyntaxError: {error}", ErrorCode.E_SYNTAX_ERROR) from None
            self.received[shape] += 1
            if self.statements_per_beat and self.received.total() % self.statements_per_beat == 0:
                self.cluster.beat += 1
            fault = self._next_fault(shape)
            if callable(fault):
                fault()
            if fault == "session expiry":
                self.sessions.clear()
            if session_id not in self.sessions:
                raise Refused(f"SessionId[{session_id}] does not exist", ErrorCode.E_SESSION_INVALID)
            if fault == "leader change":
                raise Refused(f"Storage Error: Not the leader of 3. Please retry later. `{request[:200]}'")
            if fault == "dropped request":
                raise _NoReply(fault)
            self.cluster.is_partial = fault == "partial"
            run = getattr(self.cluster, shape.lower().replace(" ", "_"))
            names, rows = run(self.sessions[session_id], *parts) or ([], [])
            if fault in ("timeout", "dropped reply"):
                raise _NoReply(fault)
            # Only a read gets this far: a server that accepts partial success leaves rows out.
            code = ErrorCode.E_PARTIAL_SUCCEEDED if fault == "partial" else ErrorCode.SUCCEEDED
            rows = [Row(list(map(_value, row))) for row in rows[: len(rows) // 2 if code else None]]
            return ExecutionResponse(code, 1, DataSet(names, rows) if names else None)

    def _next_fault(self, shape):
        place = next((place for place, each in enumerate(self.pending) if each[0] == shape), None)
        return None if place is None else self.pending.pop(place)[1]


class _Handler:
    """The Thrift methods of one connection."""

    def __init__(self, nebula, peer):
        self._nebula = nebula
        self._peer = peer

    def verifyClientVersion(self, _request):
        return VerifyClientVersionResp(ErrorCode.SUCCEEDED)

    def authenticate(self, user, password):
        return self._nebula.sign_in(user, password)

    def signout(self, session_id):
        with self._nebula.lock:
            self._nebula.sessions.pop(session_id, None)

    def executeWithParameter(self, session_id, request, _parameters):
        try:
            return self._nebula.execute(session_id, request)
        except Refused as refused:
            return ExecutionResponse(refused.code, 1, error_msg=str(refused).encode())
        except _NoReply as fault:
            with suppress(OSError):
                if str(fault) == "timeout":
                    self._peer.recv(1)  # until the client gives up
                self._peer.shutdown(socket.SHUT_RDWR)
            return ExecutionResponse(ErrorCode.E_DISCONNECTED, 1)
        except Exception as error:  # a fault of the stand-in must not pass for one that was asked for
            self._nebula.rejected.append(error)
            raise


def _value(value):
    if value is None:
        return Value()  # EMPTY
    return Value(sVal=value) if isinstance(value, bytes) else Value(iVal=value)
