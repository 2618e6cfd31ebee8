import asyncio
import os
import queue
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil
import pytest

from teamlore.v1 import code_query_pb2 as query
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.code_pb2 import SYNC_STATE_BUILDING, SYNC_STATE_FAILED, SYNC_STATE_READY
from teamlore.worker import Worker
from tests.harness.code import checkout, index
from tests.harness.git import write
from tests.harness.people import failure, reason
from tests.harness.waiting import wait_until

SHOP = {
    "cart.py": "def total():\n    return 1\n",
    "till.py": "from cart import total\n\ndef pay():\n    return total()\n",
}
WITH_REFUND = SHOP | {"refund.py": "import cart\n\ndef refund():\n    return -cart.total()\n"}


def callers(client, branch="", name="shop"):
    request = query.ListCallersRequest(checkout=checkout(name, branch), symbol="total")
    return sorted(hit.symbol.name for hit in client.code.ListCallers(request).hits)


def status(client, branch=""):
    return client.graph.GetCodeGraph(pb.GetCodeGraphRequest(checkout=checkout(branch=branch)))


def upload(client, files=(), done=True, **header):
    request = pb.UploadCodeRequest(header=pb.CodeHeader(name="shop", **header), files=files, done=done)
    return client.graph.UploadCode(iter([request]))


@contextmanager
def half_sent(client, files):
    """Gives a function that ends the upload and returns why it failed, or OK."""
    messages = queue.Queue()
    sent = [pb.CodeFile(path=path, content=text.encode()) for path, text in files.items()]
    messages.put(pb.UploadCodeRequest(header=pb.CodeHeader(name="shop", commit="b" * 40), files=sent))
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(reason, client.graph.UploadCode, iter(messages.get, None))

        def finish():
            messages.put(pb.UploadCodeRequest(done=True))
            messages.put(None)
            return outcome.result()

        try:
            wait_until(lambda: status(client).state == SYNC_STATE_BUILDING)
            yield finish
        finally:
            messages.put(None)


def test_queries_see_the_old_commit_until_the_new_one_is_whole(account):
    client = account.client
    index(client, SHOP, commit="a" * 40)
    with half_sent(client, WITH_REFUND) as finish:
        assert (callers(client), status(client).commit) == (["pay"], "a" * 40)
        assert finish() == "OK"
    assert (callers(client), status(client).commit) == (["pay", "refund"], "b" * 40)
    assert status(client).state == SYNC_STATE_READY


def test_the_later_of_two_syncs_wins(account):
    client = account.client
    index(client, SHOP)
    with half_sent(client, {"cart.py": SHOP["cart.py"]}) as finish:
        index(client, WITH_REFUND)
        assert finish() == "WRONG_STATE"
    assert (callers(client), status(client).state) == (["pay", "refund"], SYNC_STATE_READY)


def test_an_upload_that_is_cut_off_changes_nothing_and_says_so(local_account):
    client = local_account.client
    index(client, SHOP)
    assert "ended before" in failure(upload, client, done=False).message
    assert (callers(client), status(client).state) == (["pay"], SYNC_STATE_FAILED)
    assert index(client, SHOP).graph.state == SYNC_STATE_READY


def test_branches_are_apart_and_a_new_one_sends_only_its_changes(account):
    client = account.client
    index(client, SHOP)
    listing = client.graph.GetCodeListing(pb.GetCodeListingRequest(name="SHOP", branch="refunds"))
    assert set(listing.digests) == set(SHOP)
    changes = [
        pb.CodeFile(path="refund.py", content=WITH_REFUND["refund.py"].encode()),
        pb.CodeFile(path="till.py", deleted=True),
    ]
    synced = upload(client, changes, branch="refunds", base=listing.base)
    assert (synced.changed, synced.removed, synced.graph.counts.files) == (1, 1, 2)
    assert (callers(client), callers(client, "refunds")) == (["pay"], ["refund"])

    def drop(branch):
        return client.graph.DeleteCodeBranch(pb.DeleteCodeBranchRequest(name="shop", branch=branch))

    assert reason(drop, "main") == "WRONG_STATE"
    drop("refunds")
    assert failure(callers, client, "refunds").message.endswith("these are: main")


def test_another_graphs_listing_is_no_base(local_account):
    client = local_account.client
    index(client, SHOP, name="other")
    listing = client.graph.GetCodeListing(pb.GetCodeListingRequest(name="other"))
    assert reason(upload, client, base=listing.base) == "ETAG_MISMATCH"


def test_any_run_of_syncs_ends_where_a_rebuild_does(local_account):
    client, chance = local_account.client, random.Random(7)
    modules = "abcd"

    def module():
        source, name, base = chance.choice(modules), chance.choice("fgh"), chance.choice(modules)
        return (
            f"from {source} import *\nimport {base}\n"
            f"class C{chance.choice('12')}({base}.C{chance.choice('12')}):\n"
            f"    def {chance.choice('mn')}(self):\n        return self.{chance.choice('mn')}()\n"
            f"def {name}():\n    {chance.choice('fgh')}()\n    return C{chance.choice('12')}().m()\n"
        )

    def edges(name):
        return list(client.code.ListEdges(query.ListEdgesRequest(checkout=checkout(name))).edges)

    files, seen = {f"{name}.py": module() for name in modules}, 0
    for _ in range(15):
        files[f"{chance.choice(modules)}.py"] = module()
        if chance.random() < 0.3:
            files.pop(f"{chance.choice(modules[1:])}.py", None)
        synced, rebuilt = index(client, files), index(client, files, name="fresh", rebuild=True)
        assert (edges("shop"), synced.graph.counts) == (edges("fresh"), rebuilt.graph.counts)
        seen += len(edges("shop"))
    assert seen > 30


@pytest.mark.parametrize("path", ["../x.py", "/etc/x.py", "a//x.py", "a\nb.py", "", "x" * 2000 + ".py"])
def test_a_path_must_stay_inside_the_repository(local_account, path):
    assert (
        reason(upload, local_account.client, [pb.CodeFile(path=path, content=b"x = 1")]) == "INVALID_ARGUMENT"
    )


def test_secrets_are_never_stored_and_lines_stay_in_place(local_account):
    client, token = local_account.client, "ghp_" + "a1B2c3D4e5" * 4
    synced = index(
        client, {"cart.py": f'\ufeff# {token}\r\ndef total(key="{token}"):\r\n    """Uses {token}."""\r\n'}
    )
    answer = client.code.GetSymbol(query.GetSymbolRequest(checkout=checkout(), symbol="total", source=True))
    assert (synced.redactions, answer.subjects[0].start_line) == (3, 2)
    assert "[REDACTED:github-token]" in answer.text and token not in str(answer)
    files = local_account.server.auth.data.glob("teamlore.db*")
    assert not any(token.encode() in file.read_bytes() for file in files)


def test_a_file_with_a_secret_counts_as_changed_only_when_its_code_does(local_account, tmp_path):
    def sync(files):
        synced = local_account.client.index_code(write(tmp_path, files), "shop")
        return synced.changed, synced.redactions

    keyed = {"keys.py": f"KEY = 'ghp_{'a1B2c3D4e5' * 4}'\n"}
    assert sync(SHOP | keyed) == (len(SHOP) + 1, 1)
    assert sync(WITH_REFUND) == (1, 0)
    assert sync({}) == (0, 0)
    assert sync({"keys.py": keyed["keys.py"] + "def check():\n    pass\n"}) == (1, 1)
    assert sync(keyed) == (1, 1)
    assert callers(local_account.client) == ["pay", "refund"]


def test_a_sync_survives_the_loss_of_its_worker(local_account):
    client = local_account.client
    index(client, SHOP)
    server = psutil.Process(local_account.server.auth.popen.pid)
    workers = [each for each in server.children() if "spawn_main" in " ".join(each.cmdline())]
    assert workers  # the readers of documents may have one too
    for worker in workers:
        worker.kill()
    wait_until(lambda: not any(worker.is_running() for worker in workers))
    index(client, WITH_REFUND)
    assert callers(client) == ["pay", "refund"]


def test_what_no_branch_needs_is_cleared_away(local_account):
    client = local_account.client
    graph_id = index(client, WITH_REFUND).graph.id
    index(client, SHOP)
    with closing(
        sqlite3.connect(local_account.server.auth.data / "teamlore.db", isolation_level=None)
    ) as database:
        its = "graph_number = (SELECT number FROM assets WHERE id = ?)"

        def count(table):
            return database.execute(f"SELECT count(*) FROM {table} WHERE {its}", [graph_id]).fetchone()[0]

        assert (count("code_snapshots"), count("code_files")) == (2, 3)
        database.execute(
            f"UPDATE code_snapshots SET keep_until = 0 WHERE {its} AND keep_until < 4e18", [graph_id]
        )
        wait_until(lambda: (count("code_snapshots"), count("code_files"), count("code_links")) == (1, 2, 2))
    assert callers(client) == ["pay"]


def test_no_hash_is_kept_that_would_confirm_a_guessed_password(local_account):
    client = local_account.client
    files = SHOP | {"conf.py": 'DB_PASSWORD = "Summer2026!"\n'}
    index(client, files)
    digests = client.graph.GetCodeListing(pb.GetCodeListingRequest(name="shop")).digests
    assert {path for path, digest in digests.items() if not digest} == {"conf.py"}
    again = index(client, files)
    assert (again.changed, again.redactions) == (0, 0)


async def test_a_crash_of_the_worker_fails_only_its_own_work():
    worker = Worker()
    crashed, other = await asyncio.gather(
        worker.run(os._exit, 1), worker.run(abs, -1), return_exceptions=True
    )
    worker.stop()
    assert (crashed.reason, other) == ("UNAVAILABLE", 1)
