"""Where each client keeps its settings, and what Teamlore adds to them."""

import hashlib
import json
import os
import re
import shlex
import sys
from abc import ABC, abstractmethod
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar

from teamlore.hooks.setup.documents import Document
from teamlore.hooks.setup.jsonc import Keys

# A hook runs in a project's folder and with its variables. -P and -E keep that project's modules out.
PROGRAM = [sys.executable, "-P", "-E", "-m", "teamlore", "hook"]
SERVER_NAME = "teamlore"
_MARK = "-m teamlore hook "
_SESSION_END_SECONDS = 3  # the most that Codex allows
# Codex starts a turn without the tools of a server that takes over a second to start, as the MCP SDK does.
# Calling ours `required` would instead keep Codex from starting once Teamlore is uninstalled.
_CODEX_GRACE, _CODEX_GRACE_MS = "mcp_optional_startup_grace_ms", 8000


def is_ours(entry: Any) -> bool:
    """Whether a hook or an MCP server runs `teamlore hook`."""
    if not isinstance(entry, dict):
        return False
    parts = [entry.get("command"), entry.get("args")]
    return _MARK in " ".join(
        str(word) for part in parts for word in (part if isinstance(part, list) else [part])
    )


class Agent(ABC):
    """A client program, with the settings that the environment points it at."""

    name: ClassVar[str]
    title: ClassVar[str]
    servers_key: ClassVar[str] = "mcpServers"
    advice: ClassVar[str] = ""
    defaults: ClassVar[dict[str, Any]] = {}  # settings that are added if missing, and go again if unchanged
    settings: Path

    @abstractmethod
    def paths(self) -> list[Path]:
        """Its files: first the one for hooks, last the one for MCP servers."""

    @abstractmethod
    def add_hooks(self, documents: list[Document], command: str, seconds: int) -> None: ...

    @abstractmethod
    def remove_hooks(self, documents: list[Document]) -> None: ...

    def server(self, command: list[str]) -> dict[str, Any]:
        return {"type": "stdio", "command": command[0], "args": command[1:]}

    def plugins(self, command: list[str], seconds: int) -> dict[Path, str]:
        """Whole files of Teamlore's."""
        return {}

    def hindrances(self, documents: list[Document]) -> list[str]:
        """Settings of the user's that keep hooks from running."""
        return []

    def add(self, documents: list[Document], folder: Path, seconds: int) -> None:
        self.add_hooks(documents, shlex.join(self.hook_command(folder)), seconds)
        keys = (self.servers_key, SERVER_NAME)
        holder = next((each for each in documents if each.get(*keys) is not None), documents[-1])
        if holder.get(*keys) is None or is_ours(holder.get(*keys)):
            holder.put(keys, self.server([*PROGRAM, "mcp", str(folder)]))

    def remove(self, documents: list[Document]) -> None:
        self.remove_hooks(documents)
        for document in documents:
            if is_ours(document.get(self.servers_key, SERVER_NAME)):
                document.remove((self.servers_key, SERVER_NAME))

    def hook_command(self, folder: Path) -> list[str]:
        return [*PROGRAM, self.name, str(folder)]


class _WithGroups(Agent):
    """Each event has a list of groups, and each group a list of hooks."""

    events: ClassVar[tuple[str, ...]]

    def add_hooks(self, documents: list[Document], command: str, seconds: int) -> None:
        document = documents[0]
        for event in self.events:
            timeout = _SESSION_END_SECONDS if event == "SessionEnd" else seconds
            hook = {"type": "command", "command": command, "timeout": timeout}
            if places := self.places(document, event):
                document.put(places[0], hook)
            else:
                document.put(("hooks", event, len(document.items("hooks", event))), {"hooks": [hook]})

    def remove_hooks(self, documents: list[Document]) -> None:
        document = documents[0]
        for event in self.events:
            for place in reversed(self.places(document, event)):
                is_alone = len(document.items(*place[:-1])) == 1
                document.remove(place[:3] if is_alone and self.may_remove_group(document, place) else place)

    def hindrances(self, documents: list[Document]) -> list[str]:
        try:
            json.loads(documents[0].text)
        except ValueError:
            return [f"{self.title} cannot read the comments or trailing commas in {documents[0].path}"]
        return []

    def may_remove_group(self, document: Document, place: Keys) -> bool:
        return True

    def places(self, document: Document, event: str) -> list[Keys]:
        return [
            ("hooks", event, group, "hooks", index)
            for group in range(len(document.items("hooks", event)))
            for index, hook in enumerate(document.items("hooks", event, group, "hooks"))
            if is_ours(hook)
        ]


class ClaudeCode(_WithGroups):
    name, title = "claude-code", "Claude Code"
    events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd")

    def __init__(self) -> None:
        self.settings = _folder("CLAUDE_CONFIG_DIR", "~/.claude")

    def paths(self) -> list[Path]:
        return [self.settings / "settings.json", _folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"]

    def hindrances(self, documents: list[Document]) -> list[str]:
        if documents[0].get("disableAllHooks"):
            return [f"`disableAllHooks` is on in {documents[0].path}"]
        return super().hindrances(documents)


class Codex(_WithGroups):
    """It runs a hook only if config.toml holds its hash, under a name made of its place in hooks.json."""

    name, title = "codex", "Codex"
    servers_key = "mcp_servers"
    advice = "The `trusted_hash` lines tell Codex that you have reviewed these hooks, and no others."
    defaults: ClassVar = {_CODEX_GRACE: _CODEX_GRACE_MS}
    events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")

    def __init__(self) -> None:
        self.settings = _folder("CODEX_HOME", "~/.codex")
        if os.environ.get("CODEX_HOME"):
            self.settings = self.settings.resolve()  # as Codex does, and only then

    def paths(self) -> list[Path]:
        return [self.settings / "hooks.json", self.settings / "config.toml"]

    def server(self, command: list[str]) -> dict[str, Any]:
        return {"command": command[0], "args": command[1:]}

    def add_hooks(self, documents: list[Document], command: str, seconds: int) -> None:
        hooks, config = documents
        super().add_hooks(documents, command, seconds)
        hooks.has_bom = False  # Codex reads no hooks from a file that has one
        config.put_default(_CODEX_GRACE, _CODEX_GRACE_MS)
        for name, digest in self._trust(hooks).items():
            config.put(("hooks", "state", name), {"trusted_hash": digest})

    def remove_hooks(self, documents: list[Document]) -> None:
        hooks, config = documents
        ours = list(self._trust(hooks).values())
        states = config.get("hooks", "state")
        for name in list(states) if isinstance(states, dict) else ():
            if config.get("hooks", "state", name, "trusted_hash") in ours:
                config.remove(("hooks", "state", name))
        super().remove_hooks(documents)

    def may_remove_group(self, document: Document, place: Keys) -> bool:
        """Groups after it would move up, and Codex would stop trusting them."""
        return place[2] == len(document.items(*place[:2])) - 1

    def hindrances(self, documents: list[Document]) -> list[str]:
        config = documents[1]
        if False in (config.get("features", "hooks"), config.get("features", "codex_hooks")):
            return [f"hooks are turned off under [features] in {config.path}"]
        return super().hindrances(documents)

    def _trust(self, hooks: Document) -> dict[str, str]:
        trust = {}
        for event in self.events:
            label = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
            for place in self.places(hooks, event):
                identity = {"event_name": label, "hooks": [{"async": False, **hooks.get(*place)}]}
                if (matcher := hooks.get(*place[:3], "matcher")) is not None:
                    identity["matcher"] = matcher
                written = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                digest = hashlib.sha256(written.encode()).hexdigest()
                trust[f"{hooks.path}:{label}:{place[2]}:{place[4]}"] = f"sha256:{digest}"
        return trust


class OpenCode(Agent):
    """It has no hook commands, so a plugin runs ours."""

    name, title = "opencode", "OpenCode"
    servers_key = "mcp"

    def __init__(self) -> None:
        self.settings = _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def paths(self) -> list[Path]:
        both = [self.settings / "opencode.json", self.settings / "opencode.jsonc"]
        return [path for path in both if path.exists()] or both[:1]

    def server(self, command: list[str]) -> dict[str, Any]:
        return {"type": "local", "command": command}

    def plugins(self, command: list[str], seconds: int) -> dict[Path, str]:
        source = files(__package__).joinpath("opencode.js").read_text("utf-8")
        hook = json.dumps({"command": command, "seconds": seconds})
        return {self.settings / "plugins" / "teamlore.js": source.replace("HOOK = {}", f"HOOK = {hook}")}

    def add_hooks(self, documents: list[Document], command: str, seconds: int) -> None:
        """The plugin has them."""

    def remove_hooks(self, documents: list[Document]) -> None:
        """They go with the plugin."""


class Cursor(Agent):
    name, title = "cursor", "Cursor"
    events = ("beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "afterAgentResponse", "preCompact")

    def __init__(self) -> None:
        self.settings = Path.home() / ".cursor"

    def paths(self) -> list[Path]:
        return [self.settings / "hooks.json", self.settings / "mcp.json"]

    def add_hooks(self, documents: list[Document], command: str, seconds: int) -> None:
        document = documents[0]
        document.put_default("version", 1)
        for event in self.events:
            hooks = document.items("hooks", event)
            index = next((index for index, hook in enumerate(hooks) if is_ours(hook)), len(hooks))
            document.put(("hooks", event, index), {"command": command, "timeout": seconds})

    def remove_hooks(self, documents: list[Document]) -> None:
        document = documents[0]
        for event in self.events:
            for index, hook in reversed(list(enumerate(document.items("hooks", event)))):
                if is_ours(hook):
                    document.remove(("hooks", event, index))


AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (ClaudeCode, Codex, OpenCode, Cursor)}


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
