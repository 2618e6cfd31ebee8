"""The output of `opencode export`: a session's `info`, then its `messages`, each made of parts."""

from teamlore.services.ingest.formats.fields import Json, blocks, child, is_failure, string
from teamlore.services.ingest.formats.history import History
from teamlore.services.ingest.formats.keys import Occurrences
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Malformed, Source


class OpenCode(History):
    format = "opencode"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._keys = Occurrences()
        self._prompt_key = ""

    def wants(self, at: Record) -> bool:
        return at.member in ("info", "messages")

    def take(self, record: Json, at: Record) -> None:
        if at.member == "info":
            self._session(record)
        else:
            self._message(child(record, "info"), blocks(record, "parts"))

    def _session(self, info: Json) -> None:
        session, parent = string(info, "id"), string(info, "parentID")
        self.setting.session = f"{parent}/{session}" if parent else session
        self.setting.subagent = bool(parent)
        self.setting.directory = string(info, "directory")
        self.set_time(child(info, "time").get("created"))

    def _message(self, info: Json, parts: list[Json]) -> None:
        setting, role = self.setting, string(info, "role")
        if not role:
            raise Malformed("the message has no `role`")
        setting.session = setting.session or string(info, "sessionID")
        setting.directory = string(child(info, "path"), "cwd") or setting.directory
        created = child(info, "time").get("created")
        self.set_time(created)
        # A fork gives the messages that it copies new ids, but keeps their times.
        moment = created or string(info, "id")
        if any(part.get("text") and part.get("type") not in ("text", "reasoning") for part in parts):
            self.remark("a part with text was left out, because its `type` is unknown")
        parts = [part for part in parts if not part.get("synthetic") and not part.get("ignored")]
        if role == "user":
            text = "\n\n".join(string(part, "text") for part in parts if part.get("type") == "text")
            self._prompt_key = self._keys.key(moment, text, setting.subagent and setting.session)
            self.prompt(self._prompt_key, text)
        elif role == "assistant" and info.get("summary") is not True:
            self._reply(self._keys.key(moment, self._prompt_key), parts)

    def _reply(self, key: str, parts: list[Json]) -> None:
        for index, part in enumerate(parts):
            if part.get("type") == "text":
                self.say(f"{key}.{index}", string(part, "text"), reply=key)
            elif part.get("type") == "tool":
                state = child(part, "state")
                result = string(state, "output") or string(state, "error")
                failed = state.get("status") == "error" or is_failure(child(state, "metadata").get("exit"))
                self.call(f"{key}.{index}", string(part, "tool"), state.get("input"), key)
                self.answer(key, result, failed=failed)
