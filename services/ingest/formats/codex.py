"""Codex's rollout files. Prompts come from events, since user-role messages also carry injected context."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from teamlore.services.ingest.formats.fields import Json, child, prose, string
from teamlore.services.ingest.formats.history import History
from teamlore.services.ingest.formats.keys import Chain
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Source
from teamlore.transcripts import shows_failure, typed

_ENVELOPES = ("session_meta", "turn_context", "event_msg", "response_item")
_HOUSEKEEPING_AGENTS = ("compact", "memory_consolidation", {"other": "guardian"})
_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f-]{21}")


class Codex(History):
    format = "codex"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        # A fork copies its parent's records under new timestamps, so keys come from turn ids and content.
        self._keys = Chain("")
        self._begun = False
        self._turn_id = ""
        self._created: datetime | None = None
        self._copied_turn_time: datetime | None = None
        self._housekeeping = False
        self._last_prompt = ("", "")

    @staticmethod
    def recognises(record: Json) -> bool:
        return (record.get("type") in _ENVELOPES and "payload" in record) or _is_bare_header(record)

    def take(self, record: Json, at: Record) -> None:
        kind = string(record, "type")
        self.set_time(record.get("timestamp"))
        if self._copied_turn_time:
            self.setting.time = self._copied_turn_time.astimezone(self.zone)
        if kind in _ENVELOPES:
            self._enveloped(kind, child(record, "payload"))
        # The earliest rollouts have no envelopes and no events.
        elif _is_bare_header(record):
            self._session(record)
        elif kind == "message" and record.get("role") == "user":
            self._prompt(kind, prose(record, "content"))
        else:
            self._response(record)

    def _enveloped(self, kind: str, payload: Json) -> None:
        event = payload.get("type")
        if kind == "session_meta":
            self._session(payload)
        elif kind == "turn_context" or event in ("task_started", "turn_started"):
            self._turn(payload)
        elif kind == "response_item":
            self._response(payload)
        elif event == "user_message":
            self._prompt(event, string(payload, "message"))
        elif event == "item_completed" and child(payload, "item").get("type") == "UserMessage":
            self._prompt(event, prose(payload["item"], "content"))

    def _session(self, meta: Json) -> None:
        setting, git, session = self.setting, child(meta, "git"), string(meta, "id")
        setting.directory = string(meta, "cwd") or setting.directory
        if git:
            setting.repository = string(git, "repository_url")
            setting.branch, setting.commit = string(git, "branch"), string(git, "commit_hash")
        # A fork's own header is followed by those of its ancestors.
        if not self._begun:
            self._keys = Chain(string(meta, "forked_from_id") or session)
        if setting.session:
            return
        self._created = _uuid_time(session)
        started_by = meta["source"] if isinstance(meta.get("source"), dict) else {}
        agent = started_by.get("subagent")
        self._housekeeping = "internal" in started_by or agent in _HOUSEKEEPING_AGENTS
        parent = string(child(agent, "thread_spawn"), "parent_thread_id") if isinstance(agent, dict) else ""
        setting.session = f"{parent}/{session}" if parent else session
        setting.subagent = agent is not None

    def _turn(self, context: Json) -> None:
        self.setting.directory = string(context, "cwd") or self.setting.directory
        if zone := string(context, "timezone"):
            with suppress(ZoneInfoNotFoundError, ValueError, OSError):
                self.zone = ZoneInfo(zone)
        turn_id = string(context, "turn_id")
        if turn_id != self._turn_id and (started := _uuid_time(turn_id)):
            self._turn_id, self._keys, self._begun = turn_id, Chain(turn_id), True
            self._copied_turn_time = started if self._created and started < self._created else None
            self.end_turn()

    def _is_skipped(self) -> bool:
        """The history that a subagent inherits is its parent's, and is read from the parent's file."""
        return self._housekeeping or (self.setting.subagent and self._copied_turn_time is not None)

    def _next_key(self, text: str) -> str:
        self._begun = True
        return self._keys.next(text)

    def _prompt(self, event: str, text: str) -> None:
        if not (text := typed(text)) or self._is_skipped():
            return
        last_event, last_text = self._last_prompt
        if text == last_text and event != last_event:
            return
        self._last_prompt = (event, text)
        self.prompt(self._next_key(text), text)

    def _response(self, item: Json) -> None:
        if self._is_skipped():
            return
        kind = string(item, "type")
        if kind == "message" and item.get("role") == "assistant":
            text = prose(item, "content").partition("<oai-mem-citation>")[0]
            self.say(self._next_key(""), text)
        elif kind.endswith("_call"):
            call_id = string(item, "call_id")
            name = string(item, "name") or kind.removesuffix("_call")
            if namespace := string(item, "namespace"):
                name = f"{namespace}.{name}"
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            self.call(self._next_key(call_id), name, arguments, call_id or None)
        elif kind.endswith("_call_output"):
            wrapped = isinstance(item.get("output"), dict)
            output = prose(item["output"], "content") if wrapped else prose(item, "output")
            refused = wrapped and item["output"].get("success") is False
            self.answer(string(item, "call_id"), output, failed=refused or shows_failure(output))


def _is_bare_header(record: Json) -> bool:
    return "type" not in record and {"id", "timestamp", "instructions"} <= record.keys()


def _uuid_time(uuid: str) -> datetime | None:
    """Session and turn ids begin with the millisecond at which they were made."""
    if match := _UUID7.fullmatch(uuid):
        with suppress(ValueError):
            return datetime.fromtimestamp(int(match[1] + match[2], 16) / 1000, UTC)
    return None
