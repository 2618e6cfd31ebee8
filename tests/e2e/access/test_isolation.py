"""Teams, instances and private memory stay apart."""

import json

import pytest

from teamlore.json_wire import to_json
from teamlore.v1 import auth_pb2 as pb
from teamlore.v1.asset_pb2 import STATE_ACTIVE, Access
from teamlore.v1.catalog_pb2 import RetractAssetRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.retrieval_pb2 import ReindexRequest
from tests.harness.distilling import turn_off
from tests.harness.people import (
    EVERY_ROUTE,
    Company,
    exported,
    failure,
    get,
    ids,
    listed,
    reason,
    routes_to,
    share,
)

SECRET = "I am interviewing at another company on Thursday."
EVERYONE = Access(visibility="VISIBILITY_RESTRICTED", instance=True)


def test_teams_whose_names_overlap_share_nothing(company):
    teams = ("core", "core-infra", "infra-core")
    admins = {team: company.user(f"{team}-lead", team, "admin") for team in teams}
    notes = {team: admins[team].remember(f"Deploy notes of {team}.", visibility="team").id for team in teams}
    core = admins["core"]
    assert ids(core.search("deploy notes").items) == ids(listed(core)) == {notes["core"]}
    retracting = [reason(core.catalog.RetractAsset, RetractAssetRequest(id=notes[team])) for team in teams]
    assert retracting == ["OK", "NOT_FOUND", "NOT_FOUND"]
    for team in teams[1:]:
        assert ids(admins[team].search("deploy notes").items) == {notes[team]}


@pytest.mark.parametrize("server", ["embedded", "production"], indirect=True)  # one for each index
@pytest.mark.slow
def test_a_small_team_gets_its_three_notes_beside_five_thousand(company, tmp_path):
    red, blue = company.user("ana", "red"), company.user("bo", "blue")
    turn_off(company, "red")  # grouping 5,000 copies takes long, and is not the point
    query = "retry policy?"  # a question, so that 5,000 notes are not each searched for conflicts
    notes = tmp_path / "notes.jsonl"
    lines = (
        json.dumps({"id": f"n{n}", "sourceKey": f"n{n}", "kind": "KIND_ATOM", "text": query})
        for n in range(5000)
    )
    notes.write_text("\n".join(lines))
    assert red.import_file(notes, visibility="team").added == 5000
    # Each of red's is the query itself, so all 5,000 outrank these in both legs.
    ours = {
        blue.remember(f"Our retry policy for {job} is to back off and give up after an hour.").id
        for job in ("billing", "e-mail", "exports")
    }
    red.wait_until_searchable()
    assert len(red.search(query, limit=5).items) == 5

    before = company.dropped_hits()
    reply = blue.search(query, limit=5)
    assert (ids(reply.items), list(reply.warnings)) == (ours, [])
    assert company.dropped_hits() == before  # neither leg offered a note of red's


def test_instances_share_nothing_even_with_the_same_names(company, server):
    note = company.user("ana", "core").remember(SECRET, visibility=EVERYONE).id
    company.user("only-here", "core")
    task = company.client("ana").auth.CreateTask(pb.CreateTaskRequest(task=pb.Task(goal="Ship"))).id
    (key,) = company.client("ana").auth.ListKeys(pb.ListKeysRequest()).keys
    with Company(server) as other:
        namesake = other.user("ana", "core", "admin")
        own = namesake.remember("Lunch is at noon.").id
        for outsider in (namesake, other.admin, other.with_key(server.operator_key)):
            assert routes_to(outsider, note, SECRET) == set()
            assert reason(outsider.catalog.RetractAsset, RetractAssetRequest(id=note)) == "NOT_FOUND"
            assert reason(outsider.auth.RevokeKey, pb.RevokeKeyRequest(id=key.id)) == "NOT_FOUND"
        assert [user.name for user in namesake.auth.ListUsers(pb.ListUsersRequest()).users] == [
            "admin",
            "ana",
        ]
        assert reason(other.client("ana", task=task).search, SECRET) == "NOT_ALLOWED"
        stranger = Access(visibility="VISIBILITY_RESTRICTED", users=["only-here"])
        assert reason(share, namesake, own, stranger) == "NOT_FOUND"
    assert routes_to(company.client("ana"), note, SECRET) == EVERY_ROUTE


def test_no_admin_has_a_route_to_private_memory(company, tmp_path):
    company.user("ana", "core")
    admin = company.user("admin", "core", "admin")
    bot = company.agent("bot", "core", ["ana", "admin"])
    ana = company.client("ana", agent="bot")
    note = ana.remember(SECRET).id
    ana.capture("chat", [CapturedTurn(role="TURN_ROLE_USER", text=SECRET)])
    assert routes_to(ana, note, SECRET) == EVERY_ROUTE

    admin.retrieval.Reindex(ReindexRequest())
    for client in (admin, bot, company.client("admin", team="core"), company.client("admin", agent="bot")):
        assert routes_to(client, note, SECRET) == set()
        assert listed(client, session="chat") == exported(client) == []
        assert reason(share, client, note, EVERYONE) == "NOT_FOUND"

    # Adding her again gives no key, and her name is not an agent's.
    assert admin.auth.AddMember(pb.AddMemberRequest(team="other", user="Ana")).key == ""
    assert reason(admin.auth.CreateKey, pb.CreateKeyRequest(team="core", agent="ana")) == "NOT_FOUND"

    # An export that claims her asset's id and source makes a new asset, and leaves hers alone.
    claim = exported(ana)[0]
    claim.text, claim.version = "Overwritten.", 2
    (tmp_path / "claim.jsonl").write_text(to_json(claim))
    importer = company.client("admin", team="core")
    assert importer.import_file(tmp_path / "claim.jsonl", visibility="team").added == 1
    assert [(asset.owner, asset.text) for asset in exported(admin)] == [("admin", "Overwritten.")]
    assert (get(ana, note).text, get(ana, note).state) == (SECRET, STATE_ACTIVE)

    admin.auth.DeleteUser(pb.DeleteUserRequest(name="ana"))
    for client in (admin, company.user("ana", "core")):
        assert routes_to(client, note, SECRET) == set()


def test_what_is_unreadable_answers_as_what_does_not_exist(company):
    note = company.user("ana", "core").remember(SECRET).id
    bo = company.user("bo", "core", "admin")
    unknown_reader = Access(visibility="VISIBILITY_RESTRICTED", users=["nobody"])
    calls = [
        lambda asset_id: get(bo, asset_id),
        lambda asset_id: get(bo, asset_id, version=1),
        lambda asset_id: get(bo, asset_id, version=9),
        lambda asset_id: share(bo, asset_id, EVERYONE, etag="stale"),
        lambda asset_id: share(bo, asset_id, unknown_reader),
        lambda asset_id: bo.catalog.RetractAsset(RetractAssetRequest(id=asset_id, etag="stale")),
    ]
    for call in calls:
        hidden, absent = failure(call, note), failure(call, "ast-aaaaaaaaaaaaaaaa")
        assert (hidden.reason, hidden.message) == ("NOT_FOUND", absent.message)
