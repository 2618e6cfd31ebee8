"""A machine with an empty home, and each client's side of a hook in the shapes that the real one sends."""

import json
import os
import re
import shlex
import subprocess
import uuid
from datetime import UTC, datetime
from unittest import mock

from click.testing import CliRunner

from teamlore.cli.connect import connect

PATIENT = ("--timeout", "60")  # a busy machine is not an outage


class Machine:
    def __init__(self, home, variables):
        self.home, self.variables = home, {"HOME": str(home), "PATH": os.environ["PATH"], **variables}
        home.mkdir(exist_ok=True)

    def connect(self, *arguments, answer="", **variables):
        """In this process, to be quick. Returns what it printed, and raises what it would report."""
        environment = {name: str(value) for name, value in (self.variables | variables).items() if value}
        with mock.patch.dict(os.environ, environment, clear=True):
            options = {"catch_exceptions": False, "standalone_mode": False}
            return CliRunner().invoke(connect, list(map(str, arguments)), answer, **options).output

    def status(self, **variables):
        return json.loads(self.connect("--json", **variables))["clients"]

    def files(self):
        """The clients' own."""
        paths = {str(path.relative_to(self.home)): path for path in self.home.rglob("*") if path.is_file()}
        return {name: path.read_bytes() for name, path in paths.items() if "teamlore/" not in name}

    def private_files(self):
        return [path for path in self.home.rglob("*") if path.is_file() and "teamlore/hooks/" in str(path)]


class Conversation:
    """It runs the command that is in the client's settings as a desktop would, with no variables."""

    reply_field = "reason"

    def __init__(self, machine, cwd, **variables):
        self.machine, self.cwd, self.variables = machine, cwd, variables
        self.session = str(uuid.uuid4())
        self.transcript = machine.home / f"{self.session}.jsonl"

    def command(self, event):
        hooks = json.loads((self.machine.home / self.settings).read_text())["hooks"][event][-1]
        return hooks.get("hooks", [hooks])[0]["command"]

    def run(self, event, sent, *, wait=True):
        """With `wait`, until what it left in the background has ended too."""
        ended, running = os.pipe()
        done = subprocess.run(
            self.command(event),
            shell=True,
            input=sent,
            cwd=self.cwd,
            env={"PATH": "/nowhere", **self.variables},
            capture_output=True,
            pass_fds=[running],
            timeout=120,
        )
        os.close(running)
        if wait:
            os.read(ended, 1)
        os.close(ended)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def hook(self, event, *, wait=True, **fields):
        payload = {**self.common(), "hook_event_name": event, **fields}
        return self.run(event, json.dumps(payload).encode(), wait=wait)

    def common(self):
        return {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.cwd)}

    def write(self, **record):
        with self.transcript.open("a") as file:
            file.write(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **record}) + "\n")

    def memory_in(self, answer):
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def submit(self, text, **fields):
        return self.hook("UserPromptSubmit", prompt=text, **fields)

    def prompt(self, text, **fields):
        """Returns the memory that the model is given."""
        self.answer = self.submit(text, **fields)
        assert self.reply_field not in self.answer
        self.record_prompt(text, self.memory_in(self.answer))
        return self.memory_in(self.answer)

    def command_reply(self, text):
        return self.submit(text)[self.reply_field]

    def compact(self):
        return self.memory_in(self.hook("SessionStart", source="compact"))


class ClaudeCode(Conversation):
    name, settings = "claude-code", ".claude/settings.json"

    def message(self, role, *content):
        message = {"id": uuid.uuid4().hex, "role": role, "content": list(content)}
        self.write(type=role, uuid=str(uuid.uuid4()), sessionId=self.session, message=message)

    def record_prompt(self, text, memory=""):
        self.message("user", {"type": "text", "text": text})
        attachment = {"type": "hook_additional_context", "content": [memory]}
        self.write(type="attachment", uuid=str(uuid.uuid4()), sessionId=self.session, attachment=attachment)

    def shell(self, command, output, *, failed=False, **fields):
        call, arguments = f"toolu_{uuid.uuid4().hex}", {"command": command}
        self.message("assistant", {"type": "tool_use", "id": call, "name": "Bash", "input": arguments})
        fields |= {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": call}
        if failed:
            answer = self.hook("PostToolUseFailure", error=f"Exit code 1\n{output}", **fields)
        else:
            answer = self.hook("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **fields)
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self.message("user", result)
        return self.memory_in(answer)

    def reply(self, text, **fields):
        self.message("assistant", {"type": "text", "text": text})
        assert self.hook("Stop", last_assistant_message=text, **fields) == {}


class Codex(Conversation):
    name, settings = "codex", ".codex/hooks.json"

    def __init__(self, machine, cwd, provider="openai", **variables):
        super().__init__(machine, cwd, **variables)
        self.write(type="session_meta", payload={"id": self.session, "model_provider": provider})

    def submit(self, text, **fields):
        turn = f"{int(datetime.now(UTC).timestamp() * 1000):012x}7{uuid.uuid4().hex[:19]}"
        self.write(type="turn_context", payload={"turn_id": str(uuid.UUID(turn))})
        return super().submit(text, **fields)

    def say(self, role, text):
        content = [{"type": "output_text", "text": text}]
        self.write(type="response_item", payload={"type": "message", "role": role, "content": content})

    def record_prompt(self, text, memory=""):
        self.write(type="event_msg", payload={"type": "user_message", "message": text})
        self.say("developer", memory)

    def shell(self, command, output, *, failed=False):
        call = {"call_id": f"call_{uuid.uuid4().hex}"}
        asked = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        self.write(type="response_item", payload={"type": "function_call", **asked, **call})
        answer = self.hook(
            "PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=output
        )
        result = f"Process exited with code {int(failed)}\nOutput:\n{output}"
        self.write(type="response_item", payload={"type": "function_call_output", "output": result, **call})
        return self.memory_in(answer)

    def reply(self, text):
        self.say("assistant", text)
        assert self.hook("Stop", last_assistant_message=text) == {}


class OpenCode(Conversation):
    """What the plugin sends."""

    name = "opencode"

    def command(self, event):
        plugin = (self.machine.home / ".config/opencode/plugins/teamlore.js").read_text()
        return shlex.join(json.loads(re.search("HOOK = (.*)", plugin)[1])["command"])

    def common(self):
        return {"session_id": self.session, "cwd": str(self.cwd), "provider": {}}

    def message(self, role, *parts):
        info = {"sessionID": self.session, "role": role}
        return {"info": {**info, "time": {"created": datetime.now(UTC).timestamp() * 1000}}, "parts": parts}

    def record_prompt(self, text, memory=""):
        added = {"type": "text", "text": memory, "synthetic": True}
        self.messages = [self.message("user", {"type": "text", "text": text}, added)]

    def shell(self, command, output, *, failed=False):
        arguments = {"command": command}
        answer = self.hook("PostToolUse", tool_name="bash", tool_input=arguments, tool_response=output)
        output = f"{output}\n\n{self.memory_in(answer)}"
        state = {"input": arguments, "output": output, "metadata": {"exit": int(failed)}}
        self.messages.append(self.message("assistant", {"type": "tool", "tool": "bash", "state": state}))
        return self.memory_in(answer)

    def reply(self, text):
        self.messages.append(self.message("assistant", {"type": "text", "text": text}))
        assert self.hook("Stop", messages=self.messages) == {}

    def compact(self):
        return self.memory_in(self.hook("PostCompact"))


class Cursor(Conversation):
    """As its documentation describes it."""

    name, settings, reply_field = "cursor", ".cursor/hooks.json", "user_message"
    generation = ""

    def common(self):
        place = {"workspace_roots": [str(self.cwd)], "cursor_version": "3.20.17"}
        return {"conversation_id": self.session, "generation_id": self.generation, **place}

    def memory_in(self, answer):
        return answer.get("additional_context", "")

    def submit(self, text, **fields):
        self.generation = str(uuid.uuid4())
        answer = self.hook("beforeSubmitPrompt", prompt=text, **fields)
        assert answer.get("continue", True) == (self.reply_field not in answer)
        return answer

    def record_prompt(self, text, memory=""):
        """The hook has seen it."""

    def shell(self, command, output, *, failed=False):
        result = json.dumps({"exitCode": int(failed), "stdout": output})
        call = {"tool_name": "Shell", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        return self.memory_in(self.hook("postToolUse", tool_output=result, **call))

    def reply(self, text):
        assert self.hook("afterAgentResponse", text=text) == {}

    def compact(self):
        return self.memory_in(self.hook("preCompact"))


CONVERSATIONS = [ClaudeCode, Codex, OpenCode, Cursor]
