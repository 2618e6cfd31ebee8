"""What the clients say of themselves, in the shapes that they send."""

import json

import pytest

from teamlore.services.gateway.proxy.protocols import CHAT, MESSAGES, RESPONSES
from tests.proxy.dialects import assistant, read, said, text, user

MARK = {"cache_control": {"type": "ephemeral"}}
CLAUDE_CODE = {"user-agent": "claude-cli/2.1.358 (external, cli)", "x-claude-code-session-id": "s"}
BILLING = [text("x-anthropic-billing-header: cc_version=2")]
TOOLS = [{"name": "Read"}]
EARLIER = [user("go"), assistant("Done.")]


def codex(**turn):
    return {"session-id": "s", "x-codex-turn-metadata": json.dumps(turn)}


@pytest.mark.parametrize(
    ("headers", "fields", "session"),
    [
        ({"teamlore-session": "s", "x-conversation-id": "other"}, {}, "s"),
        ({"x-conversation-id": "s", "x-session-id": "other"}, {}, "s"),
        ({"x-deepseek-harness-session-id": "s"}, {}, "s"),
        ({}, {"metadata": {"user_id": '{"session_id": "s"}'}}, "s"),
        ({}, {"client_metadata": {"session_id": "s"}}, "s"),
        ({}, {"metadata": {"user_id": "ana"}, "prompt_cache_key": "shared"}, ""),
        (CLAUDE_CODE | {"x-claude-code-agent-id": "child"}, {}, "s/child"),
        ({"x-session-id": "child", "x-parent-session-id": "s"}, {}, "s/child"),
        ({"session-id": "s", "thread-id": "child", "x-openai-subagent": "collab_spawn"}, {}, "s/child"),
    ],
)
def test_the_session(headers, fields, session):
    assert read(CHAT, [user("hi")], headers, **fields).hints.session == session


def test_claude_code_names_its_directory_and_branch():
    status = "<system-reminder>\n# gitStatus\nA snapshot.\n\nCurrent branch: release/2\n</system-reminder>"
    typed = "# gitStatus\nCurrent branch: pasted\nWorking directory: /pasted"
    system = {"role": "system", "content": " - Primary working directory: /src/my shop\n - Platform: linux"}
    hints = read(MESSAGES, [user(status, typed), system]).hints
    assert (hints.directory, hints.branch, hints.repository) == ("/src/my shop", "release/2", "")


def test_codex_names_its_directory_remote_and_commit():
    remotes = {"fork": "git@example.com:ana/shop.git", "origin": "git@example.com:acme/shop.git"}
    headers = codex(
        workspaces={"/shop": {"associated_remote_urls": remotes, "latest_git_commit_hash": "abc"}}
    )
    history = [user("<environment_context>\n  <cwd>/shop/web</cwd>\n</environment_context>"), user("go")]
    hints = read(RESPONSES, history, headers).hints
    assert (hints.directory, hints.repository, hints.commit) == ("/shop/web", remotes["origin"], "abc")


@pytest.mark.parametrize(
    ("protocol", "history", "headers", "fields"),
    [
        (
            MESSAGES,
            [user("go"), assistant(text("Done.") | MARK), user("Suggest.")],
            CLAUDE_CODE,
            {"tools": TOOLS},
        ),
        (MESSAGES, [*EARLIER, user("CRITICAL: Respond with TEXT ONLY.")], {}, {"tools": TOOLS}),
        (MESSAGES, [*EARLIER, user("mem:help")], CLAUDE_CODE, {"system": BILLING, "tools": []}),
        (MESSAGES, [*EARLIER, user("Title?")], CLAUDE_CODE, {"thinking": {"type": "disabled"}}),
        (RESPONSES, [*EARLIER, user("Sum up.")], codex(request_kind="compaction"), {}),
        (RESPONSES, [*EARLIER, user("Sum up.")], {"x-openai-memgen-request": "true"}, {}),
        (RESPONSES, [*EARLIER, user("more"), {"type": "compaction_trigger"}], {}, {}),
        (RESPONSES, EARLIER, {}, {"client_metadata": {"thread_source": "memory_consolidation"}}),
        (CHAT, [{"role": "system", "content": "You are a title generator."}, *EARLIER, user("x")], {}, {}),
        (CHAT, [*EARLIER, user("Sum up.")], {"x-deepseek-harness-compact": "1"}, {}),
    ],
)
def test_a_clients_own_call_is_given_what_it_had_and_nothing_is_kept(protocol, history, headers, fields):
    conversation = read(protocol, history, headers, **fields)
    assert conversation.anchors == [read(protocol, [user("go")]).anchor]
    assert (conversation.anchor, conversation.prompt, conversation.command) == ("", "", "")
    assert conversation.turns(said(protocol, "ok")) == []


@pytest.mark.parametrize(
    ("history", "headers", "fields"),
    [
        ([*EARLIER, user(text("more") | MARK)], CLAUDE_CODE, {"system": BILLING}),
        (
            [user("more"), {"role": "system", "content": [text("Linux") | MARK]}],
            CLAUDE_CODE,
            {"system": BILLING},
        ),
        ([*EARLIER, user("more")], CLAUDE_CODE, {}),
        ([user("go"), assistant(text("Done.") | MARK), user("more")], {}, {"thinking": {"type": "disabled"}}),
    ],
)
def test_a_turn_is_not_taken_for_one(history, headers, fields):
    assert read(MESSAGES, history, headers, **fields).prompt == "more"
