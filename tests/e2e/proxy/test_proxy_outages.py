"""A memory outage does not stop the agent, and nothing is served without auth (O2)."""

import pytest

from tests.harness.account import Account
from tests.harness.talks import (
    FACT,
    QUESTION,
    Chat,
    Messages,
    Responses,
    drops_thinking,
    know,
    stored_texts,
    stored_turns,
)
from tests.harness.upstream import Reply


@pytest.fixture
def account(mesh, model):
    model.then = Reply("Right.", thinking="")
    with Account(mesh) as opened:
        know(opened.client, FACT)
        yield opened


def total(server, name, **labels):
    return sum(gateway.metric(name, **labels) for gateway in server.gateways)


def test_without_retrieval_the_ledger_is_replayed_and_the_turn_is_kept(account, mesh, model):
    begun = Messages(mesh, account.key)
    begun.say(QUESTION)
    before = total(mesh, "teamlore_proxy_relayed_without_memory_total", cause="retrieval")
    with mesh.process_of("retrieval").frozen(), mesh.process_of("retrieval-2").frozen():
        model.add(Reply("Still here.", thinking=""), "On my own.")
        begun.say("and which in production?")
        Chat(mesh, account.key).say(QUESTION)
        stored_turns(account.client, "Still here."), stored_turns(account.client, "On my own.")
    assert [FACT in each.text for each in model.requests] == [True, True, False]
    assert not drops_thinking(model.requests[1])
    assert total(mesh, "teamlore_proxy_relayed_without_memory_total", cause="retrieval") == before + 2


@pytest.mark.parametrize("hung", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_without_catalog_requests_succeed_during_and_after_and_are_kept(account, mesh, model, hung):
    talk, unnamed = Messages(mesh, account.key), Chat(mesh, account.key, session=None, replica=0)
    talk.say(QUESTION)
    with mesh.process_of("catalog").frozen() if hung else mesh.without("catalog"):
        assert talk.say("during") == "Right."
        assert FACT not in model.requests[-1].text and drops_thinking(model.requests[-1])
        model.add("Hello.")
        unnamed.say("hello")
        assert model.requests[-1].messages == unnamed.history[:1]
        with pytest.raises(Responses.module.AuthenticationError):
            Responses(mesh, "sk-mem-unknown").say(QUESTION)
    know(account.client, "Catalog answers again.")
    model.add(Reply("Back.", thinking=""), "Bye.")
    talk.say("after")
    assert FACT in model.requests[-1].text
    unnamed.say("bye")
    stored_turns(account.client, "Back.")
    turns = stored_turns(account.client, "Bye.")
    texts = [QUESTION, "Right.", "during", "Right.", "after", "Back."]
    assert [turn.text for turn in turns if turn.turn.session == talk.session] == texts
    others = [turn for turn in turns if turn.turn.session != talk.session]
    assert [turn.text for turn in others] == ["hello", "Hello.", "bye", "Bye."]
    assert len({turn.turn.session for turn in others}) == 1


def test_without_auth_nothing_is_relayed(account, mesh, model):
    talks = [kind(mesh, account.key, replica=0) for kind in (Messages, Chat)]
    talks[0].say("hello")
    with mesh.without("auth"):
        for talk in talks:
            for ask in (lambda talk=talk: talk.say("hello"), talk.sdk.models.list):
                with pytest.raises(talk.module.APIStatusError) as refused:
                    ask()
                assert refused.value.status_code == 503
                assert refused.value.response.headers["x-should-retry"] == "true"
    assert len(model.requests) == 1


def test_turns_wait_for_ingest_and_those_that_a_gateway_lost_come_with_the_next(account, mesh, model):
    waits, lost = (Messages(mesh, account.key, replica=replica) for replica in (0, 1))
    model.add("Lost.", "Lost too.", "One.", "Two.", "Found.")
    with mesh.without("ingest"):
        lost.say("first"), lost.say("second"), waits.say("one"), waits.say("two")
        assert total(mesh, "teamlore_proxy_captures_waiting") == 4
        mesh.gateways[1].stop(kill=True)
    assert stored_texts(account.client, "Two.") == ["one", "One.", "two", "Two."]
    lost.say("third")
    turns = stored_turns(account.client, "Found.")
    texts = ["first", "Lost.", "second", "Lost too.", "third", "Found."]
    assert [turn.text for turn in turns if turn.turn.session == lost.session] == texts
