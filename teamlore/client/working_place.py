"""Tells a tool where its caller works, from the folders of this machine."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from teamlore.client.checkouts import branch_of, git_answer, repository_of
from teamlore.errors import invalid
from teamlore.v1.retrieval_pb2 import Situation


def situate(arguments: dict[str, Any]) -> Situation:
    """That of the working directory, or of a folder that is given as `repository`.

    It takes that folder out of the arguments, and rewrites their `paths` to start at the repository's root.
    """
    named = arguments.get("repository")
    is_folder = isinstance(named, str) and (named.startswith((".", "~")) or Path(named).is_absolute())
    folder = os.path.expanduser(arguments["repository"]) if is_folder else "."  # noqa: PTH111 (never raises)
    root = git_answer(folder, "rev-parse", "--show-toplevel")
    repository = repository_of(folder) if root else ""
    if is_folder:
        if not repository:
            raise invalid("repository names a folder that is not in a git checkout; give a remote or a name")
        del arguments["repository"]
    if not root:
        return Situation()
    if isinstance(paths := arguments.get("paths"), str | list):
        arguments["paths"] = [
            _from_root(path, folder, root) if isinstance(path, str) else path
            for path in ([paths] if isinstance(paths, str) else paths)
        ]
    below = _from_root(".", folder, root)
    return Situation(repository=repository, branch=branch_of(folder), paths=[f"{below}/"] * (below != "."))


def _from_root(path: str, folder: str, root: str) -> str:
    """A relative path counts from the root, unless only the working directory has it."""
    with suppress(OSError, ValueError):
        is_from_root = path.split("/")[0] not in (".", "..") and Path(root, path).exists()
        if Path(path).is_absolute() or (not is_from_root and Path(folder, path).exists()):
            return Path(os.path.relpath(Path(folder, path).resolve(), root)).as_posix()
    return path
