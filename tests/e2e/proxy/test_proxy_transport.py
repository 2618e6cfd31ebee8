"""What the proxy does not own passes through unchanged, and nothing else does."""

import gzip
import json
import socket
import zlib
from contextlib import ExitStack, contextmanager
from urllib.parse import quote

import httpx
import pytest
import zstandard

from teamlore.services.gateway.proxy.paths import CLIENTS
from teamlore.v1.auth_pb2 import CreateKeyRequest, Limits
from tests.harness.people import caller
from tests.harness.talks import Chat, Messages, stored_texts, stored_turns
from tests.harness.upstream import ANTHROPIC_KEY, OPENAI_KEY, Call, Reply, Upstream
from tests.harness.waiting import wait_until

HELLO = [{"role": "user", "content": "hello"}]
CHAT = "/dsh/default/chat/completions"
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstandard.compress}


def key_of(door):
    return door.headers["authorization"].split()[1]


@contextmanager
def raw_request(server, head, body=b"", length=None):
    """A socket on which this was sent as it is written."""
    gateway = server.gateways[0]
    with socket.create_connection((gateway.host, gateway.port), 60) as connection:
        connection.sendall(
            f"{head}\r\nhost: x\r\ncontent-length: {length or len(body)}\r\n\r\n".encode() + body
        )
        yield connection


def status_of(connection):
    return int(connection.recv(4096).split()[1])


@pytest.mark.parametrize("stream", [True, pytest.param(False, marks=pytest.mark.slow_in_a_mesh)])
def test_parallel_calls_and_split_characters_arrive_and_are_stored_whole(account, model, kind, stream):
    """P3 and P4."""
    calls = [Call("read", {"path": "a.py"}), Call("grep", {"q": "todo"})]
    model.add(Reply("Looking.", calls), Reply("已修复🙂", chunk_bytes=1))
    talk = kind(account.server, account.key, stream=stream)
    assert talk.say("fix the cart") == "Looking."
    assert [call[1:] for call in talk.calls] == [(call.name, call.arguments) for call in calls]
    assert talk.give("print(1)", "no match") == "已修复🙂"
    turns = stored_turns(account.client, "已修复🙂")
    assert [turn.text for turn in turns] == ["fix the cart", "Looking.", "已修复🙂"]
    stored = [(call.name, json.loads(call.arguments), call.result) for call in turns[1].turn.tool_calls]
    assert stored == [("read", {"path": "a.py"}, "print(1)"), ("grep", {"q": "todo"}, "no match")]


@pytest.mark.parametrize("compressed", [False, True])
def test_bytes_are_passed_on_as_they_arrive(door, model, kind, compressed):
    model.add(Reply("已修复🙂" * 9, chunk_bytes=7, hang_after=3, gzip=compressed))
    body = json.dumps(kind.body(HELLO) | {"stream": True, "new": {"é": 1.10}}, indent=3).encode()
    with door.stream("POST", f"{kind.base}{kind.path}?beta=true&a=%2F+b", content=body) as reply:
        chunks, got = reply.iter_bytes(), b""
        while len(got) < 21:
            got += next(chunks)
        (received,) = model.requests
        received.release()
        assert got + b"".join(chunks) == received.sent
    assert (received.body, received.query) == (body, "beta=true&a=/ b")
    assert reply.headers["request-id"] == "req_upstream"


@pytest.mark.parametrize("after", [0, 2])
def test_the_upstream_is_left_when_the_client_leaves(account, model, after):
    """P5, on each protocol and on routes that are only relayed."""
    routes = [
        ("POST /claude-code/default/v1/messages", Messages.body(HELLO) | {"stream": True}),
        (f"POST {CHAT}", Chat.body(HELLO) | {"stream": True}),
        ("POST /codex/default/responses", {"model": "m", "input": "hello"}),
        ("POST /claude-code/default/v1/messages/count_tokens", Messages.body(HELLO)),
        ("GET /codex/default/v1/models", None),
    ]
    model.then = Reply("word " * 100, chunk_bytes=3, hang_after=after)
    for number, (route, body) in enumerate(routes):
        head = f"{route} HTTP/1.1\r\nx-api-key: {account.key}"
        with raw_request(account.server, head, json.dumps(body).encode() if body else b""):
            wait_until(
                lambda number=number: model.requests[number:] and model.requests[number].writes == after
            )
        assert model.requests[number].closed.wait(30)
    wait_until(lambda: account.server.gateways[0].metric("teamlore_proxy_open_streams") == 0)
    model.then = "Fine."
    Chat(account.server, account.key).say("Still there?")
    assert stored_texts(account.client, "Fine.") == ["Still there?", "Fine."]


def test_a_reply_is_kept_if_the_client_leaves_at_its_last_event(local_account, model):
    events = b'data: {"choices":[{"delta":{"content":"Done."},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
    headers = {"content-type": "text/event-stream"}
    model.add(Reply(body=events + b": more", headers=headers, chunk_bytes=len(events), hang_after=1))
    head = f"POST {CHAT} HTTP/1.1\r\nx-api-key: {local_account.key}"
    with raw_request(
        local_account.server, head, json.dumps(Chat.body(HELLO) | {"stream": True}).encode()
    ) as connection:
        got = b""
        while b"[DONE]" not in got:
            got += connection.recv(4096)
    assert stored_texts(local_account.client, "Done.") == ["hello", "Done."]


def test_a_reply_that_does_not_end_cleanly_is_not_kept_and_ends_as_it_did(local_account, door, model, kind):
    asked = {
        "json": kind.body(HELLO) | {"stream": True},
        "headers": {"authorization": f"Bearer {local_account.key}"},
    }
    text = "half a thought " * 5
    model.add(Reply(text, fail_after=6), Reply(text, end_after=6), Reply(text, drop_after=6), "Whole.")
    for _ in range(2):
        assert door.post(kind.base + kind.path, **asked).content == model.requests[-1].sent
    with pytest.raises(httpx.RemoteProtocolError):
        door.post(kind.base + kind.path, **asked)
    door.post(kind.base + kind.path, **asked)
    assert stored_texts(local_account.client, "Whole.") == ["hello", "Whole."]


@pytest.mark.parametrize("status", [400, 429, 529])
def test_a_failure_passes_unchanged_and_is_not_retried(door, model, kind, status):
    headers = {
        "retry-after": "2",
        "x-should-retry": "true",
        "x-codex-turn-state": "s",
        "x-ratelimit-limit": "9",
    }
    model.add(Reply(status=status, body=b"<p>caf\xe9</p>", headers=headers, gzip=True))
    reply = door.post(kind.base + kind.path, json=kind.body(HELLO))
    assert (reply.status_code, reply.content, len(model.requests)) == (status, b"<p>caf\xe9</p>", 1)
    assert headers.items() <= dict(reply.headers).items()


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"messages": 3}', b"\xff", b"[" * 100_000], ids=len)
def test_a_body_that_cannot_be_read_is_the_upstreams_to_refuse(door, model, kind, body):
    reply = door.post(kind.base + kind.path, content=body)
    (received,) = model.requests
    assert (received.body, received.status, received.sent) == (body, reply.status_code, reply.content)


def test_neither_key_reaches_the_other_side(door, model, kind):
    key, theirs = key_of(door), ANTHROPIC_KEY if kind is Messages else OPENAI_KEY
    passed = {"anthropic-beta": "a,b", "openai-beta": "c", "user-agent": "agent/1", "x-codex-turn-state": "s"}
    stripped = {
        "x-own": f"k={key}",
        "cookie": "a=b",
        "teamlore-branch": "main",
        "x-tdai-user-key": "k",
        "x-hop": "1",
    }
    headers = passed | stripped | {"x-api-key": "a-providers-key", "connection": "x-hop"}
    quoting = {"x-seen": theirs, "set-cookie": "account=1"}
    model.add(Reply(f"wrong key {theirs}", status=401, headers=quoting, chunk_bytes=5))
    query = f"?key={key}&beta=true&again={key.replace('-', '%2D')}"
    reply = door.post(kind.base + kind.path + query, json=kind.body(HELLO), headers=headers)
    assert "wrong key [upstream key]" in reply.text
    assert theirs not in str(reply.headers) and "set-cookie" not in reply.headers
    door.post(kind.base + kind.path, json=kind.body(HELLO))
    first, second = model.requests
    assert first.query == "beta=true" and "cookie" not in second.headers
    assert {name: first.headers[name] for name in passed} == passed
    assert not any(name in first.headers for name in stripped)
    sent = (first.headers.getall("x-api-key", []), first.headers.getall("authorization", []))
    assert sent == (([theirs], []) if kind is Messages else ([], [f"Bearer {theirs}"]))


def test_a_request_cannot_choose_where_it_goes(embedded, door, model):
    with Upstream() as other:
        elsewhere, host = other.script(), other.url.removeprefix("http://")
        climbing = (
            "models/../../x",
            "models/%2e%2e/files",
            "files/a%3Fb",
            "files/%2F",
            "files/a%0A",
            "models/..",
        )
        for tail in (*climbing, f"/{host}/v1/models", f"@{host}/models", quote(other.url)):
            head = f"GET /codex/default/v1/{tail} HTTP/1.1\r\nx-api-key: {key_of(door)}"
            with raw_request(embedded, head) as connection:
                assert status_of(connection) in (403, 404), tail
        assert not model.requests
        model.add(Reply(status=307, headers={"location": f"{other.url}/v1/chat/completions"}))
        headers = {"host": host, "x-forwarded-host": host}
        reply = door.post(CHAT, json=Chat.body(HELLO), headers=headers, follow_redirects=True)
        assert reply.status_code == 307 and host not in str(model.requests[0].headers)
        assert not elsewhere.requests


def test_every_form_of_url_reaches_the_model(embedded, door, model):
    own = caller(embedded.client(key_of(door))).instance
    bases = [
        *(f"/{client}/default" for client in CLIENTS),
        "/proxy/default/v1",
        "/codex/Default/v1/v1",
        f"/dsh/{own}",
    ]
    for base in bases:
        assert door.post(f"{base}/chat/completions", json=Chat.body(HELLO)).status_code == 200, base
    assert [each.path for each in model.requests] == ["/v1/chat/completions"] * len(bases)
    for refused in ("/dsh/another/chat/completions", "/dsh/v1/chat/completions"):
        reply = door.post(refused, json=Chat.body(HELLO))
        assert reply.status_code == 403 and "/CLIENT/default" in reply.json()["error"]["message"]
    assert len(model.requests) == len(bases)


def test_side_routes_are_relayed_for_a_valid_key(embedded, door, model):
    claude, codex = Messages(embedded, key_of(door)).sdk, Chat(embedded, key_of(door)).sdk
    assert claude.messages.count_tokens(model="m", messages=HELLO).input_tokens == 7
    assert claude.models.retrieve("m").id == codex.models.list().data[0].id == "m"
    assert codex.responses.input_tokens.count(model="m", input="hello").input_tokens == 7
    assert ["x-api-key" in each.headers for each in model.requests] == [True, True, False, False]
    for route in (
        "GET responses/resp_1",
        "POST embeddings",
        "DELETE files/file-1",
        "GET messages/batches/b_1",
        "GET something/new",
        "POST messages/something_new",
    ):
        method, path = route.split()
        assert (
            door.request(
                method, f"/proxy/default/v1/{path}", headers={"authorization": "Bearer x"}
            ).status_code
            == 401
        )
        assert len(model.requests) == 4
        door.request(method, f"/proxy/default/v1/{path}")
        received = model.requests.pop()
        assert (received.method, received.path) == (method, f"/v1/{path}")


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_nobody_lists_or_administers_the_shared_account(door, model, client):
    lists = (
        "chat/completions",
        "chat/completions/",
        "files",
        "batches",
        "messages/batches",
        "vector_stores",
        "skills",
    )
    others = (
        "GET organization/users",
        "POST organizations/api_keys/k",
        "DELETE models/m",
        "POST fine_tuning/jobs",
        "GET openai/v1/Chat/Completions.json",
        "POST key/generate",
    )
    for route in (*(f"GET {each}" for each in lists), *others):
        method, path = route.split()
        assert door.request(method, f"/{client}/default/v1/{path}").status_code == 403, route
    assert not model.requests


def test_clients_probes_are_answered_at_once(door, model):
    upgrade = {"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    assert door.get("/codex/default/v1/responses", headers=upgrade).status_code == 426
    for base in ("", "/claude-code/default"):
        assert door.head(f"{base}/api/hello", headers={"authorization": ""}).status_code == 200
    assert not model.requests


def test_a_bad_key_and_a_limited_one_are_refused_in_the_protocols_words(local_account, model, kind):
    with pytest.raises(kind.module.AuthenticationError) as bad:
        kind(local_account.server, "sk-mem-unknown").say("hello")
    limited = local_account.client.auth.CreateKey(CreateKeyRequest(limits=Limits(requests_per_minute=4))).key
    talk = kind(local_account.server, limited)
    with pytest.raises(kind.module.RateLimitError) as slowed:
        for _ in range(5):
            talk.say("hello")
    assert int(slowed.value.response.headers["retry-after"]) > 0 and 0 < len(model.requests) < 5
    errors = [each.value.response.json()["error"] for each in (bad, slowed)]
    assert "unknown" in errors[0]["message"] and "a minute" in errors[1]["message"]
    assert kind is not Messages or [each["type"] for each in errors] == [
        "authentication_error",
        "rate_limit_error",
    ]


def test_a_stranger_is_refused_before_their_body_is_read(embedded):
    for credential in ("x-api-key: sk-mem-unknown", "x-nothing: 1"):
        with raw_request(embedded, f"POST {CHAT} HTTP/1.1\r\n{credential}", b"{", 30_000_000) as connection:
            assert status_of(connection) == 401


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_request_is_limited_after_decoding(door, model, encoding):
    def post(packed):
        return door.post(CHAT, content=packed, headers={"content-encoding": encoding}).status_code

    body = json.dumps(Chat.body(HELLO)).encode()
    assert post(PACKERS[encoding](body)) == 200
    assert post(PACKERS[encoding](bytes(33 * 2**20))) == 413
    assert post(b"not compressed") == 400
    (received,) = model.requests
    assert received.body == body and "content-encoding" not in received.headers


def test_a_request_of_many_megabytes_is_relayed_and_kept(local_account, model):
    model.add(Reply("Reading.", [Call("shell", {})]), "Read.")
    talk = Messages(local_account.server, local_account.key)
    talk.say("read the log")
    assert talk.give("a line of the log\n" * 400_000) == "Read."
    assert len(model.requests[1].body) > 7_000_000
    assert stored_texts(local_account.client, "Read.") == ["read the log", "Reading.", "Read."]


def test_no_stream_waits_for_another(embedded, door, model):
    model.then, count = Reply(hang_after=0), 120
    head = f"GET /codex/default/v1/models HTTP/1.1\r\nx-api-key: {key_of(door)}"
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(raw_request(embedded, head))
        wait_until(lambda: len(model.requests) == count)
        assert embedded.auth.metric("teamlore_proxy_open_streams") == count
    wait_until(lambda: all(each.closed.is_set() for each in model.requests))
