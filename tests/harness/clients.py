"""The real Claude Code, Codex and OpenCode programs, each with an empty home and no network but loopback.

`python -m tests.harness.clients COMMAND...` installs them, then runs the command where only loopback exists.
"""

import json
import os
import platform
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tests.harness.deployments import Embedded
from tests.harness.upstream import Call

PACKAGES = {
    "@tencentdb-agent-memory/memory-sdk-ts-v2": "1.0.1-beta.1",
    "@anthropic-ai/claude-code": "2.1.358",
    "@openai/codex": "0.177.4",
    "opencode-ai": "1.19.5",
}
INSTALLED = Path.home() / ".cache/teamlore/clients"
MODULES = INSTALLED / "node_modules"
PLATFORM = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
PATIENCE = 300
LAUNCHED = "REAL_CLIENTS"  # set for the command, so that no other run collects their tests


def install():
    wanted = [f"{name}@{version}" for name, version in PACKAGES.items()]
    INSTALLED.mkdir(parents=True, exist_ok=True)
    done = INSTALLED / "installed"
    with FileLock(INSTALLED / "lock"):
        if not done.exists() or done.read_text().split() != wanted:
            options = ["--prefix", INSTALLED, "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"]
            subprocess.run(["npm", "install", *options, *wanted], check=True)
            done.write_text("\n".join(wanted))


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


@dataclass
class Answer:
    text: str
    session: str
    events: list


class Client:
    """`url` is a base URL without `/v1`: the proxy's, or the scripted upstream's."""

    def __init__(self, home, cwd, url, key="dummy", **env):
        assert is_isolated(), "real clients run only under `make test-clients`"
        self.home, self.cwd, self.url, self.key = Path(home), Path(cwd), url, key
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)
        self.program = next(MODULES.glob(self.binary))
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        self.env |= self.set_up() | env

    def run(self, *arguments):
        done = subprocess.run(
            [self.program, *arguments],
            env=self.env | {"PWD": str(self.cwd)},
            cwd=self.cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def events(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).splitlines() if line.startswith("{")]


class ClaudeCode(Client):
    name, protocol = "claude-code", "messages"
    binary = f"@anthropic-ai/claude-code-{PLATFORM}/claude"

    def set_up(self):
        switches = ("AUTOUPDATER", "TELEMETRY", "ERROR_REPORTING")
        return {f"DISABLE_{name}": "1" for name in switches} | {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_AUTH_TOKEN": self.key,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
        }

    def ask(self, prompt, *options, resume=None):
        """One prompt, to its last reply. `resume` is the session of an earlier Answer."""
        options += ("--resume", resume) if resume else ()
        output = ("--output-format", "stream-json", "--verbose")
        tools = ("--permission-mode", "default", "--allowedTools", "Read,Bash,Agent,mcp__teamlore")
        events = self.events("-p", prompt, *output, *tools, *options)
        result = next(event for event in reversed(events) if event["type"] == "result")
        return Answer(result["result"], result["session_id"], events)

    def shell(self, command):
        """What the model sends to run a command."""
        return Call("Bash", {"command": command})

    def send_header(self, name, value):
        self.env["ANTHROPIC_CUSTOM_HEADERS"] = f"{name}: {value}"

    def history(self, session):
        return next(self.home.glob(f".claude/projects/*/{session}.jsonl"))


class Codex(Client):
    name, protocol = "codex", "responses"
    binary = f"@openai/codex-{PLATFORM}/vendor/*/bin/codex"
    CONFIG = """\
model = "m"
model_provider = "teamlore"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
unbounded_connection_retries = false

[model_providers.teamlore]
name = "Teamlore"
base_url = "{url}/v1"
env_key = "MODEL_KEY"
"""

    def set_up(self):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(self.CONFIG.format(url=self.url))
        return {"MODEL_KEY": self.key}

    def ask(self, prompt, *options, resume=None):
        resuming = ("resume", resume) if resume else ()
        events = self.events("exec", "--json", "-s", "read-only", *options, *resuming, prompt)
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        said = [item["text"] for item in items if item["type"] == "agent_message"]
        return Answer(said[-1], events[0]["thread_id"], events)

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def send_header(self, name, value):
        with (self.home / ".codex/config.toml").open("a") as config:
            config.write(f'http_headers = {{ {name} = "{value}" }}\n')

    def history(self, session):
        return next(self.home.glob(f".codex/sessions/**/*{session}.jsonl"))


class OpenCode(Client):
    """Plugins load only if OPENCODE_PURE is taken out of `env`."""

    name, protocol = "opencode", "chat"
    binary = f"opencode-{PLATFORM}/bin/opencode"
    provider = "@ai-sdk/openai-compatible"

    def set_up(self):
        options = {"baseURL": f"{self.url}/v1", "apiKey": self.key}
        config = {
            "share": "disabled",
            "enabled_providers": ["teamlore"],
            "model": "teamlore/m",
            "provider": {"teamlore": {"npm": self.provider, "options": options, "models": {"m": {}}}},
        }
        off = (
            "AUTOUPDATE",
            "MODELS_FETCH",
            "DEFAULT_PLUGINS",
            "LSP_DOWNLOAD",
            "CLAUDE_CODE",
            "EXTERNAL_SKILLS",
        )
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {
            "OPENCODE_PURE": "1",
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "npm_config_offline": "true",  # it looks up its plugin package at each start
        }

    def ask(self, prompt, *options, resume=None):
        options += ("--session", resume) if resume else ()
        events = self.events("run", "--format", "json", *options, prompt)
        said = [event["part"]["text"] for event in events if event["type"] == "text"]
        return Answer(said[-1], events[0]["sessionID"], events)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def send_header(self, name, value):
        project = {"provider": {"teamlore": {"options": {"headers": {name: value}}}}}
        (self.cwd / "opencode.json").write_text(json.dumps(project))

    def history(self, session):
        exported = self.home / f"{session}.json"
        exported.write_text(self.run("export", session))
        return exported


if __name__ == "__main__":
    install()
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)):
        pass  # a server's first start downloads its model
    isolate = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.environ[LAUNCHED] = "1"
    os.execvp("unshare", isolate + sys.argv[1:])
