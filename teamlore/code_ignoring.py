"""Leaves out what a repository's ignore files name, and other people's code."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from teamlore.code_files import FOREIGN_FOLDERS, MAX_PATH_LENGTH, note_problem
from teamlore.v1.graph_pb2 import CodeSync

if TYPE_CHECKING:
    from teamlore.gitignore import Rules

IGNORE_FILE = ".teamloreignore"
SUBMODULE = "it is another repository; index it under a name of its own"
LINK = "it is a link"
LINK_MODE, SUBMODULE_MODE = "120000", "160000"  # in a git tree
# What Go, Composer, Cargo and Python leave in a folder that they fill.
_MARKS = ("/vendor/modules.txt", "/vendor/autoload.php", "/.cargo-checksum.json", "/pyvenv.cfg")
_WEB_FOLDERS = frozenset({"static", "assets", "public", "wwwroot"})


class Ignoring:
    """Paths are from the root. That of a folder ends in a slash, and the root's is empty."""

    def __init__(self, report: CodeSync) -> None:
        self._report = report
        self._rules: dict[str, list[Rules]] = {}
        self._folders = {"": False}

    def learn(self, paths: Collection[str], read: Callable[[str], bytes], *names: str) -> None:
        """Takes in the marks among `paths`, and the ignore files called `names`. The last name wins."""
        for name in names:
            for path in paths:
                if path.endswith(name) and path == _parent(path) + name:
                    self._add_rules(_parent(path), read(path))
        for mark in sorted((path for path in paths if f"/{path}".endswith(_MARKS)), key=len):
            if (folder := _parent(mark)) and not self.ignores(folder):
                self._leave_foreign(folder)

    def ignores(self, path: str, holds_source: Callable[[str], bool] = lambda folder: True) -> bool:
        """A folder of installed packages is reported, unless there is nothing in it to miss."""
        if path in self._folders or len(path) > MAX_PATH_LENGTH:  # one so long is reported instead
            return self._folders.get(path, False)
        is_out = self.ignores(_parent(path)) or (bool(self._rules) and self._is_named(path))
        if path.endswith("/"):
            if not is_out and _is_foreign(path):
                is_out = True
                if holds_source(path):
                    self._leave_foreign(path)
            self._folders[path] = is_out
        return is_out

    def skip(self, path: str, cause: str) -> None:
        """Says why, unless it is ignored anyway."""
        if not self.ignores(path):
            note_problem(self._report, path, cause)

    def _leave_foreign(self, folder: str) -> None:
        self._folders[folder] = True
        note_problem(self._report, folder, "it holds installed packages")

    def _add_rules(self, folder: str, content: bytes) -> None:
        from teamlore.gitignore import Rules  # most checkouts need none, and a command should start quickly

        self._rules.setdefault(folder, []).insert(0, Rules(content))

    def _is_named(self, path: str) -> bool:
        """The nearest ignore file that speaks of it decides."""
        folder = path
        while folder:
            folder = _parent(folder)
            for rules in self._rules.get(folder, ()):
                if (verdict := rules.ignore(path[len(folder) :])) is not None:
                    return verdict
        return False


def _is_foreign(folder: str) -> bool:
    """Among a site's static files, `vendor` holds copied libraries. Elsewhere it may be the project's own."""
    *above, name = folder[:-1].split("/")
    return name in FOREIGN_FOLDERS or (name == "vendor" and not _WEB_FOLDERS.isdisjoint(above))


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]
