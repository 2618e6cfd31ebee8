"""What git says of a folder that is to be indexed."""

import hashlib
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from teamlore.client.checkouts import (
    USUAL_DEFAULTS,
    branch_of,
    default_branches,
    git,
    git_answer,
    repository_of,
)
from teamlore.client.code_folders import Folder
from teamlore.code_files import is_wanted
from teamlore.code_ignoring import SUBMODULE, SUBMODULE_MODE
from teamlore.errors import TeamloreError, invalid
from teamlore.v1.graph_pb2 import CodeHeader, CodeSync

DETACHED = "detached"  # the branch of a commit that has no name
_LIST = ("ls-files", "-z", "--full-name")


@dataclass(frozen=True)
class Source:
    header: CodeHeader
    files: dict[str, bytes]
    problems: CodeSync
    subfolder: str = ""  # of its checkout, ending in a slash


def read_source(path: Path, branch: str) -> Source:
    """A folder in which git tracks nothing, such as a package in a .venv, is not part of a checkout."""
    if not path.is_dir():
        raise invalid(f"{path} is not a folder")
    path = path.resolve()
    root = next((each for each in (path, *path.parents) if (each / ".git").exists()), None)
    try:
        tracked = _split(git(path, *_LIST)) if root else []
    except TeamloreError as error:
        if not branch:  # or any branch would pass for the default one
            raise invalid(f"{error.message}. To index it as a plain folder, name its branch") from None
        root = None
    if root and (root == path or tracked):
        return _read_checkout(root, path, tracked, branch)
    folder = Folder(str(path))
    folder.read(folder.walk())
    return Source(
        CodeHeader(branch=branch, default_branch=branch in USUAL_DEFAULTS), folder.files, folder.problems
    )


def _read_checkout(root: Path, path: Path, tracked: list[str], branch: str) -> Source:
    """Paths start at the checkout's root, as those of diffs and memory do."""
    folder = Folder(str(root))
    with ThreadPoolExecutor(2) as pool:  # git looks for new files while the others are read
        search = pool.submit(git, path, *_LIST, "--others", "--exclude-standard")
        head = pool.submit(_read_head, root, path, branch)
        folder.read(folder.choose(set(tracked)))
        header, objects = head.result()
        untracked = _split(search.result())
    folder.read(folder.choose(untracked))
    submodules = [f"{name}/" for name, entry in objects.items() if entry.startswith(SUBMODULE_MODE)]
    for each in submodules + [name for name in untracked if name.endswith("/")]:
        folder.ignoring.skip(each, SUBMODULE)
    is_removed = folder.lacks_some or any(map(is_wanted, objects.keys() - tracked))
    header.dirty = is_removed or _differ(folder.files, objects)
    return Source(
        header, folder.files, folder.problems, "".join(f"{each}/" for each in path.relative_to(root).parts)
    )


def _read_head(root: Path, path: Path, branch: str) -> tuple[CodeHeader, dict[str, str]]:
    """With the files of its commit, if it has one yet."""
    commit = git_answer(root, "rev-parse", "--verify", "HEAD")
    branch = branch or branch_of(root) or DETACHED
    header = CodeHeader(
        remote=repository_of(root),
        branch=branch,
        commit=commit,
        default_branch=branch in default_branches(root),
    )
    return header, _read_tree(path) if commit else {}


def _read_tree(path: Path) -> dict[str, str]:
    """By path, the mode, type and hash in the commit."""
    entries = (each.partition("\t") for each in _split(git(path, "ls-tree", "-rz", "--full-name", "HEAD")))
    return {name: entry for entry, _, name in entries}


def _differ(files: Mapping[str, bytes], objects: Mapping[str, str]) -> bool:
    """Compared here, since git would run the checkout's filters to do it."""

    def is_committed(path: str, content: bytes) -> bool:
        name = objects.get(path, "").rpartition(" ")[2]
        hashing = hashlib.sha256 if len(name) == 64 else hashlib.sha1
        return hashing(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() == name

    return not all(
        is_committed(path, content) or is_committed(path, content.replace(b"\r\n", b"\n"))
        for path, content in files.items()
    )


def _split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
