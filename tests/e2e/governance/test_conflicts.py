from datetime import UTC, datetime

import pytest
from google.protobuf.field_mask_pb2 import FieldMask

from teamlore.v1 import conflict_pb2 as pb
from teamlore.v1.asset_pb2 import STATE_ACTIVE, STATE_SUPERSEDED, Access, Asset, Scope
from teamlore.v1.catalog_pb2 import LockAssetRequest, RetractAssetRequest, UpdateAssetRequest
from tests.harness.deployments import Embedded
from tests.harness.people import Company, get, ids, reason, share
from tests.harness.waiting import wait_until

OLD = "Deploy config lives in config/prod/"
NEW = "Production deploy config is under conf/prod/"


@pytest.fixture
def people(company):
    return company.user("ana", "core"), company.user("bo", "core"), company.user("rae", "core", "reviewer")


def say(client, text, visibility="team", **scope):
    asset_id = client.remember(text, visibility=visibility, **scope).id
    client.search(text)  # waits until it has been examined
    return asset_id


def conflicts(client, **request):
    pages = client.pages(client.conflicts.ListConflicts, pb.ListConflictsRequest(**request))
    return [conflict for page in pages for conflict in page.conflicts]


def pairs(client):
    return sorted([side.asset.id for side in conflict.sides] for conflict in conflicts(client))


def keep(client, conflict, asset_id):
    return client.conflicts.KeepConflictSide(pb.KeepConflictSideRequest(id=conflict.id, asset_id=asset_id))


def narrow(client, conflict, scopes):
    return client.conflicts.NarrowConflict(pb.NarrowConflictRequest(id=conflict.id, scopes=scopes))


def dismiss(client, conflict):
    return client.conflicts.DismissConflict(pb.DismissConflictRequest(id=conflict.id))


def edit(client, asset_id, text):
    etag, mask = get(client, asset_id).etag, FieldMask(paths=["text"])
    client.catalog.UpdateAsset(
        UpdateAssetRequest(id=asset_id, etag=etag, asset=Asset(text=text), update_mask=mask)
    )
    client.search(text)


def test_both_sides_stay_until_someone_with_a_say_keeps_one(company, people):
    ana, bo, rae = people
    old, new = say(ana, OLD), say(bo, NEW)
    say(bo, "Deploy config is reviewed by the release captain")
    [conflict] = conflicts(ana)
    assert conflict.difference == pb.DIFFERENCE_PATH
    assert [(side.statement, side.part) for side in conflict.sides] == [
        (OLD, "config/prod/"),
        (NEW, "conf/prod/"),
    ]
    for replica in company.on_every_replica("bo"):
        assert {old, new} <= ids(replica.search("deploy config").items)
        assert pairs(replica) == [[old, new]]
    assert reason(keep, bo, conflict, new) == reason(dismiss, bo, conflict) == "NOT_ALLOWED"
    assert reason(keep, rae, conflict, "ast-other") == "INVALID_ARGUMENT"
    assert keep(rae, conflict, new).state == keep(rae, conflict, new).state == pb.CONFLICT_STATE_CLOSED
    assert (get(ana, old).state, get(ana, old).successor) == (STATE_SUPERSEDED, new)
    assert reason(keep, rae, conflict, old) == "WRONG_STATE"
    assert conflicts(ana) == []
    assert ids(conflicts(ana, state=pb.CONFLICT_STATE_CLOSED, asset_id=old)) == {conflict.id}


def test_only_scopes_that_overlap_conflict(people):
    ana, bo, _ = people
    for number in range(12):  # nearer in words than the one that does conflict
        say(ana, NEW, branches=[f"feature/{number}"])
    say(ana, OLD, branches=["main"])
    say(ana, OLD, branches=["release/*"], valid_to=datetime(2020, 1, 1, tzinfo=UTC))
    later = say(ana, OLD, branches=["release/2.*"], valid_from=datetime(2200, 1, 1, tzinfo=UTC))
    new = say(bo, NEW, branches=["release/*"])
    assert pairs(bo) == [[later, new]]


def test_a_private_side_shows_to_nobody_else_and_cannot_win(company, people):
    ana, bo, rae = people
    say(company.user("cy", "web"), "Deploy config lives in etc/live/")
    shared, private = say(rae, OLD), say(bo, NEW, "private")
    [conflict] = conflicts(bo)
    for other in (ana, rae, company.admin):
        assert conflicts(other) == conflicts(other, asset_id=shared) == []
        assert reason(other.conflicts.GetConflict, pb.GetConflictRequest(id=conflict.id)) == "NOT_FOUND"
        assert reason(keep, other, conflict, shared) == reason(dismiss, other, conflict) == "NOT_FOUND"
    company.user("bo", "core", "reviewer")
    assert reason(keep, bo, conflict, private) == "WRONG_STATE"
    company.user("bo", "core")
    keep(bo, conflict, shared)
    assert (get(bo, shared).state, get(bo, private).state) == (STATE_ACTIVE, STATE_SUPERSEDED)


def test_a_dismissal_holds_until_an_edit_or_until_a_private_side_is_shared(people):
    ana, bo, rae = people
    old, new = say(ana, OLD), say(bo, NEW, "private")
    [conflict] = conflicts(bo)
    assert dismiss(bo, conflict).state == pb.CONFLICT_STATE_DISMISSED
    share(bo, new, Access(visibility="VISIBILITY_TEAM"))
    bo.search(NEW)
    assert ids(conflicts(rae)) == {conflict.id}
    dismiss(rae, conflict)
    rae.catalog.LockAsset(LockAssetRequest(id=old))  # any change has the asset examined again
    rae.search(OLD)
    assert conflicts(rae) == []
    edit(bo, new, OLD + " for now")
    assert conflicts(rae) == []
    edit(bo, new, NEW)
    [again] = conflicts(rae)
    assert again.id != conflict.id
    assert reason(keep, rae, again, new) == "WRONG_STATE"  # the loser is locked
    bo.catalog.RetractAsset(RetractAssetRequest(id=new))
    assert conflicts(rae) == []


def test_narrowing_has_to_part_the_scopes(people):
    ana, bo, rae = people
    old, new = say(ana, OLD, repository="shop"), say(bo, NEW)
    [conflict] = conflicts(rae)
    apart = {old: Scope(branches=["main"]), new: Scope(branches=["release/*"])}
    assert reason(narrow, rae, conflict, {old: apart[old]}) == "WRONG_STATE"
    assert reason(narrow, rae, conflict, {}) == "INVALID_ARGUMENT"
    assert reason(narrow, ana, conflict, apart) == "NOT_ALLOWED"
    assert get(ana, old).version == 1
    assert narrow(rae, conflict, apart).state == pb.CONFLICT_STATE_CLOSED
    assert get(ana, old).scope == Scope(repository="shop", branches=["main"])
    assert ids(rae.search("deploy config", branch="main").items) == {old}
    assert conflicts(rae) == []


def test_many_near_twins_make_few_conflicts(people):
    ana, _, _ = people
    for number in range(1, 40):
        ana.remember(f"The webhook timeout is {number} seconds")
    ana.search("webhook")
    found = conflicts(ana, page_size=7)
    sides = [side.asset.id for conflict in found for side in conflict.sides]
    assert len(ids(found)) == len(found) > 7
    assert max(map(sides.count, sides)) == 10


def test_a_note_against_a_page_from_the_command_line(local_account, tmp_path):
    account, page = local_account, tmp_path / "运维.md"
    page.write_text("# 运维手册\n\n先通知值班同事。网关超时设为30秒。完成后记录结果。\n", "utf-8")
    account.output("import", page)
    note = say(account.client, "网关的超时时间是60秒", "private")
    [conflict] = account.json("conflict", "list")["conflicts"]
    assert [side["part"] for side in conflict["sides"]] == ["30秒", "60秒"]
    assert "says     网关超时设为30秒" in account.output("conflict", "show", conflict["id"])
    other = conflict["sides"][0]["asset"]["id"]
    account.output("conflict", "narrow", conflict["id"], other, "--env", "staging", note, "--env=production")
    assert get(account.client, note).scope == Scope(environments=["production"])


@pytest.mark.slow
def test_a_write_that_a_kill_interrupts_is_examined_after_the_restart(tmp_path):
    with Embedded(tmp_path) as server, Company(server) as company:
        old = say(company.admin, OLD)
        new = company.admin.remember(NEW).id
        with server.without("retrieval"):
            pass
        admin = company.client("admin")
        wait_until(lambda: pairs(admin) == [[old, new]])
