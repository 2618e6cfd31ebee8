"""`mem:` commands in a request, our answers to them, and what becomes of both later."""

import json

import pytest

from teamlore.services.gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES
from tests.harness.upstream_rules import check_messages
from tests.proxy.dialects import assistant, every_protocol, read, read_reply, sent, user

REMINDER = "<system-reminder>\nUse tabs.\n</system-reminder>"


@pytest.mark.parametrize(
    ("prompt", "is_command"),
    [
        ("mem:help", True),
        (" MEM:Remember we deploy\non Thursdays", True),
        ("mem:unknown", True),
        ("mem:help me with this", False),
        ("mem: 4 GB is too little", False),
        ("what does mem:off do?", False),
    ],
)
def test_what_is_a_command(prompt, is_command):
    conversation = read(CHAT, [user(REMINDER, prompt)])
    assert conversation.command == (prompt.strip() if is_command else "")
    assert bool(conversation.anchor) == bool(conversation.turns(None)) == (not is_command)


@every_protocol
@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_reads_as_a_reply(protocol, stream):
    content_type, body = read(protocol, [user("mem:help")], stream=stream).answer("命令\n\ndata: x")
    assert content_type == ("text/event-stream" if stream else "application/json")
    assert read_reply(protocol, [body]).message.texts == ["命令\n\ndata: x"]


def test_what_came_with_a_command_stays_and_in_an_order_that_is_allowed():
    system = {"role": "system", "content": "Linux"}
    conversation = read(MESSAGES, [user(REMINDER, "mem:help"), system, assistant("the commands"), user("go")])
    asked = sent(conversation, {conversation.anchor: "memory"})
    assert asked["messages"] == [user(REMINDER), user("go", "memory"), system]
    check_messages(asked, {}, set())


def test_a_command_that_failed_is_left_out_too():
    conversation = read(MESSAGES, [user("mem:why", "go")])
    assert (conversation.prompt, sent(conversation)["messages"]) == ("go", [user("go")])


def test_a_command_that_a_model_answered_stays():
    history = [
        user("mem:why"),
        assistant({"type": "thinking", "thinking": "", "signature": "s"}, "?"),
        user("go"),
    ]
    assert sent(read(MESSAGES, history))["messages"] == history


@pytest.mark.parametrize("previous", [None, "resp_1"])
def test_the_provider_never_hears_the_id_of_an_answer(previous):
    follows = previous
    for _ in range(2):
        follows = json.loads(read(RESPONSES, "mem:help", previous_response_id=follows).answer("x")[1])["id"]
    assert sent(read(RESPONSES, "go", previous_response_id=follows)).get("previous_response_id") == previous


def test_a_conversation_that_opens_with_a_command_is_known_by_it():
    first = read(RESPONSES, "mem:off")
    ours = json.loads(first.answer("off")[1])
    resent, chained = [user("mem:off"), *ours["output"], user("go")], {"previous_response_id": ours["id"]}
    assert first.link == ""
    assert [
        read(RESPONSES, "go", **chained).link,
        read(RESPONSES, resent).link,
    ] == first.links_after_command()


@every_protocol
def test_an_error_has_the_protocols_shape(protocol):
    error = json.loads(protocol.error(401, "no such key"))
    assert error["error"]["message"] == "no such key"
    assert error["error"]["type"] == (
        "authentication_error" if protocol is MESSAGES else "invalid_request_error"
    )
