"""What a client would send of a folder."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.client.code import LocalCode
from teamlore.errors import TeamloreError
from teamlore.v1.graph_pb2 import CodeListing, CodeSync
from tests.harness.git import commit, git, write

CODE = "def total():\n    return 1\n"


class Sent:
    def __init__(self, folder, **options):
        code = LocalCode(folder, "shop", options)
        self.messages = list(code.changes(CodeListing()))
        self.header = self.messages[0].header
        self.paths = {file.path for message in self.messages for file in message.files}
        self.problems = dict(problem.split(": ", 1) for problem in code.completed(CodeSync()).problems)
        self.at = (self.header.branch, self.header.default_branch)


@pytest.fixture(params=["plain", "tracked", "untracked"])
def sent(request, tmp_path):
    """Sends tmp_path in each of the ways that git may know its files."""

    def sent():
        if request.param != "plain":
            git(tmp_path, "init")
        if request.param == "tracked":
            commit(tmp_path, {})
        return Sent(tmp_path)

    return sent


def test_ignore_files_are_honoured_at_every_depth(tmp_path, sent):
    kept = {"a.py", "api/keep.gen.py", "api/build.py", "api/top.py", "package.json"}
    left = {"top.py", "a.gen.py", "build/keep.gen.py", "private/a.py", "api/draft.py", "a.min.js", "a.md"}
    rules = {
        ".gitignore": "\ufeff*.gen.py\r\nbuild/\r\n/top.py\r\n[\r\n!\r\n.teamloreignore\r\n",
        "api/.gitignore": "!keep.gen.py\n",
        "build/.gitignore": "!keep.gen.py\n",
        ".teamloreignore": "\ufeffprivate/\r\n",
        "api/.teamloreignore": "draft.py",
    }
    write(tmp_path, dict.fromkeys(kept | left, CODE) | rules)
    assert sent().paths == kept


NAMES = st.sampled_from(["a", "b", "*", "**", "x.py", "*.py", "[ab]"])
PATTERNS = st.tuples(
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(NAMES, min_size=1, max_size=2).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)
RULES = st.lists(PATTERNS, max_size=4).map("\n".join)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(top=RULES, nested=RULES)
def test_a_plain_folder_ignores_what_git_would(tmp_path_factory, top, nested):
    files = {f"{folder}{name}.py": CODE for folder in ("", "a/", "b/", "a/a/", "a/b/") for name in "xy"}
    folder = write(tmp_path_factory.mktemp("rules"), files | {"kept.go": "", "a/.gitignore": nested})
    write(folder, {".gitignore": f"{top}\n!kept.go"})
    plain = Sent(folder).paths
    git(folder, "init")
    assert plain == Sent(folder).paths


def test_installed_packages_are_reported_and_a_vendor_package_of_ones_own_is_kept(tmp_path, sent):
    foreign = [
        "web/node_modules/a/index.js",
        "go/vendor/modules.txt",
        "go/vendor/a/a.go",
        "shop/static/js/vendor/jquery.js",
        "shop/static/css/vendor/select/select.css",
        "env/pyvenv.cfg",
        "env/bin/a.py",
    ]
    write(tmp_path, dict.fromkeys(["shop/vendor/models.py", *foreign], CODE))
    result = sent()
    assert result.paths == {"shop/vendor/models.py"}
    assert set(result.problems) == {"web/node_modules/", "go/vendor/", "shop/static/js/vendor/", "env/"}


def test_unusable_files_are_reported_with_their_cause(tmp_path, tmp_path_factory, sent):
    outside = write(tmp_path_factory.mktemp("outside"), {"secret.py": CODE})
    large = "#" * 1_000_001
    write(
        tmp_path,
        {"a.py": CODE, "wide.py": CODE.encode("utf-16"), "big.py": large, "uv.lock": large, "a\nb.py": CODE},
    )
    (tmp_path / "link.py").symlink_to(outside / "secret.py")
    (tmp_path / "linked").symlink_to(outside)
    result = sent()
    assert result.paths == {"a.py", "uv.lock"}
    for path, cause in {
        "wide.py": "UTF-16",
        "big.py": "larger",
        "link.py": "link",
        r"'a\nb.py'": "name",
    }.items():
        assert cause in result.problems[path]


def test_tracked_files_that_became_links_or_pipes_are_not_opened(tmp_path):
    folder, outside = tmp_path / "shop", write(tmp_path / "outside", {"b.py": CODE, ".teamloreignore": ""})
    commit(folder, {"a.py": CODE, "lib/b.py": CODE, "pipe.py": CODE})
    shutil.rmtree(folder / "lib")
    (folder / "lib").symlink_to(outside)
    (folder / "pipe.py").unlink()
    os.mkfifo(folder / "pipe.py")
    result = Sent(folder)
    assert result.paths == {"a.py"}
    assert result.problems == {"lib/b.py": "its folder is a link", "pipe.py": "it is not a regular file"}


def test_an_ignore_file_that_cannot_be_read_stops_the_upload(tmp_path):
    os.mkfifo(write(tmp_path, {"a.py": CODE}) / ".teamloreignore")
    with pytest.raises(TeamloreError, match=r"cannot read \.teamloreignore"):
        Sent(tmp_path)


def test_a_checkouts_settings_run_no_program(tmp_path):
    folder, ran = tmp_path / "shop", tmp_path / "ran"
    commit(folder, {"a.py": CODE, ".gitattributes": "*.py filter=odd diff=odd\n"})
    for setting in ("core.fsmonitor", "filter.odd.clean", "diff.odd.textconv", "core.pager", "pager.branch"):
        git(folder, "config", setting, f"touch {ran}; cat")
    write(folder, {"a.py": CODE.replace("1", "2")})
    assert Sent(folder).header.dirty
    assert not ran.exists()


def test_dirty_means_that_the_code_differs_from_the_commit(tmp_path):
    head = commit(tmp_path, {"a.py": CODE, "b.py": CODE, "notes.md": ""})
    write(tmp_path, {"notes.md": "Edited", "a.py": CODE.replace("\n", "\r\n")})
    assert (Sent(tmp_path).header.commit, Sent(tmp_path).header.dirty) == (head, False)
    for change in (
        lambda: write(tmp_path, {"new.py": CODE}),
        lambda: write(tmp_path, {"b.py": ""}),
        lambda: (tmp_path / "b.py").unlink(),
        lambda: git(tmp_path, "rm", "b.py"),
    ):
        commit(tmp_path, {"b.py": CODE})
        change()
        assert Sent(tmp_path).header.dirty


def test_the_branch_and_whether_it_is_the_default_come_from_git(tmp_path):
    origin, clone = write(tmp_path / "origin", {"a.py": CODE}), tmp_path / "clone"
    git(origin, "init", "-b", "master")
    assert (Sent(origin).at, Sent(origin).header.commit) == (("master", True), "")
    git(origin, "checkout", "-b", "trunk")
    first = commit(origin, {})
    commit(origin, {"b.py": CODE})
    git(tmp_path, "clone", origin, clone)
    git(clone, "remote", "set-url", "origin", "https://ana:hunter2@example.com/Acme/Shop.git")
    assert (Sent(clone).at, Sent(clone).header.remote) == (("trunk", True), "example.com/acme/shop")
    git(clone, "worktree", "add", "-b", "main", tmp_path / "other")
    assert Sent(tmp_path / "other").at == ("main", False)
    git(clone, "checkout", "--detach")
    assert Sent(clone).at == ("trunk", True)
    git(clone, "checkout", first)
    assert Sent(clone).at == ("detached", False)
    git(clone, "tag", "v1")
    assert Sent(clone).at == ("v1", False)
    assert Sent(clone, branch="refs/heads/review", default=True).at == ("review", True)


def test_a_submodule_is_reported_and_can_be_indexed_by_itself(tmp_path):
    head = commit(tmp_path / "lib", {"b.py": CODE})
    commit(tmp_path, {"a.py": CODE})
    assert (Sent(tmp_path).paths, set(Sent(tmp_path).problems)) == ({"a.py"}, {"lib/"})
    assert (Sent(tmp_path / "lib").paths, Sent(tmp_path / "lib").header.commit) == ({"b.py"}, head)


def test_a_subfolder_keeps_its_paths_and_an_ignored_one_stands_alone(tmp_path):
    package = ".venv/lib/site-packages/money"
    files = dict.fromkeys(["a.py", "api/b.py", "api/draft.py", f"{package}/c.py"], CODE)
    commit(tmp_path, files | {".gitignore": ".venv\n", ".teamloreignore": "draft.py\n"})
    assert (Sent(tmp_path / "api").paths, Sent(tmp_path / "api").header.dirty) == ({"api/b.py"}, False)
    alone = Sent(tmp_path / package)
    assert (alone.paths, alone.header.remote, alone.header.commit) == ({"c.py"}, "", "")


def test_without_git_a_checkout_needs_its_branch_named(tmp_path, monkeypatch):
    commit(tmp_path / "shop", {"a.py": CODE})
    write(tmp_path / "plain", {"a.py": CODE})
    monkeypatch.setenv("PATH", "")
    with pytest.raises(TeamloreError, match="name its branch"):
        Sent(tmp_path / "shop")
    assert Sent(tmp_path / "shop", branch="main").paths == Sent(tmp_path / "plain").paths == {"a.py"}


def test_many_small_files_are_split_over_messages(tmp_path):
    write(tmp_path, {f"m{number}.py": "" for number in range(1001)})
    assert [(len(each.files), each.done) for each in Sent(tmp_path).messages] == [(1000, False), (1, True)]


def test_minified_scripts_are_reported_and_long_data_is_kept(tmp_path):
    files = {
        "app.production.mjs": "/* A licence */\n" + "function a(b){return c(b)+1};" * 40,
        "icon.js": 'export const icon = () => "' + "M0,1L2,3" * 500 + '";',
        "words.js": 'export const help = "' + "Some words (and more). " * 100 + '";',
    }
    result = Sent(write(tmp_path, files))
    assert (result.paths, result.problems) == (
        {"icon.js", "words.js"},
        {"app.production.mjs": "it is minified"},
    )
