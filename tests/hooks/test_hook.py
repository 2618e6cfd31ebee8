"""What a connected client's hooks give the model, and what they keep."""

import pytest

from teamlore.v1.asset_pb2 import KIND_SKILL, KIND_TURN, TURN_ROLE_USER
from teamlore.v1.catalog_pb2 import RetractAssetRequest
from tests.harness.git import commit, git
from tests.harness.hooks import CONVERSATIONS, PATIENT, ClaudeCode, Codex, Cursor
from tests.harness.waiting import wait_until

SHOP = "git.example.com/acme/shop"
FACT = "Staging runs PostgreSQL 16 behind the bastion host."
QUESTION = "Which PostgreSQL version does staging run?"
ERROR = "ImportError: libvips.so.42: cannot open shared object file: No such file or directory"
FIX = f"`{ERROR}` is fixed by running make native-libs."


@pytest.fixture
def start(machine, shop):
    def start(kind=ClaudeCode, cwd=shop, **variables):
        machine.connect(kind.name, "--yes", *PATIENT)
        return kind(machine, cwd, **variables)

    return start


def remember(account, *texts, **scope):
    for text in texts:
        account.client.remember(text, **scope)
    account.client.wait_until_searchable()


def turns(account, last):
    """Once the turn `last` is stored, all of them in order."""
    wait_until(lambda: last in account.texts(kind=KIND_TURN))
    return sorted(account.assets(kind=KIND_TURN), key=lambda turn: turn.provenance.said_time.ToNanoseconds())


def said(account, last):
    return [turn.text for turn in turns(account, last)]


@pytest.mark.parametrize("kind", CONVERSATIONS)
def test_a_conversation_gets_memory_once_and_is_kept_once(start, local_account, kind):
    remember(local_account, FACT, FIX)
    chat = start(kind)

    assert FACT in chat.prompt(QUESTION)
    assert "make native-libs" in chat.shell("make thumbnails", f"building\n{ERROR}\n", failed=True)
    chat.reply("已修复🙂 The thumbnails build again.")
    assert FACT not in chat.prompt(QUESTION)
    chat.reply(f"{FACT}\n\nI will use its new planner.")

    without_echo = "[recalled].\n\nI will use its new planner."
    stored = turns(local_account, without_echo)
    texts = [QUESTION, "", "已修复🙂 The thumbnails build again.", QUESTION, without_echo]
    assert [turn.text for turn in stored] == texts
    (call,) = stored[1].turn.tool_calls
    assert call.failed and "make thumbnails" in call.arguments and call.result.strip().endswith(ERROR)
    assert stored[0].turn.role == TURN_ROLE_USER
    places = {(each.turn.session, each.scope.repository, each.provenance.origin.branch) for each in stored}
    assert places == {(chat.session, SHOP, "main")}

    assert (chat.compact() or chat.shell("ls", "web")).count(FACT) == 1
    assert not chat.shell("ls", "web")


def test_c4_a_project_is_its_remote(start, local_account, shop, tmp_path):
    remember(local_account, FACT, repository="https://git.example.com/acme/shop")
    git(shop, "worktree", "add", tmp_path / "shop-hotfix")
    commit(tmp_path / "vendor/shop", {"README.md": ""})
    git(tmp_path / "vendor/shop", "remote", "add", "origin", "git@git.example.com:other/shop.git")

    folders = [shop / "web", tmp_path / "shop-hotfix", tmp_path / "vendor/shop"]

    assert [FACT in start(cwd=folder).prompt(QUESTION) for folder in folders] == [True, True, False]


def test_the_branch_and_the_files_in_hand_choose_the_memory(start, local_account):
    remember(local_account, "Amounts are rounded half up to whole cents.", paths=["web/**"])
    remember(local_account, "Amounts are rounded half to even, in cents.", paths=["api/**"])
    remember(local_account, "Amounts are rounded down to whole cents.", branches=["release/*"])
    named, touched = start(), start()
    touched.shell("cat api/pay.py", "")

    in_web = named.prompt("How are amounts rounded to cents in web/cart.js?")
    in_api = touched.prompt("How are amounts rounded to cents?")

    assert "half up" in in_web and "half to even" not in in_web and "rounded down" not in in_web
    assert "half to even" in in_api and "half up" not in in_api


def test_a_subagent_and_a_cleared_session_each_get_memory_anew(start, local_account):
    remember(local_account, FACT, FIX)
    chat = start()
    assert FACT in chat.prompt(QUESTION)

    assert "native-libs" in chat.shell("make", ERROR, failed=True, agent_id="a1")
    assert "native-libs" in chat.shell("make", ERROR, failed=True)
    chat.hook("SessionStart", source="clear")
    assert FACT in chat.prompt(QUESTION)


def test_earlier_turns_are_not_taken_and_an_interrupted_one_is(start, local_account):
    chat = start()
    chat.record_prompt("Said before hooks were set up.")
    chat.message("assistant", {"type": "text", "text": "Answered before them too."})

    chat.prompt("Rename the cart module.")
    chat.prompt("No, keep its name.")
    chat.hook("SessionEnd", reason="other")

    assert said(local_account, "No, keep its name.") == ["Rename the cart module.", "No, keep its name."]


def test_a_session_with_no_transcript_or_folder_is_still_kept_and_placed(start, local_account):
    remember(local_account, FACT, repository="git.example.com/other/shop")
    chat = start()
    chat.common = lambda: {"session_id": chat.session, "transcript_path": None}

    assert not chat.memory_in(chat.submit(QUESTION))
    chat.hook("Stop", last_assistant_message="I do not know.")

    kept = [(turn.text, turn.scope.repository) for turn in turns(local_account, "I do not know.")]
    assert kept == [(QUESTION, SHOP), ("I do not know.", SHOP)]


def test_the_turn_in_which_hooks_were_set_up_is_kept(start, local_account):
    chat = start()
    chat.record_prompt("Said before.")
    chat.record_prompt("Connect Teamlore.")
    chat.reply("Connected.")
    assert said(local_account, "Connected.") == ["Connect Teamlore.", "Connected."]


def test_retracted_memory_that_the_model_repeats_is_not_learned_again(start, local_account):
    note = local_account.client.remember(FACT).id
    chat = start()
    assert FACT in chat.prompt(QUESTION)
    local_account.client.catalog.RetractAsset(RetractAssetRequest(id=note))
    chat.reply(f"{FACT}\n\nI will tune its planner.")
    assert said(local_account, "[recalled].\n\nI will tune its planner.")[0] == QUESTION


def test_importing_the_transcript_afterwards_adds_nothing(start, local_account):
    chat = start()
    chat.prompt("We never squash release branches.")
    chat.reply("Understood.")
    turns(local_account, "Understood.")

    assert local_account.client.import_file(chat.transcript).added == 0


def test_commands_are_answered_without_the_model(start, local_account):
    chat = start()
    chat.command_reply(f"mem:remember {FACT}")
    local_account.client.wait_until_searchable()
    assert FACT in chat.prompt(QUESTION)
    assert "PostgreSQL 16" in chat.command_reply("mem:why")

    chat.command_reply("MEM:off")
    chat.prompt("The launch codename is Marmot.")
    chat.reply("Marmot it is.")

    chat.command_reply("mem:on")
    chat.prompt("Back to work.")
    chat.reply("Kept.")
    assert said(local_account, "Kept.") == ["Back to work.", "Kept."]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Codex, Cursor])
def test_a_skill_is_made_of_the_steps_that_worked(start, local_account, kind):
    chat = start(kind)
    chat.prompt("Rebuild the thumbnails.")
    chat.shell("make thumbs", "no such rule", failed=True)
    chat.shell("make thumbnails", "done")
    chat.reply("Rebuilt.")
    turns(local_account, "Rebuilt.")

    assert "Stored the Skill" in chat.command_reply("mem:create-skill")

    (skill,) = local_account.texts(kind=KIND_SKILL)
    assert "make thumbnails" in skill and "make thumbs" not in skill


def test_hooks_stand_down_where_the_proxy_or_another_client_works(start, machine, local_account):
    remember(local_account, FACT)
    url = local_account.server.url().replace("127.0.0.1", "localhost")
    (machine.home / ".codex").mkdir()
    (machine.home / ".codex/config.toml").write_text(
        f'[model_providers.t]\nbase_url = "{url}/codex/default/v1"'
    )
    proxied = [
        start(ANTHROPIC_BASE_URL=f"{url}/claude-code/default"),
        start(ANTHROPIC_BASE_URL="https://alias.example.com", ANTHROPIC_API_KEY=local_account.key),
        start(Codex, provider="t"),
    ]

    for chat in proxied:
        assert not chat.prompt(QUESTION)
        chat.reply("Through the proxy.")
    assert not start().prompt(QUESTION, cursor_version="3.20.17")

    direct = start(ANTHROPIC_BASE_URL="https://llm.example.com/claude-code", ANTHROPIC_API_KEY="other")
    assert FACT in direct.prompt(QUESTION)
    direct.reply("Direct.")
    assert said(local_account, "Direct.") == [QUESTION, "Direct."]


def test_no_input_makes_a_hook_fail(start, machine):
    chat = start()
    odd = b'{"session_id": "s", "hook_event_name": "PostToolUse", "tool_input": 3, "workspace_roots": 4}'
    for sent in (b"", b"\xff{", b"[]", b"[" * 100_000, odd):
        assert chat.run("Stop", sent) == {}
    assert chat.prompt("A lone \ud83d half and a \0 in a long prompt. " * 5_000) == "" and chat.answer == {}
