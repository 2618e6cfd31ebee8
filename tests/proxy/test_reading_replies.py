import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.services.gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES
from tests.harness.upstream import Call, Reply
from tests.harness.upstream_wire import WIRES, event
from tests.proxy.dialects import assistant, events, every_protocol, read, read_reply, text, user

TEXT = "已修复🙂\u2028 done"
REPLY = Reply(TEXT, [Call("read", {"path": "a.py"}), Call("grep", {"q": "todo"})], thinking="private")
EXPECTED = [TEXT], [("read", '{"path":"a.py"}'), ("grep", '{"q":"todo"}')]


def content(reply):
    return reply.message.texts, [(call.name, call.arguments) for call in reply.message.calls]


@every_protocol
@settings(derandomize=True, max_examples=15, deadline=None)
@given(size=st.integers(1, 300), line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_stream_reads_the_same_however_it_is_cut(protocol, size, line_end):
    stream = b": keep-alive\n\n".join(events(protocol, REPLY)).replace(b"\n", line_end)
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert content(read_reply(protocol, chunks)) == EXPECTED


@every_protocol
def test_a_whole_reply_reads_like_its_stream(protocol):
    body = json.dumps(WIRES[protocol.name](REPLY, {}, "1", "s").whole(), separators=(",", ":")).encode()
    assert content(read_reply(protocol, [body[:99], body[99:], b"\n"])) == EXPECTED
    for other in (body[:-1], b"{}", b'{"error":{"message":"no"}}', b"<html>}"):
        assert read_reply(protocol, [other]) is None


@every_protocol
def test_only_a_clean_end_counts(protocol):
    *most, last = events(protocol, REPLY)
    assert read_reply(protocol, most) is None
    assert read_reply(protocol, [*most, WIRES[protocol.name].failure.encode(), last]) is None


@every_protocol
@pytest.mark.parametrize(
    "data", [b'{"type":"new","delta":[1],"choices":null}', b"not json", b"\xff", b'{"a":[' * 5000, b""]
)
def test_unknown_events_are_passed_over(protocol, data):
    *most, last = events(protocol, REPLY)
    assert content(read_reply(protocol, [*most, b"event: new\ndata: %s\n\n" % data, last])) == EXPECTED


def test_the_first_of_several_choices_is_the_reply():
    assert (
        content(read_reply(CHAT, events(CHAT, REPLY, n=3, stream_options={"include_usage": True})))
        == EXPECTED
    )


def test_citations_do_not_break_a_sentence_and_a_search_does():
    blocks = [text("Searching."), {"type": "server_tool_use", "id": "s"}, text("It is "), text("blue.")]
    stream = [event("content_block_start", index=n, content_block=block) for n, block in enumerate(blocks)]
    streamed = read_reply(MESSAGES, map(str.encode, [*stream, event("message_stop")]))
    whole = read_reply(MESSAGES, [json.dumps(assistant(*blocks)).encode()])
    for reply in (streamed, whole):
        assert read(MESSAGES, [user("colour?")]).turns(reply)[-1].text == "Searching.\n\nIt is blue."


def test_calls_that_share_an_index_are_told_apart_by_id():
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in "ab"]
    chunks = [json.dumps({"choices": [{"delta": {"tool_calls": [call]}}]}) for call in calls]
    reply = read_reply(CHAT, [f"data: {chunk}\n\n".encode() for chunk in [*chunks, "[DONE]"]])
    assert content(reply) == ([], [("a", "{}"), ("b", "{}")])


def test_items_may_come_one_by_one_or_at_the_end():
    *most, last = events(RESPONSES, REPLY)
    bare = b'data: {"type":"response.incomplete","response":{"id":"r","output":[]}}\n\n'
    assert content(read_reply(RESPONSES, [last])) == content(read_reply(RESPONSES, [*most, bare])) == EXPECTED


@pytest.mark.parametrize(
    ("protocol", "body"),
    [
        (CHAT, 'data: {"choices":[{"delta":{"content":"Hi."}}]}\n\ndata: [DONE]'),
        (RESPONSES, event("response.output_text.delta", delta="Hi.") + event("response.completed")),
        (RESPONSES, '\n{"output":[{"role":"assistant","content":[{"text":"Hi."}]}]}'),
    ],
)
def test_the_least_that_an_sdk_takes_is_read(protocol, body):
    assert content(read_reply(protocol, [body.encode()])) == (["Hi."], [])


@pytest.mark.parametrize(
    "chunk",
    [b"x" * 2**20, b'data: {"choices":[{"delta":{"content":"%s"}}]}\n\n' % (b"x" * 2**20)],
    ids=["one line", "much text"],
)
def test_memory_is_bounded(chunk):
    tracemalloc.start()
    read_reply(CHAT, [chunk] * 60)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30 * 2**20
