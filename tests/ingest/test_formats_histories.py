"""What each tool's history becomes."""

import copy
import json
import re
from zoneinfo import ZoneInfo

import pytest

from tests.ingest.formats_support import (
    AIDER,
    CLAUDE,
    CODEX,
    HISTORIES,
    OPENCODE,
    claude,
    codex,
    jsonl,
    load,
    plain,
    result,
    text,
    use,
)

SHANGHAI = ZoneInfo("Asia/Shanghai")


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content, "sessionId": "s1"}


def test_claude_code_pairs_results_that_come_after_later_words():
    read = load(jsonl(*CLAUDE), zone=SHANGHAI)
    assert read.said == [
        ("user", "Fix the cart"),
        ("assistant", "Running the tests."),
        ("assistant", "And the linter."),
        ("user", "again"),
        ("user", "again"),
    ]
    assert read.calls == [("Bash", "1 failed", True), ("Bash", "clean", False)]
    origin = read.assets[0].provenance.origin
    assert (origin.format, origin.branch, origin.directory) == ("claude-code", "main", "/src/shop")
    assert read.times[0] == ("2026-04-09T17:30:00Z", 480)


@pytest.mark.parametrize(
    "record",
    [
        claude("user", "x", "skill text", isMeta=True),
        claude("user", "x", "So far...", isCompactSummary=True),
        claude("user", "x", "Build done", origin={"kind": "task-notification"}),
        claude("user", "x", text("[Request interrupted by user]")),
        claude("user", "x", "<local-command-stdout>ok</local-command-stdout>"),
        claude("user", "x", "<command-name>/model</command-name><command-args>opus</command-args>"),
        claude("assistant", "x", text("API Error"), isApiErrorMessage=True),
        claude("assistant", "x", text("Summary"), isSidechain=True, agentId="acompact-1"),
        queue("enqueue", "/mcp"),
        queue("enqueue", "<task-notification>done</task-notification>"),
    ],
)
def test_claude_code_leaves_out_what_nobody_said(record):
    read = load(jsonl(record))
    assert (read.said, read.problems) == ([], [])


@pytest.mark.parametrize(
    "records",
    [
        [claude("user", "x", "<command-name>/go</command-name>\n<command-args>ship it</command-args>")],
        [claude("user", "x", text("<ide_opened_file>a.py</ide_opened_file>"), text("ship it"))],
        [claude("user", "x", "ship it")] * 2,
        [queue("enqueue", "ship it")],
        [queue("enqueue", "ship it"), queue("remove")],
        [queue("enqueue", "ship it"), queue("dequeue"), claude("user", "x", "ship it")],
        [queue("enqueue", "shp"), queue("popAll", "shp"), claude("user", "x", "ship it")],
        [
            queue("enqueue", "ship it"),
            queue("remove"),
            {
                "type": "attachment",
                "uuid": "x",
                "attachment": {"type": "queued_command", "prompt": "ship it"},
            },
        ],
    ],
)
def test_claude_code_finds_a_prompt_once(records):
    assert load(jsonl(*records)).said == [("user", "ship it")]


def test_claude_code_puts_a_queued_prompt_before_its_answer():
    records = [queue("enqueue", "ship it"), queue("remove"), claude("assistant", "a", text("Shipping."))]
    assert load(jsonl(*records)).said == [("user", "ship it"), ("assistant", "Shipping.")]


def test_claude_code_gives_each_inline_subagent_a_session():
    read = load(
        jsonl(
            claude("user", "p", "Read A", isSidechain=True),
            claude("user", "q", "Read B", isSidechain=True),
            claude("assistant", "p2", text("A is fine"), isSidechain=True, parentUuid="p"),
        )
    )
    assert read.said == [("task", "Read A"), ("task", "Read B"), ("subagent", "A is fine")]
    assert [asset.turn.session for asset in read.assets] == ["s1/p", "s1/q", "s1/p"]


def test_a_long_run_of_calls_continues_in_a_new_turn():
    read = load(jsonl(*(claude("assistant", f"a{n}", use(f"t{n}")) for n in range(30))))
    assert [len(asset.turn.tool_calls) for asset in read.assets] == [25, 5]


@pytest.mark.parametrize(
    "call", [use("t", "mcp__teamlore__search"), use("t", command="teamlore pack deploys")]
)
def test_recalled_memory_is_not_kept_as_a_result(call):
    read = load(
        jsonl(claude("assistant", "a", call), claude("user", "r", result("t", "We deploy on Monday")))
    )
    assert read.calls == [(call["name"], "", False)]


def test_claude_code_fork_has_the_same_keys():
    assert load(jsonl(*(record | {"sessionId": "s2"} for record in CLAUDE))).keys == load(jsonl(*CLAUDE)).keys


def test_codex():
    read = load(jsonl(*CODEX))
    assert read.said == [
        ("user", "Fix the cart"),
        ("assistant", "Testing."),
        ("user", "again"),
        ("user", "again"),
    ]
    assert read.calls == [("shell", "Exit code: 2\nno", True), ("apply_patch", "Exit code: 0", False)]
    first = read.assets[0]
    assert (first.scope.repository, first.provenance.origin.commit) == ("git@git.example:a/shop.git", "abc")
    assert read.times[0] == ("2026-04-09T17:30:00Z", 480)


def test_codex_prompts_as_completed_items():
    item = {"type": "UserMessage", "content": [text("Fix the cart"), {"type": "local_image"}]}
    records = [
        *CODEX[:4],
        codex("event_msg", type="item_completed", item=item),
        codex("world_state"),
        *CODEX[5:],
    ]
    assert load(jsonl(*records)).drafts == load(jsonl(*CODEX)).drafts


def test_codex_without_envelopes():
    header = {"id": "s", "timestamp": "2025-08-01T00:00:00Z", "instructions": None}
    read = load(jsonl(header, *(record["payload"] for record in CODEX if record["type"] == "response_item")))
    assert read.said == [("user", "Fix the cart"), ("assistant", "Testing.")]


def test_codex_fork_keeps_keys_and_dates_despite_new_timestamps():
    header = codex("session_meta", id="019e0000-0000-7000-8000-000000000003")
    fork = load(jsonl(header, *(record | {"timestamp": "2026-05-07T00:00:00Z"} for record in CODEX)))
    assert fork.keys == load(jsonl(*CODEX)).keys
    assert fork.times[0][0].startswith("2026-04-08")


def test_codex_subagent():
    header = codex("session_meta", id="b", source={"subagent": {"thread_spawn": {"parent_thread_id": "a"}}})
    read = load(jsonl(header, *CODEX[1:8]))
    assert read.said == [("task", "Fix the cart"), ("subagent", "Testing.")]
    assert read.assets[0].turn.session == "a/b"


def test_opencode():
    read = load(HISTORIES["opencode"])
    assert read.said == [("user", "Fix the cart"), ("assistant", "Testing."), ("user", "Fix the cart")]
    assert read.calls == [("bash", "no", True), ("edit", "stale", True)]
    assert read.times[0] == ("2026-04-09T17:30:00Z", 0)


def test_opencode_fork_has_the_same_keys():
    fork = json.dumps(OPENCODE).replace("ses_1", "ses_2").replace("msg_", "msg_new")
    assert load(fork).keys == load(HISTORIES["opencode"]).keys


def test_opencode_keeps_the_messages_around_a_bad_one():
    export = copy.deepcopy(OPENCODE)
    export["messages"][1]["parts"] = 7
    read = load(json.dumps(export))
    assert (read.places, len(read.said)) == (["messages item 2"], 3)


@pytest.mark.parametrize(
    ("name", "field", "word"), [("opencode", "type", "text"), ("openhands", "source", "agent")]
)
def test_words_of_an_unknown_sort_are_reported(name, field, word):
    read = load(re.sub(rf'"{field}":\s*"{word}"', f'"{field}": "other"', HISTORIES[name]))
    assert f"`{field}`" in read.problems[0].message


def test_chatgpt_follows_the_live_branch():
    read = load(HISTORIES["chatgpt"])
    assert read.said == [("user", "How do I speed it up?"), ("assistant", ""), ("assistant", "Use a cache.")]
    assert read.calls == [("web", "", False)]
    assert read.times[0] == ("2026-04-09T17:30:00.500Z", 0)


def test_swe_agent_tells_the_run_once():
    read = load(HISTORIES["swe-agent"])
    assert read.said == [("task", "The cart is wrong"), ("assistant", "Look first."), ("assistant", "Done.")]
    assert read.calls == [("bash", "cart.py", False), ("bash", "diff", False)]


def test_swe_agent_cut_before_its_history_keeps_the_steps():
    read = load(HISTORIES["swe-agent"].partition("history")[0])
    assert (read.said, len(read.problems)) == ([("assistant", "Look first."), ("assistant", "Done.")], 1)


def test_openhands():
    read = load(HISTORIES["openhands"], zone=SHANGHAI)
    assert read.said == [("user", "Fix the cart"), ("assistant", "Testing."), ("assistant", "Done.")]
    assert read.calls == [("run", "no", True)]
    assert read.times[0] == ("2026-04-09T17:30:01Z", 480)


def test_openhands_sdk_events():
    events = [
        {"kind": "MessageEvent", "source": "user", "llm_message": {"content": [text("Fix it")]}},
        {"kind": "ActionEvent", "source": "agent", "thought": [text("Testing.")], "tool_name": "terminal"},
        {"kind": "ObservationEvent", "observation": {"content": [text("no")], "exit_code": 1}},
    ]
    read = load(json.dumps([event | {"tool_call_id": "c"} for event in events]))
    assert read.said == [("user", "Fix it"), ("assistant", "Testing.")]
    assert read.calls == [("terminal", "no", True)]


def test_aider_pasted_with_no_break_spaces():
    assert load(AIDER.replace("#### Fix", "####\xa0Fix")).said == load(AIDER).said


def test_aider():
    read = load(AIDER, zone=SHANGHAI)
    assert read.said == [
        ("user", "Fix the cart\nand keep it short"),
        ("assistant", "#### Plan\n\n> Round once."),
        ("user", "why?"),
        ("assistant", "#### Cause\nFloats."),
    ]
    assert read.calls == [
        ("edit", "", False),
        ("aider", "Applied edit to cart.py", False),
        ("/test", "1 test\n\nFAILED test_cart.py", True),
        ("lint", "# Fix any errors below, if possible.", True),
        ("/undo", "Removed: abc", False),
    ]
    assert read.assets[1].turn.tool_calls[0].arguments.startswith("cart.py\n<<<<<<< SEARCH\nold")
    assert read.times[0] == ("2026-04-09T17:30:00Z", 480)


def test_aider_with_trailing_spaces_trimmed():
    read = load(
        "# aider chat started at 2026-04-10 01:30:00\n\n#### hi\n\nHello.\n\n> Tokens: 1\n\n#### bye\n"
    )
    assert read.said == [("user", "hi"), ("assistant", "Hello."), ("user", "bye")]


def test_plain_fields():
    record = plain("hi", "Human", session=7, speaker="ana", repository="git.example/a/shop", branch="dev")
    [asset] = load(jsonl(record, plain("Be brief", "system"))).assets
    assert (asset.turn.session, asset.turn.speaker, asset.text) == ("7", "ana", "hi")
    assert (asset.scope.repository, asset.provenance.origin.branch) == ("git.example/a/shop", "dev")


def test_plain_keys():
    assert len(set(load(jsonl(plain("yes"), plain("yes"), plain("yes", session="t"))).keys)) == 3
    assert load(jsonl(plain("Run", id=1))).keys == load(jsonl(plain("Running", id=1))).keys
    local = jsonl(plain("yes", time="2026-04-10 01:30"))
    assert load(local).keys == load(local, zone=SHANGHAI).keys


@pytest.mark.parametrize(
    "written",
    [
        "2026-04-10T01:30:00+08:00",
        "2026-04-10 01:30:00 +0800",
        "2026-04-10 01:30",
        "2026/04/10 01:30",
        "10 April 2026 1:30 AM",
        "Fri Apr 10 2026 01:30:00 GMT+0800",
        "2026年4月10日 01:30",
        1775755800,
        1775755800000,
        "1775755800",
    ],
)
def test_plain_times(written):
    assert load(jsonl(plain("hi", time=written)), zone=SHANGHAI).times == [("2026-04-09T17:30:00Z", 480)]


def test_a_missing_time_is_the_previous_one_or_the_files():
    read = load(jsonl(plain("a", time=None), plain("b"), plain("c", time=None)))
    assert read.times == [("2026-06-01T00:00:00Z", 0), *[("2026-04-09T17:30:00Z", 480)] * 2]


@pytest.mark.parametrize("written", ["04/10/2026", "April 2026", "2026-04-10 01:30 CST", "soon", 46000, True])
def test_plain_refuses_a_time_that_it_would_have_to_guess(written):
    read = load(jsonl(plain("a", time=written), plain("b")))
    assert (read.places, read.said) == (["line 1"], [("user", "b")])


def test_a_tools_unreadable_time_is_reported_and_the_turn_kept():
    read = load(jsonl(claude("user", "a", "hi"), claude("user", "b", "bye", timestamp="04/10/2026")))
    assert (read.places, read.times) == (["line 2"], [("2026-04-09T17:30:00Z", 0)] * 2)
