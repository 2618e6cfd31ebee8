"""TencentDB Agent Memory's seed file, and the bare list of messages that its panel imports."""

from teamlore.services.ingest.formats.fields import Json, identifier, prose
from teamlore.services.ingest.formats.keys import Chain, digest
from teamlore.services.ingest.formats.plain import Plain
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Malformed, Source

_TIMES = ("timestamp", "ts", "time", "recorded_at")


class Seed(Plain):
    format = "tencentdb"

    _has_sessions = False

    def wants(self, at: Record) -> bool:
        """`data` holds them in the body of a request to `/seed`."""
        return at.member in ("", "sessions", "data")

    def take(self, record: Json, at: Record) -> None:
        sessions = record.get("sessions")
        for each in sessions if isinstance(sessions, list) else [record]:
            self._has_sessions = True
            with self.reporting(at.place):
                self._take_session(each if isinstance(each, dict) else {}, at)

    def finish(self) -> None:
        super().finish()
        with self.reporting(""):
            if not self._has_sessions:
                raise Malformed("a seed file is a list of sessions, or has that list under `sessions`")

    def _take_session(self, record: Json, at: Record) -> None:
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
        """A record is a message, or the body of a request that has them all."""
        if not isinstance(messages := record.get("messages"), list):
            return self._take_message(record, at)
        self._session = identifier(record, "session_id")
        for number, message in enumerate(messages, 1):
            with self.reporting(f"message {number}"):
                self._take_message(message if isinstance(message, dict) else {}, at)
        return None

    def _take_message(self, record: Json, at: Record) -> None:
        """A list names no session, so its opening words do, whatever the file is called."""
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
