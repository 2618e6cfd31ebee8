"""Reads what was said since the last time, as `teamlore import` would, and puts it in the outbox."""

import fcntl
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from tzlocal import get_localzone

from teamlore import ids
from teamlore.hooks import outbox
from teamlore.hooks.events import Event, Kind
from teamlore.hooks.link import Link
from teamlore.hooks.recalling import acting_of, situation_of
from teamlore.hooks.sessions import State, forget_old_sessions, state_of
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

_BATCH_TURNS = 200
_BATCH_BYTES = 1_000_000
_LEAD_SECONDS = 10  # a prompt is dated before its own hook starts
_WAITS = (0.1, 0.2, 0.5, 1.0, 0)  # a client may run its hook before it has written the reply down


def capture(link: Link, event: Event, prompts: int) -> None:
    """`prompts` is how many the session had had at the event."""
    with (link.folder / "capturing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with state_of(link, event.session) as state:
            if state.off:
                return
        source = Source("", "", datetime.fromtimestamp(event.time, UTC), get_localzone())
        assets, end = _read(event, state, source)
        turns = {_digest(turn): turn for turn in map(_captured, assets)}
        situation = situation_of(event, state)
        origin = {"format": event.client, "branch": situation.get("branch", ""), "directory": event.directory}
        for batch in _batches(turn for digest, turn in turns.items() if digest not in state.captured):
            request = {"session": event.session, "repository": situation["repository"], "origin": origin}
            outbox.add(link, request | {"turns": list(map(MessageToDict, batch))}, acting_of(link, state))
        with state_of(link, event.session) as state:
            state.captured = list(turns)
            if state.prompts == prompts:  # or the next turn has begun, and `end` is in the middle of it
                state.end = end
        forget_old_sessions(link)


def _read(event: Event, state: State, source: Source) -> tuple[list[Asset], int]:
    """The turns, and where in the transcript they end."""
    if event.client == "cursor":
        return _since(0, _Cursor(source).read(iter([Record("", event.payload)]))), 0
    if event.client == "opencode":
        messages = (Record("", message, "messages") for message in event.payload["messages"])
        return _since(0, OpenCode(source).read(messages)), 0
    path = Path(event.text("transcript_path"))
    last_words = event.text("last_assistant_message").strip()[-50:]
    for seconds in _WAITS:
        transcript = _Transcript(path, state.start, has_header=event.client == "codex")
        reader = Codex(source) if event.client == "codex" else ClaudeCode(source)
        assets = _since(state.since, reader.read(transcript.records()))
        if not last_words or (assets and assets[-1].text.endswith(last_words)):
            break
        time.sleep(seconds)
    return assets, transcript.end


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


class _Cursor(History):
    """Each record is what one hook was given."""

    format = "cursor"

    def take(self, record: Json, at: Record) -> None:
        event = Event(self.format, record)
        key = event.text("generation_id") or self.setting.time.isoformat()
        if event.kind == Kind.PROMPT:
            self.prompt(key, typed(event.text("prompt")))
        elif event.kind == Kind.END:
            self.say(ids.fingerprint(key, ascii(event.text("text"))), event.text("text"))
        else:
            call, result = event.text("tool_use_id") or self.setting.time.isoformat(), event.tool_result
            failed = event.name.endswith("Failure") or (isinstance(result, dict) and result.get("exitCode"))
            self.call(f"{key}.{call}", event.text("tool_name"), event.tool_arguments, call)
            self.answer(call, event.tool_output, failed=bool(failed))


def _since(start: float, items: Iterable[Item]) -> list[Asset]:
    """A resumed or forked session opens with old turns."""
    assets: list[Asset] = []
    for asset in (item.asset for item in items if isinstance(item, Draft)):
        early = start - asset.provenance.said_time.ToNanoseconds() / 1e9
        if early > 0:
            assets.clear()
        if early <= (_LEAD_SECONDS if asset.turn.role == TURN_ROLE_USER else 0):
            assets.append(asset)
    return assets


def _captured(asset: Asset) -> CapturedTurn:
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


def _digest(turn: CapturedTurn) -> str:
    return ids.fingerprint(turn.SerializeToString().hex())


def _batches(turns: Iterable[CapturedTurn]) -> Iterator[list[CapturedTurn]]:
    batch: list[CapturedTurn] = []
    size = 0
    for turn in turns:
        batch.append(turn)
        size += turn.ByteSize()
        if len(batch) == _BATCH_TURNS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
