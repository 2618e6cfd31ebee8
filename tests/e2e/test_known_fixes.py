import json

import pytest

from teamlore.v1 import retrieval_pb2 as pb
from teamlore.v1.catalog_pb2 import RetractAssetRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.receipt_pb2 import GetReceiptRequest
from teamlore.v1.session_pb2 import PrepareTurnRequest
from tests.failures.error_samples import SAMPLES
from tests.harness.people import Company, ids

YAML = SAMPLES["python module"]
FILLER = "The worker reads its queue, checks each parcel against the manifest and writes a line. " * 9
RUNBOOK = f"""# Export worker

{FILLER}

## Slow exports

{FILLER}

## Crash at start

### Symptom

The log ends with:

```
ModuleNotFoundError: No module named 'yaml'
```

### Impact

No labels are printed.

### Fix

Rebuild the image with `make image`.

## Contacts

Ask the export team.
"""


def fixes(client, *outputs, **options):
    return client.pack(tool_outputs=outputs, **options)


@pytest.fixture
def office(embedded):
    with Company(embedded) as company:
        yield company


def test_each_error_gets_its_own_fix_and_a_different_error_gets_none(local_account):
    client = local_account.client
    notes = {name: client.remember(sample.note).id for name, sample in SAMPLES.items()}
    for name, sample in SAMPLES.items():
        assert ids(fixes(client, "ok", json.dumps({"stderr": sample.again})).items) == {notes[name]}, name
        assert fixes(client, sample.other).text == "", name


@pytest.mark.slow_in_a_mesh
def test_a_fix_is_found_in_a_crowd_of_near_misses_and_turns_that_saw_the_error(account, tmp_path):
    client = account.client
    for number in range(30):
        client.remember(f"ModuleNotFoundError: No module named 'part{number}'? Install it.")
        client.remember(f"No yaml module is named after part {number}.")
    client.capture("saw", [CapturedTurn(role="TURN_ROLE_USER", text=f"I ran the tests.\n{YAML.output}")])
    assert fixes(client, YAML.output) == pb.Pack()

    (tmp_path / "export.md").write_text(RUNBOOK)
    account.output("import", tmp_path / "export.md")
    pack = fixes(client, YAML.again)
    assert [(item.ground, item.section.rpartition(" > ")[2]) for item in pack.items] == [
        (pb.GROUND_FIX, "Symptom"),
        (pb.GROUND_FIX, "Fix"),
    ]
    assert "# known fix, weak wiki" in pack.text and "make image" in pack.text


def test_a_fix_keeps_to_access_scope_and_state(office):
    ana, bo, outsider = office.user("ana", "core"), office.user("bo", "core"), office.user("cy", "web")
    ana.remember(YAML.note.replace("make deps", "my own script"))
    fix = ana.remember(YAML.note, visibility="team", repository="shop").id
    ana.search("yaml")

    assert ids(fixes(bo, YAML.output, repository="shop").items) == {fix}
    assert not fixes(bo, YAML.output, repository="blog").items
    assert not fixes(bo, YAML.output, kinds=["turn"]).items
    assert not fixes(outsider, YAML.output).items
    ana.catalog.RetractAsset(RetractAssetRequest(id=fix))
    assert not fixes(bo, YAML.output).items


def test_a_fix_leads_what_the_prompt_finds_and_comes_once(local_account):
    client = local_account.client
    relevant, fix = client.remember("Staging runs PostgreSQL 16.").id, client.remember(YAML.note).id
    pack = client.pack("Which PostgreSQL does staging run?", tool_outputs=[YAML.output, YAML.again])
    assert [item.id for item in pack.items] == [fix, relevant]

    had = pb.Conversation(follow_up=True, given=[pb.Given(asset_id=fix, version=1)])
    assert [(each.id, each.ground) for each in fixes(client, YAML.output, conversation=had).items] == [
        (fix, pb.GROUND_FIX)
    ]
    had.given.add(asset_id=fix, version=1, as_fix=True)
    assert fixes(client, YAML.output, conversation=had).text == ""


def test_a_fix_that_a_prompt_brought_comes_once_more_with_its_error(local_account):
    client = local_account.client
    client.remember(YAML.note)
    client.wait_until_searchable()

    def given(anchor, **asked):
        request = PrepareTurnRequest(session="s", whole_session=True, anchor=anchor, **asked)
        return {
            each.anchor: "known fix" in each.text for each in client.sessions.PrepareTurn(request).injections
        }

    given("a", prompt="Why does pytest find no module named yaml?")
    given("b", tool_outputs=[YAML.output])
    assert given("c", tool_outputs=[YAML.again]) == {"a": False, "b": True}


def test_fixes_for_different_branches_come_as_alternatives(local_account):
    client = local_account.client
    on_main = client.remember(YAML.note, branches=["main"]).id
    on_old = client.remember("No module named 'yaml': use the vendored wheel.", branches=["v1"]).id
    client.remember("If pytest fails with No module named 'toml', run make deps", branches=["v2"])

    pack = fixes(client, YAML.output)
    assert {item.id: list(item.alternatives) for item in pack.items} == {on_main: [on_old], on_old: [on_main]}
    assert ids(fixes(client, YAML.output, branch="v1").items) == {on_old}


def test_receipts_explanations_and_the_command_line_show_a_fix(local_account):
    client = local_account.client
    fix, other = client.remember(YAML.note).id, client.remember(SAMPLES["shell"].note).id
    pack = fixes(client, YAML.output)

    receipt = client.receipts.GetReceipt(GetReceiptRequest(receipt_id=pack.receipt_id))
    assert [(item.asset_id, item.ground) for item in receipt.items] == [(fix, pb.GROUND_FIX)]
    past = client.retrieval.ExplainPack(pb.ExplainPackRequest(receipt_id=pack.receipt_id))
    for [explained] in (past.assets, client.explain(tool_outputs=[YAML.output]).assets):
        assert explained.included and pb.STAGE_ERROR in [step.stage for step in explained.steps]
    [missed] = client.explain(tool_outputs=[YAML.output], asset_id=other).assets
    assert (missed.included, missed.steps[-1].stage) == (False, pb.STAGE_ERROR)

    log = ("collected 3 items\r\n" * 400_000 + YAML.output).encode("utf-8-sig")
    assert local_account.output("pack", "--error", stdin=log) == pack.text + "\n"
