"""Importing, importing again, and what the summary says."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psutil
import pytest

from teamlore.v1.asset_pb2 import VISIBILITY_PRIVATE, VISIBILITY_TEAM
from teamlore.v1.catalog_pb2 import RetractAssetRequest
from tests.harness.histories import chat, counts, step_texts, steps, write
from tests.harness.waiting import wait_until
from tests.ingest.formats_support import claude, jsonl, plain, result, text, use

MB = 2**20


def day(month):
    return datetime(2026, month, 1, tzinfo=UTC)


def document(path, content, month):
    os.utime(write(path, content), (day(month).timestamp(),) * 2)
    return path


def test_a_history_is_known_again_when_grown_moved_or_forked(account, tmp_path):
    start = [claude("user", "u1", "Why is the cart slow?"), claude("assistant", "a1", text("Looking."))]
    more = [
        claude("assistant", "a2", text("An index is missing."), reply="a1"),
        claude("user", "u2", "Add it."),
    ]
    fork = [record | {"sessionId": "s2"} for record in (*start, claude("user", "u3", "Try a cache."))]

    def imported(name, records):
        return counts(account.client.import_file(write(tmp_path / name, jsonl(*records))))

    assert imported("a.jsonl", start) == (2, 0, 0, 0)
    assert imported("a.jsonl", start) == (0, 0, 2, 0)
    assert imported("a.jsonl", start + more) == (1, 1, 1, 0)
    assert imported("older-copy.jsonl", start) == (0, 0, 2, 0)
    assert imported("fork.jsonl", fork) == (1, 0, 2, 0)
    assert [(each.turn.session, each.turn.position, each.text) for each in account.assets()] == [
        ("s1", 0, "Why is the cart slow?"),
        ("s1", 1, "Looking.\n\nAn index is missing."),
        ("s1", 2, "Add it."),
        ("s2", 0, "Try a cache."),
    ]


def test_an_edited_document_is_a_new_version(account, tmp_path):
    path = tmp_path / "deploys.md"
    account.client.import_file(document(path, "We deploy on Tuesdays.", 3))
    assert counts(account.client.import_file(document(path, "We deploy on Tuesdays.", 4))) == (0, 0, 1, 0)
    assert counts(account.client.import_file(document(path, "We deploy on Thursdays.", 6))) == (0, 1, 0, 0)
    assert [each.version for each in account.assets()] == [2]
    assert account.found("deploy") == ["We deploy on Thursdays."]
    assert account.found("deploy", as_of=day(6)) == ["We deploy on Tuesdays."]
    assert account.found("deploy", as_of=day(3)) == []


def test_a_moved_document_is_known_and_a_namesake_is_not(account, tmp_path):
    path = write(tmp_path / "a/notes.md", "# Deploys\nOn Tuesdays.")
    account.client.import_file(path)
    assert counts(account.client.import_file(path.rename(tmp_path / "moved.md"))) == (0, 0, 1, 0)
    assert counts(account.client.import_file(write(tmp_path / "b/notes.md", "# Lunch\nAt noon."))) == (
        1,
        0,
        0,
        0,
    )


def test_only_a_named_visibility_changes_who_reads_what_is_known(account, tmp_path):
    path = write(tmp_path / "chat.jsonl", chat("We never squash."))
    for options, summary, visibility in [
        ({}, (1, 0, 0, 0), VISIBILITY_PRIVATE),
        ({"visibility": "team"}, (0, 1, 0, 0), VISIBILITY_TEAM),
        ({}, (0, 0, 1, 0), VISIBILITY_TEAM),
        ({"visibility": "private"}, (0, 1, 0, 0), VISIBILITY_PRIVATE),
    ]:
        assert counts(account.client.import_file(path, **options)) == summary
        assert [each.access.visibility for each in account.assets()] == [visibility]


def test_importing_again_does_not_bring_back_what_was_retracted(account, tmp_path):
    path = write(tmp_path / "wrong.md", "Staging runs MySQL.")
    account.client.import_file(path)
    account.client.catalog.RetractAsset(RetractAssetRequest(id=account.assets()[0].id))
    assert counts(account.client.import_file(path)) == (0, 0, 1, 0)
    assert account.found("staging") == []


def test_concurrent_imports_of_one_file_store_it_once(account, tmp_path):
    path = write(tmp_path / "chat.jsonl", steps(0, 220))

    def import_through(replica):
        with account.server.client(account.key, replica % len(account.server.gateways)) as client:
            return client.import_file(path)

    with ThreadPoolExecutor(6) as pool:
        summaries = list(pool.map(import_through, range(6)))
    assert [sum(column) for column in zip(*map(counts, summaries), strict=True)] == [220, 0, 5 * 220, 0]
    assert [(each.turn.position, each.text) for each in account.assets()] == list(
        enumerate(step_texts(0, 220))
    )


def test_bad_lines_and_files_are_reported_by_place_and_the_rest_is_kept(account, tmp_path):
    write(tmp_path / "in/chat.jsonl", chat("first") + "{broken\n" + chat("third"))
    write(tmp_path / "in/.git/hidden.md", "Left alone.")
    (tmp_path / "in/logo.png").write_bytes(b"\x89PNG\0" * 1_000_000)
    (tmp_path / "in/loop.md").symlink_to("loop.md")
    (tmp_path / "in/outside.md").symlink_to(write(tmp_path / "private.md", "Not in the folder."))
    os.mkfifo(tmp_path / "in/pipe.md")
    write(tmp_path / "in/z.md", "last")
    summary = account.json("import", "in", cwd=tmp_path)
    assert (summary["added"], summary["skipped"], summary["prompts"]) == (3, 5, 2)
    places = ["in/chat.jsonl, line 2", "in/logo.png", "in/loop.md", "in/outside.md", "in/pipe.md"]
    assert [problem["place"] for problem in summary["problems"]] == places
    assert account.texts() == ["first", "third", "last"]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("dated.md", "Date: 04/10/2026\n\nWe chose PostgreSQL.", "date"),
        ("chat.jsonl", jsonl(claude("user", "u1", "hello", timestamp="04/10/2026")), "line 1"),
        ("long.jsonl", jsonl(plain("word " * 50_000)), "turn 1"),
    ],
    ids=["document date", "turn time", "long turn"],
)
def test_what_is_reported_but_kept_is_not_counted_as_skipped(local_account, tmp_path, name, content, place):
    summary = local_account.client.import_file(write(tmp_path / name, content))
    assert counts(summary) == (1, 0, 0, 0)
    assert [problem.place for problem in summary.problems] == [place]


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(
        ["git", "-C", folder, *identity, *arguments], env=environment, check=True, capture_output=True
    )


def checkout(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", str(folder))
    if remote:
        git(folder, "remote", "add", "origin", remote)


def test_a_project_is_its_remote_and_not_its_folder_name(account, tmp_path):
    """Pitfall C4."""
    checkout(tmp_path / "shop", "git@example.com:Acme/shop.git")
    (tmp_path / "shop/web").mkdir()
    git(tmp_path / "shop", "worktree", "add", tmp_path / "shop-hotfix")
    checkout(tmp_path / "商店", "https://ana:hunter2@example.com/acme/shop")
    checkout(tmp_path / "shop/vendor/shop", "https://example.com/other/shop.git")
    checkout(tmp_path / "unpushed/shop")
    ours, others = ["shop", "shop/web", "shop-hotfix", "商店"], ["shop/vendor/shop", "unpushed/shop"]
    records = (
        claude("user", name, f"Retry policy of {name}", sessionId=name, cwd=str(tmp_path / name))
        for name in ours + others
    )
    account.client.import_file(write(tmp_path / "history.jsonl", jsonl(*records)))

    def projects(texts):
        return {each.removeprefix("Retry policy of ") for each in texts}

    assert projects(account.found("retry", repository="https://example.com/acme/shop.git")) == set(ours)
    assert projects(account.found("retry", repository="ssh://git@example.com:22/other/shop")) == {others[0]}
    for folder, expected in [("shop-hotfix", ours), (others[1], others[1:])]:
        items = account.json("search", "retry", "--repo", ".", cwd=tmp_path / folder)["items"]
        assert projects(item["text"] for item in items) == set(expected)


@pytest.fixture(scope="module")
def huge_history(tmp_path_factory):
    path = tmp_path_factory.mktemp("huge") / "session.jsonl"
    line = "compiling one more module of the shop\n"
    answer = jsonl(claude("user", "rNUMBER", result("cNUMBER", line * (6 * MB // len(line))))).encode()
    with path.open("wb") as file:
        for number in range(100):
            file.write(
                jsonl(claude("assistant", f"a{number}", text("Building."), use(f"c{number}"))).encode()
            )
            file.write(answer.replace(b"NUMBER", str(number).encode()))
        file.write(jsonl(claude("user", "last", "The linker needs more swap.")).encode())
    yield path
    path.unlink()


@pytest.mark.parametrize("server", ["mesh"], indirect=True)  # where each hop has a process to measure
@pytest.mark.slow_in_a_mesh
def test_a_huge_history_is_streamed_in_bounded_memory(account, huge_history):
    """Pitfall C3."""
    whole_size = huge_history.stat().st_size
    assert whole_size > 600 * MB
    half_written = jsonl(claude("user", "late", "Swap is doubled now."))
    with huge_history.open("a") as file:
        file.write(half_written[:60])
    account.client.remember("This loads what every write needs.")
    servers = [psutil.Process(account.server.process_of(name).popen.pid) for name in ("gateway", "ingest")]
    before = [each.memory_info().rss for each in servers]
    growth = []

    with account.spawn("import", huge_history, "--json") as command:
        watched = list(zip([*servers, psutil.Process(command.pid)], [*before, 0], strict=True))

        def has_ended():
            growth.extend(each.memory_info().rss - start for each, start in watched)
            return command.poll() is not None

        wait_until(has_ended, 600)
        summary = json.load(command.stdout)
    os.truncate(huge_history, whole_size)
    assert max(growth) < 200 * MB
    assert (summary["added"], summary["shortened"], summary["skipped"]) == (101, 100, 1)
    assert summary["problems"][0]["place"].endswith("line 202")
    assert account.found("linker swap")[0] == "The linker needs more swap."


def test_a_half_written_line_is_added_once_it_is_whole(account, tmp_path):
    content = chat("first", "second")
    assert counts(account.client.import_file(write(tmp_path / "live.jsonl", content[:-20]))) == (1, 0, 0, 1)
    assert counts(account.client.import_file(write(tmp_path / "live.jsonl", content))) == (1, 0, 1, 0)
