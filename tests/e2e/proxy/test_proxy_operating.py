"""A server of its own, behind a company's HTTPS proxy and CA, with one upstream unset. It is restarted."""

import select
import socket
import socketserver
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest
import trustme

from tests.harness.account import Account
from tests.harness.deployments import Embedded
from tests.harness.talks import DEPLOYS, FACT, QUESTION, Chat, Messages, assert_grows, know, stored_texts
from tests.harness.upstream import ANTHROPIC_KEY, Reply
from tests.harness.waiting import wait_until


class Tunnel(socketserver.BaseRequestHandler):
    """Takes a CONNECT, ends the TLS itself, and leads to the scripted upstream whatever was asked for."""

    def handle(self):
        self.server.heads.append(self.request.recv(4096))
        self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(self.server.upstream) as inner,
        ):
            other = {outer: inner, inner: outer}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)


def tls_of(authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    return tls


@pytest.fixture(scope="module")
def tunnel(upstream):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.heads, server.authority = True, [], trustme.CA()
        server.tls, server.upstream = tls_of(server.authority), ("127.0.0.1", urlsplit(upstream.url).port)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def own(tmp_path_factory, tunnel):
    folder, address = tmp_path_factory.mktemp("operated"), f"127.0.0.1:{tunnel.server_address[1]}"
    tunnel.authority.cert_pem.write_to_path(folder / "ca.pem")
    settings = {
        "TEAMLORE_ANTHROPIC_URL": f"https://{address}/",
        "TEAMLORE_ANTHROPIC_KEY": ANTHROPIC_KEY,
        "https_proxy": f"http://ana:p%40ss@{address}",
        "no_proxy": "",
        "NO_PROXY": "",
        "SSL_CERT_FILE": folder / "ca.pem",
    }
    with Embedded(folder, **settings) as server, Account(server) as account:
        yield account


def test_the_upstream_is_reached_through_the_https_proxy_only_with_a_trusted_certificate(own, tunnel, model):
    trusted, tunnel.tls = tunnel.tls, tls_of(trustme.CA())
    with pytest.raises(Messages.module.APIStatusError, match="SSL_CERT_FILE") as refused:
        Messages(own.server, own.key).say("hello")
    assert refused.value.status_code == 502 and not model.requests
    tunnel.tls = trusted
    assert Messages(own.server, own.key).say("hello") == "ok"
    assert tunnel.heads[-1].startswith(b"CONNECT ") and b64encode(b"ana:p@ss") in tunnel.heads[-1]
    assert ANTHROPIC_KEY.encode() not in tunnel.heads[-1]


def test_an_unset_upstream_is_named_and_not_retried(own):
    with pytest.raises(Chat.module.BadRequestError, match="TEAMLORE_OPENAI_URL") as refused:
        Chat(own.server, own.key).say("hello")
    assert refused.value.response.headers["x-should-retry"] == "false"


@pytest.mark.slow
def test_a_stop_lets_a_stream_end_or_cuts_it_and_a_restart_changes_no_prefix(own, model):
    """P1."""
    know(own.client, FACT, DEPLOYS)
    model.add(Reply("Sixteen.", thinking=""), Reply(hang_after=2), Reply("In time.", hang_after=2))
    talk = Messages(own.server, own.key)
    talk.say(QUESTION)
    url, body = own.server.url() + talk.base + talk.path, talk.body([{"role": "user", "content": "wait"}])
    asked = {"json": body | {"stream": True}, "headers": own.metadata, "trust_env": False, "timeout": 60}
    with httpx.stream("POST", url, **asked) as endless:
        saying = threading.Thread(target=talk.say, args=["go on"])
        saying.start()
        wait_until(lambda: len(model.requests) == 3)
        own.server.auth.popen.terminate()
        wait_until(lambda: not is_listening(own.server.auth))
        model.requests[2].release()
        saying.join()
        with pytest.raises(httpx.RemoteProtocolError):
            endless.read()
    own.server.stop()
    own.server.start()
    assert "go on" in stored_texts(own.client, "In time.")
    talk.say("On which day do deploys to production happen?")
    assert_grows([model.requests[0], *model.requests[2:]])
    assert FACT in model.requests[-1].text and DEPLOYS in model.requests[-1].text


def is_listening(process):
    with socket.socket() as probe:
        return probe.connect_ex((process.host, process.port)) == 0
