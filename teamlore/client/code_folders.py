"""Reads the source files of a folder. It follows no link, and opens nothing but regular files."""

import os
import stat
from collections.abc import Collection

from teamlore.code_files import (
    MAX_LOCK_BYTES,
    check_size,
    is_plain_path,
    is_wanted,
    note_problem,
    why_unusable,
)
from teamlore.code_ignoring import IGNORE_FILE, LINK, Ignoring
from teamlore.errors import invalid
from teamlore.v1.graph_pb2 import CodeSync


class Folder:
    """Paths are text rather than Path objects, which would double the time of a sync."""

    def __init__(self, root: str) -> None:
        self.files: dict[str, bytes] = {}
        self.lacks_some = False  # a file that git lists was deleted
        self.problems = CodeSync()
        self.ignoring = Ignoring(self.problems)
        self._root = f"{root}/"
        self._is_behind_link = {"": False}
        self._searched: set[str] = set()
        self._bytes = 0

    def walk(self) -> list[str]:
        """The files to read, where git does not say."""
        chosen, waiting = [], [""]
        while waiting:
            folder = waiting.pop()
            files, folders = self._list(folder)
            if files:
                self.ignoring.learn(files, self._read_rules, ".gitignore", IGNORE_FILE)
                chosen += [path for path in files if is_wanted(path) and not self.ignoring.ignores(path)]
            waiting += [each for each in folders if not self.ignoring.ignores(each, self._holds_source)]
            check_size(len(chosen))
        return chosen

    def choose(self, paths: Collection[str]) -> list[str]:
        """The files to read, of those that git does not ignore. Git may not list an ignore file of ours."""
        wanted = [path for path in paths if is_wanted(path)]
        rules = []
        for folder in {path.rpartition("/")[0] for path in wanted if is_plain_path(path)}:
            while folder not in self._searched:
                self._searched.add(folder)
                path = f"{folder}/{IGNORE_FILE}".lstrip("/")
                if os.path.lexists(self._root + path) and not self._behind_link(folder):
                    rules.append(path)
                folder = folder.rpartition("/")[0]
        self.ignoring.learn(rules, self._read_rules, IGNORE_FILE)
        self.ignoring.learn(paths, self._read_rules)
        return [path for path in wanted if not self.ignoring.ignores(path)]

    def read(self, paths: Collection[str]) -> None:
        """Into `files`."""
        check_size(len(self.files) + len(paths))
        for path in sorted(paths):
            try:
                content = self._read(path) if is_plain_path(path) else b""
            except (FileNotFoundError, NotADirectoryError):
                self.lacks_some = True
                continue
            except OSError as error:
                note_problem(self.problems, path, error.strerror or str(error))
                continue
            if cause := why_unusable(path, len(content), content):
                note_problem(self.problems, path, cause)
            else:
                self.files[path] = content
                self._bytes += len(content)
                check_size(len(self.files), self._bytes)

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        files, folders = [], []
        try:
            with os.scandir(self._root + folder) as entries:
                for entry in entries:
                    path = folder + entry.name
                    if not entry.is_dir():
                        files.append(path)
                    elif entry.is_symlink():
                        self.ignoring.skip(path, LINK)
                    elif entry.name != ".git":
                        folders.append(f"{path}/")
        except OSError as error:
            note_problem(self.problems, folder or ".", error.strerror or str(error))
        return files, folders

    def _holds_source(self, folder: str) -> bool:
        return any(is_wanted(name) for _, _, names in os.walk(self._root + folder) for name in names)

    def _read_rules(self, path: str) -> bytes:
        try:
            return self._read(path)
        except OSError as error:  # going on without it would send what it was meant to keep back
            raise invalid(f"cannot read {path}: {error.strerror or error}") from None

    def _read(self, path: str) -> bytes:
        """Of a file that is too large, only enough to tell."""
        if self._behind_link(path.rpartition("/")[0]):
            raise OSError("its folder is a link")
        status = os.lstat(self._root + path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(LINK if stat.S_ISLNK(status.st_mode) else "it is not a regular file")
        with open(self._root + path, "rb", buffering=0, opener=_without_following) as file:
            return file.readall() if status.st_size <= MAX_LOCK_BYTES else file.read(MAX_LOCK_BYTES + 1)

    def _behind_link(self, folder: str) -> bool:
        if folder not in self._is_behind_link:
            self._is_behind_link[folder] = self._behind_link(folder.rpartition("/")[0]) or stat.S_ISLNK(
                os.lstat(self._root + folder).st_mode
            )
        return self._is_behind_link[folder]


def _without_following(path: str, flags: int) -> int:
    """It may have been replaced since it was looked at."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
