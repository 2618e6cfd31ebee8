"""A folder becomes a graph, through the client and the command line."""

from teamlore.client import AsyncClient
from teamlore.v1.graph_pb2 import CodeListing
from tests.harness.account import error_line
from tests.harness.git import commit, git, write
from tests.harness.people import failure

SHOP = {
    "shop/cart.py": "from shop.tax import rate\n\n\ndef total():\n    return rate()\n",
    "shop/tax.py": "def rate():\n    return 1\n",
}


def test_the_commands_follow_a_checkout_over_its_branches(local_account, tmp_path):
    head = commit(tmp_path, SHOP | {"wide.py": "a".encode("utf-16"), "requirements.txt": "Django==4.2.1"})
    done = local_account.run("graph", "index", ".", "--name", "shop", cwd=tmp_path)
    assert f"Indexed main of shop at {head[:10]}: 2 files" in done.stdout
    assert done.stderr == "wide.py: it is binary, or UTF-16; save it as UTF-8\n"
    git(tmp_path, "checkout", "-b", "fix")
    (tmp_path / "shop/tax.py").rename(tmp_path / "shop/vat.py")
    sync = local_account.client.index_code(tmp_path, "shop")
    assert (sync.changed, sync.removed, sync.graph.branch, sync.graph.dirty) == (1, 1, "fix", True)
    assert "with changes" in local_account.output(
        "graph", "status", "--repo", ".", "--branch", "fix", cwd=tmp_path
    )
    assert "4.2.1" in local_account.output("graph", "uses", "django")
    local_account.output("graph", "drop-branch", "fix", "--repo", "shop")
    assert [
        (each["branch"], each["defaultBranch"]) for each in local_account.json("graph", "list")["graphs"]
    ] == [("main", True)]


def test_only_changes_are_sent_unless_the_base_is_gone(local_account, tmp_path, monkeypatch):
    client, uploads = local_account.client, []
    client.index_code(write(tmp_path, SHOP), "shop")
    upload, get_listing = client.graph.UploadCode, client.graph.GetCodeListing
    stale = [CodeListing(base="snap-gone", digests={"shop/old.py": b""})]

    def recorded(requests):
        (request,) = requests
        uploads.append([file.path for file in request.files])
        return upload(iter([request]))

    monkeypatch.setattr(client.graph, "UploadCode", recorded)
    monkeypatch.setattr(
        client.graph, "GetCodeListing", lambda request: stale.pop() if stale else get_listing(request)
    )
    assert client.index_code(write(tmp_path, {"shop/tax.py": "def rate(): ...\n"}), "shop").changed == 1
    assert client.index_code(tmp_path, "shop", rebuild=True).changed == 2
    assert uploads == [["shop/old.py", *SHOP], ["shop/tax.py"], list(SHOP)]


def test_the_wrong_folder_does_not_empty_a_graph(local_account, tmp_path):
    client, folder = local_account.client, tmp_path / "shop"
    commit(folder, SHOP | {"tools/run.py": ""})
    client.index_code(folder, "shop")
    notes = write(tmp_path / "notes", {"package.json": "{}"})
    assert "found no Python" in error_line(local_account.run("graph", "index", notes, "--name", "shop"))
    assert "not a folder" in failure(client.index_code, tmp_path / "missing", "shop").message
    assert "outside tools/" in failure(client.index_code, folder / "tools", "shop").message
    assert client.index_code(folder, "shop").changed == 0


async def test_files_saved_on_windows_give_the_same_graph(local_account, tmp_path):
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in SHOP.items()}
    async with AsyncClient(local_account.server.url(), local_account.key) as client:
        clean = await client.index_code(write(tmp_path / "a", SHOP), "clean")
        windows = await client.index_code(write(tmp_path / "b", saved), "windows")
    assert clean.graph.counts == windows.graph.counts and clean.graph.counts.edges
