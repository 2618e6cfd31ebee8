import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from google.protobuf.field_mask_pb2 import FieldMask

from teamlore import clock
from teamlore.scopes import Workplace
from teamlore.services.retrieval.priors import weight
from teamlore.v1 import asset_pb2, auth_pb2, catalog_pb2
from teamlore.v1 import feedback_pb2 as pb
from teamlore.v1.asset_pb2 import TIER_BACKGROUND, TIER_STRONG, TIER_WEAK, Access, Asset
from teamlore.v1.retrieval_pb2 import Situation
from tests.harness.account import Account, error_line
from tests.harness.governing import settled
from tests.harness.people import get, ids, reason, share
from tests.harness.waiting import wait_until

NOTE = "Deploy the shop to production with make ship, and roll back a shop deploy with make unship."
ASK = "How do I deploy the shop to production?"
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def team(company):
    """Three members and a reviewer."""
    members = [company.user(name, "web") for name in ("ana", "bo", "cy")]
    return [*members, company.user("rev", "web", "reviewer")]


def shared(client, text=NOTE, **options):
    asset_id = client.remember(text, visibility="team", **options).id
    client.search(text)  # waits for the index
    return asset_id


def packed(client, prompt=ASK, **situation):
    return ids(client.pack(prompt, **situation).items)


def say(client, asset_id, verdict, **fields):
    request = pb.GiveFeedbackRequest(id=asset_id, verdict=f"VERDICT_{verdict.upper()}", **fields)
    return client.feedback.GiveFeedback(request).asset


def judge(client, asset_id, verdict):
    return say(client, asset_id, verdict, receipt_id=client.pack(ASK).receipt_id)


def undo(client, asset_id, **fields):
    return client.feedback.WithdrawFeedback(pb.WithdrawFeedbackRequest(id=asset_id, **fields))


def check(client, receipt_id, asset_id, *, passed=True, name="smoke", **fields):
    checks = [pb.Check(name=name, passed=passed, asset_ids=[asset_id])]
    request = pb.ReportOutcomeRequest(
        receipt_id=receipt_id, succeeded=passed, checks=checks, used_ids=[asset_id], **fields
    )
    return client.feedback.ReportOutcome(request).assets[0]


def accept(client, asset_id):
    etag = get(client, asset_id).etag
    client.catalog.ReviewAsset(
        catalog_pb2.ReviewAssetRequest(id=asset_id, etag=etag, decision="DECISION_ACCEPT")
    )


def edit(client, asset_id, path, **values):
    request = catalog_pb2.UpdateAssetRequest(
        id=asset_id,
        etag=get(client, asset_id).etag,
        asset=Asset(**values),
        update_mask=FieldMask(paths=[path]),
    )
    client.catalog.UpdateAsset(request)


def demote(client, asset_id):
    client.catalog.DemoteAsset(catalog_pb2.DemoteAssetRequest(id=asset_id))


def lock(client, asset_id):
    client.catalog.LockAsset(catalog_pb2.LockAssetRequest(id=asset_id))


def history(client, asset_id):
    return client.catalog.ListEvents(catalog_pb2.ListEventsRequest(id=asset_id)).events


def trusted(company, name, team, users=()):
    agent = auth_pb2.Agent(name=name, users=users, trusted=True)
    company.admin.auth.CreateAgent(auth_pb2.CreateAgentRequest(team=team, agent=agent))
    return company.with_key(
        company.admin.auth.CreateKey(auth_pb2.CreateKeyRequest(team=team, agent=name)).key
    )


def test_a_person_counts_once_a_version_and_editors_are_not_disturbed(company, team):
    ana, bo, *_ = team
    company.agent("coder", "web", ["bo"])
    note = shared(ana)
    etag = get(ana, note).etag
    assert judge(bo, note, "helpful").standing.helpful == 1
    judge(company.client("bo", agent="coder"), note, "outdated")
    for _ in range(2):
        asset = say(bo, note, "wrong", note=f"it wants {SECRET}")
    assert (asset.standing.helpful, asset.standing.rejections, asset.tier, asset.etag) == (
        0,
        1,
        TIER_WEAK,
        etag,
    )
    _, remark = history(ana, note)
    assert remark.note.startswith("it wants") and SECRET not in remark.note

    old = ana.pack(ASK).receipt_id
    edit(ana, note, "text", text=f"{NOTE} Tag it first.")
    asset = say(ana, note, "wrong", receipt_id=old)
    assert (asset.standing.rejections, asset.tier) == (0, TIER_WEAK)


def test_feedback_needs_an_own_receipt_and_access(team):
    ana, bo, cy, _ = team
    note = shared(ana)
    receipt = bo.pack(ASK).receipt_id
    assert reason(say, cy, note, "wrong") == "NOT_FOUND"
    assert reason(say, cy, note, "wrong", receipt_id=receipt) == "NOT_FOUND"
    assert reason(check, cy, receipt, note) == "NOT_FOUND"
    assert reason(say, bo, note, "unspecified") == "INVALID_ARGUMENT"
    share(ana, note, Access())
    assert reason(say, bo, note, "wrong", receipt_id=receipt) == "NOT_FOUND"
    assert reason(check, bo, receipt, note) == "NOT_FOUND"


def test_a_majority_demotes_once_and_a_review_answers_it(team):
    ana, bo, cy, rev = team
    note = shared(ana)
    accept(rev, note)
    judge(ana, note, "helpful")
    judge(rev, note, "helpful")
    judge(bo, note, "wrong")
    assert judge(cy, note, "outdated").tier == TIER_STRONG
    asset = undo(rev, note)
    assert (asset.tier, asset.review_reason) == (TIER_WEAK, asset_pb2.REVIEW_REASON_FEEDBACK)
    assert judge(ana, note, "wrong").tier == TIER_WEAK

    accept(rev, note)
    for person in (bo, cy):
        undo(person, note)
        asset = judge(person, note, "wrong")
    assert (asset.tier, asset.review_reason) == (TIER_STRONG, 0)


def test_a_sole_reader_demotes_alone_and_a_locked_asset_is_only_queued(team):
    ana, bo, cy, rev = team
    private = ana.remember(NOTE).id
    assert judge(ana, private, "wrong").tier == TIER_BACKGROUND
    locked = shared(bo)
    lock(rev, locked)
    judge(bo, locked, "wrong")
    asset = judge(cy, locked, "wrong")
    assert (asset.tier, asset.review_reason) == (TIER_WEAK, asset_pb2.REVIEW_REASON_FEEDBACK)


def test_not_applicable_hides_twins_for_that_kind_of_request_only(team):
    ana, bo, cy, _ = team
    note = shared(ana)
    judge(bo, note, "not_applicable")
    twin = shared(ana, NOTE.replace("Deploy", "Always deploy") + " It is quick.")
    assert not packed(bo) and not packed(bo, "steps for deploying the shop to prod")
    assert packed(bo, "How do I roll back a shop deploy?") & {note, twin}
    assert packed(bo, branch="next") and packed(cy)
    scoped = shared(ana, NOTE.replace("make", "just"), branches=["main"])
    assert packed(bo) == {scoped}


def test_two_people_or_a_reviewer_suppress_for_the_team_until_it_is_undone(company, team):
    ana, bo, cy, rev = team
    outsider = company.user("di", "data")
    note = shared(ana)
    share(ana, note, Access(visibility="VISIBILITY_RESTRICTED", instance=True))
    assert packed(ana) == packed(rev) == {note}
    judge(bo, note, "not_applicable")
    judge(cy, note, "not_applicable")
    assert not any(map(packed, company.on_every_replica("ana"))) and packed(outsider) == {note}
    say(cy, note, "helpful")
    assert packed(ana) == packed(cy) == {note} and not packed(bo)
    say(rev, note, "not_applicable")
    assert not packed(ana)
    assert reason(undo, bo, note, for_team=True) == "NOT_ALLOWED"
    undo(rev, note, for_team=True)
    assert packed(ana) == packed(bo) == {note}


def test_a_reviewers_private_note_hides_nothing_from_others(team):
    ana, *_, rev = team
    judge(rev, rev.remember(NOTE).id, "not_applicable")
    assert {shared(ana)} == packed(ana)


def test_only_a_trusted_check_of_the_newest_version_verifies(company, team):
    ana, bo, *_ = team
    company.user("di", "data")
    ci, foreign = trusted(company, "ci", "web", ["bo"]), trusted(company, "other-ci", "data")
    note = shared(ana)
    share(ana, note, Access(visibility="VISIBILITY_RESTRICTED", instance=True))
    demote(ana, note)
    receipt = settled(bo).pack(ASK).receipt_id
    for reporter in (bo, bo, company.client("bo", agent="ci")):
        asset = check(reporter, receipt, note)
    assert (asset.tier, asset.standing.successes) == (TIER_WEAK, 1)
    assert reason(check, foreign, receipt, note) == "NOT_FOUND"
    assert check(foreign, foreign.pack(ASK).receipt_id, note).tier == TIER_WEAK

    assert check(ci, receipt, note, name=f"smoke {SECRET}", request_id="1").tier == TIER_STRONG
    event = history(ana, note)[-1]
    assert event.actor == "ci" and event.note.startswith("smoke") and SECRET not in event.note
    assert check(bo, receipt, note, passed=False).tier == TIER_STRONG
    asset = check(ci, receipt, note, passed=False, request_id="2")
    assert (asset.tier, asset.review_reason) == (TIER_WEAK, asset_pb2.REVIEW_REASON_CHECK_FAILED)
    assert check(ci, receipt, note, request_id="1").tier == TIER_WEAK
    assert check(ci, receipt, note, request_id="3").tier == TIER_STRONG
    demote(ana, note)
    assert check(ci, receipt, note, request_id="4").tier == TIER_WEAK

    edit(ana, note, "text", text=f"{NOTE} Tag it first.")
    assert check(ci, receipt, note, name="new").tier == TIER_WEAK


PLACE = {"repository": "acme/shop"}
PRIORS = {
    "verified": (lambda ana, rev, note: accept(rev, note), True),
    "locked": (lambda ana, rev, note: lock(rev, note), True),
    "in scope": (lambda ana, rev, note: edit(ana, note, "scope", scope=PLACE), True),
    "helpful": (lambda ana, rev, note: judge(rev, note, "helpful"), True),
    "used": (lambda ana, rev, note: check(rev, rev.pack(ASK).receipt_id, note), True),
    "rejected": (lambda ana, rev, note: judge(rev, note, "wrong"), False),
    "background": (lambda ana, rev, note: demote(ana, note), False),
    "overdue": (
        lambda ana, rev, note: edit(ana, note, "usage", usage={"recheck_time": {"seconds": 1}}),
        False,
    ),
}


def twins(ana):
    said_at = datetime.now(UTC)
    for where in ("the wiki", "the runbook"):
        shared(ana, f"{NOTE} See {where}.", said_at=said_at)
    wait_until(lambda: not ana.search(ASK).warnings)
    return [item.id for item in ana.search(ASK, **PLACE).items]


def assert_leads(ana, note):
    assert ana.search(ASK, **PLACE).items[0].id == note
    assert ana.pack(ASK, **PLACE).items[0].id == note


@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior_reorders_near_identical_notes(company, prior):
    ana, rev = company.user("ana", "web"), company.user("rev", "web", "reviewer")
    first, second = twins(ana)
    act, is_gain = PRIORS[prior]
    act(ana, rev, second if is_gain else first)
    assert_leads(ana, second)


def test_long_disuse_costs_weight(local_account):
    ana = local_account.client
    first, second = twins(ana)
    with (
        closing(sqlite3.connect(local_account.server.auth.data / "teamlore.db", timeout=30)) as database,
        database,
    ):
        database.execute(
            "UPDATE assets SET used_at = ? WHERE id = ?", (clock.now() - 400 * 86_400 * 10**6, first)
        )
    assert_leads(ana, second)


def test_a_turn_weighs_as_much_as_an_ordinary_note():
    turn, note = Asset(kind="KIND_TURN", tier=TIER_BACKGROUND), Asset(kind="KIND_ATOM", tier=TIER_WEAK)
    assert {weight(asset, Workplace(Situation()), clock.now()) for asset in (turn, note)} == {1}


def test_the_command_line_and_http(company, http):
    ana = company.user("ana", "web")
    note = shared(ana)
    receipt = ana.pack(ASK).receipt_id
    with Account(company.server, company.keys["ana"]) as cli:
        assert cli.json("feedback", note, "not-applicable")["asset"]["id"] == note
        assert "1 used it" in cli.output(
            "outcome", receipt, "succeeded", "--used", note, "--passed", f"a=b={note}"
        )
        assert "CHECK=ID" in error_line(cli.run("outcome", receipt, "failed", "--failed", "smoke"))
    with Account(company.server, company.keys["admin"]) as cli:
        assert cli.json("agent", "add", "ci", "--team", "web", "--trusted")["trusted"]
        assert not cli.json("agent", "set", "ci", "--team", "web", "--no-trusted").get("trusted")
    reply = http.post(
        "/teamlore.v1.FeedbackService/GiveFeedback",
        json={"id": note, "verdict": "VERDICT_HELPFUL"},
        headers={"authorization": f"Bearer {company.keys['ana']}"},
    )
    assert reply.json()["asset"]["standing"]["helpful"] == 1
