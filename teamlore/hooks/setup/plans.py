"""Works out what connecting or disconnecting a client changes, and does it."""

import hashlib
import math
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from teamlore.data_folder import private_file
from teamlore.errors import invalid
from teamlore.hooks.link import COMMAND_SECONDS, Link, load, store
from teamlore.hooks.setup.clients import SERVER_NAME, Agent, is_ours
from teamlore.hooks.setup.documents import Document, read, refusal

_PLUGIN_MARK = b"// Written by `teamlore connect opencode`"
_RECORD = "changes.json"


@dataclass(frozen=True)
class Change:
    """None is a file that is not there."""

    path: Path
    before: bytes | None
    after: bytes | None


def links_folder() -> Path:
    return user_state_path("teamlore").absolute() / "hooks"


def folder_of(agent: Agent) -> Path:
    """One for each set of settings, since two profiles of a client may use two servers."""
    return links_folder() / f"{agent.name}-{_digest(os.fsencode(agent.settings))[:8]}"


class Plan:
    """The record has, for each file, what was created in it and how to get its first bytes back."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.folder = folder_of(agent)
        self.changes: list[Change] = []
        self.warnings: list[str] = []
        self._documents = [Document(path) for path in agent.paths()]
        self._record: dict[str, Any] = load(self.folder / _RECORD) or {"files": {}, "folders": []}

    def _change(self, path: Path, before: bytes | None, after: bytes | None) -> None:
        if before == after:
            return
        target = path.resolve()
        nearest = next(parent for parent in target.parents if parent.exists())
        if not os.access(nearest, os.W_OK) or (before is not None and not target.stat().st_mode & 0o200):
            raise refusal(path, "it is read-only")
        self.changes.append(Change(path, before, after))

    def _first_bytes(self, document: Document) -> tuple[bool, bytes | None]:
        """Whether the file is just as it was left, and if so what it held before."""
        noted, now = self._record["files"].get(str(document.path), {}), document.original
        if now is None or noted.get("digest") != _digest(now):
            return False, None
        if noted["splice"] is None:
            return True, None
        start, end, middle = noted["splice"]
        return True, now[:start] + bytes.fromhex(middle) + now[end:]


class Connecting(Plan):
    def __init__(self, agent: Agent, timeout: float) -> None:
        super().__init__(agent)
        seconds = math.ceil(timeout + COMMAND_SECONDS) + 5  # the hook always ends by itself before this
        self._with_ours = [change.path for change in Disconnecting(agent).changes]
        agent.add(self._documents, self.folder, seconds)
        for document in self._documents:
            if document.text:
                self._change(document.path, document.original, document.content())
            server = document.get(agent.servers_key, SERVER_NAME)
            if server is not None and not is_ours(server):
                self.warnings.append(f"{document.path} has its own MCP server `{SERVER_NAME}`, which is kept")
        for path, source in agent.plugins(agent.hook_command(self.folder), seconds).items():
            if (before := read(path)) and _PLUGIN_MARK not in before:
                raise refusal(path, "Teamlore did not write it")
            self._change(path, before, source.encode())
        self.hindrances = [f"{cause}, so no hook runs" for cause in agent.hindrances(self._documents)]

    def carry_out(self, link: Link) -> None:
        for change in self.changes:
            self._record["folders"] += [str(each) for each in change.path.parents if not each.exists()]
            if document := next((each for each in self._documents if each.path == change.path), None):
                self._note(document)
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        (self.folder / ".gitignore").write_text("*\n")  # a home folder can be a checkout
        store(self.folder / _RECORD, self._record)
        link.save()
        for change in self.changes:
            _write(change)

    def _note(self, document: Document) -> None:
        earlier = self._record["files"].get(str(document.path), {})
        is_untouched, first = self._first_bytes(document)
        noted = {
            "created": earlier.get("created", []) + document.created,
            "is_new": earlier.get("is_new", False) or document.original is None,
        }
        # A file with some of ours in it and with later edits has no earlier bytes to go back to.
        if is_untouched or document.path not in self._with_ours:
            first, after = first if is_untouched else document.original, document.content()
            noted |= {"digest": _digest(after), "splice": None if first is None else _splice(after, first)}
        self._record["files"][str(document.path)] = noted


class Disconnecting(Plan):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        agent.remove(self._documents)
        for document in self._documents:
            is_untouched, first = self._first_bytes(document)
            if document.original is not None:
                self._change(
                    document.path, document.original, first if is_untouched else self._rest(document)
                )
        for path in agent.plugins([], 0):
            if (before := read(path)) and _PLUGIN_MARK in before:
                self._change(path, before, None)

    def carry_out(self) -> None:
        for change in self.changes:
            _write(change)
        if self.folder.exists():
            shutil.rmtree(self.folder)
        for folder in sorted(self._record["folders"], reverse=True):
            with suppress(OSError):  # it stays if it holds anything
                Path(folder).rmdir()

    def _rest(self, document: Document) -> bytes | None:
        """Without what was created only to hold ours."""
        noted = self._record["files"].get(str(document.path), {})
        if document.content() == document.original:
            return document.original
        created = sorted(map(tuple, noted.get("created", [])), key=len, reverse=True)
        for keys in created:
            if document.get(*keys) in ({}, [], self.agent.defaults.get(keys[0], {})):
                document.remove(keys)
        if list(document.data) == ["version"] and ("version",) in created:
            document.remove(("version",))
        return None if noted.get("is_new") and not document.text.strip("{} \n") else document.content()


def _write(change: Change) -> None:
    """Through any link, and with the file's own mode. A new file is private."""
    target = change.path.resolve()
    if read(target) != change.before:
        raise invalid(f"another program has just changed {change.path}; run this again")
    if change.after is None:
        target.unlink()
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with private_file(target) as file:
        file.write(change.after)
        if change.before is not None:
            old = target.stat()
            with suppress(PermissionError):
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
            os.fchmod(file.fileno(), old.st_mode & 0o7777)


def _splice(source: bytes, wanted: bytes) -> tuple[int, int, str]:
    """The one stretch of `source` to replace, and with what. So no whole copy of a file is kept."""
    start = _shared_length(source, wanted)
    end = _shared_length(source[start:][::-1], wanted[start:][::-1])
    return start, len(source) - end, wanted[start : len(wanted) - end].hex()


def _shared_length(one: bytes, other: bytes) -> int:
    differences = (at for at, (ours, theirs) in enumerate(zip(one, other, strict=False)) if ours != theirs)
    return next(differences, min(len(one), len(other)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
