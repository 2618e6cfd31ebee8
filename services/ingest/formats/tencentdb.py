"""TencentDB Agent Memory's seed file, and the bare list of messages that its panel imports."""

from teamlore.services.ingest.formats.fields import Json, identifier, prose
from teamlore.services.ingest.formats.keys import Chain, digest
from teamlore.services.ingest.formats.plain import Plain
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Malformed, Source

_TIMES = ("timestamp", "ts", "time", "recorded_at")


class Seed(Plain):
    format = "tencentdb"

    def wants(self, at: Record) -> bool:
        return at.member in ("", "sessions")

    def take(self, record: Json, at: Record) -> None:
        session = identifier(record, "sessionKey") or identifier(record, "sessionId")
        rounds = record.get("conversations")
        if not session or not isinstance(rounds, list):
            raise Malformed("a session needs `sessionKey` and a list `conversations`")
        for round_number, messages in enumerate(rounds, 1):
            for number, message in enumerate(messages if isinstance(messages, list) else [messages], 1):
                with self.reporting(f"{at.place}, round {round_number}, message {number}"):
                    super().take(_as_plain(message, session), at)


class Messages(Plain):
    format = Seed.format

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._session = ""
        self._chain = Chain("")

    def take(self, record: Json, at: Record) -> None:
        """The list names no session, so its opening words do, whatever the file is called."""
        words = prose(record, "content").strip()
        self._session = self._session or f"import-{digest(words, *map(record.get, _TIMES))[:12]}"
        message = _as_plain(record, identifier(record, "session_id") or self._session)
        # Two undated lists may open alike, and then say "ok" at different points.
        if not message["time"]:
            message["id"] = self._chain.next(words)
        super().take(message, at)


def _as_plain(message: object, session: str) -> Json:
    if not isinstance(message, dict):
        raise Malformed("the message is not a JSON object")
    time = next(filter(None, map(message.get, _TIMES)), None)
    return {"session": session, "role": message.get("role"), "content": message.get("content"), "time": time}
