"""The `mem:` commands, typed in a chat."""

import re

import pytest
import yaml

from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_SKILL, VISIBILITY_PRIVATE
from teamlore.v1.auth_pb2 import CreateTaskRequest, Task
from tests.harness.people import get
from tests.harness.talks import (
    DEPLOYS,
    FACT,
    QUESTION,
    Chain,
    Chat,
    Messages,
    Responses,
    assert_grows,
    know,
    stored_texts,
    stored_turns,
)
from tests.harness.upstream import Call, Reply

SHOP = {"teamlore-repository": "git@git.example.com:acme/shop.git"}


@pytest.fixture
def talk(local_account, model):
    return Messages(local_account.server, local_account.key, headers=SHOP)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("kind", [Messages, Chat, Responses, Chain])
def test_commands_never_reach_the_model_or_the_store(local_account, model, kind, stream):
    talk = kind(local_account.server, local_account.key, stream=stream)
    model.add(Reply("One.", thinking=""), "Two.")
    assert "mem:remember" in talk.say("MEM:Help")
    talk.say("hello")
    assert "no such command" in talk.say("mem:forget it all")
    talk.say("go on")
    assert len(model.requests) == 2 and not any("mem:" in each.text.lower() for each in model.requests)
    if kind is not Chain:
        assert_grows(model.requests)
    assert stored_texts(local_account.client, "Two.") == ["hello", "One.", "go on", "Two."]


@pytest.mark.parametrize("opens_with_it", [True, pytest.param(False, marks=pytest.mark.slow_in_a_mesh)])
@pytest.mark.parametrize(("kind", "session"), [(Messages, True), (Chat, None), (Chain, None)])
def test_what_is_said_while_capture_is_off_is_never_kept(account, model, kind, session, opens_with_it):
    know(account.client, FACT)
    talk = kind(account.server, account.key, session=session)
    before = [] if opens_with_it else ["hello", talk.say("hello")]
    assert "not kept" in talk.say("mem:off")
    model.add(Reply("Private.", [Call("shell", {})]), "Private too.", "Bye.", "Bye again.")
    talk.say(f"Between us: {QUESTION}")
    assert FACT in model.requests[-1].text
    talk.give("private output")
    assert "kept from now on" in talk.say("Mem:ON")
    talk.say("bye"), talk.say("bye again")
    turns = stored_turns(account.client, "Bye again.")
    assert [turn.text for turn in turns] == [*before, "bye", "Bye.", "bye again", "Bye again."]
    assert len({turn.turn.session for turn in turns}) == 1


def test_remember_stores_a_private_fact_once(local_account, talk):
    answer = talk.say(f"mem:remember {FACT}\nIt has two replicas.")
    assert talk.retry() == answer
    (atom,) = local_account.assets(kind=KIND_ATOM)
    assert atom.id in answer and atom.text == f"{FACT}\nIt has two replicas."
    assert (atom.access.visibility, atom.scope.repository) == (
        VISIBILITY_PRIVATE,
        "git.example.com/acme/shop",
    )
    assert "mem:remember TEXT" in talk.say("mem:remember")


def test_why_lists_what_was_given_and_wrong_reports_it(local_account, talk):
    fact, deploys = know(local_account.client, FACT, DEPLOYS)
    assert "no memory" in talk.say("mem:why") and "no memory" in talk.say("mem:wrong")
    talk.say(QUESTION), talk.say("On which day do deploys to production happen?")
    why = talk.say("mem:why")
    assert f"1. {DEPLOYS} ({deploys})" in why and f"2. {FACT} ({fact})" in why and "keyword" in why
    assert all("Which one?" in talk.say(f"mem:wrong {rest}") for rest in ("", "3", "it is old"))
    assert FACT in talk.say("mem:wrong 2 it is 17 now")
    assert [get(local_account.client, each).standing.rejections for each in (fact, deploys)] == [1, 0]


def test_sync_gives_the_next_prompt_the_newest_versions(local_account, model, talk):
    know(local_account.client, FACT)
    talk.say(QUESTION)
    know(local_account.client, "The PostgreSQL of staging runs on two replicas.")
    assert "whole pack" in talk.say("mem:sync")
    talk.say(QUESTION)
    assert "two replicas" in model.requests[-1].text
    assert_grows(model.requests)


def test_use_changes_whom_the_session_acts_as(local_company, model):
    company = local_company
    company.user("ana", "core"), company.user("ana", "web"), company.agent("bot", "web", users=["ana"])
    web = company.client("ana", team="web")
    task = web.auth.CreateTask(CreateTaskRequest(task=Task(goal="Ship"))).id
    know(company.client("ana", team="core"), FACT)
    talk = Chat(company.server, company.keys["ana"])
    assert talk.say("mem:use").startswith("All your teams (it writes in core), no agent, no task")
    assert talk.say("mem:use TEAM Web").startswith("Team web, no agent, no task")
    assert talk.say(f"mem:use agent bot task {task}").startswith(f"Team web, agent bot, task {task}")
    assert talk.say("mem:use task none").startswith("Team web, agent bot, no task")
    assert talk.say("mem:use team sales").startswith("Nothing was done")
    assert "mem:use team NAME" in talk.say("mem:use web")
    talk.say(QUESTION), talk.say(f"mem:remember {DEPLOYS}")
    assert FACT not in model.requests[-1].text
    assert {turn.team for turn in stored_turns(web, "ok")} == {"web"}
    assert DEPLOYS in [item.text for item in web.search("deploys").items]
    assert talk.say("mem:use defaults").startswith("All your teams")


def test_create_skill_stores_the_steps_that_worked(local_account, model, talk):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    assert "no tool step" in talk.say("mem:create-skill")
    steps = [
        (Call("Bash", {"command": "make wrong"}), "Exit code: 2"),
        (Call("TodoWrite", {"todos": []}), "ok"),
        (Call("Edit", {"file_path": "certs.tf", "new_string": "x" * 5000}), "edited"),
        (Call("Bash", {"command": f"GITHUB_TOKEN={secret} make rotate"}), "rotated"),
    ]
    model.add(*(Reply("Next.", [call]) for call, _ in steps))
    talk.say('Rotate the "staging" certificate: it expires')
    for _, output in steps:
        talk.give(output)
    for command in ("mem:create-skill", "mem:create-skill", "mem:create-skill 证书过期时"):
        assert "with 2 steps" in talk.say(command)
    skills = sorted(local_account.assets(kind=KIND_SKILL), key=lambda skill: skill.title)
    fronts = [yaml.safe_load(skill.text.split("---\n")[1]) for skill in skills]
    name = "rotate-the-staging-certificate-it-expires"
    assert [front["name"] for front in fronts[:2]] == [name, f"{name}-2"]
    assert re.fullmatch("[a-z0-9-]+", fronts[2]["name"]) and "证书过期时" in fronts[2]["description"]
    text = skills[0].text
    assert skills[0].access.visibility == VISIBILITY_PRIVATE
    assert text.index("certs.tf") < text.index("make rotate") and len(text) < 1000
    assert not any(each in text for each in ("make wrong", "Todo", secret))
