"""The real clients with a base URL and a key, and nothing else of Teamlore's."""

import json
from itertools import pairwise

import pytest

from teamlore.v1.asset_pb2 import KIND_TURN, TURN_ROLE_SUBAGENT, TURN_ROLE_TASK, TURN_ROLE_USER
from tests.harness.clients import ClaudeCode, Codex, OpenCode
from tests.harness.upstream import Call, Reply
from tests.harness.upstream_rules import blocks
from tests.harness.waiting import wait_until

DECISION = "We decided that invoices are numbered per tenant, never globally."
QUESTION = "How are invoices numbered, per tenant or globally?"
ERROR = "ImportError: libvips.so.42: cannot open shared object file: No such file or directory"


class OpenCodeOnMessages(OpenCode):
    provider = "@ai-sdk/anthropic"


class OpenCodeOnResponses(OpenCode):
    provider = "@ai-sdk/openai"


every_client = pytest.mark.parametrize("kind", [ClaudeCode, Codex, OpenCode])


@pytest.fixture
def proxied(tmp_path, repo, server, account):
    def proxied(kind):
        return kind(tmp_path / kind.name, repo, f"{server.url()}/{kind.name}/default", account.key)

    return proxied


def asked(script):
    """The conversation's own requests. The provider refused none, and saw the user's key in none."""
    assert [request.sent for request in script.requests if request.status != 200] == []
    assert not any("sk-mem-" in f"{request.headers}{request.body}" for request in script.requests)
    return [request for request in script.requests if request.protocol and request.json.get("tools")]


def assert_only_grows(requests):
    seen = [[each | {"content": blocks(each.get("content"))} for each in one.messages] for one in requests]
    for earlier, later in pairwise(seen):
        assert later[: len(earlier)] == earlier


def turns(account, last):
    wait_until(lambda: last in account.texts(kind=KIND_TURN))
    account.client.wait_until_searchable()
    return sorted(account.assets(kind=KIND_TURN), key=lambda turn: turn.turn.position)


def texts(account, last):
    return [turn.text for turn in turns(account, last)]


def remember(account, text):
    account.client.remember(text)
    account.client.wait_until_searchable()


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, OpenCode, OpenCodeOnMessages, OpenCodeOnResponses])
def test_a_conversation_with_tools_gets_memory_and_a_known_fix_and_is_kept(kind, proxied, account, model):
    remember(account, DECISION)
    remember(account, f"`{ERROR}` is fixed by running make native-libs.")
    client = proxied(kind)
    calls = [client.shell(f"echo '{ERROR}'; exit 1"), client.shell("cat cart.py")]
    script = model(Reply("Building.", calls, thinking=""), Reply("已修复🙂", thinking="Hm."), "Bye.")

    first = client.ask(QUESTION)
    second = client.ask("Thanks, that is all.", resume=first.session)

    assert (first.text, second.text) == ("已修复🙂", "Bye.")
    assert [request.text.count(DECISION) for request in asked(script)] == [1, 1, 1]
    assert [request.text.count("make native-libs") for request in asked(script)] == [0, 1, 1]
    assert_only_grows(asked(script))
    stored = turns(account, "Bye.")
    assert [turn.text for turn in stored] == [
        QUESTION,
        "Building.",
        "已修复🙂",
        "Thanks, that is all.",
        "Bye.",
    ]
    failing, reading = stored[1].turn.tool_calls
    assert ERROR in failing.result and "native-libs" not in failing.result and "TOTAL = 0" in reading.result
    assert (failing.failed, reading.failed) == (client.name != "opencode", False)  # it sends no exit code
    assert {(turn.turn.session, turn.provenance.origin.directory) for turn in stored} == {
        (first.session, str(client.cwd))
    }
    assert stored[0].provenance.origin.branch == ("main" if kind is ClaudeCode else "")
    assert stored[0].scope.repository == ("git.example.com/acme/shop" if kind is Codex else "")


@pytest.mark.parametrize(("one", "other"), [(ClaudeCode, Codex), (Codex, OpenCode), (OpenCode, ClaudeCode)])
def test_a_decision_stated_in_one_client_appears_in_the_next(one, other, proxied, account, model):
    model("Noted.")
    proxied(one).ask(DECISION)
    turns(account, "Noted.")

    script = model("Per tenant.")
    proxied(other).ask(QUESTION)

    assert DECISION in asked(script)[0].text


@every_client
def test_commands_are_answered_without_the_model_and_leave_no_trace(kind, proxied, account, model):
    client, script = proxied(kind), model(Reply("Per tenant.", thinking=""), "Bye.")

    first = client.ask("mem:help")
    client.ask(f"mem:remember {DECISION}", resume=first.session)
    assert "mem:remember" in first.text and not asked(script)
    account.client.wait_until_searchable()
    client.ask(QUESTION, resume=first.session)
    why = client.ask("mem:why", resume=first.session)
    client.ask("Thanks, that is all.", resume=first.session)

    assert "invoices" in why.text
    for request in asked(script):
        assert DECISION in request.text and "Use tabs." in request.text
        assert not any(command in request.text for command in ("mem:help", "mem:remember", "mem:why"))
    assert_only_grows(asked(script))
    assert texts(account, "Bye.") == [QUESTION, "Per tenant.", "Thanks, that is all.", "Bye."]


@every_client
def test_a_header_names_the_repository(kind, proxied, account, model):
    client, remote = proxied(kind), "git.example.com/acme/web"
    client.send_header("teamlore-repository", remote)
    model("Noted.")

    client.ask(DECISION)

    assert {turn.scope.repository for turn in turns(account, "Noted.")} == {remote}


def test_a_retracted_memory_leaves_a_conversation_that_has_thought_about_it(proxied, account, model):
    remember(account, DECISION)
    [memory] = account.assets()
    client, script = proxied(ClaudeCode), model(Reply("I see.", thinking=""), "Bye.")
    first = client.ask(QUESTION)

    account.output("retract", memory.id)

    assert client.ask("Thanks, that is all.", resume=first.session).text == "Bye."
    assert [DECISION in request.text for request in asked(script)] == [True, False]


def test_claude_code_goes_on_after_compacting(proxied, account, model):
    remember(account, DECISION)
    client = proxied(ClaudeCode)
    working = Reply("Looking.", [client.shell("cat cart.py")], thinking="")
    # With no thinking in the last reply, which Claude Code itself puts after a new prefix.
    script = model(working, "One.", "<summary>We read a file.</summary>", "Two.")

    session = client.ask(QUESTION).session
    client.ask("/compact", resume=session)

    assert client.ask(QUESTION, resume=session).text == "Two."
    assert "We read a file." in asked(script)[-1].text
    assert [request.text.count(DECISION) for request in asked(script)] == [1, 1, 1, 1]
    assert texts(account, "Two.") == [QUESTION, "Looking.", "One.", QUESTION, "Two."]


def test_codex_goes_on_after_compacting_in_the_middle_of_a_turn(proxied, account, model):
    remember(account, DECISION)
    client = proxied(Codex)
    script = model(Reply("Looking.", [client.shell("cat cart.py")], input_tokens=90_000), "Done.")

    client.ask(QUESTION, "-c", "model_auto_compact_token_limit=50000")

    assert "<summary>" in asked(script)[-1].text
    assert texts(account, "Done.") == [QUESTION, "Looking.", "Done."]


def test_a_forked_session_keeps_the_memory_that_its_thinking_is_bound_to(proxied, account, model):
    remember(account, DECISION)
    client, script = proxied(ClaudeCode), model(Reply("I see.", thinking=""), "Bye.")
    first = client.ask(QUESTION)

    fork = client.ask("Thanks, that is all.", "--fork-session", resume=first.session)

    assert fork.session != first.session
    assert_only_grows(asked(script))


def delegating(kind, task):
    if kind is ClaudeCode:
        return [
            Reply("", [Call("Agent", {"description": "Look", "prompt": task, "run_in_background": False})])
        ]
    if kind is OpenCode:
        return [
            Reply("", [Call("task", {"description": "Look", "prompt": task, "subagent_type": "general"})])
        ]

    def wait(received):
        agent = json.loads(received.messages[-1]["output"])["agent_id"]
        return Reply("", [Call("wait_agent", {"targets": [agent]}, "multi_agent_v1")])

    return [Reply("", [Call("spawn_agent", {"message": task}, "multi_agent_v1")]), wait]


@every_client
def test_a_subagents_task_is_not_taken_for_the_users_words(kind, proxied, account, upstream):
    replies = [*delegating(kind, "Find the cart."), "Done."]

    def answer(received):
        if not received.json.get("tools") or "Have a look round." not in received.text:
            return "It is in cart.py."
        reply = replies.pop(0) if replies else "Done."
        return reply(received) if callable(reply) else reply

    upstream.script(then=answer)
    session = proxied(kind).ask("Have a look round.").session

    turns(account, "It is in cart.py.")
    stored = {turn.text: turn.turn for turn in turns(account, "Done.")}
    assert [text for text, turn in stored.items() if turn.role == TURN_ROLE_USER] == ["Have a look round."]
    task, report = stored["Find the cart."], stored["It is in cart.py."]
    assert (task.role, report.role) == (TURN_ROLE_TASK, TURN_ROLE_SUBAGENT)
    assert task.session.startswith(f"{session}/")


@every_client
def test_the_history_that_a_client_writes_is_imported(kind, tmp_path, repo, upstream, account, model):
    client = kind(tmp_path / "home", repo, upstream.url)
    model(Reply("Building.", [client.shell("echo boom; exit 1")], thinking="Hm."), "It broke.")
    session = client.ask(DECISION).session

    account.output("import", client.history(session))

    prompt, step, last = turns(account, "It broke.")
    assert (prompt.text.strip('"'), step.text, last.text) == (DECISION, "Building.", "It broke.")
    [call] = step.turn.tool_calls
    assert call.failed and "boom" in call.result
    assert (prompt.turn.session, prompt.scope.repository) == (session, "git.example.com/acme/shop")


@every_client
def test_importing_adds_only_what_the_proxy_did_not_see(kind, proxied, repo, upstream, account, model):
    remember(account, DECISION)
    client = proxied(kind)
    model(f"{DECISION} That settles it.", "Hush.", "Bye.", "Later.")
    session = client.ask(QUESTION).session
    for prompt in ("mem:why", "mem:off", "This is private.", "mem:on", "Thanks, that is all."):
        client.ask(prompt, resume=session)
    captured = texts(account, "Bye.")
    assert len(captured) == 4 and "Hush." not in captured
    kind(client.home, repo, upstream.url).ask("Unproxied.", resume=session)

    account.output("import", client.history(session))

    assert texts(account, "Later.") == [*captured, "Unproxied.", "Later."]
