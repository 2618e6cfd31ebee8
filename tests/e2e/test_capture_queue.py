"""QueueTurns, through which the proxy and hooks keep a conversation."""

import json

from teamlore.v1.asset_pb2 import KIND_TURN, TURN_ROLE_ASSISTANT, TURN_ROLE_USER, Origin, ToolCall
from teamlore.v1.ingest_pb2 import CapturedTurn, QueueTurnsRequest
from teamlore.v1.session_pb2 import UpdateSessionRequest
from tests.harness.account import Account
from tests.harness.histories import requests_for
from tests.harness.people import reason
from tests.harness.waiting import wait_until

TOKEN = "ghp_" + "Zr8Kq2Lm9Xv4Tb7Nc1Hd6Jf3Gs5Wp0YeAu2i"


def prompt(text, id):
    return CapturedTurn(role=TURN_ROLE_USER, text=text, id=str(id))


def reply(text, id, *calls):
    return CapturedTurn(role=TURN_ROLE_ASSISTANT, text=text, id=str(id), tool_calls=calls)


def queue(account, *turns, session="s", **fields):
    return account.client.ingest.QueueTurns(QueueTurnsRequest(session=session, turns=turns, **fields)).queued


def stored(account, count):
    wait_until(lambda: len(account.assets(kind=KIND_TURN)) >= count)
    return sorted(account.assets(kind=KIND_TURN), key=lambda asset: asset.turn.position)


def test_turns_are_stored_once_and_in_order(account):
    turns = [prompt(f"Step {number}", number) for number in range(12)]
    for end in range(1, len(turns) + 1):
        queue(account, *turns[max(end - 2, 0) : end], repository="git@git.example:Shop/web.git")
    kept = stored(account, len(turns))
    assert [asset.text for asset in kept] == [turn.text for turn in turns]
    assert {asset.scope.repository for asset in kept} == {"git.example/shop/web"}


def test_turns_wait_through_an_outage_of_catalog_and_a_kill_of_ingest(mesh):
    with Account(mesh) as account:
        with mesh.without("catalog"):
            assert queue(account, prompt(f"The token is {TOKEN}", 0)) == 1
            assert queue(account, reply("I will not use it.", 1)) == 1
            mesh.process_of("ingest").stop(kill=True)
        first, second = stored(account, 2)
        assert first.text.startswith("The token is ") and TOKEN not in first.text
        assert second.text == "I will not use it."
        assert first.provenance.said_time.ToMicroseconds() < second.provenance.said_time.ToMicroseconds()


def test_an_echo_is_not_kept_but_a_person_s_own_words_are(local_account):
    local_account.client.remember("Staging runs PostgreSQL 16.")
    pack = local_account.client.pack("Which PostgreSQL does staging run?").text
    looked_up = ToolCall(name="mcp__teamlore__search_memory", result="> Deploys are on Thursdays.")
    turns = [
        reply("Staging runs PostgreSQL 16.", 0),
        reply("", 1, looked_up),
        reply("Deploys are on Thursdays, so we have two days.", 2),
        prompt("Staging runs PostgreSQL 16.", 3),
    ]
    assert queue(local_account, *turns, recalled=[pack]) == 3
    kept = stored(local_account, 3)
    assert [asset.text for asset in kept] == ["", "[recalled], so we have two days.", turns[3].text]
    assert kept[0].turn.tool_calls[0].result == ""


def test_a_reply_that_comes_again_with_its_results_does_not_get_its_echo_back(local_account):
    said = "Staging runs PostgreSQL 16, so I will test MERGE."
    queue(local_account, reply(said, 0, ToolCall(name="psql")), recalled=["> Staging runs PostgreSQL 16."])
    queue(local_account, reply(said, 0, ToolCall(name="psql", result="MERGE 1")), prompt("Good.", 1))
    turn, _ = stored(local_account, 2)
    assert (turn.text, turn.turn.tool_calls[0].result) == ("[recalled], so I will test MERGE.", "MERGE 1")


def test_an_echo_does_not_hide_a_secret(local_account):
    said = "Connect to the staging database with password=Zr8Kq2Lm9Xv4Tb7N today."
    queue(local_account, reply(said, 0), recalled=["> Connect to the staging database with password auth."])
    assert "Zr8Kq2" not in stored(local_account, 1)[0].text


def test_nothing_is_queued_while_capture_is_off(local_account):
    local_account.client.sessions.UpdateSession(UpdateSessionRequest(session="quiet", captured=False))
    assert queue(local_account, prompt("Off the record.", 0), session="quiet") == 0
    assert queue(local_account, prompt("On the record.", 0)) == 1
    assert [asset.text for asset in stored(local_account, 1)] == ["On the record."]


def test_a_turn_that_a_hook_sent_is_known_to_an_import_of_its_history(local_account):
    said = "We never squash release branches."
    queue(local_account, prompt(said, "claude-code:u1"), origin=Origin(format="claude-code"))
    stored(local_account, 1)
    line = {"type": "user", "uuid": "u1", "parentUuid": None, "sessionId": "s"}
    line |= {"timestamp": "2026-03-01T10:00:00Z", "message": {"role": "user", "content": said}}
    imported = local_account.client.ingest.ImportFile(requests_for("s.jsonl", json.dumps(line)))
    assert (imported.format, imported.added, imported.known) == ("claude-code", 0, 1)


def test_a_bad_turn_is_refused_at_once(local_account):
    assert reason(queue, local_account, CapturedTurn(text="Who said this?")) == "INVALID_ARGUMENT"
    assert reason(queue, local_account, prompt("In no session.", 0), session="") == "INVALID_ARGUMENT"
