"""Claude Code's session files: one record a line, of which few are what the user said."""

import re
from dataclasses import dataclass, replace

from teamlore.services.ingest.formats.fields import Json, blocks, child, prose, string
from teamlore.services.ingest.formats.history import History, Setting
from teamlore.services.ingest.formats.keys import Recent, digest
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Malformed, Source
from teamlore.transcripts import typed

_SLASH_COMMAND = re.compile(r"/[\w:-]+(\s|$)")
# Subagents that the tool runs for itself.
_HOUSEKEEPING_AGENTS = ("acompact-", "aprompt_suggestion-")
_MOST_QUEUED = 100


@dataclass
class _Queued:
    """Text typed while the agent worked. It is a turn of its own only if no later record delivers it."""

    key: str
    text: str
    setting: Setting
    left_queue: bool = False


class ClaudeCode(History):
    format = "claude-code"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._seen: Recent[bool] = Recent()
        self._agent_of_record: Recent[str] = Recent()
        self._warm_ups: Recent[bool] = Recent()
        self._queued: list[_Queued] = []
        self._session = ""

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("type") in ("summary", "file-history-snapshot"):
            return "leafUuid" in record or "snapshot" in record
        is_message = record.get("type") in ("user", "assistant") and "uuid" in record and "message" in record
        return is_message or ("type" in record and "sessionId" in record)

    def take(self, record: Json, at: Record) -> None:
        kind = string(record, "type")
        agent = self._agent(record)
        if kind not in ("user", "assistant", "attachment", "queue-operation"):
            return
        self._locate(record, agent)
        if kind == "queue-operation":
            self._change_queue(record)
            return
        key = string(record, "uuid") or digest(record.get("timestamp"), record.get("message"))
        if key in self._seen or agent.startswith(_HOUSEKEEPING_AGENTS) or agent in self._warm_ups:
            return
        if kind == "attachment":
            self._attachment(key, child(record, "attachment"))
        elif child(record, "message").get("content") is None:
            raise Malformed("the message has no `content`")
        elif kind == "user":
            self._user(key, record, agent)
        else:
            self._assistant(key, record)
        self._seen[key] = True

    def finish(self) -> None:
        self._say_queued(self._queued)
        super().finish()

    def _agent(self, record: Json) -> str:
        if not record.get("isSidechain"):
            return ""
        if agent := string(record, "agentId"):
            return agent
        # Inline subagents have no id, and interleave. Each is named after the root of its records.
        uuid = string(record, "uuid")
        agent = self._agent_of_record.get(string(record, "parentUuid")) or uuid or "subagent"
        self._agent_of_record[uuid] = agent
        return agent

    def _locate(self, record: Json, agent: str) -> None:
        setting = self.setting
        self._session = string(record, "sessionId") or self._session
        setting.session = f"{self._session}/{agent}" if agent else self._session
        setting.subagent = bool(agent)
        if "cwd" in record or "gitBranch" in record:
            setting.directory = string(record, "cwd")
            branch = string(record, "gitBranch")
            setting.branch = "" if branch == "HEAD" else branch
        self.set_time(record.get("timestamp"))

    def _user(self, key: str, record: Json, agent: str) -> None:
        content = blocks(record["message"], "content")
        for block in content:
            if block.get("type") == "tool_result":
                failed = bool(block.get("is_error"))
                self.answer(string(block, "tool_use_id"), prose(block, "content"), failed=failed)
        if record.get("isCompactSummary") or not _from_person(record):
            return
        text = _typed(content)
        if agent and text == "Warmup":
            self._warm_ups[agent] = True
        elif text:
            self._deliver(key, text)

    def _attachment(self, key: str, attachment: Json) -> None:
        is_prompt = attachment.get("commandMode", "prompt") == "prompt" and _from_person(attachment)
        is_queued = attachment.get("type") == "queued_command"
        if is_queued and is_prompt and (text := _typed(blocks(attachment, "prompt"))):
            self._deliver(key, text)

    def _assistant(self, key: str, record: Json) -> None:
        message = record["message"]
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        self._say_queued([queued for queued in self._queued if queued.left_queue])
        for index, block in enumerate(blocks(message, "content")):
            if block.get("type") == "text":
                self.say(f"{key}.{index}", string(block, "text"), reply=string(message, "id"))
            elif block.get("type") == "tool_use":
                self.call(f"{key}.{index}", string(block, "name"), block.get("input"), string(block, "id"))

    def _change_queue(self, record: Json) -> None:
        operation, content = record.get("operation"), blocks(record, "content")
        text = _typed(content)
        named = [queued for queued in self._queued if not content or queued.text == text]
        if operation == "enqueue" and text and not _SLASH_COMMAND.match(text):
            self._queued.append(_Queued(digest(record.get("timestamp"), text), text, replace(self.setting)))
            self._say_queued(self._queued[:-_MOST_QUEUED])
        elif operation == "remove":
            for queued in named:
                queued.left_queue = True
        elif operation == "popAll":
            # The user took the text back to edit it.
            self._forget([queued for queued in named if not queued.left_queue])

    def _deliver(self, key: str, text: str) -> None:
        if not self.setting.subagent:
            same = [queued for queued in self._queued if queued.text == text][:1]
            # Several queued texts can arrive as the lines of one message.
            self._forget(same or [queued for queued in self._queued if f"\n{queued.text}\n" in f"\n{text}\n"])
            self._say_queued([queued for queued in self._queued if queued.left_queue])
        self.prompt(key, text)

    def _say_queued(self, due: list[_Queued]) -> None:
        current = self.setting
        for queued in due:
            self.setting = queued.setting
            self.prompt(queued.key, queued.text)
        self.setting = current
        self._forget(due)

    def _forget(self, done: list[_Queued]) -> None:
        self._queued = [queued for queued in self._queued if queued not in done]


def _from_person(record: Json) -> bool:
    origin = record.get("origin")
    return not record.get("isMeta") and (
        not isinstance(origin, dict) or origin.get("kind", "human") == "human"
    )


def _typed(content: list[Json]) -> str:
    """The part of a user-role message that the user wrote."""
    texts = (typed(string(block, "text")) for block in content if block.get("type") == "text")
    return "\n\n".join(filter(None, texts))
