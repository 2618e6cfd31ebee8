"""Runs git against one remote, with none of this machine's git settings and within limits."""

import asyncio
import base64
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from teamlore.errors import TeamloreError, unavailable
from teamlore.services.graph.remotes.allowing import Permit
from teamlore.services.graph.remotes.folders import size_of

MAX_SECONDS = 900
MAX_FETCH_BYTES = 2_000_000_000
MAX_OUTPUT_BYTES = 200_000_000

# How the operator's machine reaches and trusts other hosts.
_PASSED_ON = re.compile(
    r"PATH|SSH_AUTH_SOCK|GIT_SSH_COMMAND|GIT_SSL_CA(INFO|PATH)|(?i:(https?|no|all)_proxy)"
)
_SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o ForwardAgent=no -o ConnectTimeout=30"
_SETTINGS = {
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "core.hooksPath": os.devnull,
    "core.bigFileThreshold": "16m",  # larger ones are streamed
    "fetch.unpackLimit": "1",  # one file, whose size is quick to watch
    "maintenance.auto": "false",
}
# A server's own words are not passed on, since they could repeat the credentials.
_CAUSES = {
    r"returned error: 30\d": "the URL redirects; give the exact one, which often ends in .git",
    r"Authentication failed|could not read Username|returned error: 40[13]|Permission denied": (
        "the repository does not exist, or it is private and the server has no credentials that open it"
    ),
    r"not found|not appear to be a git repo|not valid: is this a git": "there is no repository at that URL",
    r"Host key verification": "the host's SSH key is not in the server's known_hosts",
    r"certificate": "the server does not trust the host's certificate",
    r"not support shallow": "the host does not offer shallow fetches",
    r"attempting to allocate": "the repository has an object that is too large",
}


class Git:
    def __init__(self, folder: Path, permit: Permit) -> None:
        self._folder = folder
        self._ends_at = time.monotonic() + MAX_SECONDS
        settings = dict(_SETTINGS)
        if permit.login:  # in the environment, which other users cannot read as they can a command line
            settings["http.extraHeader"] = (
                f"Authorization: Basic {base64.b64encode(permit.login.encode()).decode()}"
            )
        self._environment = {
            "GIT_SSH_COMMAND": _SSH,
            **{name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)},
            "HOME": str(folder),  # no .netrc or .gitconfig. ssh finds its keys without it
            "GIT_DIR": str(folder / "git"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": permit.url.scheme,
            "GIT_ALLOC_LIMIT": "512m",
            "GIT_CONFIG_COUNT": str(len(settings)),
            **{f"GIT_CONFIG_KEY_{number}": name for number, name in enumerate(settings)},
            **{f"GIT_CONFIG_VALUE_{number}": value for number, value in enumerate(settings.values())},
        }

    async def run(self, *arguments: str, given: str = "") -> bytes:
        process = await asyncio.to_thread(self._start, arguments, given)
        try:
            while not await asyncio.to_thread(self._has_ended, process):
                pass
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # with its helpers
                await asyncio.to_thread(process.wait)
        return await asyncio.to_thread(self._result, process)

    def _start(self, arguments: tuple[str, ...], given: str) -> subprocess.Popen[bytes]:
        """Files stand in for pipes, so that one check of sizes limits all that it writes."""
        folder = self._folder
        (folder / "in").write_text(given)
        with (
            (folder / "in").open() as source,
            (folder / "out").open("w") as out,
            (folder / "err").open("w") as err,
        ):
            try:
                return subprocess.Popen(
                    ["git", *arguments],
                    stdin=source,
                    stdout=out,
                    stderr=err,
                    cwd=folder,
                    env=self._environment,
                    start_new_session=True,
                )
            except FileNotFoundError:
                raise TeamloreError("WRONG_STATE", "git is not installed on the server") from None

    def _has_ended(self, process: subprocess.Popen[bytes]) -> bool:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
        written = sum((self._folder / name).stat().st_size for name in ("out", "err"))
        if written > MAX_OUTPUT_BYTES or size_of(self._folder) > MAX_FETCH_BYTES:
            raise TeamloreError("TOO_LARGE", "the repository is too large to fetch; index a clone instead")
        if process.returncode is None and time.monotonic() > self._ends_at:
            raise TeamloreError("DEADLINE_EXCEEDED", f"fetching took more than {MAX_SECONDS // 60} minutes")
        return process.returncode is not None

    def _result(self, process: subprocess.Popen[bytes]) -> bytes:
        if not process.returncode:
            return (self._folder / "out").read_bytes()
        said = (self._folder / "err").read_bytes()[-10_000:].decode(errors="replace")
        for sign, cause in _CAUSES.items():
            if re.search(sign, said):
                raise TeamloreError("WRONG_STATE", cause)
        raise unavailable("the git host could not be reached, or broke off")
