"""What the commands take from the checkout that they are run in, and from their input."""

import os
import subprocess

import pytest

from tests.e2e.graph.test_queries import ask
from tests.harness.account import COMMAND, Account, clean_environment
from tests.harness.code import index
from tests.harness.git import commit, git, write

TAX = "def rate():\n    return 1\n\n\ndef fee():\n    return 2\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="module")
def account(embedded, folder):
    """`feat` changes `rate`, and `fee` has a change that is not committed."""
    with Account(embedded) as account:
        index(account.client, {"other.py": "x = 1"}, name="other")
        commit(folder, {"shop/tax.py": TAX, "shop/broken.py": "def (:\n", ".gitattributes": "*.py filter=x"})
        account.client.index_code(folder, "shop")
        git(folder, "switch", "-c", "feat")
        commit(folder, {"shop/tax.py": TAX.replace("1", "10")})
        account.client.index_code(folder, "shop")
        write(folder, {"shop/tax.py": TAX.replace("1", "10").replace("2", "20")})
        yield account


def test_asking_takes_the_checked_out_branch_and_storing_does_not(account, folder):
    def asked(*arguments):
        return account.json(*arguments, cwd=folder)

    assert asked("graph", "callers", "rate", "--repo", ".")["graph"]["branch"] == "feat"
    assert asked("why", "rate")["graph"]["branch"] == asked("graph", "status")["branch"] == "feat"
    assert asked("graph", "status", "--repo", ".", "--branch", "main")["branch"] == "main"
    account.output("remember", "Rates are frozen.", "--repo", ".", "--branch", "main", cwd=folder)
    account.output("remember", "Rates are whole numbers.", "--repo", ".", cwd=folder)
    search = ("search", "rates", "--kind", "atom", "--repo", ".")
    assert [item["text"] for item in asked(*search)["items"]] == ["Rates are whole numbers."]
    assert len(asked(*search, "--branch", "main")["items"]) == 2


def test_a_piped_diff_is_read_and_an_idle_pipe_is_not_waited_for(account, folder):
    piped = git(folder, "diff", "main...").encode()
    assert [each["name"] for each in account.json("graph", "diff", stdin=piped, cwd=folder)["changed"]] == [
        "rate"
    ]
    git(folder, "config", "filter.x.clean", "touch filtered; cat")
    git(folder, "config", "filter.x.required", "true")
    idle, writer = os.pipe()
    options = {"cwd": folder, "env": clean_environment(**account.variables), "timeout": 60}
    done = subprocess.run([*COMMAND, "graph", "diff"], stdin=idle, capture_output=True, text=True, **options)
    os.close(idle)
    os.close(writer)
    assert "shop/tax.py:fee" in done.stdout and "`git diff HEAD`" in done.stderr
    assert not (folder / "filtered").exists()


@pytest.mark.parametrize(
    ("diff", "said"),
    [
        ("", "The diff is empty"),
        ("--- a/a.md\n+++ b/a.md\n@@ -1 +1 @@\n-a\n+b\n", "No file of the diff"),
        ("--- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -1 +1 @@\n-a\n+b\n", "hunks do not match"),
    ],
)
def test_a_diff_that_does_not_fit_says_so(account, folder, diff, said):
    assert said in account.output("graph", "diff", "-", stdin=diff.encode(), cwd=folder)


@pytest.mark.parametrize("end", ["\r", " \n"])
def test_a_diff_with_other_line_ends_is_read_the_same(account, folder, end):
    diff = (git(folder, "diff", "main...") + "\n").replace("\n", end)
    assert [each.name for each in ask(account, "GetDiffImpact", diff=diff).changed] == ["rate"]


def test_files_that_were_not_read_whole_are_named(account, folder, tmp_path):
    listed = account.output("graph", "files", folder / "shop", cwd=folder)
    assert "broken.py (0 symbols, parsed in part)" in listed and "tax.py (2 symbols)" in listed
    sync = account.client.index_code(
        write(tmp_path, {"a.py": "def a():\n    '税'\n".encode("gbk") + b"# \xe9"}), "gbk"
    )
    assert (sync.graph.counts.symbols, sync.skipped) == (1, 0)
    assert sync.problems[0].startswith("a.py: line ") and "not UTF-8" in sync.problems[0]


def test_a_reviewers_pack_is_about_the_checkout_unless_another_is_named(account, folder):
    own, other = (
        account.client.remember(f"We decided that `rate()` in shop/tax.py {words}.", repository=name).id
        for name, words in (("shop", "is never negative"), ("other", "is a percentage"))
    )
    diff = b"--- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -2 +2 @@\n-    return 10\n+    return -1\n"
    here = account.output("pack", "--diff", stdin=diff, cwd=folder)
    assert own in here and other not in here
    assert own not in account.output("pack", "--diff", "--repo", "other", stdin=diff, cwd=folder)
