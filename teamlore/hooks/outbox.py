"""Turns that wait for the server, with their secrets already removed."""

import fcntl
import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from teamlore.errors import TeamloreError
from teamlore.hooks import wire
from teamlore.hooks.link import Link, load, store

MOST_BYTES = 50_000_000
MOST_DAYS = 7
_SECONDS = 30
_MEMORY = re.compile(r'<teamlore-memory(?:[^"\\]|\\.)*+(?=")')  # to the end of its JSON string
_MOST_PACKS = 200
_NEVER_TAKEN = ("INVALID_ARGUMENT", "TOO_LARGE")
# These may hold for one session alone, as when its team is gone.
_OF_ONE_SESSION = ("NOT_FOUND", "NOT_ALLOWED", "TEAM_REQUIRED", "WRONG_STATE")


def add(link: Link, request: dict[str, Any], transcript: Path) -> None:
    link.outbox.mkdir(0o700, exist_ok=True)
    name = f"{time.time_ns()}-{os.getpid()}-{len(request['turns'])}.json"
    store(link.outbox / name, {"request": request, "acting": link.acting, "transcript": str(transcript)})
    _trim(link)


def waiting_turns(link: Link) -> int:
    return sum(map(_turns_in, _waiting(link)))


def dropped_turns(link: Link) -> int:
    return int(load(link.folder / "dropped.json") or 0)


def send(link: Link) -> None:
    """Oldest first. If another process is sending, that one sends these too."""
    _trim(link)
    tried: set[Path] = set()
    while set(_waiting(link)) - tried:
        with (link.folder / "sending.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            for path in sorted(set(_waiting(link)) - tried):
                tried.add(path)
                try:
                    _send_one(link, path)
                except TeamloreError as error:
                    link.note_failure(error.message)
                    if error.reason in _NEVER_TAKEN:
                        _drop(link, path)
                    elif error.reason not in _OF_ONE_SESSION:
                        return


def _send_one(link: Link, path: Path) -> None:
    if kept := load(path):
        request, acting = kept["request"], kept["acting"]
        situation = {"repository": request["repository"]}
        # The ledger says what was recalled, so no memory has to be kept on this machine.
        asking = {"session": request["session"], "situation": situation, "wholeSession": True}
        session = wire.call("SessionService/PrepareTurn", asking, acting, _SECONDS)
        if session["captured"]:
            request["recalled"] = [injection["text"] for injection in session["injections"]]
            if session["withdrawn"]:  # the ledger has let it go, but the model can still repeat it
                request["recalled"] += _memory_in(Path(kept["transcript"]))
            wire.call("IngestService/QueueTurns", request, acting, _SECONDS)
    path.unlink(missing_ok=True)


def _memory_in(transcript: Path) -> list[str]:
    if not transcript.is_file():
        return []
    with transcript.open(encoding="utf-8", errors="replace") as lines:
        written = dict.fromkeys(text for line in lines for text in _MEMORY.findall(line))
    return [json.loads(f'"{text}"', strict=False) for text in list(written)[:_MOST_PACKS]]


def _trim(link: Link) -> None:
    size = 0
    for path in reversed(_waiting(link)):
        with suppress(FileNotFoundError):  # it has just been sent
            facts = path.stat()
            size += facts.st_size
            if size > MOST_BYTES or facts.st_mtime < time.time() - MOST_DAYS * 24 * 3600:
                _drop(link, path)


def _drop(link: Link, path: Path) -> None:
    path.unlink(missing_ok=True)
    store(link.folder / "dropped.json", dropped_turns(link) + _turns_in(path))


def _waiting(link: Link) -> list[Path]:
    return sorted(link.outbox.glob("*.json"))


def _turns_in(path: Path) -> int:
    return int(path.stem.rpartition("-")[2])
