"""Memory that is proposed from a code graph."""

from teamlore.v1.asset_pb2 import BASIS_INFERRED, STATE_ACTIVE, STATE_CANDIDATE, STATE_RETRACTED
from teamlore.v1.code_context_pb2 import ProposeFromCodeRequest
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from tests.harness.code import index
from tests.harness.governing import PRIVATE, do, review
from tests.harness.people import get, ids, listed, reason, share
from tests.harness.traces import sql
from tests.harness.waiting import wait_until

CORE = '''
    def with_retries(action, times=3):
        """Runs an action again after a timeout."""
        for _ in range(times):
            try:
                return action()
            except TimeoutError:
                pass

    def tiny(): return 1
    def take_lock(): pass
    def write_audit(): pass
    def release_lock(): pass

    def only_for_tests():
        a = 1
        b = 2
        c = 3
        d = 4
        return a + b + c + d

    class Exporter:
        def render(self): pass
'''
USER = """
    from core import Exporter, release_lock, take_lock, tiny, with_retries, write_audit

    class Own(Exporter):
        def __init__(self): pass
        def render(self):
            return with_retries(tiny())

    def change():
        take_lock()
        write_audit()
        release_lock()
"""
TEST = "from core import only_for_tests\ndef test_it():\n    only_for_tests()\n"


def project(users=6):
    apps = {f"app{number}/export.py": USER for number in range(users)}
    return {"core.py": CORE, **apps, **{f"tests/t{number}/test_it.py": TEST for number in range(8)}}


def propose(client):
    return client.code_proposals.ProposeFromCode(ProposeFromCodeRequest(name="shop")).proposals


def test_a_teams_graph_proposes_to_its_reviewers_once(company):
    ana, bo = company.user("ana", "web"), company.user("bo", "web")
    rae = company.user("rae", "web", "reviewer")
    graph = index(ana, project(), visibility="team").graph.id
    component, family, run = propose(ana)
    assert [each.text.splitlines()[0] for each in (component, family, run)] == [
        "Reuse `core.py:with_retries`: 6 files in 6 folders call it.",
        "A new kind of `core.py:Exporter` extends it and defines render, as 6 of its 6 direct subtypes do.",
        "Call `core.py:take_lock`, then `core.py:write_audit`, then `core.py:release_lock`, "
        "as 6 functions do in this order.",
    ]
    asset = get(rae, component.id)
    assert (asset.state, asset.scope.repository) == (STATE_CANDIDATE, "shop")
    assert (asset.provenance.basis, asset.provenance.derived_from) == (BASIS_INFERRED, [graph])
    assert [each.symbol for each in asset.provenance.evidence] == ["core.py:with_retries"]
    assert "app0/export.py:Own.render" in asset.usage.how_to_verify
    assert ids(listed(rae, needs_review=True)) == ids([component, family, run])
    assert not any(each.pack(component.text, kinds=["atom"]).items for each in (ana, bo, rae))

    review(rae, component.id)
    review(rae, family.id, "reject", "It is not so.")
    rae.erasure.PurgeAsset(PurgeAssetRequest(id=run.id, etag=get(rae, run.id).etag, no_wait=True))
    index(ana, project(users=9))
    index(bo, project(), visibility="team")
    assert not propose(ana) and get(bo, component.id).text == component.text
    assert [each.text[:4] for each in propose(bo)] == ["Call"]  # the purged one left nothing to know it by

    share(ana, graph, PRIVATE)
    assert [reason(get, each, component.id) for each in (ana, bo, rae)] == ["OK", "NOT_FOUND", "NOT_FOUND"]
    do(ana, "Retract", graph)
    assert get(ana, component.id).state == STATE_RETRACTED


def test_a_private_graphs_proposals_stay_with_its_owner_and_go_with_it(company):
    ana, rae = company.user("ana", "web"), company.user("rae", "web", "reviewer")
    graph = index(ana, project()).graph.id
    proposals = propose(ana)
    assert {each.state for each in proposals} == {STATE_ACTIVE}
    assert {reason(get, rae, each.id) for each in proposals} == {"NOT_FOUND"}
    assert reason(propose, rae) == "NOT_FOUND"
    assert ana.pack("When is the summer party?").text == ""
    ana.erasure.PurgeAsset(PurgeAssetRequest(id=graph, etag=get(ana, graph).etag, no_wait=True))
    assert {reason(get, ana, each.id) for each in proposals} == {"NOT_FOUND"}
    index(ana, project())
    assert len(propose(ana)) == 3


def test_syncs_of_the_default_branch_lead_to_one_later_run(account):
    client = account.client
    graph = index(client, project(users=2)).graph.id
    its_own = f"graph_number = (SELECT number FROM assets WHERE id = '{graph}')"

    def waiting():
        return len(sql(account.server, f"SELECT * FROM code_proposal_runs WHERE {its_own}"))

    assert "nothing new" in account.run("graph", "propose", "shop").stderr
    index(client, project())
    assert waiting() == 1 and not listed(client, kind="KIND_ATOM")
    sql(account.server, f"UPDATE code_proposal_runs SET due_at = 0 WHERE {its_own}")
    wait_until(lambda: not waiting())
    assert len(listed(client, kind="KIND_ATOM")) == 3
    index(client, project(users=7), branch="next")
    assert not waiting()
