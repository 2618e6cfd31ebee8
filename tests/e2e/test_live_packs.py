from datetime import UTC, datetime, timedelta

import pytest
from google.protobuf.field_mask_pb2 import FieldMask

from teamlore.v1 import retrieval_pb2 as pb
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.binding_pb2 import TARGET_KIND_TEAM, BindAssetRequest, Target
from teamlore.v1.catalog_pb2 import UpdateAssetRequest
from teamlore.v1.conflict_pb2 import KeepConflictSideRequest, ListConflictsRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from tests.harness.people import Company, get, ids

STAGING, ASKING = "Staging runs PostgreSQL 16.", "Which PostgreSQL does staging run?"
DECISION, SQUASH = "We never squash release branches.", "Should I squash the release branch before merging?"
RATE = "What is the API rate limit?"
DEPLOY = "How do I deploy the billing service?"
ON_MAIN = "Deploy the billing service with make ship, which builds the image and waits for the health check."
ON_RELEASE = "Billing goes out through scripts/signed.sh: a deploy needs the tag and a second approver first."


@pytest.fixture
def client(local_account):
    return local_account.client


class Talk:
    """Keeps what it is given, as the ledger does."""

    def __init__(self, client, session="now"):
        self.client, self.conversation = client, pb.Conversation(session=session)

    def ask(self, prompt="", again=(), **options):
        self.conversation.again[:] = again
        pack = self.client.pack(prompt, conversation=self.conversation, **options)
        self.conversation.follow_up = True
        for item in pack.items:
            self.conversation.given.add(asset_id=item.id, version=item.version, passages=item.passages)
        return pack


def say(client, session, *texts, days_ago=0):
    """The user and the model take turns."""
    roles, said = ["TURN_ROLE_USER", "TURN_ROLE_ASSISTANT"], datetime.now(UTC) - timedelta(days=days_ago)
    turns = [CapturedTurn(role=roles[at % 2], text=text, said_time=said) for at, text in enumerate(texts)]
    client.capture(session, turns)


def edit(client, asset_id, text):
    etag, mask = get(client, asset_id).etag, FieldMask(paths=["text"])
    request = UpdateAssetRequest(id=asset_id, etag=etag, asset=Asset(text=text), update_mask=mask)
    client.catalog.UpdateAsset(request)


def bind(client, text, **scope):
    rule = client.remember(text, visibility="team", **scope).id
    client.bindings.BindAsset(BindAssetRequest(id=rule, target=Target(kind=TARGET_KIND_TEAM)))
    return rule


def texts(pack):
    return [item.text for item in pack.items]


def test_what_was_given_does_not_come_again_but_its_next_version_does(client):
    rule, note = bind(client, "Never push to main."), client.remember(STAGING).id
    talk = Talk(client)
    first = talk.ask(ASKING)
    assert [item.id for item in first.items] == [rule, note]
    assert len(first.text) - len("".join(texts(first))) < 2000

    client.remember(STAGING, visibility="team")  # a copy under another id
    again = talk.ask(ASKING)
    assert (again.text, list(again.warnings)) == ("", [])
    [explained] = client.explain(ASKING, asset_id=note, conversation=talk.conversation).assets
    assert (explained.included, explained.steps[-1].stage) == (False, pb.STAGE_CONVERSATION)

    edit(client, rule, "Never push to main or to a release branch.")
    newer = talk.ask("ok")
    assert [(item.id, item.version, item.replaces_version) for item in newer.items] == [(rule, 2, 1)]
    assert "# bound, replaces version 1 given earlier, weak atom" in newer.text
    assert talk.ask("ok").text == ""


def test_another_passage_of_a_long_page_may_come(local_account, client, tmp_path):
    topics = ["Certificate rotation", "Database backups", *(f"Appendix {number}" for number in range(6))]
    page = "".join(f"## {topic}\n\n{f'{topic} is a job for the night shift. ' * 15}\n\n" for topic in topics)
    (tmp_path / "ops.md").write_text(f"# Operations\n\n{page}")
    local_account.output("import", tmp_path / "ops.md")
    talk = Talk(client)
    for topic in topics[:2]:
        assert talk.ask(f"Who does {topic.lower()}?", budget=350).items[0].section == f"Operations > {topic}"
    assert not any("Database" in text for text in texts(talk.ask("Who does database backups?")))


def test_what_is_asked_for_again_comes_whatever_the_prompt(client):
    old, edited = client.remember(STAGING).id, client.remember("Standup is at 9:30.").id
    talk = Talk(client)
    assert ids(talk.ask(again=[old, edited]).items) == {old, edited}
    assert talk.ask(again=[old, edited]).text == ""

    new = client.remember("Staging runs PostgreSQL 17.").id
    client.search(ASKING)  # waits until the conflict is found
    assert [(item.id, list(item.conflicts_with)) for item in talk.ask(ASKING).items] == [(new, [old])]
    del talk.conversation.given[-1]
    [conflict] = client.conflicts.ListConflicts(ListConflictsRequest()).conflicts
    client.conflicts.KeepConflictSide(KeepConflictSideRequest(id=conflict.id, asset_id=new))
    edit(client, edited, "Standup is at 10:00.")
    pack = talk.ask("ok", again=[old, edited, "ast-unknown"])
    assert [(item.id, item.ground, item.replaces_id, item.replaces_version) for item in pack.items] == [
        (new, pb.GROUND_AGAIN, old, 0),
        (edited, pb.GROUND_AGAIN, "", 1),
    ]


def test_a_follow_up_gets_only_what_is_clearly_relevant_in_a_smaller_budget(client):
    for number in range(25):
        client.remember(f"Shard {number} of the parcel database is backed up to vault {number * 7} nightly.")
    client.remember("The tests of the label printer need a serial port.")
    client.remember("If the push failed, sign your commits.")
    talk, backups = Talk(client), "Where is the parcel database backed up?"
    chatter = ("hi", "ok", "yes do that", "now run the tests", "why did that fail?")
    assert [talk.ask(prompt).text for prompt in chatter] == [""] * 5
    assert 0 < talk.ask(backups).tokens <= 600 < Talk(client).ask(backups).tokens


def test_a_conversations_own_turns_take_no_place(client):
    say(
        client, "before", "Why do refunds time out?", "Refunds time out while the ledger export holds a lock."
    )
    say(
        client,
        "now",
        *(f"Refunds time out again, {'very ' * (step % 40)}badly ({step})" for step in range(130)),
    )
    pack = Talk(client).ask("Refunds time out again")
    assert {item.turn.session for item in pack.items} == {"before"}
    assert "now" in {item.turn.session for item in Talk(client, "next").ask("Refunds time out, badly").items}


@pytest.mark.parametrize("askings", [0, 1, 12])
def test_a_decision_comes_up_in_the_next_session_however_often_the_question_was_asked(client, askings):
    say(client, "first", f"Fix the flaky cart test. {DECISION}", "Noted.", days_ago=30)
    for day in range(askings):
        say(client, f"day {day}", SQUASH if day % 2 else SQUASH.replace("Should", "Can"), "OK.", days_ago=day)
    for talk in (Talk(client), Talk(client, "later")):
        talk.conversation.follow_up = talk.conversation.session == "later"
        pack = talk.ask(SQUASH)
        assert DECISION in pack.items[0].text
        # By now it may have become an atom, which has no session.
        assert {item.turn.session for item in pack.items} <= {"first", ""}
    assert DECISION in client.pack(SQUASH).items[0].text


def test_ten_copies_of_an_exchange_come_as_one(client):
    answer = "Squashing a release branch loses the hotfix commits, so merge it."
    for day in range(10):
        say(client, f"day {day}", SQUASH, f"{answer} ({day})", days_ago=day)
    note = client.remember("Release branches are merged by the release captain.").id
    pack = Talk(client).ask(SQUASH)
    assert pack.items[0].id == note and [text[:20] for text in texts(pack)[1:]] == [SQUASH[:20], answer[:20]]


def test_twins_come_together_as_alternatives_where_the_branch_is_unknown(client):
    main = client.remember(ON_MAIN, branches=["main"], environments=["prod"]).id
    release = client.remember(ON_RELEASE, branches=["release/*"], environments=["prod"]).id
    client.remember("Deploy the billing service by hand.", branches=["next"], environments=["lab"])
    client.remember("Lunch is ordered on Fridays.", branches=["next"])
    talk = Talk(client)
    talk.ask("hi")

    for pack in (client.pack("What does make ship wait for in a billing deploy?"), talk.ask(DEPLOY)):
        alternatives = {item.id: list(item.alternatives) for item in pack.items if item.alternatives}
        assert alternatives == {main: [release], release: [main]}
        assert pack.text.count("# alternative by branch, ") == 2 and "Lunch" not in pack.text
    assert talk.ask(DEPLOY).text == ""
    known = client.pack(DEPLOY, branch="main")
    assert ids(known.items) == {main} and "check which one" not in known.text


@pytest.mark.parametrize(
    ("on_main", "on_release", "prompt"),
    [
        ("Run the tests with pytest -n 4.", "Tests are run through tox.", "How do I run the tests?"),
        ("The rate limit is 100 requests a minute.", "Clients are throttled at 20 requests a minute.", RATE),
        ("主干上部署用 make ship。", "发布分支部署必须走 scripts/release.sh 并签名。", "怎么部署？"),
    ],
)
def test_twins_need_only_share_what_was_asked(client, on_main, on_release, prompt):
    twins = {client.remember(on_main, branches=["main"]).id, client.remember(on_release, branches=["v1"]).id}
    assert {item.id for item in client.pack(prompt).items if item.alternatives} == twins


def test_no_budget_leaves_one_twin_as_the_answer(client):
    twins = {client.remember(ON_MAIN, branches=["main"]).id, client.remember(ON_RELEASE, branches=["v1"]).id}
    packs = [client.pack(DEPLOY, budget=budget) for budget in range(60, 300, 20)]
    assert {frozenset(ids(pack.items)) for pack in packs} == {frozenset(), frozenset(twins)}
    assert all(
        pack.warnings[0].reason == pb.WARNING_REASON_BUDGET_TOO_SMALL for pack in packs if not pack.items
    )


def test_a_bound_twin_brings_the_other_and_a_later_twin_comes_marked(client):
    main = bind(client, ON_MAIN, branches=["main"])
    talk = Talk(client)
    alone = talk.ask("hi")
    assert ids(alone.items) == {main} and "check which one you are on" in alone.text
    release = client.remember(ON_RELEASE, branches=["release/*"]).id
    assert [(item.id, list(item.alternatives)) for item in talk.ask(DEPLOY).items] == [(release, [main])]


def test_what_a_teammate_has_just_shared_is_waited_for(embedded):
    with Company(embedded) as office:
        ana, bo = office.user("ana", "core"), office.user("bo", "core")
        for text, prompt in ((DECISION, SQUASH), (STAGING, ASKING), (ON_MAIN, DEPLOY)):
            note = ana.remember(text, visibility="team").id
            assert note in ids(Talk(bo).ask(prompt).items)


def test_a_very_long_prompt_is_read_at_its_ends(client):
    note = client.remember(STAGING).id
    assert ids(Talk(client).ask("INFO worker tick 0x1f\n" * 100_000 + ASKING).items) == {note}
