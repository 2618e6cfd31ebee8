from teamlore.rpc.methods import PUBLIC_METHODS
from teamlore.v1.catalog_pb2 import ReassignAssetsRequest, RestrictedRepository, RestrictRepositoryRequest
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from teamlore.v1.graph_pb2 import GetCodeListingRequest, ListCodeGraphsRequest
from tests.harness.code import checkout, index
from tests.harness.governing import PRIVATE, do, require_review, review
from tests.harness.people import failure, reason, share

SHOP = {"cart.py": "def total():\n    return 1\n\ndef pay():\n    return total()\n"}
DIFF = "--- a/cart.py\n+++ b/cart.py\n@@ -2 +2 @@\n-    return 1\n+    return 2\n"
FIELDS = {"symbol": "total", "query": "total", "start": "pay", "end": "total", "diff": DIFF}
READS = [
    method
    for method in PUBLIC_METHODS.values()
    if method.only_reads and "checkout" in method.request.DESCRIPTOR.fields_by_name
]


def ask(client, method, repository):
    fields = {
        name: value for name, value in FIELDS.items() if name in method.request.DESCRIPTOR.fields_by_name
    }
    stub = next(each for each in (client.graph, client.code, client.anchors) if hasattr(each, method.name))
    return getattr(stub, method.name)(method.request(checkout=checkout(repository), **fields))


def sees(client, repository="shop"):
    """Every way in agrees, and a refusal is that of a graph which does not exist."""
    is_listed = any(
        repository in (graph.name, graph.id)
        for graph in client.graph.ListCodeGraphs(ListCodeGraphsRequest()).graphs
    )
    assert len(READS) > 10
    for method in READS:
        if is_listed:
            ask(client, method, repository)
        else:
            refusal, missing = (failure(ask, client, method, each) for each in (repository, "nothing"))
            assert (refusal.reason, refusal.message) == ("NOT_FOUND", missing.message)
    return is_listed


def test_a_graph_is_read_like_any_asset(company):
    ana, bo, cy = company.user("ana", "web"), company.user("bo", "web"), company.user("cy", "data")
    graph = index(ana, SHOP, remote="git@example.com:acme/shop.git").graph
    assert (sees(ana), sees(bo), sees(bo, graph.id), sees(company.admin)) == (True, False, False, False)
    index(ana, SHOP, visibility="team")
    assert (sees(bo), sees(cy)) == (True, False)
    assert not bo.graph.GetCodeListing(GetCodeListingRequest(name="shop")).digests

    only_ana = RestrictedRepository(repository="https://example.com/acme/shop", users=["ana"])
    company.admin.catalog.RestrictRepository(RestrictRepositoryRequest(repository=only_ana))
    assert (sees(ana), sees(bo)) == (True, False)
    only_ana.users.append("bo")
    company.admin.catalog.RestrictRepository(RestrictRepositoryRequest(repository=only_ana))
    assert sees(bo)

    share(ana, graph.id, PRIVATE)
    assert not sees(bo)
    do(ana, "Retract", graph.id)
    assert (sees(ana), reason(index, ana, SHOP)) == (False, "WRONG_STATE")


def test_indexing_under_a_teammates_name_leaves_their_graph_alone(company):
    ana, bo = company.user("ana", "web"), company.user("bo", "web")
    theirs = index(ana, SHOP, visibility="team").graph
    own = index(bo, {"secret.py": "def plan(): ..."}, branch="idea").graph
    assert own.id != theirs.id
    assert [each.branch for each in ana.graph.ListCodeGraphs(ListCodeGraphsRequest()).graphs] == ["main"]


def test_a_team_that_requires_review_sees_a_graph_once_it_is_accepted(company):
    ana, bo, lead = (
        company.user("ana", "web"),
        company.user("bo", "web"),
        company.user("lead", "web", "reviewer"),
    )
    require_review(company, "web")
    graph = index(ana, SHOP, visibility="team").graph
    assert (sees(ana), sees(bo)) == (True, False)
    review(lead, graph.id)
    assert sees(bo)


def test_a_purged_graph_is_gone_and_its_name_can_be_used_again(account):
    client = account.client
    first = index(client, {"cart.py": "def marmot_launch():\n    'The Marmot plan.'\n"}).graph
    client.erasure.PurgeAsset(PurgeAssetRequest(id=first.id))
    assert not sees(client)
    for file in account.server.auth.data.glob("teamlore.db*"):
        assert b"marmot_launch" not in file.read_bytes()
    assert index(client, SHOP).graph.id != first.id
    assert sees(client)


def test_a_failed_upload_does_not_share_the_code_before_it(company):
    ana, bo = company.user("ana", "web"), company.user("bo", "web")
    index(ana, SHOP)
    assert reason(index, ana, {"README.md": "No source."}, visibility="team") == "INVALID_ARGUMENT"
    assert (sees(ana), sees(bo)) == (True, False)


def test_another_repository_does_not_inherit_a_names_readers(local_account):
    client = local_account.client
    for remote in ("", "local/1a2b", "git@example.com:acme/shop.git", "acme/shop"):
        index(client, SHOP, remote=remote, visibility="team")
    assert "--rebuild" in failure(index, client, SHOP, remote="example.com/ana/diary").message
    assert (
        index(client, SHOP, remote="example.com/new/shop", rebuild=True).graph.remote
        == "example.com/new/shop"
    )


def test_an_inherited_graph_does_not_take_the_syncs_of_ones_own(company):
    ana, bo = company.user("ana", "web"), company.user("bo", "web")
    index(ana, SHOP, visibility="team")
    own = index(bo, SHOP).graph.id
    company.leave("ana", "web")
    company.admin.catalog.ReassignAssets(
        ReassignAssetsRequest(team="web", former_owner="ana", new_owner="bo")
    )
    assert index(bo, SHOP).graph.id == own


def test_an_export_does_not_import_as_an_empty_graph(local_account, tmp_path):
    index(local_account.client, SHOP)
    (tmp_path / "export.jsonl").write_text(local_account.output("export"))
    (problem,) = local_account.client.import_file(tmp_path / "export.jsonl").problems
    assert "graph index" in problem.message
