"""Provisioning, by an independent SCIM client and in the shapes that Okta and Entra ID document."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings, strategies

from teamlore.rpc.methods import PUBLIC_METHODS
from teamlore.services.gateway.scim.protocol import parse_filter
from teamlore.v1 import auth_pb2 as pb
from teamlore.v1.asset_pb2 import ROLE_MEMBER, ROLE_REVIEWER
from tests.harness.account import Account
from tests.harness.people import Company, reason
from tests.harness.scim import CORE, Directory, map_group, members
from tests.harness.wire import bearer, outcome, over_grpc

CHECK = """
import json, sys, httpx2
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import check_server
url, key = sys.stdin.read().split()
client = SyncSCIMClient(httpx2.Client(base_url=url, headers={"authorization": f"Bearer {key}"}, timeout=60))
print(json.dumps([(each.status.name, each.title, each.reason) for each in check_server(client, seed=1)]))
"""


@pytest.fixture
def directory(company, server):
    with Directory(server, company.admin) as directory:
        yield directory


def refusal(response):
    body = response.json()
    assert response.headers["content-type"] == "application/scim+json"
    assert body["schemas"] == ["urn:ietf:params:scim:api:messages:2.0:Error"]
    assert body["status"] == str(response.status_code)
    return response.status_code, body.get("scimType")


def roles_in(company, team):
    users = company.admin.auth.ListUsers(pb.ListUsersRequest(team=team)).users
    return {user.name: each.role for user in users for each in user.memberships if each.team.name == team}


@pytest.mark.slow
def test_an_independent_checker_finds_only_what_is_meant(directory, tmp_path):
    """The one address comes back marked as work and primary, and `active` always has a value."""
    done = subprocess.run(
        [sys.executable, "-c", CHECK],
        input=f"{directory.base_url} {directory.key}",
        env={"HOME": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert len(results) > 40
    faults = [why.partition("\n")[0] for status, _, why in results if status in ("ERROR", "CRITICAL")]
    assert faults == [
        "PATCH modify() returned unexpected value for 'emails'.",
        "PATCH modify() did not remove attribute 'active'",
        "PATCH modify() returned unexpected value for 'emails'.",
    ]


def test_a_users_life_as_okta_sends_it(directory):
    assert directory.find("/Users", 'userName eq "Ana.O\'Neil@example.com"') == []
    person = {
        "schemas": [f"{CORE}User"],
        "userName": "Ana.O'Neil@example.com",
        "name": {"givenName": "Ana", "familyName": "O'Neil"},
        "emails": [{"primary": True, "value": "ana@example.com", "type": "work"}],
        "externalId": "00u1",
        "active": True,
    }
    response = directory.post(
        "/Users", json={**person, "groups": [], "password": "unused", "locale": "en-US"}
    )
    created = response.json()
    assert created == {**person, "id": created["id"], "meta": created["meta"]}
    assert directory.get(response.headers["location"]).json() == created
    assert directory.find("/Users", 'userName eq "ana.o\'neil@EXAMPLE.com"') == [created["id"]]
    for twin in ({"externalId": "00u2"}, {"userName": "other"}):
        assert refusal(directory.post("/Users", json=person | twin)) == (409, "uniqueness")
    assert directory.set_active(created["id"], False).json()["active"] is False
    replaced = directory.put(f"/Users/{created['id']}", json={"userName": "ana@example.com"}).json()
    assert (replaced["userName"], replaced["active"], "name" in replaced) == ("ana@example.com", False, False)
    assert directory.user(person["userName"]) != created["id"]


def test_a_users_life_as_entra_sends_it(directory):
    user_id = directory.user("bo@example.com", externalId="bo", active="True", roles=[], meta={})
    path = f"/Users/{user_id}"
    changed = directory.change(
        path,
        {"op": "Replace", "path": 'emails[type eq "work"].value', "value": "b@example.com"},
        {"op": "Add", "path": "name.familyName", "value": "Lund"},
        {"op": "replace", "value": {"name.givenName": "Bo", "displayName": "Bo Lund"}},
        {"op": "Replace", "path": "active", "value": "False"},
    ).json()
    assert (changed["name"], changed["active"]) == ({"givenName": "Bo", "familyName": "Lund"}, False)
    manager = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User:manager"
    assert directory.change(path, {"op": "Add", "path": manager, "value": "x"}).json() == changed
    for expression in ('externalId eq "bo"', 'emails[type eq "work"].value EQ "B@example.com"'):
        assert directory.find("/Users", expression) == [user_id]
    assert directory.find("/Users", 'userName eq ""') == []
    assert directory.delete(path).status_code == 204
    assert refusal(directory.get(path)) == refusal(directory.delete(path)) == (404, None)


def test_groups_lead_to_teams(company, directory):
    company.user("local", "core")
    ana, bo, cy = map(directory.user, ("ana", "bo", "cy"))
    group_id = directory.group("Core Devs", ana, externalId="8aa1")
    path = f"/Groups/{group_id}"
    map_group(company.admin, "Core Devs", "core")
    steps = [
        ({"op": "Add", "path": "members", "value": [{"$ref": None, "value": bo}]}, {"ana", "bo"}),
        ({"op": "remove", "path": f'members[value eq "{ana}"]'}, {"bo"}),
        ({"op": "replace", "path": "members", "value": members(ana, cy, "gone")}, {"ana", "cy"}),
        ({"op": "Remove", "path": "members", "value": members(cy)}, {"ana"}),
        ({"op": "Remove", "path": "members", "value": []}, {"ana"}),
        ({"op": "replace", "value": {"id": group_id, "displayName": "Others"}}, set()),
        ({"op": "Replace", "path": "displayName", "value": "Core Devs"}, {"ana"}),
        ({"op": "remove", "path": "members"}, set()),
    ]
    for operation, expected in steps:
        assert directory.change(path, operation).status_code == 204
        assert set(roles_in(company, "core")) == {"local", *expected}, operation
    large = {"displayName": "Core Devs", "externalId": "8aa1", "members": members(*map(str, range(2500)), bo)}
    assert [each["value"] for each in directory.put(path, json=large).json()["members"]] == [bo]
    map_group(company.admin, "8aa1", "core", "reviewer")
    assert roles_in(company, "core") == {"local": ROLE_MEMBER, "bo": ROLE_REVIEWER}
    assert directory.find("/Groups", f'id eq "{group_id}" and members[value eq "{bo}"]') == [group_id]
    assert directory.find("/Groups", f'displayName eq "core devs" and members eq "{ana}"') == []
    assert "members" not in directory.get(path, params={"excludedAttributes": "members"}).json()
    directory.delete(path)
    assert set(roles_in(company, "core")) == {"local"}


@settings(derandomize=True, deadline=None)
@given(
    strategies.lists(
        strategies.sampled_from(['"', "\\", " and ", "id eq ", "]", "é", "\n"]), max_size=20
    ).map("".join)
)
def test_any_value_in_a_filter_stays_a_value(value):
    expression = f"userName eq {json.dumps(value)} and members[value eq {json.dumps(value)}]"
    assert parse_filter(expression, {"username": "a", "members": "b"}) == {"a": value, "b": value}


def test_pages(directory):
    everyone = [directory.user(f"user-{number}") for number in range(5)]
    for start, count, expected in ((1, 2, everyone[:2]), (4, 9, everyone[3:]), (-1, 0, []), (10**30, 1, [])):
        page = directory.get("/Users", params={"startIndex": start, "count": count}).json()
        assert ([each["id"] for each in page["Resources"]], page["totalResults"]) == (expected, 5)


def test_bad_requests_change_nothing(directory):
    user_id = directory.user("ana")
    user, group = f"/Users/{user_id}", f"/Groups/{directory.group('devs', user_id)}"
    before = [directory.get(path).json() for path in (user, group)]
    rename = {"op": "replace", "path": "displayName", "value": "New"}
    for path, operation, expected in (
        (user, {"op": "replace", "path": "active", "value": "no"}, "invalidValue"),
        (user, {"op": "remove", "path": "userName"}, "invalidValue"),
        (user, {"op": "replace", "path": "userName", "value": "\ud800"}, "invalidValue"),
        (user, {"op": "move", "path": "active"}, "invalidSyntax"),
        (user, {"op": "remove"}, "noTarget"),
        (group, {"op": "remove", "path": 'members[display eq "ana"]'}, "invalidFilter"),
        (group, {"op": "remove", "path": "members", "value": [user_id]}, "invalidValue"),
    ):
        response = directory.patch(path, content=json.dumps({"Operations": [rename, operation]}))
        assert refusal(response) == (400, expected), operation
    for body in (b"", b"[]", b"\xff", b"[" * 100_000):
        assert refusal(directory.post("/Users", content=body)) == (400, "invalidSyntax")
    for expression in ('userName co "a"', 'title eq "a"', 'userName eq "a" or id eq "b"', "userName eq"):
        assert refusal(directory.get("/Users", params={"filter": expression})) == (400, "invalidFilter")
    assert refusal(directory.post("/Users", content=b" " * (4 * 2**20 + 1))) == (413, None)
    assert [directory.get(path).json() for path in (user, group)] == before


def test_a_scim_key_does_nothing_else_and_only_in_its_instance(company, server, directory, channel):
    member = company.user("local", "core", "admin")
    for method in PUBLIC_METHODS.values():
        if "Directory" not in method.name:
            assert outcome(over_grpc(channel, method, b"", bearer(directory.key))) == "NOT_ALLOWED", (
                method.name
            )
        if "DirectoryService" in method.path:
            assert outcome(over_grpc(channel, method, b"", bearer(company.keys["local"]))) == "NOT_ALLOWED"
    assert reason(member.auth.CreateKey, pb.CreateKeyRequest(scim=True)) == "NOT_ALLOWED"
    local = member.auth.GetCaller(pb.GetCallerRequest()).id
    assert refusal(directory.delete(f"/Users/{local}")) == (404, None)
    ours = directory.user("local")
    assert ours != local
    with Company(server) as other, Directory(server, other.admin) as theirs:
        assert refusal(theirs.set_active(ours, False)) == (404, None)
        assert theirs.get(f"/Groups/{theirs.group('devs', ours)}").json()["members"] == []
    (key,) = company.admin.auth.ListKeys(pb.ListKeysRequest(scim=True)).keys
    company.admin.auth.RevokeKey(pb.RevokeKeyRequest(id=key.id))
    assert refusal(directory.get("/Users")) == (401, None)


def test_the_last_admin_is_kept(company, directory):
    ana, bo = map(directory.user, ("ana", "bo"))
    for name in ("ana", "bo"):
        company.admin.auth.UpdateUser(pb.UpdateUserRequest(name=name, admin=True))
    company.admin.auth.DeleteUser(pb.DeleteUserRequest(name="admin"))
    assert directory.set_active(bo, False).is_success
    assert refusal(directory.set_active(ana, False)) == (400, "mutability")
    assert refusal(directory.delete(f"/Users/{ana}")) == (400, "mutability")


def test_the_commands(embedded):
    with Account(embedded) as admin, Directory(embedded, admin.client) as directory:
        assert admin.json("key", "add", "--scim")["details"]["holder"] == "(scim)"
        assert admin.json("team", "set", "default", "--require-review")["requireReview"]
        directory.group("Devs", admin.json("user", "provision", "ana@example.com")["id"])
        admin.output("group", "map", "Devs", "--role", "reviewer")
        assert admin.output("group", "list").split()[3:] == ["Devs", "default", "reviewer"]
        assert "default (reviewer, by group)" in admin.output("user", "list")
        admin.output("group", "unmap", "Devs")
        assert members_of_default(admin) == ["admin"]


def members_of_default(admin):
    return [user.name for user in admin.client.auth.ListUsers(pb.ListUsersRequest(team="default")).users]
