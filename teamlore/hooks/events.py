"""What a client hands a hook, and the form in which it takes the answer.

Claude Code and Codex agree on both, and the OpenCode plugin follows them. Cursor has its own.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple


class Kind(Enum):
    PROMPT = auto()
    TOOL = auto()
    END = auto()  # of a turn or a session
    COMPACTED = auto()
    CLEARED = auto()
    OTHER = auto()


_KINDS = {
    **dict.fromkeys(("UserPromptSubmit", "beforeSubmitPrompt"), Kind.PROMPT),
    **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "postToolUse", "postToolUseFailure"), Kind.TOOL),
    **dict.fromkeys(("Stop", "SessionEnd", "afterAgentResponse"), Kind.END),
    **dict.fromkeys(("SessionStart compact", "PostCompact", "preCompact"), Kind.COMPACTED),
    "SessionStart clear": Kind.CLEARED,
}
# The parts of a tool's result that the model is shown. Others hold such things as a file before its edit.
_SHOWN = ("stdout", "stderr", "output", "text", "content", "file", "error")


class Answer(NamedTuple):
    memory: str = ""  # for the model
    reply: str = ""  # for the user, in place of the model's
    warning: str = ""  # for the user


class Event:
    def __init__(self, client: str, payload: dict[str, Any]) -> None:
        self.client, self.payload = client, payload
        self.time = time.time()
        self.name = self.text("hook_event_name")
        self.kind = _KINDS.get(self.name) or _KINDS.get(f"{self.name} {self.text('source')}", Kind.OTHER)
        self.session = self.text("conversation_id") or self.text("session_id") or os.urandom(16).hex()
        self.subagent = self.text("agent_id")
        self.directory = self.text("cwd") or next(iter(payload.get("workspace_roots") or ()), "")
        if not self.directory and client != "cursor":  # which runs hooks in its own folder
            self.directory = str(Path.cwd())

    def text(self, field: str) -> str:
        return value if isinstance(value := self.payload.get(field), str) else ""

    @property
    def is_for_another_client(self) -> bool:
        """Cursor can also run the hooks in Claude Code's settings."""
        return self.client != "cursor" and "cursor_version" in self.payload

    @property
    def transcript(self) -> Path:
        return Path(self.text("transcript_path"))

    @property
    def lacks_transcript(self) -> bool:
        """Whether a client that keeps one has not written it yet, or does not save this session."""
        return self.client in ("claude-code", "codex") and not self.transcript.is_file()

    @property
    def takes_memory(self) -> bool:
        return self.kind in (Kind.PROMPT, Kind.TOOL) or self.name == "SessionStart"

    @property
    def tool_arguments(self) -> str:
        return json.dumps(self.payload.get("tool_input") or {}, ensure_ascii=False)

    @property
    def tool_result(self) -> Any:
        if output := self.text("tool_output"):
            with suppress(ValueError):
                return json.loads(output)
        return output or self.payload.get("tool_response")

    @property
    def tool_output(self) -> str:
        return self.text("error") or self.text("error_message") or "\n".join(_shown(self.tool_result))

    def written(self, answer: Answer) -> str:
        if self.client == "cursor":
            fields: dict[str, Any] = {"additional_context": answer.memory, "user_message": answer.reply}
            if self.kind == Kind.PROMPT:
                fields["continue"] = not answer.reply
        else:
            context = {"hookEventName": self.name, "additionalContext": answer.memory}
            fields = {
                "hookSpecificOutput": answer.memory and context,
                "decision": answer.reply and "block",
                "reason": answer.reply,
                "systemMessage": answer.warning,
            }
        fields = {name: value for name, value in fields.items() if value != ""}
        return json.dumps(fields) if fields else ""


def _shown(result: Any) -> Iterator[str]:
    if isinstance(result, str) and result:
        yield result
    elif isinstance(result, list | dict):
        for part in result if isinstance(result, list) else map(result.get, _SHOWN):
            yield from _shown(part)
