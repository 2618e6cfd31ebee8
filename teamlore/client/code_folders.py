"""Reads the source files of a folder. It follows no link, and opens nothing but regular files."""

import os
import stat
from collections.abc import Collection

from teamlore.code_files import MAX_LOCK_BYTES, check_size, note_problem, why_unusable
from teamlore.code_ignoring import IGNORE_FILE, LINK, Ignoring
from teamlore.errors import invalid
from teamlore.v1.graph_pb2 import CodeSync


class Folder:
    """Paths are text rather than Path objects, which would double the time of a sync."""

    def __init__(self, root: str) -> None:
        self.problems = CodeSync()
        self.ignoring = Ignoring(self.problems)
        self._root = f"{root}/"
        self._is_behind_link = {"": False}

    def walk(self) -> list[str]:
        """The files to read, where git does not say."""
        chosen, waiting = [], [""]
        while waiting:
            folder = waiting.pop()
            files, folders = self._list(folder)
            if files:
                self.ignoring.learn(files, self._read_rules, ".gitignore", IGNORE_FILE)
                chosen += self.ignoring.chosen(files)
            waiting += [each for each in folders if not self.ignoring.ignores(each)]
            check_size(len(chosen))
        return chosen

    def choose(self, paths: Collection[str]) -> list[str]:
        """The files to read, of those that git does not ignore."""
        self.ignoring.learn(paths, self._read_rules, IGNORE_FILE)
        return self.ignoring.chosen(paths)

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        check_size(len(paths))
        contents, total = {}, 0
        for path in sorted(paths):
            try:
                content = self._read(path)
            except (FileNotFoundError, NotADirectoryError):
                continue  # deleted, though git still lists it
            except OSError as error:
                note_problem(self.problems, path, error.strerror or str(error))
                continue
            if cause := why_unusable(path, len(content), content):
                note_problem(self.problems, path, cause)
            else:
                contents[path] = content
                check_size(len(contents), total := total + len(content))
        return contents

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

    def _read_rules(self, path: str) -> bytes:
        try:
            return self._read(path)
        except FileNotFoundError:
            return b""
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
