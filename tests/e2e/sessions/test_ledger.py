"""What a conversation was given comes back unchanged, and it is given only what is new."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from teamlore.v1 import session_pb2 as pb
from teamlore.v1.audit_pb2 import ListAuditEntriesRequest
from teamlore.v1.receipt_pb2 import GetReceiptRequest, ListReceiptsRequest
from tests.harness.conversations import ABOUT_DEPLOY, ABOUT_RETRY, DEPLOY, RETRY, RULE, Chat, bound, shared
from tests.harness.deployments import Embedded
from tests.harness.governing import edit, settled
from tests.harness.people import Company, caller, failure
from tests.harness.traces import replicas, sql
from tests.harness.waiting import wait_until

ERROR = "sqlalchemy.exc.OperationalError: (sqlite3.OperationalError) no such table: invoice_lines"
FIX = f"`{ERROR}` means that the test database is stale. Run make reset-db."


def packs_built(client):
    return len(client.audit.ListAuditEntries(ListAuditEntriesRequest(method="BuildPack")).entries)


def age(company, table, days):
    ours = f"SELECT key FROM conversations WHERE owner_id = '{caller(company.admin).id}'"
    sql(
        company.server,
        f"UPDATE {table} SET at = at - {days * 86_400 * 10**6} WHERE conversation_key IN ({ours})",
    )


def test_injections_only_grow_at_the_end_on_every_replica(company):
    admin = company.admin
    retry, _, _ = shared(admin, RETRY), shared(admin, DEPLOY), bound(admin)
    clients = [settled(each) for each in company.on_every_replica("admin")]
    chat = Chat(admin)
    first = chat.say(ABOUT_RETRY)
    assert RETRY in first and RULE in first and DEPLOY not in first
    receipt = admin.receipts.GetReceipt(GetReceiptRequest(receipt_id=chat.reply.injections[0].receipt_id))
    assert retry in {item.asset_id for item in receipt.items}

    chat.client = clients[-1]
    assert (chat.tool(), chat.say(ABOUT_RETRY), chat.shown) == ("", "", first)
    second = chat.say(ABOUT_DEPLOY)
    assert DEPLOY in second and RULE not in second
    for client in clients:
        reply = chat.but(client=client).replay()
        given = [(each.anchor, each.text) for each in reply.injections]
        assert given == [(chat.anchors[0], first), (chat.anchors[3], second)]
        assert not reply.withdrawn


def test_requests_that_race_get_one_answer(company):
    shared(company.admin, RETRY), shared(company.admin, DEPLOY)
    clients = [settled(each) for each in company.on_every_replica("admin")] * 3
    for session in (None, ""):
        chat = Chat(company.admin, session)
        for prompt in (ABOUT_RETRY, ABOUT_DEPLOY):
            with ThreadPoolExecutor(len(clients)) as pool:
                rivals = [chat.but(client=client) for client in clients]
                replies = list(pool.map(Chat.send, rivals, [prompt] * len(rivals)))
            assert chat.say(prompt)
            assert all(reply == chat.reply for reply in replies)  # the receipts too


def test_a_retry_gets_what_its_first_try_got_even_if_that_was_nothing(firm):
    chat = Chat(firm.admin)
    assert not chat.send(ABOUT_RETRY).injections
    shared(firm.admin, RETRY)
    assert chat.say(ABOUT_RETRY) == ""
    chat.send(ABOUT_RETRY)
    new = chat.new
    assert RETRY in new
    shared(firm.admin, "Payment webhooks are retried by the dunning worker.")
    assert (chat.say(ABOUT_RETRY), [each.anchor for each in chat.reply.injections]) == (new, chat.anchors[1:])


def test_a_tool_round_is_searched_only_for_an_error(firm):
    shared(firm.admin, FIX)
    chat = Chat(firm.admin)
    assert chat.say("hello") == ""
    assert (chat.tool("def total(): return 0"), chat.tool("12 passed"), packs_built(firm.admin)) == (
        "",
        "",
        1,
    )
    assert "make reset-db" in chat.tool(f"Traceback (most recent call last):\n{ERROR}\n")
    assert chat.tool(ERROR) == ""


def test_an_edit_leaves_the_old_text_and_comes_with_the_next_prompt(firm):
    note = shared(firm.admin, RETRY)
    chat = Chat(firm.admin)
    first = chat.say(ABOUT_RETRY)
    edit(firm.admin, note, text=RETRY.replace("five", "nine"))
    assert chat.tool() == ""
    assert "nine times" in chat.say("thanks, go on")
    assert (chat.reply.injections[0].text, chat.reply.withdrawn) == (first, False)
    assert chat.say("and again") == ""


def test_the_ledger_is_the_callers_own(firm):
    bo = firm.user("bo", "default")
    firm.admin.remember(RETRY)
    chat = Chat(settled(firm.admin))
    assert RETRY in chat.say(ABOUT_RETRY)
    link = pb.LinkAnswerRequest(conversation=chat.reply.conversation, anchor=chat.anchor, link="mine")
    bo.sessions.LinkAnswer(link)
    for request in (
        {"link": "mine", "whole_session": True},
        {"session": chat.session, "anchors": chat.anchors},
    ):
        assert not bo.sessions.PrepareTurn(pb.PrepareTurnRequest(**request)).injections


@pytest.mark.parametrize("session", ["", "fixed"])
def test_conversations_that_open_alike_each_get_the_days_memory_and_keep_it(firm, session):
    note = shared(firm.admin, RETRY)
    older, newer = Chat(firm.admin, session), Chat(firm.admin, session)
    first = older.say(ABOUT_RETRY)
    older.say("why?")
    age(firm, "places", days=3)
    edit(firm.admin, note, text=RETRY.replace("five", "nine"))
    settled(firm.admin)
    today = newer.say(ABOUT_RETRY)
    assert "five times" in first and "nine times" in today
    for chat, own, prompt in ((newer, today, "how?"), (older, first, "thanks"), (newer, today, "go on")):
        chat.say(prompt)
        assert chat.reply.injections[0].text == own
    assert (older.reply.session == newer.reply.session) == bool(session)


def test_with_no_session_the_answers_tell_conversations_apart(firm):
    older, newer = Chat(firm.admin, ""), Chat(firm.admin, "")
    assert older.say(ABOUT_RETRY, answer="I do not know.") == ""
    shared(firm.admin, RETRY)
    assert RETRY in newer.say(ABOUT_RETRY, answer="Five times.")
    sessions = older.reply.session, newer.reply.session
    older.tool(), newer.tool()
    assert (older.shown, RETRY in newer.shown) == ("", True)
    assert (older.reply.session, newer.reply.session) == sessions and len(set(sessions)) == 2


def test_with_no_session_another_repository_is_no_retry(firm):
    shared(firm.admin, RETRY, repository="acme/shop")
    assert Chat(firm.admin, "", repository="acme/shop").send(ABOUT_RETRY).injections
    assert not Chat(firm.admin, "", repository="acme/blog").send(ABOUT_RETRY).injections


def test_a_fork_keeps_the_history_and_the_choices_and_goes_its_own_way(firm):
    shared(firm.admin, RETRY), shared(firm.admin, DEPLOY)
    parent = Chat(firm.admin)
    first = parent.say(ABOUT_RETRY)
    parent.update(captured=False)
    fork = parent.but(session="forked")
    assert DEPLOY in fork.say(ABOUT_DEPLOY) and fork.reply.injections[0].text == first
    assert not firm.admin.sessions.GetSession(pb.GetSessionRequest(session="forked")).captured
    parent.tool()
    assert parent.shown == first


def test_a_subagent_or_a_compacted_history_gets_the_rules_again(firm):
    bound(firm.admin), shared(firm.admin, RETRY)
    main = Chat(firm.admin)
    first = main.say(ABOUT_RETRY)
    subagent, compacted = Chat(firm.admin, main.session), Chat(firm.admin, main.session)
    assert RULE in subagent.say("list the tests")
    assert RULE in compacted.tool() and compacted.tool() == ""
    assert RETRY in compacted.say(ABOUT_RETRY) and RULE not in compacted.new
    assert (main.tool(), main.shown) == ("", first)


def test_a_place_that_the_ledger_missed_loses_nothing_before_it(firm):
    shared(firm.admin, RETRY)
    chat = Chat(firm.admin)
    first = chat.say(ABOUT_RETRY)
    chat.anchors += [f"missed-{number}" for number in range(3000)]
    assert (chat.say(ABOUT_RETRY), chat.shown, chat.reply.kept_since) == ("", first, chat.anchor)


def test_another_branch_brings_its_own_rules(firm):
    bound(firm.admin, branches=["release/*"])
    chat = Chat(firm.admin, branch="main")
    assert chat.say("hello") == ""
    chat.situation = {"branch": "release/4"}
    assert RULE in chat.say("go on")


def test_a_chain_of_stored_responses_is_followed_by_its_links(firm):
    shared(firm.admin, RETRY)
    sessions = firm.admin.sessions
    first = sessions.PrepareTurn(pb.PrepareTurnRequest(anchor="one", prompt=ABOUT_RETRY))
    sessions.LinkAnswer(pb.LinkAnswerRequest(conversation=first.conversation, anchor="one", link="resp_1"))
    going_on = pb.PrepareTurnRequest(whole_session=True, link="resp_1", anchor="two", prompt=ABOUT_RETRY)
    second = sessions.PrepareTurn(going_on)
    assert (second.session, second.injections, second.kept_since) == (first.session, first.injections, "one")


def test_a_hooks_session_is_given_nothing_twice_until_it_starts_anew(firm):
    bound(firm.admin), shared(firm.admin, RETRY)

    def given(anchor, prompt):
        request = pb.PrepareTurnRequest(session="s", whole_session=True, anchor=anchor, prompt=prompt)
        return {each.anchor: each.text for each in firm.admin.sessions.PrepareTurn(request).injections}

    first = given("1", ABOUT_RETRY)
    assert RULE in first["1"] and given("2", ABOUT_RETRY) == given("", "") == first
    firm.admin.sessions.UpdateSession(pb.UpdateSessionRequest(session="s", sync=True))
    assert given("3", ABOUT_RETRY) == {"3": first["1"]}


def test_bad_input_is_refused_and_leaves_nothing(firm):
    for fields, expected, clue in [
        ({"anchor": "what a person typed"}, "INVALID_ARGUMENT", "anchor"),
        ({"link": "x" * 129}, "INVALID_ARGUMENT", "link"),
        ({"anchor": "a", "session": "s" * 1001}, "INVALID_ARGUMENT", "1,000"),
        ({"anchor": "a", "anchors": ["a"] * 50_001}, "TOO_LARGE", "50,000"),
        ({"anchor": "a", "situation": {"branch": "b" * 1001}}, "TOO_LARGE", "1,000"),
    ]:
        error = failure(firm.admin.sessions.PrepareTurn, pb.PrepareTurnRequest(prompt="hello", **fields))
        assert error.reason == expected and clue in error.message
    assert not firm.admin.receipts.ListReceipts(ListReceiptsRequest()).receipts


@pytest.mark.slow
def test_a_kill_loses_nothing_and_a_start_forgets_what_is_old(tmp_path):
    with Embedded(tmp_path) as server, Company(server) as company:
        shared(company.admin, RETRY)
        idle, active = Chat(company.admin), Chat(company.admin)
        idle.say(f"Say, {ABOUT_RETRY}")
        first = active.say(ABOUT_RETRY)
        age(company, "places", days=92)
        active.tool()
        with server.without("catalog"):
            pass
        wait_until(lambda: server.auth.metric("teamlore_ledger_forgotten_total") == 1)
        assert [each.text for each in active.replay().injections] == [first]
        counts = [sql(server, f"SELECT count(*) FROM {name}") for name in ("places", "injections")]
        assert counts == [[(1,)], [(1,)]]


def test_while_retrieval_hangs_the_ledger_is_replayed_and_the_first_pack_is_owed(mesh):
    with Company(mesh) as company:
        shared(company.admin, RETRY), bound(company.admin)
        going, new = Chat(company.admin), Chat(company.admin)
        for client in company.on_every_replica("admin"):
            settled(client)
        first = going.say(ABOUT_RETRY)
        with ExitStack() as outage:
            for replica in replicas(mesh):
                outage.enter_context(replica.frozen())
            assert (going.say(ABOUT_DEPLOY), going.shown, going.reply.retrieval_failed) == ("", first, True)
            assert (going.tool(), going.shown, going.reply.retrieval_failed) == ("", first, False)
            assert (new.say("hello"), new.reply.retrieval_failed) == ("", True)
        wait_until(lambda: not Chat(company.admin).send("hello").retrieval_failed)
        assert RETRY in new.say(ABOUT_RETRY) and RULE in new.new
        assert [each.anchor for each in new.reply.injections] == [new.anchor]
