"""Which repository a folder on this machine belongs to."""

import os
import subprocess
from pathlib import Path

from teamlore.errors import TeamloreError, invalid
from teamlore.repositories import LOCAL, canonical_repository

GIT_TIMEOUT = 20
# A checkout may come from anyone, and its settings can name programs. Of the commands used here, only
# a file monitor and the fetch of a missing object would run one. `status` and `diff` would run filters.
_HARMLESS = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
# Inside a git hook these name the hook's repository, whatever the folder.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def repository_of(folder: str | Path) -> str:
    """Its remote, the same in every subfolder, worktree and clone. Empty outside a checkout."""
    remotes = git_answer(folder, "remote").split()
    if remotes:
        url = git_answer(folder, "remote", "get-url", "--", "origin" if "origin" in remotes else remotes[0])
        return canonical_repository(url)
    # With no remote, its first commit tells it from another project of the same name.
    roots = git_answer(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--").split()
    return f"{LOCAL}{roots[-1][:16]}" if roots else ""


def git_answer(folder: str | Path, *arguments: str) -> str:
    """Empty if git has none."""
    try:
        return git(folder, *arguments).decode(errors="replace").strip()
    except TeamloreError:
        return ""


def git(folder: str | Path, *arguments: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", "core.fsmonitor=", *arguments],
            env=environment | _HARMLESS,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_TIMEOUT,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise invalid(f"git did not run: {error}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise invalid(f"git cannot read the checkout: {cause}")
    return done.stdout
