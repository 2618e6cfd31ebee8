"""Leaves out what a repository's ignore files name, and other people's code."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from teamlore.code_files import FOREIGN_FOLDERS, is_wanted, note_problem
from teamlore.v1.graph_pb2 import CodeSync

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".teamloreignore"
SUBMODULE = "it is another repository; index it under a name of its own"
LINK = "it is a link"
# What Go, Composer, Cargo and Python leave in a folder that they fill.
_MARKS = ("/vendor/modules.txt", "/vendor/autoload.php", "/.cargo-checksum.json", "/pyvenv.cfg")


class Ignoring:
    """Paths are from the root. That of a folder ends in a slash, and the root's is empty."""

    def __init__(self, report: CodeSync) -> None:
        self._report = report
        self._rules: dict[str, GitIgnoreSpec] = {}
        self._folders = {"": False}

    def learn(self, paths: Collection[str], read: Callable[[str], bytes], *names: str) -> None:
        """Takes in the marks among `paths`, and the ignore files called `names`. The last name wins."""
        endings = tuple(each.rpartition("/")[2] for each in (*_MARKS, *names))
        special = [path for path in paths if path.endswith(endings)]
        for path in special:
            if f"/{path}".endswith(_MARKS) and (folder := _parent(path)) and not self.ignores(folder):
                self._folders = {"": False} | {each: True for each, is_out in self._folders.items() if is_out}
                self._leave_foreign(folder)
        for name in names:
            for path in special:
                if path == _parent(path) + name:
                    self._add_rules(_parent(path), read(path))

    def ignores(self, path: str) -> bool:
        if path in self._folders:
            return self._folders[path]
        is_out = self.ignores(_parent(path)) or (bool(self._rules) and self._is_named(path))
        if path.endswith("/"):
            self._folders[path] = is_out
            if not is_out and path[:-1].rpartition("/")[2] in FOREIGN_FOLDERS:
                self._leave_foreign(path)
                return True
        return is_out

    def chosen(self, paths: Collection[str]) -> list[str]:
        return [path for path in paths if is_wanted(path) and not self.ignores(path)]

    def skip(self, path: str, cause: str) -> None:
        """Says why, unless it is ignored anyway."""
        if not self.ignores(path):
            note_problem(self._report, path, cause)

    def _leave_foreign(self, folder: str) -> None:
        self._folders[folder] = True
        note_problem(self._report, folder, "it holds installed packages")

    def _add_rules(self, folder: str, content: bytes) -> None:
        from pathspec import GitIgnoreSpec  # most checkouts need none, and a command should start quickly
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        patterns = list(self._rules[folder].patterns) if folder in self._rules else []
        for line in content.decode("utf-8-sig", "replace").splitlines():
            with suppress(ValueError):  # to git, a broken pattern matches nothing
                patterns.append(GitIgnoreSpecPattern(line))
        self._rules[folder] = GitIgnoreSpec(patterns)

    def _is_named(self, path: str) -> bool:
        """The nearest ignore file that speaks of it decides."""
        folder = path
        while folder:
            folder = _parent(folder)
            if folder in self._rules:
                verdict = self._rules[folder].check_file(path[len(folder) :]).include
                if verdict is not None:
                    return verdict
        return False


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]
