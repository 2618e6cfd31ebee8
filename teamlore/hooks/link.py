"""A connected client's private folder: how to reach the server, and whether it last answered."""

import json
import math
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from teamlore.data_folder import local_server_url, write_private

COMMAND_SECONDS = 8  # how much longer than a prompt a `mem:` command may take
# What the way to the server depends on. A client that is started from a desktop has none of these.
VARIABLES = (
    *("TEAMLORE_URL", "TEAMLORE_KEY", "TEAMLORE_DATA", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
LINK = "link.json"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_OUTAGE = "outage.json"


def server_url() -> str:
    """Once a link is entered. Empty if the local server is not running."""
    return os.environ.get("TEAMLORE_URL") or local_server_url()


def load(path: Path) -> Any:
    """None if it is not there."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def store(path: Path, value: Any) -> None:
    write_private(path, json.dumps(value))


class Link(NamedTuple):
    folder: Path
    client: str
    settings: str  # the client's own folder
    program: str
    variables: dict[str, str]
    git_folder: str
    acting: dict[str, str]  # the team, agent and task
    user_id: str
    timeout: float

    @classmethod
    def of(cls, folder: Path) -> "Link | None":
        saved = load(folder / LINK)
        return cls(folder, **saved) if saved else None

    def save(self) -> None:
        store(self.folder / LINK, {name: value for name, value in self._asdict().items() if name != "folder"})

    def enter(self) -> None:
        """Makes this process, and those that it starts, find the server as `teamlore connect` did."""
        for name in list(os.environ):
            if name in VARIABLES or name.lower().endswith("_proxy"):  # urllib takes any letter case
                del os.environ[name]
        os.environ.update(self.variables)
        os.environ["PATH"] = os.pathsep.join(filter(None, [self.git_folder, os.environ.get("PATH")]))

    @property
    def outbox(self) -> Path:
        return self.folder / "outbox"

    @property
    def short_wait(self) -> float:
        """How long a prompt waits for a server that hangs."""
        return self.timeout / 5

    def outage(self) -> dict[str, Any] | None:
        """When calls began to fail (`since`), why (`cause`), and when one last made a hook wait (`hung`)."""
        outage: dict[str, Any] | None = load(self.folder / _OUTAGE)
        return outage

    def seconds_since_hang(self) -> float:
        return abs(time.time() - float((self.outage() or {}).get("hung", math.inf)))

    def note_failure(self, cause: str, waited: float = 0) -> float:
        """Returns when the outage began."""
        outage = (self.outage() or {"since": time.time()}) | {"cause": cause}
        if waited >= self.short_wait:
            outage["hung"] = time.time()
        store(self.folder / _OUTAGE, outage)
        return float(outage["since"])

    def note_success(self) -> None:
        (self.folder / _OUTAGE).unlink(missing_ok=True)
