"""What the model is given and what is kept, as the upstream and the store see it."""

import json
import secrets

import pytest

from teamlore.v1 import auth_pb2, erasure_pb2
from teamlore.v1.asset_pb2 import KIND_TURN, VISIBILITY_PRIVATE, Access
from teamlore.v1.audit_pb2 import ListAuditEntriesRequest
from teamlore.v1.catalog_pb2 import RetractAssetRequest
from teamlore.v1.rollout_pb2 import RolloutRule, SetRolloutRequest
from tests.harness.people import listed, share
from tests.harness.talks import (
    DEPLOYS,
    FACT,
    QUESTION,
    Chain,
    Chat,
    Messages,
    Responses,
    assert_grows,
    drops_thinking,
    know,
    stored_texts,
    stored_turns,
)
from tests.harness.traces import sql
from tests.harness.upstream import Call, Reply

RUN = [Call("shell", {"command": "make test"})]
ERROR = "psycopg2.OperationalError: FATAL: remaining connection slots are reserved for superuser connections"


def sessions_of(turns):
    sessions = {}
    for turn in turns:
        sessions.setdefault(turn.turn.session, []).append(turn.text)
    return sorted(sessions.values())


def test_what_the_model_sees_only_grows_at_the_end(account, model, kind):
    """P1 and P2. In a mesh the requests go to both gateways."""
    know(account.client, FACT)
    model.then = Reply("Right.", thinking="")
    model.add(Reply("Checking.", RUN, thinking=""))
    talk = kind(account.server, account.key)
    talk.say(QUESTION)
    talk.give("3 passed")
    know(account.client, DEPLOYS, "Staging's PostgreSQL version is checked by the nightly job.")
    talk.say("thanks")
    talk.say("On which day do deploys to production happen?")
    talk.retry()
    first, _, thanks, deploys, retried = model.requests
    assert_grows(model.requests)
    assert FACT in first.text and deploys.text.count(FACT) == 1
    assert DEPLOYS not in thanks.text and DEPLOYS in json.dumps(deploys.messages[-1])
    assert retried.body == deploys.body and not any(map(drops_thinking, model.requests))
    assert len(first.body) - len(json.dumps(kind.body(talk.history[:1]))) < 2000


def test_a_resent_history_is_stored_once(account, model, kind):
    """C2."""
    steps = [f"Step {number}." for number in range(6)]
    replies = [Reply(step, RUN) for step in steps]
    model.add(*replies[:3], *replies[2:], "Fixed.", "Fixed again.")
    talk = kind(account.server, account.key)
    talk.say("fix the flaky cart test")
    for number in range(6):
        talk.give(f"output {number}")
        if number == 1:
            talk.retry()
    talk.say("fix the flaky cart test")
    turns = stored_turns(account.client, "Fixed again.")
    prompt = "fix the flaky cart test"
    assert [turn.text for turn in turns] == [prompt, *steps, "Fixed.", prompt, "Fixed again."]
    results = [call.result for turn in turns for call in turn.turn.tool_calls]
    assert results == [f"output {number}" for number in range(6)]
    assert {turn.turn.session for turn in turns} == {talk.session}
    queued = account.client.audit.ListAuditEntries(ListAuditEntriesRequest(method="QueueTurns")).entries
    assert max(int(entry.details.rpartition("queued=")[2]) for entry in queued) <= 4


def test_a_rollout_keeps_and_then_gives_and_never_what_was_said_before(local_account, model):
    know(local_account.client, FACT)
    talk = Messages(local_account.server, local_account.key)
    for mode in ("OFF", "CAPTURE_ONLY", "ON"):
        rule = RolloutRule(team="default", mode=f"MODE_{mode}")
        local_account.client.rollout.SetRollout(SetRolloutRequest(rule=rule))
        model.add(mode)
        talk.say(QUESTION)
    assert [FACT in each.text for each in model.requests] == [False, False, True]
    assert model.requests[0].json == talk.body(talk.history[:1]) | {"stream": True}
    assert stored_texts(local_account.client, "ON") == [QUESTION, "CAPTURE_ONLY", QUESTION, "ON"]


def test_recalled_memory_is_not_captured_again(account, model):
    """C1."""
    (fact,) = know(account.client, FACT)
    model.then = f"{FACT} Anything else?"
    for kind in (Messages, Chat, Responses) * 3:
        talk = kind(account.server, account.key)
        talk.say(QUESTION)
        assert FACT in model.requests[-1].text
    model.add("Bye.")
    talk.say("no")
    stored_turns(account.client, "Bye.")
    assert [asset.id for asset in account.versions() if FACT in asset.text] == [fact]
    assert not any("teamlore-memory" in text for text in account.texts())


def test_what_our_own_tool_returned_earlier_is_not_captured_again(local_account, model):
    model.add(Reply("Searching.", [Call("mcp__teamlore__search", {})]), "Found it.", f"{FACT} Search done.")
    talk = Messages(local_account.server, local_account.key)
    talk.say("look up staging")
    talk.give(FACT)
    talk.say("so?")
    stored_turns(local_account.client, "[recalled]. Search done.")
    assert not any(FACT in str(asset) for asset in local_account.versions())


def test_a_known_fix_arrives_with_the_error(local_account, model, kind):
    know(local_account.client, f"`{ERROR}` is fixed by restarting pgbouncer.")
    model.add(Reply("Running.", RUN * 2))
    talk = kind(local_account.server, local_account.key)
    talk.say("run the linter")
    talk.give(f"Traceback (most recent call last):\n{ERROR}", "done")
    before, after = model.requests
    assert "pgbouncer" not in before.text
    assert after.text.index("pgbouncer") > after.text.index('"done"')


@pytest.mark.parametrize("kind", [Messages, Chain])
def test_a_known_fix_needs_no_session_id(local_account, model, kind):
    know(local_account.client, f"`{ERROR}` is fixed by restarting pgbouncer.")
    model.add(Reply("Running.", RUN))
    talk = kind(local_account.server, local_account.key, session=None)
    talk.say("run the linter")
    talk.give(ERROR)
    assert ["pgbouncer" in each.text for each in model.requests] == [False, True]


def test_the_same_history_with_another_result_or_branch_is_no_retry(local_account, model):
    know(local_account.client, f"`{ERROR}` is fixed by restarting pgbouncer.", FACT, branches=["main"])
    model.add(Reply("Running.", RUN))
    talk = Chat(local_account.server, local_account.key)
    talk.say("run the linter")
    history, calls = talk.history, talk.calls
    for output in ("3 passed", ERROR, "KeyError: 7"):
        talk.history, talk.calls = history, calls
        talk.give(output)
        assert ("pgbouncer" in model.requests[-1].text) == (output == ERROR)
    for before in ([], [history[0], {"role": "assistant", "content": "No."}]):
        for branch in ("main", "next"):
            talk.history, talk.headers["teamlore-branch"] = before, branch
            talk.say(QUESTION)
            assert (FACT in model.requests[-1].text) == (branch == "main")


def test_capture_stays_off_beside_a_conversation_that_is_the_same_to_the_model(local_account, model):
    off, on = (Chat(local_account.server, local_account.key, session=None) for _ in range(2))
    model.add("Hello!", "Hello!", "Hush.", "Bye.")
    off.say("hi"), off.say("mem:off"), on.say("hi"), off.say("off the record"), on.say("bye")
    assert sessions_of(stored_turns(local_account.client, "Bye.")) == [
        ["hi", "Hello!"],
        ["hi", "Hello!", "bye", "Bye."],
    ]


def test_retracted_memory_does_not_come_back_through_the_model_s_words(local_account, model):
    (fact,) = know(local_account.client, "The launch codename is Marmot.")
    model.add("It is Marmot.", "As I said, it is Marmot.", "Bye.")
    talk = Messages(local_account.server, local_account.key)
    talk.say("What is the launch codename?")
    local_account.client.catalog.RetractAsset(RetractAssetRequest(id=fact))
    talk.say("Sorry?"), talk.say("bye")
    assert "Marmot" not in str(stored_texts(local_account.client, "Bye."))


def revoke_by_purge(company, asset_id):
    company.client("ana").erasure.PurgeAsset(erasure_pb2.PurgeAssetRequest(id=asset_id))


def revoke_by_retraction(company, asset_id):
    company.client("ana").catalog.RetractAsset(RetractAssetRequest(id=asset_id))


def revoke_by_unsharing(company, asset_id):
    share(company.client("ana"), asset_id, Access(visibility=VISIBILITY_PRIVATE))


@pytest.mark.parametrize("revoke", [revoke_by_purge, revoke_by_retraction, revoke_by_unsharing])
def test_revoked_memory_leaves_the_next_request_which_still_succeeds(company, model, revoke):
    """P2."""
    ana, _ = company.user("ana", "core"), company.user("bo", "core")
    (fact,) = know(ana, FACT, visibility="team")
    model.then = Reply("Right.", thinking="")
    talk = Messages(company.server, company.keys["bo"])
    talk.say(QUESTION)
    revoke(company, fact)
    assert talk.say("go on") == talk.say("and then") == "Right."
    assert [FACT in each.text for each in model.requests] == [True, False, False]
    assert list(map(drops_thinking, model.requests)) == [False, True, True]


def test_a_purged_session_is_given_nothing_back_and_keeps_nothing(account, model):
    know(account.client, FACT)
    model.then = Reply("Right.", thinking="")
    talk = Messages(account.server, account.key)
    talk.say(QUESTION)
    stored_turns(account.client, "Right.")
    account.client.erasure.PurgeSession(erasure_pb2.PurgeSessionRequest(session=talk.session))
    assert talk.say("go on") == talk.say("and then") == "Right."
    assert FACT not in model.requests[-1].text
    model.then = "Elsewhere."
    Chat(account.server, account.key).say("hello")
    assert stored_texts(account.client, "Elsewhere.") == ["hello", "Elsewhere."]


def test_a_turn_that_has_expired_leaves_the_conversations_that_were_given_it(account, model):
    model.then = Reply("Right.", thinking="")
    Chat(account.server, account.key).say(FACT)
    stored_turns(account.client, "Right.")
    account.client.wait_until_searchable()
    talk = Messages(account.server, account.key)
    talk.say(QUESTION)
    old = next(each.id for each in listed(account.client, kind=KIND_TURN) if each.text == FACT)
    ((number,),) = sql(account.server, f"SELECT number FROM assets WHERE id = '{old}'")
    sql(
        account.server,
        f"UPDATE versions SET said_at = 1 WHERE asset_number = {number}",
    )
    account.client.erasure.UpdateRetention(erasure_pb2.UpdateRetentionRequest(turn_days=30))
    assert talk.say("go on") == "Right."
    assert [FACT in each.text for each in model.requests[1:]] == [True, False]


def test_a_revoked_key_is_refused_from_the_next_request(company, model):
    company.user("ana", "core")
    talk = Chat(company.server, company.keys["ana"])
    for _ in company.server.gateways:
        talk.say("hello")
    company.admin.auth.DeleteUser(auth_pb2.DeleteUserRequest(name="ana"))
    for _ in company.server.gateways:
        with pytest.raises(Chat.module.AuthenticationError):
            talk.say("hello")
    assert len(model.requests) == len(company.server.gateways)


@pytest.mark.parametrize("kind", [Messages, Chat, Responses, Chain])
def test_conversations_with_no_session_that_open_alike_are_kept_apart(account, model, kind):
    know(account.client, FACT)
    one, two = (kind(account.server, account.key, session=None) for _ in range(2))
    model.add("First.", "Second.", "Red it is.", "Blue it is.", "Bye.")
    one.say(QUESTION), two.say(QUESTION), one.say("red"), two.say("blue"), one.say("bye")
    given = [each.text.count(FACT) for each in model.requests]
    assert given == ([1, 1, 0, 0, 0] if kind is Chain else [1] * 5)
    stored_turns(account.client, "Blue it is.")
    assert sessions_of(stored_turns(account.client, "Bye.")) == [
        [QUESTION, "First.", "red", "Red it is.", "bye", "Bye."],
        [QUESTION, "Second.", "blue", "Blue it is."],
    ]


def test_conversations_that_are_alike_up_to_their_second_prompt_are_kept_apart(local_account, model):
    one, two = (Chat(local_account.server, local_account.key, session=None) for _ in range(2))
    model.add("Hello!", "Hello!", "Red it is.", "Blue it is.")
    one.say("hi"), two.say("hi"), one.say("red"), two.say("blue")
    stored_turns(local_account.client, "Red it is.")
    assert sessions_of(stored_turns(local_account.client, "Blue it is.")) == [
        ["hi", "Hello!", "blue", "Blue it is."],
        ["hi", "Hello!", "red", "Red it is."],
    ]


def test_headers_say_where_and_as_whom(local_company, model):
    company = local_company
    company.user("ana", "core"), company.user("ana", "web")
    know(
        company.client("ana", team="core"),
        FACT,
        repository="git.example.com/acme/shop",
        branches=["release/*"],
    )
    here = {"teamlore-repository": "git@git.example.com:acme/shop.git", "teamlore-branch": "release/2"}
    for others, is_given in (
        ({"teamlore-branch": "main"}, False),
        ({"teamlore-repository": "git.example.com/acme/blog"}, False),
        ({"x-team-id": "web"}, False),
        ({}, True),
    ):
        model.then = f"Given: {is_given}."
        Chat(company.server, company.keys["ana"], headers=here | others).say(QUESTION)
        assert (FACT in model.requests[-1].text) == is_given, others
    (turn,) = (each for each in stored_turns(company.client("ana"), model.then) if each.text == model.then)
    origin = turn.provenance.origin
    assert (turn.scope.repository, origin.branch, origin.format) == (
        "git.example.com/acme/shop",
        "release/2",
        "opencode",
    )
    with pytest.raises(Chat.module.PermissionDeniedError, match="not in a team"):
        Chat(company.server, company.keys["ana"], headers={"teamlore-team": "sales"}).say(QUESTION)


def test_compaction_sees_the_memory_and_is_not_kept(local_account, model):
    know(local_account.client, FACT)
    talk = Responses(local_account.server, local_account.key)
    talk.say(QUESTION)
    talk.sdk.responses.compact(model="m", input=talk.history)
    assert FACT in model.requests[-1].text
    model.then = "Bye."
    talk.say("bye")
    assert stored_texts(local_account.client, "Bye.") == [QUESTION, "ok", "bye", "Bye."]


def test_metrics_count_requests_and_memory(local_account, model):
    def read():
        metric = local_account.server.auth.metric
        counts = (metric("teamlore_proxy_requests_total", protocol="chat", outcome=each) for each in outcomes)
        return [
            *counts,
            metric("teamlore_proxy_added_seconds_count"),
            metric("teamlore_proxy_injected_tokens_total"),
        ]

    know(local_account.client, FACT)
    outcomes = ("command", "upstream_error", "refused")
    before, talk = read(), Chat(local_account.server, local_account.key, stream=False)
    model.add("ok", Reply(status=500))
    talk.say(QUESTION), talk.say("mem:help")
    for each in (talk, Chat(local_account.server, "sk-mem-unknown")):
        with pytest.raises(Chat.module.APIStatusError):
            each.say("again")
    *counts, tokens = (now - then for now, then in zip(read(), before, strict=True))
    assert counts == [1, 1, 1, 2] and tokens > 10


def test_one_trace_follows_a_request_to_the_ledger_and_the_queue(mesh, collector, model):
    trace_id = secrets.token_hex(16)
    Chat(mesh, mesh.new_instance(), headers={"traceparent": f"00-{trace_id}-{'1' * 16}-01"}).say(QUESTION)
    collector.wait_for(
        trace_id, dict.fromkeys(["gateway/PrepareTurn", "gateway/QueueTurns"], "gateway/proxy")
    )
    assert "PostgreSQL" not in str(collector.trace(trace_id))
