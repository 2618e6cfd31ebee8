"""OpenHands' lists of events: actions with their observations, or the `kind`s that its SDK writes."""

from teamlore.services.ingest.formats.fields import Json, child, identifier, is_failure, prose, string
from teamlore.services.ingest.formats.history import History
from teamlore.services.ingest.formats.keys import digest
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Malformed

# Reasoning, the system prompt, injected knowledge, summaries and state changes.
_LEFT_OUT = (
    "think",
    "system",
    "recall",
    "condensation",
    "condensation_request",
    "change_agent_state",
    "null",
)
_FAILURES = ("error", "user_rejected")
# What an unattended run answers in the user's place.
_AUTOMATIC_REPLIES = (
    "Please continue working on the task on whatever",
    "Please continue on whatever approach",
)


class OpenHands(History):
    format = "openhands"

    def take(self, record: Json, at: Record) -> None:
        # Ids can start again in each run, and a run has none of its own.
        key = digest(identifier(record, "id") or at.place, record.get("timestamp"))
        self.set_time(record.get("timestamp"))
        if "kind" in record:
            self._sdk_event(key, record)
        elif "action" in record:
            self._action(key, record)
        elif "observation" in record:
            extras = child(record, "extras")
            exit_code = child(extras, "metadata").get("exit_code", extras.get("exit_code"))
            # -1 means that the command is still running.
            failed = record["observation"] in _FAILURES or (is_failure(exit_code) and exit_code != -1)
            self.answer(identifier(record, "cause"), string(record, "content"), failed=failed)

    def _action(self, key: str, event: Json) -> None:
        action, arguments = string(event, "action"), child(event, "args")
        if action in _LEFT_OUT:
            return
        if action == "message":
            self._message(key, event, string(arguments, "content") or string(event, "message"))
        elif action == "finish":
            closing = string(arguments, "final_thought") or string(arguments, "thought")
            self._message(key, event, closing or string(child(arguments, "outputs"), "content"))
        else:
            name = string(child(event, "tool_call_metadata"), "function_name") or action
            self._message(key, event, string(arguments, "thought"))
            given = {field: value for field, value in arguments.items() if value and field != "thought"}
            self.call(self._in_run(key), name, given, identifier(event, "id"))

    def _sdk_event(self, key: str, event: Json) -> None:
        kind, call_id = event["kind"], string(event, "tool_call_id")
        if kind == "MessageEvent":
            self._message(key, event, prose(child(event, "llm_message"), "content"))
        elif kind == "ActionEvent":
            name, action = string(event, "tool_name"), child(event, "action")
            closing = string(action, "message") if name == "finish" else ""
            self._message(key, event, f"{prose(event, 'thought')}\n\n{closing}")
            if name not in ("finish", "think"):
                self.call(self._in_run(key), name, action, call_id)
        elif kind == "ObservationEvent":
            result = child(event, "observation")
            failed = bool(result.get("is_error")) or is_failure(result.get("exit_code"))
            self.answer(call_id, prose(result, "content") or string(result, "output"), failed=failed)
        elif kind == "AgentErrorEvent":
            self.answer(call_id, string(event, "error"), failed=True)

    def _message(self, key: str, event: Json, text: str) -> None:
        self.setting.session = self.setting.session or f"openhands-{digest(key, text)}"
        if event.get("source") not in ("agent", "user", "environment") and text.strip():
            raise Malformed("the event's `source` is not agent, user or environment")
        if event.get("source") == "agent":
            self.say(self._in_run(key), text)
        elif event.get("source") == "user" and not text.startswith(_AUTOMATIC_REPLIES):
            self.prompt(self._in_run(key), text)

    def _in_run(self, key: str) -> str:
        return f"{self.setting.session}.{key}"
