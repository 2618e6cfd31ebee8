"""The real clients after `teamlore connect`, talking straight to the model."""

import json

import pytest

from teamlore.v1.asset_pb2 import KIND_TURN
from tests.harness.clients import ClaudeCode, Codex, OpenCode
from tests.harness.hooks import PATIENT, Machine
from tests.harness.upstream import Call, Reply
from tests.harness.waiting import wait_until

DECISION = "We decided that invoices are numbered per tenant, never globally."
QUESTION = "How are invoices numbered, per tenant or globally?"
ERROR = "ImportError: libvips.so.42: cannot open shared object file: No such file or directory"
MEMORY = "<teamlore-memory"
SEARCH = {
    "claude-code": lambda arguments: Call("mcp__teamlore__memory_search", arguments),
    "codex": lambda arguments: Call("memory_search", arguments, namespace="mcp__teamlore"),
    "opencode": lambda arguments: Call("teamlore_memory_search", arguments),
}
every_client = pytest.mark.parametrize("kind", [ClaudeCode, Codex, OpenCode])


@pytest.fixture
def connected(tmp_path, repo, upstream, account):
    def connected(kind, url=upstream.url, key="dummy"):
        """As from a desktop: with no variables of Teamlore's, and without its folder on the PATH."""
        client = kind(tmp_path / f"home of {kind.name}", repo, url, key, PATH="/usr/bin:/bin")
        client.env.pop("OPENCODE_PURE", None)
        client.machine = Machine(client.home, account.variables)
        client.machine.connect(kind.name, "--yes", *PATIENT)
        return client

    return connected


def asked(script):
    return [request.text for request in script.requests if request.protocol and request.json.get("tools")]


def turns(account, last):
    wait_until(lambda: last in account.texts(kind=KIND_TURN))
    account.client.wait_until_searchable()
    return sorted(account.assets(kind=KIND_TURN), key=lambda turn: turn.provenance.said_time.ToNanoseconds())


def remember(account, text):
    account.client.remember(text)
    account.client.wait_until_searchable()


@every_client
def test_a_known_fix_follows_the_error_and_the_conversation_is_kept(kind, connected, account, model):
    remember(account, f"`{ERROR}` is fixed by running make native-libs.")
    client = connected(kind)
    script = model(
        Reply("Building.", [client.shell(f"echo '{ERROR}'; exit 1")]), "It needs a library.", "Bye."
    )

    first = client.ask("Make the thumbnails.")
    client.ask("Thanks, that is all.", resume=first.session)

    assert [text.count("make native-libs") for text in asked(script)] == [0, 1, 1]
    stored = turns(account, "Bye.")
    texts = ["Make the thumbnails.", "Building.", "It needs a library.", "Thanks, that is all.", "Bye."]
    assert [turn.text.strip('"') for turn in stored] == texts
    (call,) = stored[1].turn.tool_calls
    assert call.failed and ERROR in call.result and "native-libs" not in call.result
    assert {(turn.turn.session, turn.scope.repository) for turn in stored} == {
        (first.session, "git.example.com/acme/shop")
    }
    assert account.client.import_file(client.history(first.session)).added == 0


@pytest.mark.parametrize(("one", "other"), [(ClaudeCode, Codex), (Codex, OpenCode), (OpenCode, ClaudeCode)])
def test_a_decision_stated_in_one_client_appears_in_the_next(one, other, connected, account, model):
    model("Noted.")
    connected(one).ask(DECISION)
    turns(account, "Noted.")

    script = model("Per tenant.")
    connected(other).ask(QUESTION)

    assert MEMORY in asked(script)[0] and DECISION in asked(script)[0]


@every_client
def test_the_model_searches_memory_through_mcp(kind, connected, account, model):
    remember(account, DECISION)
    script = model(Reply("", [SEARCH[kind.name]({"query": "invoice numbers"})]), "Found it.")

    connected(kind).ask("ok")

    assert [DECISION in text for text in asked(script)] == [False, True]
    calls = [call for turn in turns(account, "Found it.") for call in turn.turn.tool_calls]
    assert [call.result for call in calls] == [""]


@every_client
def test_a_command_runs_and_is_not_kept(kind, connected, account, model):
    client = connected(kind)
    script = model()
    command = {"claude-code": ["-p"], "codex": ["exec"], "opencode": ["run"]}[kind.name]

    client.run(*command, f"mem:remember {DECISION}")

    assert kind is OpenCode or not asked(script)
    model("Kept.")
    client.ask("ok")
    assert len(turns(account, "Kept.")) == 2 and DECISION in account.texts()


def test_memory_outlasts_a_compaction(connected, account, model):
    remember(account, DECISION)
    claude, codex = connected(ClaudeCode), connected(Codex)
    session = claude.ask(QUESTION).session
    claude.ask("/compact", resume=session)
    script = model()
    claude.ask("Go on.", resume=session)
    assert asked(script)[-1].count(DECISION) == 1

    script = model(Reply("", [codex.shell("ls")], input_tokens=90_000), "Done.")
    codex.ask(QUESTION, "-c", "model_auto_compact_token_limit=50000")
    assert "Another language model" in asked(script)[-1] and asked(script)[-1].count(DECISION) == 1


def test_in_opencode_memory_returns_with_the_first_tool_result_after_a_compaction(connected, account, model):
    remember(account, DECISION)
    client = connected(OpenCode)
    config = json.loads(client.env["OPENCODE_CONFIG_CONTENT"])
    config["provider"]["teamlore"]["models"]["m"] = {"limit": {"context": 50_000, "output": 1_000}}
    client.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    listing = [client.shell("ls")]
    script = model(Reply("", listing, input_tokens=90_000), Reply("", listing), "Done.")

    client.ask(QUESTION)

    assert [text.count(DECISION) for text in asked(script)] == [1, 0, 1]


@every_client
def test_with_the_proxy_too_nothing_comes_twice(kind, connected, account, server, model):
    remember(account, DECISION)
    script = model("Through the proxy.")

    connected(kind, f"{server.url()}/{kind.name}/default", account.key).ask(QUESTION)

    assert asked(script)[0].count(DECISION) == 1
    assert len(turns(account, "Through the proxy.")) == 2


@every_client
def test_after_undo_the_client_works_without_teamlore(kind, connected, account, model):
    remember(account, DECISION)
    client = connected(kind)
    client.ask("ok")

    client.machine.connect(kind.name, "--undo", "--yes")

    script = model()
    client.ask(QUESTION)
    assert MEMORY not in asked(script)[0] and "memory_search" not in asked(script)[0]
