"""Which turns a request and its reply give, and under which ids."""

import pytest

from teamlore.services.gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES
from teamlore.v1.asset_pb2 import TURN_ROLE_ASSISTANT, TURN_ROLE_SUBAGENT, TURN_ROLE_TASK, TURN_ROLE_USER
from tests.harness.upstream import Call, Reply
from tests.proxy.dialects import Talk, assistant, events, every_protocol, read, read_reply, said, user

READ, GREP = Call("read", {"path": "账.py"}), Call("grep", {"q": "todo"})
SUMMARY = "This session is being continued from a previous conversation that ran out of context. "


def calls(turn):
    return [(call.name, call.arguments, call.result, call.failed) for call in turn.tool_calls]


@every_protocol
def test_calls_get_their_results_in_the_turn_that_made_them(protocol):
    talk = Talk(protocol).say("go").send(Reply("Looking.", [READ, GREP], thinking="private"))
    talk.results("x = 1", "Exit code: 2\nno match").send("Done.")
    prompt, step, last = talk.stored.values()
    assert [turn.role for turn in (prompt, step, last)] == [TURN_ROLE_USER, *[TURN_ROLE_ASSISTANT] * 2]
    assert talk.texts() == ["go", "Looking.", "Done."]
    assert calls(step) == [
        ("read", '{"path":"账.py"}', "x = 1", False),
        ("grep", '{"q":"todo"}', "Exit code: 2\nno match", True),
    ]
    again = talk.say("more").read()
    assert again.turns(None, since=again.anchors[0])[:-1] == [prompt, step, last]


@every_protocol
def test_nothing_before_the_given_place_is_captured(protocol):
    conversation = Talk(protocol).say("secret").send(Reply("secret", [READ])).results("secret").read()
    for since in (conversation.anchor, "unknown"):
        assert [turn.text for turn in conversation.turns(said(protocol, "Done."), since=since)] == ["Done."]


def test_a_failure_is_marked_by_the_client():
    talk = (
        Talk(MESSAGES).say("go").send(Reply("", [READ])).results([{"type": "text", "text": "no such file"}])
    )
    talk.history[-1]["content"][0]["is_error"] = True
    assert calls(talk.read().turns(None)[0])[0][2:] == ("no such file", True)


def test_a_shell_call_has_its_output_and_exit_code():
    run = {"stdout": "", "stderr": "boom", "outcome": {"type": "exit", "exit_code": 1}}
    history = [
        user("go"),
        {"type": "shell_call", "call_id": "c", "action": {"commands": ["make"]}},
        {"type": "shell_call_output", "call_id": "c", "output": [run]},
    ]
    assert calls(read(RESPONSES, history).turns(None)[0]) == [
        ("shell", '{"commands":["make"]}', "boom", True)
    ]


def test_many_calls_and_long_results_are_kept_in_bounds():
    talk = Talk(CHAT).say("go").send(Reply("All.", [READ] * 30)).results(*["a" * 50_000 + "the end"] * 30)
    first, second = talk.read().turns(None)
    assert (first.text, len(first.tool_calls), second.text, len(second.tool_calls)) == ("All.", 25, "", 5)
    assert all(len(out) <= 32_000 and out.endswith("the end") for out in talk.read().tool_outputs)


def test_what_teamlore_returned_is_no_error_to_look_up():
    talk = Talk(CHAT).say("go").send(Reply("", [Call("mcp__teamlore__search", {}), READ]))
    assert talk.results("KeyError: old", "KeyError: new").read().tool_outputs == ["KeyError: new"]
    assert talk.send("Done.").say("more").read().recalled() == ["KeyError: old"]


def test_a_prompt_that_got_no_reply_is_not_stored_again_with_the_next():
    [first] = read(MESSAGES, [user("one")]).turns(None)
    [grown] = read(MESSAGES, [user("one", "two")]).turns(None)
    assert (grown.id, grown.text) == (first.id, "one\n\ntwo")
    same, new = read(MESSAGES, [user("one"), user("one")]).turns(None)
    assert same == first and new.id != first.id


def test_the_same_words_after_a_compaction_are_a_new_turn():
    histories = [[user("go on")], [user(SUMMARY + "A", "go on")], [user(SUMMARY + "B", "go on")]]
    turns = [turn for history in histories for turn in read(MESSAGES, history).turns(said(MESSAGES, "ok"))]
    assert [turn.text for turn in turns] == ["go on", "ok"] * 3
    assert len({turn.id for turn in turns}) == 6


@pytest.mark.parametrize(
    "summary",
    [
        user("Another language model started to solve this problem"),
        {"type": "compaction", "encrypted_content": "x"},
    ],
)
def test_prompts_that_a_compaction_copied_are_not_typed_again(summary):
    conversation = read(RESPONSES, [user("old"), user("older"), summary, user("new")])
    assert conversation.prompt == "new"
    assert [turn.text for turn in conversation.turns(None)] == ["new"]


@pytest.mark.parametrize(
    "texts",
    [
        ["<system-reminder>\nUse tabs.\n</system-reminder>", "fix it"],
        ["fix it\n\n<teamlore-memory>\nold\n</teamlore-memory>"],
        [
            "<command-name>/model</command-name><command-args>big</command-args>",
            "<local-command-stdout>",
            "fix it",
        ],
        [
            "<command-message>do</command-message><command-args>fix it</command-args>",
            "You are a careful fixer.",
        ],
        ["# AGENTS.md instructions for /shop", "<environment_context></environment_context>", "fix it"],
        ["The user sent a new message while you were working:\nfix it\n\nThis is how Claude Code shows it."],
        ["# Context from my IDE setup:\n\n## My request for Codex:\nfix it"],
        ["Called the Read tool with the following input: {}", "<path>a.py</path>", "fix it"],
        ["<user_info>Linux</user_info>\n<user_query>\nfix it\n</user_query>"],
        ['Sender (untrusted metadata):\n```json\n{"id": 1}\n```\n\n[Mon 2026-02-23 10:54 GMT-7] fix it'],
    ],
)
def test_only_what_was_typed_is_the_prompt(texts):
    conversation = read(CHAT, [user(*texts)])
    assert conversation.prompt == "fix it"
    assert [turn.text for turn in conversation.turns(None)] == ["fix it"]


def test_only_opencode_adds_quotes():
    history = [user('"say \\"hi\\" twice"')]
    assert read(CHAT, history, {"user-agent": "opencode/1.19.5"}).prompt == 'say "hi" twice'
    assert read(CHAT, history).prompt == '"say \\"hi\\" twice"'


def test_a_subagents_task_is_no_persons_prompt():
    conversation = read(MESSAGES, [user("mem:off")], {"x-claude-code-agent-id": "a1"})
    assert conversation.command == ""
    conversation = read(MESSAGES, [user("find the cart")], {"x-claude-code-agent-id": "a1"})
    assert conversation.anchor and conversation.prompt == ""
    assert [turn.role for turn in conversation.turns(said(MESSAGES, "here"))] == [
        TURN_ROLE_TASK,
        TURN_ROLE_SUBAGENT,
    ]


def test_reasoning_in_the_text_is_not_captured():
    assert read(CHAT, [user("hi")]).turns(said(CHAT, "<think>hm</think> Hello."))[-1].text == "Hello."


def test_results_of_calls_that_the_provider_holds_replace_no_turn():
    reply = read_reply(RESPONSES, events(RESPONSES, Reply("Looking.", [READ])))
    stored = {turn.id for turn in read(RESPONSES, "go").turns(reply)}
    output = {"type": "function_call_output", "call_id": "call_1_0", "output": "x = 1"}
    for conversation in (
        read(RESPONSES, [output], previous_response_id="resp_1"),
        read(RESPONSES, [user("go"), {"type": "item_reference", "id": "msg_1"}, output]),
    ):
        results, done = conversation.turns(said(RESPONSES, "Done."))
        assert (results.tool_calls[0].result, done.text) == ("x = 1", "Done.")
        assert len(stored | {results.id, done.id}) == 4


def test_the_same_words_twice_in_a_conversation_that_the_provider_holds():
    conversation, first, second = (
        read(RESPONSES, "yes", conversation="c"),
        *[said(RESPONSES, "ok") for _ in "12"],
    )
    second.id = "resp_2"
    assert len({turn.id for reply in (first, second) for turn in conversation.turns(reply)}) == 4
    assert conversation.turns(None) == []


def test_history_alone_is_never_captured():
    conversation = read(CHAT, [user("an example"), assistant("its answer"), user("the question")])
    assert [turn.text for turn in conversation.turns(None)] == ["the question"]
