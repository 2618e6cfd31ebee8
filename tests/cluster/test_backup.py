"""A server that holds every kind of thing is backed up while it is written to, and then moved."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from teamlore.v1 import auth_pb2 as auth
from teamlore.v1.audit_pb2 import ListAuditEntriesRequest
from teamlore.v1.binding_pb2 import BindAssetRequest, ListBindingsRequest, Target
from teamlore.v1.catalog_pb2 import RestrictedRepository, RestrictRepositoryRequest
from teamlore.v1.code_query_pb2 import ListCallersRequest, ListEdgesRequest
from teamlore.v1.conflict_pb2 import ListConflictsRequest
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from teamlore.v1.feedback_pb2 import GiveFeedbackRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.receipt_pb2 import GetReceiptRequest
from tests.harness import chart_production, code
from tests.harness.account import error_line, run_command
from tests.harness.chart_deployment import NO_LINGER
from tests.harness.deployments import COMMAND, Embedded, clean_environment
from tests.harness.governing import do, edit, history, settled
from tests.harness.people import Company, caller, exported, reason
from tests.harness.rows import Store
from tests.harness.scim import Directory, map_group
from tests.harness.waiting import wait_until

SHOP = {
    "cart.py": "def add_up(prices):\n    return sum(prices)\n\ndef pay(cart):\n    return add_up(cart)\n",
    "requirements.txt": "django==4.2.1\n",
}
# More than PostgreSQL can index.
LONG_NAME = "".join(chr(0x20000 + number * 7919 % 40000) for number in range(900))


def fill(company, folder):
    ana, bo = company.user("ana", "core", "reviewer"), company.user("bo", "core")
    company.agent("bot", "core", ["ana"])
    task = ana.auth.CreateTask(auth.CreateTaskRequest(task=auth.Task(goal="Ship it"))).id
    with Directory(company.server, company.admin) as directory:
        directory.group("Engineers", directory.user("cy@example.com"))
    map_group(company.admin, "Engineers", "core")
    restricted = RestrictedRepository(repository=LONG_NAME, users=["ana"])
    company.admin.catalog.RestrictRepository(RestrictRepositoryRequest(repository=restricted))

    code.index(ana, SHOP, visibility="team")
    (page := folder / "release.md").write_text("# Releasing\n\nTag the commit. 发布之前先打标签。")
    ana.import_file(page, visibility="team")
    ana.capture("chat", [CapturedTurn(role="TURN_ROLE_USER", text="Why is the cat on the keyboard?")])
    rule = ana.remember("`add_up` takes prices in cents.", visibility="team").id
    edit(ana, rule, text="`add_up` takes prices in whole cents.")
    do(bo, "Fork", rule)
    ana.bindings.BindAsset(BindAssetRequest(id=rule, target=Target(kind="TARGET_KIND_TEAM")))
    ana.remember("The staging database runs PostgreSQL 15.", visibility="team")
    bo.remember("The staging database runs PostgreSQL 16.", visibility="team")
    bo.remember("My locker is the one with the\0 penguin.")
    ana.erasure.PurgeAsset(PurgeAssetRequest(id=ana.remember("A regrettable remark.").id))
    settled(ana)
    receipt = company.client("ana", task=task).pack("What does add_up take?").receipt_id
    ana.feedback.GiveFeedback(GiveFeedbackRequest(id=rule, verdict="VERDICT_HELPFUL"))
    wait_until(lambda: ana.conflicts.ListConflicts(ListConflictsRequest()).conflicts)
    lost = bo.auth.CreateKey(auth.CreateKeyRequest())
    bo.auth.RevokeKey(auth.RevokeKeyRequest(id=lost.details.id))
    return SimpleNamespace(keys=company.keys, rule=rule, receipt=receipt, revoked=lost.key)


def view(server, team):
    """What the API shows of it all."""
    seen = {}
    for name in ("ana", "bo", "bot"):
        with server.client(team.keys[name]) as client:
            wait_until(lambda client=client: reason(settled, client) == "OK")
            found = client.search("a flightless bird", limit=3)
            seen[name] = [
                caller(client),
                exported(client),
                history(client, team.rule),
                ([item.id for item in found.items], list(found.warnings)),
                client.bindings.ListBindings(ListBindingsRequest()),
                client.conflicts.ListConflicts(ListConflictsRequest()),
                client.code.ListEdges(ListEdgesRequest(checkout=code.checkout())),
                client.code.ListCallers(ListCallersRequest(checkout=code.checkout(), symbol="add_up")).hits[
                    :
                ],
            ]
    with server.client(team.keys["ana"]) as ana, server.client(team.revoked) as lost:
        seen["receipt"] = ana.receipts.GetReceipt(GetReceiptRequest(receipt_id=team.receipt))
        seen["revoked"] = reason(caller, lost)
    return seen


def audit_log(server, team):
    with server.client(team.keys["admin"]) as admin:
        request = ListAuditEntriesRequest(page_size=1000)
        return {each.SerializeToString() for each in admin.audit.ListAuditEntries(request).entries}


@contextmanager
def under_writes(server):
    """Gives the ids that were acknowledged before the block began."""
    key, stored, is_over = server.new_instance(), [], threading.Event()

    def write():
        with server.client(key) as client:
            while not is_over.wait(0.03):
                stored.append(client.remember(f"Note {len(stored)}.").id)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            wait_until(lambda: stored)
            yield set(stored)
        finally:
            is_over.set()
        writing.result()


def assert_one_moment(store, acknowledged):
    assert acknowledged <= set(store.sql("SELECT id FROM assets"))
    assert not store.sql("SELECT id FROM assets WHERE number NOT IN (SELECT asset_number FROM versions)")
    last = "SELECT max(seq) FROM changes WHERE instance_id = change_counters.instance_id"
    assert not store.sql(f"SELECT seq FROM change_counters WHERE seq <> ({last})")


def pipe(source, target):
    with subprocess.Popen(
        [*COMMAND, "backup", "-"], env=clean_environment(**source.variables), stdout=subprocess.PIPE
    ) as saving:
        subprocess.run(
            [*COMMAND, "restore", "-"],
            env=clean_environment(**target.variables),
            stdin=saving.stdout,
            check=True,
        )
    assert saving.returncode == 0


@pytest.mark.slow
def test_from_one_process_to_a_cluster_and_back(tmp_path_factory, tmp_path, postgres):
    new_folder, file = tmp_path_factory.mktemp, tmp_path / "backup"
    with Embedded(new_folder("first")) as first, Company(first) as company:
        laptop, team = Store(first.auth.data), fill(company, tmp_path)
        expected, logged = view(first, team), audit_log(first, team)
        assert expected["revoked"] == "KEY_INVALID"
        assert all(expected["bot"][1:]) and len(expected["bo"][-1]) == 1
        with under_writes(first) as acknowledged:
            assert run_command("backup", file, **laptop.variables).returncode == 0
        assert "stop it first" in error_line(run_command("restore", file, "--replace", **laptop.variables))

    # Into a chart's new installation, while it runs.
    cluster = Store(new_folder("pod"), postgres.new_database())
    with chart_production.production(new_folder("cluster"), cluster.url, NO_LINGER) as production:
        assert production.helm_test().returncode == 0
        assert run_command("restore", "-", stdin=file.read_bytes(), **cluster.variables).returncode == 0
        assert_one_moment(cluster, acknowledged)
        assert view(production, team) == expected
        assert logged < audit_log(production, team)
        for key in (production.operator_key, first.operator_key):
            with production.client(key) as operator:
                assert caller(operator).admin
        assert "stop every server" in error_line(
            run_command("restore", file, "--replace", **cluster.variables)
        )

        back = Embedded(new_folder("back"))
        with under_writes(production) as acknowledged:
            pipe(cluster, Store(back.auth.data))
    assert_one_moment(Store(back.auth.data), acknowledged)
    with back:
        assert view(back, team) == expected
        assert run_command("status", TEAMLORE_DATA=back.auth.data).returncode == 0


@pytest.mark.slow
def test_going_back_in_time_leaves_no_trace_in_the_index_and_no_revoked_key(tmp_path):
    server, file = Embedded(tmp_path), tmp_path / "backup"
    here = {"TEAMLORE_DATA": server.auth.data}
    with server, server.client(old_key := server.operator_key) as admin:
        admin.remember("The office plant is a fern.")
        run_command("backup", file, **here)
        admin.remember("Zebras guard the car park.")
        settled(admin)
        new_key = run_command("key", "rotate", **here).stdout.strip()
        assert (server.operator_key, reason(caller, admin)) == (new_key, "KEY_INVALID")

    assert run_command("restore", file, "--replace", **here).returncode == 0
    # Another replica takes the change log to where the old index stands, with the same numbers.
    (index := server.auth.data / "index").rename(kept := tmp_path / "index")
    with server, server.client(new_key) as admin:
        admin.remember("Lunch is served at noon.")
    index.rename(tmp_path / "other")
    kept.rename(index)
    with server, server.client(new_key) as admin, server.client(old_key) as former:
        assert not settled(admin).pack("Do zebras guard the car park?").items
        assert "noon" in admin.pack("When is lunch served?").text
        assert reason(caller, former) == "KEY_INVALID"
