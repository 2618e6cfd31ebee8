"""Where memory goes in a request, and that all else stays as it was."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.services.gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES, Conversation, Unreadable
from tests.harness.upstream import Call, Reply
from tests.harness.upstream_rules import BINDING_BETA, Refused, check_messages
from tests.proxy.dialects import Talk, assistant, every_protocol, read, said, sent, text, user

READ, GREP = Call("read", {"path": "a.py"}), Call("grep", {"q": "todo"})
MARK = {"cache_control": {"type": "ephemeral"}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
USE = {"type": "tool_use", "id": "t1", "name": "read", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "done"}
THOUGHT = {"type": "thinking", "thinking": "", "signature": "s"}


@every_protocol
@settings(derandomize=True, max_examples=25, deadline=None)
@given(steps=st.lists(st.tuples(st.integers(0, 2), *[st.booleans()] * 3), min_size=1, max_size=6))
def test_what_the_provider_sees_only_grows_and_each_turn_is_stored_once(protocol, steps):
    talk, expected = Talk(protocol), []
    for number, (calls, has_memory, is_retried, after_command) in enumerate(steps):
        if talk.calls:
            talk.results(*["out"] * len(talk.calls))
        else:
            if after_command:
                talk.say("mem:help").send("the commands")
            talk.say("again")
            expected.append("again")
        reply = Reply("on it", [READ, GREP][:calls], thinking="")
        memory = f"memory {number}" * has_memory
        if is_retried:
            talk.send(reply, memory, keep=False)
        talk.send(reply, memory)
        expected.append("on it")
        assert json.dumps(talk.upstream[-1]).count(f"memory {number}") == has_memory
    for earlier, later in zip(talk.upstream, talk.upstream[1:], strict=False):
        assert later[: len(earlier)] == earlier
    assert talk.texts() == expected
    assert "mem:help" not in json.dumps(talk.upstream) and "the commands" not in json.dumps(talk.upstream)


@every_protocol
def test_memory_follows_all_the_tool_results(protocol):
    talk = Talk(protocol).say("go").send(Reply("", [READ, GREP])).results("one", "two")
    assert (talk.read().prompt, talk.read().tool_outputs) == ("", ["one", "two"])
    last = talk.send("done", "the fix").upstream[-1][-1]
    assert last["role"] == "user"
    assert last["content"] == "the fix" or last["content"][-1]["text"] == "the fix"


@every_protocol
def test_there_is_no_place_while_a_result_is_missing(protocol):
    talk = Talk(protocol).say("go").send(Reply("", [READ, GREP]))
    assert talk.read().anchor == "" and len(talk.read().anchors) == 1
    talk.calls.pop()
    assert talk.results("one").read().anchor == ""


@every_protocol
def test_bytes_are_kept(protocol):
    odd = b'{"big":123456789012345678901234567890,"exact":1.10,"far":1e999,"z":"\\u00e9","a":-0}'
    body = b'{ "z": %s,\n "%s": [{"role":"user","extra":%s,"content":[{"type":"new","of":%s}]}], "a": 1 }'
    body %= (odd, protocol.history.encode(), odd, odd)
    conversation = Conversation(protocol, body, {})
    assert conversation.rewritten({"another": "memory", conversation.anchor: ""}, withdrawn=True) == (
        body,
        {},
    )
    changed, _ = conversation.rewritten({conversation.anchor: "memory"})
    assert changed.count(odd) == 3 and b"memory" in changed
    assert list(json.loads(changed)) == ["z", protocol.history, "a"]


def test_anchors_outlast_what_clients_change():
    first = [
        user("<system-reminder>\nToday is Monday.\n</system-reminder>", IMAGE, text("fix it") | MARK),
        {"role": "system", "content": [text("Linux")]},
        assistant(THOUGHT, "Let me ", "look.", USE),
        user(RESULT | MARK),
    ]
    later = [
        {"content": "fix it", "role": "user"},
        {"role": "system", "content": []},
        assistant("Let me look.\n", USE),
        user(
            RESULT | {"content": "[Old tool result content cleared]"}, "<system-reminder>x</system-reminder>"
        ),
        assistant("Done."),
        user("thanks"),
    ]
    before, after = read(MESSAGES, first, system="build 1"), read(MESSAGES, later, system="build 2")
    assert after.anchors == [*before.anchors, before.anchor]
    assert read(MESSAGES, [user("fix that"), *later[1:]]).anchor != after.anchor


def test_memory_goes_to_the_user_when_a_system_message_is_last():
    history = [user(text("hi") | MARK), {"role": "system", "content": "Linux"}]
    conversation = read(MESSAGES, history)
    assert sent(conversation, {conversation.anchor: "memory"})["messages"] == [
        user(text("hi") | MARK, "memory"),
        history[1],
    ]


def test_a_string_stays_a_string_in_chat():
    conversation = read(CHAT, [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "hi"}])
    assert [each["content"] for each in sent(conversation, {conversation.anchor: "memory"})["messages"]] == [
        "Be brief.",
        "hi\n\nmemory",
    ]


def test_a_string_input_becomes_items():
    conversation = read(RESPONSES, "hi")
    assert conversation.prompt == "hi"
    assert conversation.anchor == read(RESPONSES, [user({"type": "input_text", "text": "hi"})]).anchor
    first, second = sent(conversation, {conversation.anchor: "memory"})["input"]
    assert first == {"role": "user", "content": "hi"}
    assert (second["role"], second["content"]) == ("user", [{"type": "input_text", "text": "memory"}])


def test_a_prefill_stays_last_and_begins_the_reply():
    conversation = read(MESSAGES, [user("colours?"), assistant("They are re")])
    assert sent(conversation, {conversation.anchor: "memory"})["messages"] == [
        user("colours?", "memory"),
        assistant("They are re"),
    ]
    assert conversation.turns(said(MESSAGES, "d and blue."))[-1].text == "They are red and blue."


def test_nothing_new_goes_before_a_paused_turn_or_after_a_running_server_tool():
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
    paused = read(MESSAGES, [user("go"), assistant(search)])
    assert (paused.anchor, paused.anchors) == ("", [read(MESSAGES, [user("go")]).anchor])
    history = [user("go"), assistant(search, USE), user(RESULT)]
    assert read(MESSAGES, history).anchor == ""
    assert read(MESSAGES, [*history, assistant(found, USE), user(RESULT)]).anchor


def test_a_withdrawal_lets_the_provider_drop_the_thinking():
    talk = Talk(MESSAGES).say("go").send(Reply("", [READ], thinking=""), "memory").results("out")
    with pytest.raises(Refused, match="different conversation"):
        check_messages(sent(talk.read()), {}, set())
    thinking = {"type": "enabled", "budget_tokens": 2000}
    conversation = read(MESSAGES, talk.history, {"anthropic-beta": "a, b"}, thinking=thinking)
    body, headers = conversation.rewritten({}, withdrawn=True)
    check_messages(json.loads(body), headers, set())
    assert headers == {"anthropic-beta": f"a,b,{BINDING_BETA}"}
    assert json.loads(body)["messages"] == talk.history
    assert json.loads(body)["thinking"] == thinking | {
        "block_binding": {"prefix_mismatch_behavior": "drop_block"}
    }


def test_a_withdrawal_succeeds_in_a_request_that_does_not_set_thinking():
    talk = Talk(MESSAGES).say("go").send(Reply("", [READ], thinking=""), "memory").results("out")
    asked = sent(read(MESSAGES, talk.history), withdrawn=True)
    check_messages(asked, {}, set())
    assert "thinking" not in asked


def test_a_request_that_the_provider_continues_has_its_own_place():
    chained = [read(RESPONSES, "yes", previous_response_id=name) for name in ("resp_1", "resp_2")]
    assert chained[0].anchor != chained[1].anchor
    assert all(each.whole_session and not each.anchors for each in chained)
    assert chained[0].link in read(RESPONSES, "hi").links_after(said(RESPONSES, "Sure?"))
    held = read(RESPONSES, "yes", conversation={"id": "conv_1"})
    assert (held.hints.session, held.whole_session) == ("conv_1", True)


@every_protocol
def test_the_link_names_the_last_reply(protocol):
    talk = Talk(protocol).say("go")
    assert talk.read().link == ""
    talk.send(Reply("Looking.", [READ], thinking="hm")).results("out")
    assert talk.read().link in talk.links
    assert Talk(protocol).say("go").send("Something else.").say("and").read().link not in talk.links


def test_half_a_surrogate_pair_does_not_cost_a_conversation_its_memory():
    conversation = read(CHAT, [{"role": "user", "content": "cut \ud83d, whole \U0001f642, written \\ud83d"}])
    assert conversation.prompt == "cut \ufffd, whole \U0001f642, written \\ud83d"


@every_protocol
@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{", b'{"%s":7}', b'{"%s":[7]}', b'{"%s":"\xff"}', b'{"a":[' * 9999]
)
def test_what_is_not_a_conversation_is_unreadable(protocol, body):
    with pytest.raises(Unreadable):
        Conversation(protocol, body.replace(b"%s", protocol.history.encode()), {})


@every_protocol
def test_nesting_near_the_limit_loses_nothing(protocol):
    for depth in range(800, 1000):
        nest = b"[" * depth + b"]" * depth
        body = b'{"%s":[{"role":"user","content":[{"type":"new","of":%s}]}]}' % (
            protocol.history.encode(),
            nest,
        )
        with suppress(Unreadable):
            conversation = Conversation(protocol, body, {})
            assert nest in conversation.rewritten({conversation.anchor: "memory"})[0]


WORDS = st.sampled_from(
    [
        "user",
        "assistant",
        "system",
        "tool",
        "text",
        "tool_use",
        "tool_result",
        "thinking",
        "function_call",
        "function_call_output",
        "shell_call_output",
        "compaction",
        "mem:why",
        "adaptive",
        "\x00",
    ]
)
NAMES = st.sampled_from(
    [
        "role",
        "type",
        "content",
        "text",
        "id",
        "call_id",
        "input",
        "output",
        "arguments",
        "tool_calls",
        "function",
    ]
)
ODD = st.recursive(
    WORDS | st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)
BLOCK = st.fixed_dictionaries(
    {"type": WORDS}, optional=dict.fromkeys(["text", "id", "input", "content"], ODD)
)
ITEM = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant", "tool", "system"]),
        "content": WORDS | st.lists(BLOCK, max_size=2),
    }
) | st.fixed_dictionaries({"type": WORDS, "call_id": WORDS}, optional={"output": ODD, "arguments": ODD})


@settings(derandomize=True, max_examples=150, deadline=None)
@given(history=st.lists(ITEM, max_size=4), odd=ODD)
def test_odd_shapes_raise_nothing_else(history, odd):
    fields = ("model", "stream", "system", "thinking", "metadata", "client_metadata", "conversation", "tools")
    for protocol in (MESSAGES, CHAT, RESPONSES):
        try:
            conversation = read(protocol, history, **dict.fromkeys(fields, odd))
        except Unreadable:
            continue
        sent(conversation, dict.fromkeys([*conversation.anchors, conversation.anchor], "m"), withdrawn=True)
        conversation.answer("text")
        turns = conversation.turns(None) + conversation.turns(None, since="".join(conversation.anchors[:1]))
        assert "\\000" not in str(turns) and "\0" not in "".join(conversation.tool_outputs)
