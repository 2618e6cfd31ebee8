"""Reads a conversation's turns with the readers of `teamlore import`."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from tzlocal import get_localzone

from teamlore import ids
from teamlore.hooks.events import Event, Kind
from teamlore.services.ingest.cleaning import Cleaner
from teamlore.services.ingest.formats.claude_code import ClaudeCode
from teamlore.services.ingest.formats.codex import Codex
from teamlore.services.ingest.formats.fields import Json
from teamlore.services.ingest.formats.history import History
from teamlore.services.ingest.formats.opencode import OpenCode
from teamlore.services.ingest.formats.records import Record, Records, line_records
from teamlore.services.ingest.formats.source import Item, Source
from teamlore.transcripts import typed
from teamlore.v1.asset_pb2 import TURN_ROLE_USER, Asset
from teamlore.v1.auth_pb2 import Team
from teamlore.v1.catalog_pb2 import Draft
from teamlore.v1.ingest_pb2 import CapturedTurn

# The clients whose hooks name a transcript that has all of a conversation.
READERS: dict[str, type[History]] = {"claude-code": ClaudeCode, "codex": Codex}
_LEAD_SECONDS = 10  # a prompt is dated before its own hook starts
_WAITS = (0.1, 0.2, 0.5, 1.0, 0)  # a client may run its hook before it has written the reply down


def transcript_turns(event: Event, offset: int, since: float) -> tuple[list[Asset], int]:
    """The turns, and the offset at which they end."""
    last_words = event.text("last_assistant_message").strip()[-50:]
    for seconds in _WAITS:
        transcript = _Transcript(event.transcript, offset, has_header=event.client == "codex")
        assets = _since(since, READERS[event.client](_source(event)).read(transcript.records()))
        if not last_words or (assets and assets[-1].text.endswith(last_words)):
            break
        time.sleep(seconds)
    return assets, transcript.end


def event_turns(event: Event) -> list[Asset]:
    if event.client == "opencode":
        messages = (Record("", message, "messages") for message in event.payload.get("messages", ()))
        return _since(0, OpenCode(_source(event)).read(messages))
    return _since(0, _Gathered(event).read(iter([Record("", event.payload)])))


def last_exchange(assets: list[Asset]) -> list[Asset]:
    prompts = [place for place, asset in enumerate(assets) if asset.turn.role == TURN_ROLE_USER]
    return assets[max(prompts, default=0) :]


def _source(event: Event) -> Source:
    return Source("", "", datetime.fromtimestamp(event.time, UTC), get_localzone())


class _Transcript:
    """The whole lines from an offset on. A session that the client does not save has none."""

    def __init__(self, path: Path, start: int, *, has_header: bool) -> None:
        self._path, self._has_header = path, has_header
        self.end = start

    def records(self) -> Records:
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            file.seek(max(self.end - 1, 0))
            if file.read(1) != b"\n":  # it was rewritten
                self.end = 0
            file.seek(0)
            if self.end and self._has_header:
                yield from _records(file.readline())
            file.seek(self.end)
            while (line := file.readline()).endswith(b"\n"):
                self.end += len(line)
                yield from _records(line)


def _records(line: bytes) -> Records:
    return line_records("", line.decode(errors="replace"))


class _Gathered(History):
    """Reads what one hook was given."""

    format = "hook"

    def __init__(self, event: Event) -> None:
        super().__init__(_source(event))
        self._event = event

    def take(self, record: Json, at: Record) -> None:
        event = self._event
        key = event.text("generation_id") or self.setting.time.isoformat()
        if event.kind == Kind.PROMPT:
            self.prompt(key, typed(event.text("prompt")))
        elif event.kind == Kind.END:
            reply = event.text("text") or event.text("last_assistant_message")
            self.say(ids.fingerprint(key, ascii(reply)), reply)
        else:
            call, result = event.text("tool_use_id") or self.setting.time.isoformat(), event.tool_result
            failed = event.name.endswith("Failure") or (isinstance(result, dict) and result.get("exitCode"))
            self.call(f"{key}.{call}", event.text("tool_name"), event.tool_arguments, call)
            self.answer(call, event.tool_output, failed=bool(failed))


def _since(start: float, items: Iterable[Item]) -> list[Asset]:
    """A resumed or forked session opens with old turns."""
    assets: list[Asset] = []
    lead = None  # an early prompt is this session's first if it is answered after the start
    for asset in (item.asset for item in items if isinstance(item, Draft)):
        early = start - asset.provenance.said_time.ToNanoseconds() / 1e9
        is_prompt = asset.turn.role == TURN_ROLE_USER
        if early <= 0:
            assets += [lead, asset] if lead and not is_prompt else [asset]
        lead = asset if is_prompt and 0 < early <= _LEAD_SECONDS else None
    return assets


def captured(asset: Asset) -> CapturedTurn:
    """Without secrets, and cut to what the server would keep. Its id is the one that an import gives it."""
    key = asset.source_key
    Cleaner(Team()).clean(asset)
    return CapturedTurn(
        id=key,
        role=asset.turn.role,
        text=asset.text,
        said_time=asset.provenance.said_time,
        utc_offset_minutes=asset.provenance.utc_offset_minutes,
        tool_calls=asset.turn.tool_calls,
    )
