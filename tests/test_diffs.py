import difflib
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.diffs import MAX_DIFF_CHARACTERS, changed_lines
from teamlore.errors import TeamloreError

LONG = "".join(f"line {number}\n" for number in range(1, 21))
EXPECTED = {
    ("a/edited.py", "a/edited.py"): ([2], [2, 3]),
    ('caf\u00e9 "x".py', 'caf\u00e9 "x".py'): ([1], [1]),
    ("with b/space.py", "with b/space.py"): ([1], []),
    ("old name.py", "new name.py"): ([20], [20]),
    ("moved.py", "lib/moved.py"): ([], []),
    ("gone.py", ""): ([1], []),
    ("", "fresh.py"): ([], [1]),
    ("", "empty.py"): ([], []),
    ("logo.png", "logo.png"): ([], []),
}


def numbers(change):
    """Of the lines that were removed, and of those that were added."""

    def marked(hunk, mark, start):
        side = (line for line in hunk.lines if line.mark in (mark, " "))
        return [number for number, line in enumerate(side, start) if line.mark == mark]

    return (
        [number for hunk in change.hunks for number in marked(hunk, "-", hunk.old_start)],
        [number for hunk in change.hunks for number in marked(hunk, "+", hunk.new_start)],
    )


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")

    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.check_output(command, cwd=folder, env={"PATH": os.environ["PATH"]}).decode()

    def commit(message, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).unlink() if text is None else (folder / name).write_bytes(text.encode())
        git("add", ".")
        git("commit", "-m", message)

    git("init")
    before = {"a/edited.py": "one\r\n-- two\r\nthree", "with b/space.py": "x\ny\n", "logo.png": "\0a"}
    before |= {"old name.py": LONG, "moved.py": "stays\n", "gone.py": "bye\n", 'café "x".py': "\ufeffa\n"}
    commit("Begin", before)
    after = {"a/edited.py": "one\r\n++ 2\r\n2.5\r\nthree", "with b/space.py": "y\n", "logo.png": "\0b"}
    after |= {"old name.py": None, "new name.py": LONG.replace("20", "xx"), 'café "x".py': "\ufeffb\n"}
    after |= {
        "moved.py": None,
        "lib/moved.py": "stays\n",
        "gone.py": None,
        "fresh.py": "hi\n",
        "empty.py": "",
    }
    commit("Change it\n\n--- a/no.py\n+++ b/no.py\n@@ -1 +1 @@ is no hunk", after)
    return git


@pytest.mark.parametrize(
    "command",
    [
        "diff HEAD~",
        "diff HEAD~ -U0",
        "diff HEAD~ --no-prefix",
        "diff HEAD~ --color=always",
        "diff HEAD~ --binary",
        "-c diff.mnemonicPrefix=true -c core.quotePath=false diff HEAD~",
        "show --stat --patch",
        "format-patch -1 --stdout",
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_every_form_of_a_git_diff_gives_the_same_changes(git, command, saved):
    changes = {change[:2]: change for change in changed_lines(saved(git(*command.split())))}
    assert {paths: numbers(each) for paths, each in changes.items()} == EXPECTED
    assert changes["a/edited.py", "a/edited.py"].text == "-- two\n++ 2\n2.5"


@pytest.mark.parametrize("end", ["\r", " \n", "    \n"])
def test_other_line_ends_give_the_same_files(git, end):
    diff = git("show", "--format=").replace("\r", "")
    assert [each[:2] for each in changed_lines(diff.replace("\n", end))] == [
        each[:2] for each in changed_lines(diff)
    ]


def test_a_series_gives_each_commits_changes(git):
    assert len(changed_lines(git("format-patch", "--root", "--stdout", "HEAD"))) == 7 + len(EXPECTED)


def test_a_plain_diff_of_two_folders():
    diff = (
        "diff -ru old/x.py new/x.py\n--- old/x.py\t2026-01\n+++ new/x.py\t2026-02\n@@ -3 +3 @@\n-a\n+b\n"
        "Binary files old/i.png and new/i.png differ\nOnly in new: y.py\n"
        "--- /dev/null\n+++ b/z.py\n@@ -0,0 +1 @@\n+z"
    )
    assert [(*each[:2], numbers(each)[1]) for each in changed_lines(diff)] == [
        ("x.py", "x.py", [3]),
        ("i.png", "i.png", []),
        ("", "z.py", [1]),
    ]


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("please review my change", "not a unified diff"),
        ("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n-a\n", "cut short"),
        ("diff --git a/x b/x\n--- a/x\n", "cut short"),
        ("diff --cc x.py\n@@@ -1,1 -1,1 +1,1 @@@\n", "one parent"),
        pytest.param("x" * (MAX_DIFF_CHARACTERS + 1), "3,000,000", id="large"),
    ],
)
def test_what_is_no_diff_is_refused_with_its_cause(diff, cause):
    with pytest.raises(TeamloreError, match=cause):
        changed_lines(diff)


LINES = st.lists(st.sampled_from(["a\n", "\n", "-- b\n", "++ c\n", "@@ -1 +1 @@\n", "diff --git a b\n"]))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(LINES, LINES, st.integers(0, 3))
def test_the_lines_that_did_not_change_are_the_same_on_both_sides(old, new, context):
    changes = changed_lines("".join(difflib.unified_diff(old, new, "a/x", "b/x", n=context)))
    removed, added = numbers(changes[0]) if changes else ([], [])
    assert [line for number, line in enumerate(old, 1) if number not in removed] == [
        line for number, line in enumerate(new, 1) if number not in added
    ]
