"""Pages made of conclusions."""

from teamlore.v1.asset_pb2 import KIND_SCENARIO, STATE_RETRACTED, Access, Evidence
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.wiki_pb2 import PromoteToPageRequest
from tests.harness.distilling import made, say
from tests.harness.governing import do
from tests.harness.people import get, reason, routes_to, share
from tests.harness.tools import call
from tests.harness.wiki import page, pages, write

TEAM = Access(visibility="VISIBILITY_TEAM")
RULE = "Refunds over 500 euros need two approvals."


def promote(client, *ids, **fields):
    return client.wiki.PromoteToPage(PromoteToPageRequest(ids=ids, **fields))


def test_a_page_has_its_sources_words_scope_and_evidence_and_is_private(ana, bo):
    (turn,) = ana.capture("s", [CapturedTurn(role="TURN_ROLE_USER", text="ok, two then")]).results
    rule = ana.remember(RULE, repository="shop", evidence=[Evidence(turn=turn.id)]).id
    narrow = ana.remember("Refunds are off.", repository="shop", branches=["release/*"]).id
    new = promote(ana, rule, narrow, request_id="once")
    assert promote(ana, rule, narrow, request_id="once").id == new.id
    assert new.title == RULE[:-1] and RULE in new.text and "release/*" in new.text
    assert (new.scope.repository, list(new.scope.branches)) == ("shop", [])
    assert list(new.provenance.evidence) == [Evidence(turn=turn.id)]
    assert not routes_to(bo, new.id, RULE) and reason(promote, bo, rule) == "NOT_FOUND"
    share(ana, new.id, TEAM)
    assert RULE in page(bo, new.id).asset.text and reason(get, bo, rule) == "NOT_FOUND"
    do(ana, "Retract", rule)
    assert get(ana, new.id).state == STATE_RETRACTED and reason(promote, ana, rule) == "WRONG_STATE"
    assert reason(promote, ana, new.id) == reason(promote, ana) == "INVALID_ARGUMENT"


def test_anothers_words_reach_no_further_than_they_did(people, ana, bo):
    cy = people.user("cy", "shop")
    rule = bo.remember(RULE, visibility=Access(visibility="VISIBILITY_RESTRICTED", users=["ana"])).id
    new = promote(ana, rule, access=TEAM)
    assert not routes_to(cy, new.id, RULE) and not pages(cy)
    share(bo, rule, TEAM)
    assert pages(cy)


def test_a_section_has_its_own_readers_outlasts_an_import_and_goes_with_its_source(ana, bo, tmp_path):
    ana.import_folder(write(tmp_path, {"refunds.md": "# Refunds\n\nUse the console."}), visibility="team")
    rule = ana.remember(RULE).id
    section = promote(ana, rule, into="refunds.md", title="Approvals")
    ana.import_folder(write(tmp_path, {"refunds.md": "# Refunds\n\nUse the new console."}))
    assert RULE in call(ana, "wiki_read", pages="Refunds").text
    assert section.id not in str(page(bo, "Refunds"))
    share(ana, section.id, TEAM)
    assert [each.title for each in page(bo, "Refunds").sections] == ["Approvals"]
    assert reason(promote, bo, bo.remember("Mine.").id, into="Refunds") == "NOT_ALLOWED"
    ana.erasure.PurgeAsset(PurgeAssetRequest(id=rule, no_wait=True))
    assert "new console" in page(bo, "Refunds").asset.text and RULE not in str(page(ana, "Refunds"))


def test_a_scenarios_page_rests_on_its_atoms_and_is_marked_when_one_is_replaced(ana):
    rules = [
        "Tag each release as vX.Y.Z.",
        "The changelog is updated for a release.",
        "A release needs smoke tests.",
    ]
    atoms = {ana.remember(rule).id for rule in rules}
    say(ana, "We deploy on Tuesdays.", at="2026-03-01T09:00+00:00")
    (scenario,), (tuesdays,) = made(ana, KIND_SCENARIO), made(ana)
    assert atoms <= set(promote(ana, scenario.id).provenance.derived_from)
    deploys = promote(ana, tuesdays.id).id
    say(ana, "Deploys have moved to Thursdays.", at="2026-06-01T09:00+00:00")
    assert get(ana, deploys).page.standing.superseded_by == [get(ana, tuesdays.id).successor]
    assert deploys not in ana.pack("which day do we deploy?").text


def test_the_commands(local_account, tmp_path):
    client = local_account.client
    client.import_folder(
        write(tmp_path, {"a.md": "# Refunds\n\nSee [[Ledger]].", "b.md": "# Ledger\n\nIt adds up."})
    )
    new = local_account.output("wiki", "promote", client.remember(RULE).id, "--into", "Refunds").strip()
    shown = local_account.output("wiki", "show", "a.md")
    assert RULE in shown and "outgoing link" in shown and pages(client)["Ledger"].id in shown
    listed = local_account.output("wiki", "list")
    assert new in listed and "It adds up." in listed
