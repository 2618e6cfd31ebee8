"""Pages made of conclusions."""

from teamlore.v1.asset_pb2 import STATE_RETRACTED, Access, Evidence
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.wiki_pb2 import PromoteToPageRequest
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
    made = promote(ana, rule, narrow, request_id="once")
    assert promote(ana, rule, narrow, request_id="once").id == made.id
    assert made.title == RULE[:-1] and RULE in made.text and "release/*" in made.text
    assert (made.scope.repository, list(made.scope.branches)) == ("shop", [])
    assert list(made.provenance.evidence) == [Evidence(turn=turn.id)]
    assert not routes_to(bo, made.id, RULE) and reason(promote, bo, rule) == "NOT_FOUND"
    share(ana, made.id, TEAM)
    assert RULE in page(bo, made.id).asset.text and reason(get, bo, rule) == "NOT_FOUND"
    do(ana, "Retract", rule)
    assert get(ana, made.id).state == STATE_RETRACTED and reason(promote, ana, rule) == "WRONG_STATE"
    assert reason(promote, ana, made.id) == reason(promote, ana) == "INVALID_ARGUMENT"


def test_anothers_words_reach_no_further_than_they_did(people, ana, bo):
    cy = people.user("cy", "shop")
    rule = bo.remember(RULE, visibility=Access(visibility="VISIBILITY_RESTRICTED", users=["ana"])).id
    made = promote(ana, rule, access=TEAM)
    assert not routes_to(cy, made.id, RULE) and not pages(cy)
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


def test_the_commands(local_account, tmp_path):
    client = local_account.client
    client.import_folder(
        write(tmp_path, {"a.md": "# Refunds\n\nSee [[Ledger]].", "b.md": "# Ledger\n\nIt adds up."})
    )
    made = local_account.output("wiki", "promote", client.remember(RULE).id, "--into", "Refunds").strip()
    shown = local_account.output("wiki", "show", "a.md")
    assert RULE in shown and "outgoing link" in shown and pages(client)["Ledger"].id in shown
    listed = local_account.output("wiki", "list")
    assert made in listed and "It adds up." in listed
