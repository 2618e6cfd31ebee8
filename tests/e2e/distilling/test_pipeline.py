"""Conversations are distilled by whichever door they came, and `import` waits for it."""

from teamlore.client import AsyncClient
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_TURN
from teamlore.v1.distill_pb2 import GetDistillStatusRequest, RerunDistillingRequest
from tests.harness.account import error_line
from tests.harness.distilling import atoms, distilled, say, turn_off
from tests.harness.governing import do
from tests.harness.histories import chat, write
from tests.harness.hooks import PATIENT, ClaudeCode, Machine
from tests.harness.people import Company, exported, get, listed, reason
from tests.harness.talks import Chat, Messages, stored_turns
from tests.harness.traces import sql
from tests.harness.waiting import wait_until
from tests.ingest.formats_support import claude, jsonl, result, text, use

RULE = "We never squash release branches."
FACT = "Staging always runs PostgreSQL 16 behind the bastion host."
QUESTION = "Which PostgreSQL version does staging run?"


def texts(assets):
    return sorted(asset.text for asset in assets)


def rerun(client, **which):
    return client.distilling.RerunDistilling(RerunDistillingRequest(**which)).queued


def status(client):
    return client.distilling.GetDistillStatus(GetDistillStatusRequest())


def test_import_returns_with_atoms_that_can_be_found_and_says_so(local_account, tmp_path):
    history = write(tmp_path / "chat.jsonl", chat(RULE, "thanks!"))
    assert "Distilled 1 atom" in local_account.output("import", history)
    assert RULE in [
        each.text for each in local_account.client.search("squash").items if each.kind == KIND_ATOM
    ]
    assert "Distilled" not in local_account.output("import", history)
    assert "0 pending, 0 retrying, 0 failed.\nFrom 1 task: 1 atom" in local_account.output(
        "distill", "status"
    )


def test_failed_work_is_reported_and_an_admin_reruns_everyones(embedded, local_account, tmp_path):
    with Company(embedded) as company:
        ana = company.user("ana", "web")
        [turn] = say(ana, RULE, session="releases")
        its = f"thread_id = (SELECT thread_id FROM assets WHERE id = '{turn}')"
        sql(
            embedded, f"UPDATE distill_jobs SET problem = 'it broke', attempts = 3, resume_at = 0 WHERE {its}"
        )
        as_ana = {"TEAMLORE_KEY": company.keys["ana"]}

        imported = local_account.run("import", write(tmp_path / "chat.jsonl", chat(FACT)), **as_ana)
        assert imported.returncode == 0 and "failed for 1 conversation: it broke" in imported.stderr
        assert "distill rerun" in error_line(local_account.run("distill", "wait", **as_ana))
        assert [each.session for each in status(ana).problems] == ["releases"]
        wait_until(lambda: embedded.auth.metric("teamlore_undistilled_conversations"))

        assert not status(company.admin).problems
        assert reason(rerun, ana, everyone=True) == "NOT_ALLOWED"
        assert (rerun(local_account.client, everyone=True), rerun(company.admin, everyone=True)) == (0, 1)
        assert distilled(ana).made.atoms == 2


def test_a_proxied_conversation_is_distilled_with_nobody_waiting(account, upstream):
    upstream.script(then="Understood.")
    Messages(account.server, account.key).say(RULE)
    assert texts(wait_until(lambda: atoms(account.client), 30)) == [RULE]


async def test_the_asyncio_client_waits_too(local_account):
    say(local_account.client, RULE, wait=False)
    async with AsyncClient(local_account.server.url(), local_account.key) as client:
        assert (await client.wait_until_distilled()).made.atoms == 1


def test_each_owner_has_their_own_work_and_a_rerun_adds_nothing(company):
    ana, bo, bot = company.user("ana", "web"), company.user("bo", "web"), company.agent("bot", "web")
    say(ana, RULE, session="releases")
    say(bot, FACT)
    before = exported(ana)

    assert [(atom.owner, atom.text) for atom in atoms(bot)] == [("bot", FACT)]
    assert (status(bo).tasks, rerun(bo, all=True), reason(rerun, bo, session="releases")) == (
        0,
        0,
        "NOT_FOUND",
    )
    assert reason(rerun, ana, session="releases", all=True) == "INVALID_ARGUMENT"
    assert (rerun(ana), rerun(ana, session="releases"), rerun(ana, all=True)) == (0, 1, 1)
    assert distilled(ana).tasks == 1
    assert [(each.id, each.version) for each in exported(ana)] == [(each.id, each.version) for each in before]


def test_a_team_with_distilling_off_keeps_raw_turns_until_it_asks(embedded):
    with Company(embedded) as company:
        ana = company.user("ana", "web")
        turn_off(company, "web")
        say(ana, RULE)
        assert (atoms(ana), status(ana).teams_off, reason(rerun, ana)) == ([], ["web"], "WRONG_STATE")

        turn_off(company, "web", off=False)
        assert rerun(ana) == 1 and distilled(ana).made.atoms == 1


def test_a_retracted_turn_is_no_source(embedded):
    with Company(embedded) as company:
        ana = company.user("ana", "web")
        turn_off(company, "web")
        wrong, _ = say(ana, FACT, RULE)
        do(ana, "Retract", wrong)
        turn_off(company, "web", off=False)
        rerun(ana, all=True)
        distilled(ana)
        assert texts(atoms(ana)) == [RULE]


def test_a_history_that_is_imported_again_with_a_scope_and_readers_moves_its_atoms(embedded, tmp_path):
    with Company(embedded) as company:
        ana, bo = company.user("ana", "web"), company.user("bo", "web")
        history = write(tmp_path / "chat.jsonl", chat(RULE))
        for options in ({}, {"visibility": "team", "repository": "acme/shop"}):
            ana.import_file(history, **options)
            distilled(ana)
        assert [(atom.text, atom.scope.repository) for atom in atoms(ana)] == [(RULE, "acme/shop")]
        assert texts(atoms(bo)) == [RULE]


def test_a_restored_export_is_not_doubled_and_leads_back_to_its_turns(embedded, local_account, tmp_path):
    say(local_account.client, RULE, session="releases")
    export = write(tmp_path / "export.jsonl", local_account.output("export"))
    with Company(embedded) as company:
        new = company.admin
        new.import_file(export)
        distilled(new)
        [atom] = listed(new, kind=KIND_ATOM)
        assert [get(new, each).kind for each in atom.provenance.derived_from] == [KIND_TURN]

        say(new, FACT, session="releases")
        assert texts(listed(new, kind=KIND_ATOM)) == [FACT, RULE]
        rerun(new, all=True)
        distilled(new)
        assert texts(listed(new, kind=KIND_ATOM)) == [FACT, RULE]


def test_memory_that_is_repeated_in_ten_sessions_gains_nothing(local_account, upstream, tmp_path):
    """C1, through the proxy, hooks and imported histories."""
    client = local_account.client
    say(client, FACT, at="2020-01-01T09:00:00+00:00")
    [before] = [get(client, atom.id) for atom in atoms(client)]
    echo, assent = f"{FACT} I will tune its planner.", "Yes, that's right."

    script = upstream.script(then=echo)
    for kind in (Messages, Chat) * 2:
        talk = kind(local_account.server, local_account.key)
        talk.say(QUESTION)
        assert FACT in script.requests[-1].text
        talk.say(assent)

    machine = Machine(tmp_path / "home", local_account.variables)
    machine.connect(ClaudeCode.name, "--yes", *PATIENT)
    hooked = ClaudeCode(machine, tmp_path)
    pack = hooked.prompt(QUESTION)
    assert FACT in pack
    hooked.reply(f"{echo} Hooked.")
    stored_turns(client, "[recalled]. I will tune its planner. Hooked.")
    again = client.import_file(hooked.transcript)
    assert (again.added, again.updated) == (0, 0)

    attachment = {"type": "hook_additional_context", "content": [pack]}
    ways = [
        [claude("user", "b", text(f"<system-reminder>\n{pack}\n</system-reminder>"))],
        [{"type": "attachment", "uuid": "b", "attachment": attachment}],
        [claude("assistant", "b", use("1", "mcp__teamlore__search")), claude("user", "c", result("1", FACT))],
    ]
    for number in range(5):
        records = [
            claude("user", "a", text(QUESTION)),
            *ways[number % 3],
            claude("assistant", "d", text(echo)),
        ]
        records.append(claude("user", "e", text(assent)))
        named = [each | {"sessionId": f"s{number}", "uuid": f"{each['uuid']}{number}"} for each in records]
        assert client.import_file(write(tmp_path / f"{number}.jsonl", jsonl(*named))).added >= 3

    distilled(client)
    [after] = [get(client, atom.id) for atom in atoms(client)]
    assert (after.id, after.provenance) == (before.id, before.provenance)
    holders = {each.id for each in exported(client) if "PostgreSQL 16" in str(each)}
    assert {each for each in holders if get(client, each).kind == KIND_TURN} == {
        *before.provenance.derived_from
    }
