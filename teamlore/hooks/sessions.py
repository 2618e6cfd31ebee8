"""What one hook leaves for the next in the same conversation."""

import fcntl
import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from teamlore.hooks.link import Link

_KEPT_SECONDS = 30 * 24 * 3600


class State:
    def __init__(self) -> None:
        self.since = time.time()  # what was said before hooks saw the session is not captured
        self.off = False  # whether capture is off
        self.owes_off = False  # `mem:off` has not reached the server
        self.repository = ""
        self.paths: list[str] = []  # the files worked on, oldest first
        self.told_of_outage = 0.0

        self.shown: list[str] = []  # the anchors of the injections that the model has
        self.is_compacted = False
        self.needs_sync = False

        self.prompts = 0
        # The transcript is read from `start`. It has been read to `end`, where the next prompt moves `start`.
        self.start = self.end = 0
        self.captured: list[str] = []  # digests of the turns since `start`
        self.held: list[
            dict[str, Any]
        ] = []  # prompts without their secrets, until a turn ends with no transcript


@contextmanager
def state_of(link: Link, session: str) -> Iterator[State]:
    """Locked, since a client runs hooks side by side. Hold it briefly."""
    path = folder_of_sessions(link) / hashlib.sha256(session.encode()).hexdigest()[:32]
    path.parent.mkdir(0o700, exist_ok=True)
    path.touch(0o600)
    with path.open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = State()
        with suppress(ValueError):
            vars(state).update(json.load(file))
        yield state
        file.seek(0)
        file.write(json.dumps(vars(state)))
        file.truncate()


def folder_of_sessions(link: Link) -> Path:
    return link.folder / "sessions"


def forget_old_sessions(link: Link) -> None:
    for path in folder_of_sessions(link).iterdir():
        if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
            path.unlink(missing_ok=True)
