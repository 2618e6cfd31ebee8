"""Named assets, and a Skill's files through its whole life."""

import pytest

from teamlore.json_wire import to_json
from teamlore.v1 import catalog_pb2
from teamlore.v1.asset_pb2 import Access, Resource
from teamlore.v1.collection_pb2 import CreateAssetRequest, DeleteAssetsRequest, QueryAssetsRequest
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from tests.harness.people import Company, exported, get, reason
from tests.harness.tencentdb import skill_text
from tests.harness.traces import traces

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.fixture
def firm(embedded):
    with Company(embedded) as company:
        yield company


def create(client, *resources, name="release", **fields):
    request = CreateAssetRequest(kind="KIND_SKILL", text=skill_text(name), resources=resources, **fields)
    return client.collection.CreateAsset(request)


def with_files(client, skill, *resources):
    change = {"asset": {"resources": resources}, "update_mask": {"paths": ["resources"]}}
    return client.catalog.UpdateAsset(catalog_pb2.UpdateAssetRequest(id=skill.id, etag=skill.etag, **change))


def test_files_are_versioned_compared_merged_exported_and_purged(firm, embedded, tmp_path):
    ana = firm.admin
    first = create(
        ana, Resource(path="go.sh", data=f"gh login {TOKEN}\nwombatflux\n".encode()), labels={"a": "b"}
    )
    assert TOKEN.encode() not in first.resources[0].data and first.resources[0].size == len(
        first.resources[0].data
    )
    second = with_files(ana, first, Resource(path="go.sh", data=b"rm -rf build\n"))
    assert "+rm -rf build" in ana.catalog.DiffAsset(catalog_pb2.DiffAssetRequest(id=first.id)).diff
    fork = ana.catalog.ForkAsset(catalog_pb2.ForkAssetRequest(id=first.id))
    with_files(ana, fork, *second.resources, Resource(path="logo.png", data=b"\xff\0"))
    merged = ana.catalog.MergeAsset(catalog_pb2.MergeAssetRequest(id=fork.id))
    assert [each.path for each in merged.resources] == ["go.sh", "logo.png"]
    assert (
        ana.catalog.RollbackAsset(catalog_pb2.RollbackAssetRequest(id=first.id, version=1)).resources
        == first.resources
    )

    def contents(client):
        return {
            (each.source_key, each.version): (each.name, dict(each.labels), list(each.resources))
            for each in exported(client)
        }

    (tmp_path / "all.jsonl").write_text("\n".join(map(to_json, exported(ana))))
    with Company(embedded) as other:
        other.admin.import_file(tmp_path / "all.jsonl")
        assert contents(other.admin) == contents(ana)
        other.admin.collection.DeleteAssets(
            DeleteAssetsRequest(filter={"kinds": ["KIND_SKILL"], "name": "release"})
        )
    ana.erasure.PurgeAsset(PurgeAssetRequest(id=first.id))
    assert traces(embedded, "wombatflux") == set()
    assert reason(create, ana) == "WRONG_STATE"


def test_unsafe_paths_and_secrets_that_cannot_be_removed_are_refused(firm):
    unsafe = [
        "",
        "/etc/x",
        "../x",
        "a/../../x",
        "a//b",
        "./a",
        "a\\b",
        "C:x",
        "a\nb",
        "a/",
        "a.",
        ".git/config",
    ]
    for paths in (*([each] for each in unsafe), ["．．/x"], ["skill.md"], ["A", "a"], ["a", "a/b"], [TOKEN]):
        assert reason(create, firm.admin, *(Resource(path=each) for each in paths)) == "INVALID_ARGUMENT", (
            paths
        )
    assert reason(create, firm.admin, Resource(path="env", data=TOKEN.encode("utf-16"))) == "INVALID_ARGUMENT"
    assert (
        reason(create, firm.admin, labels={"key": TOKEN})
        == reason(create, firm.admin, name="../a")
        == "INVALID_ARGUMENT"
    )
    assert reason(create, firm.admin, *(Resource(path=str(n)) for n in range(101))) == "TOO_LARGE"
    assert exported(firm.admin) == []


def test_a_name_is_taken_once_and_only_its_owner_deletes(firm):
    ana, lead = firm.user("ana", "core"), firm.user("lead", "core", "admin")
    shared = {"access": Access(visibility="VISIBILITY_TEAM"), "request_id": "1"}
    skill = create(ana, Resource(path="a", data=b"abc"), **shared)
    assert (create(ana, **shared).id, reason(create, ana)) == (skill.id, "ALREADY_EXISTS")
    named = {"kinds": ["KIND_SKILL"], "name": "release"}
    (found,) = lead.collection.QueryAssets(QueryAssetsRequest(filter=named, limit=9)).assets
    assert list(found.resources) == [Resource(path="a", size=3)]

    delete = DeleteAssetsRequest(filter=named)
    assert lead.collection.DeleteAssets(delete).count == 0
    assert (
        reason(ana.collection.DeleteAssets, DeleteAssetsRequest(filter={"own": True})) == "INVALID_ARGUMENT"
    )
    lead.catalog.LockAsset(catalog_pb2.LockAssetRequest(id=skill.id))
    assert (reason(ana.collection.DeleteAssets, delete), get(ana, skill.id).name) == (
        "NOT_ALLOWED",
        "release",
    )
