"""What every history reader shares: it groups words and tool calls into turns, and yields them when whole."""

import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from teamlore.services.ingest.formats.fields import Json
from teamlore.services.ingest.formats.records import Record, Records
from teamlore.services.ingest.formats.source import Item, Malformed, Remark, Source
from teamlore.services.ingest.formats.times import parse_time, set_said_time
from teamlore.shorten import CALLS_PER_TURN, READ_LIMIT, shorten
from teamlore.transcripts import (
    is_command,
    packs_in,
    recalls_memory,
    storable,
    unquoted,
    without_injected,
    without_reasoning,
)
from teamlore.v1 import asset_pb2
from teamlore.v1.catalog_pb2 import Draft
from teamlore.v1.ingest_pb2 import Problem

# Results can come after later words, so turns wait for them. These bound the memory that waiting takes.
_MOST_WAITING_TURNS = 16
_MOST_OPEN_SESSIONS = 32
_MOST_RECALLED = 50


@dataclass
class Setting:
    """Where and when the next words are said. A reader updates it as its file goes on."""

    time: datetime
    session: str = ""
    subagent: bool = False
    speaker: str = ""
    repository: str = ""
    branch: str = ""
    commit: str = ""
    directory: str = ""


@dataclass
class _Turn:
    draft: Draft
    # Whether tool calls may still join it.
    open: bool
    reply: str = ""
    unanswered: list[tuple[str, asset_pb2.ToolCall]] = field(default_factory=list)


class History(ABC):
    format: ClassVar[str]

    def __init__(self, source: Source) -> None:
        self.zone = source.zone
        self._modified = source.modified
        self.setting = Setting(time=source.modified.astimezone(source.zone))
        self._waiting: dict[str, deque[_Turn]] = {}
        self._ready: list[Item] = []
        self._place = ""
        self._recalled: deque[str] = deque(maxlen=_MOST_RECALLED)  # since the last turn began
        # The proxy's answer to a `mem:` command can quote memory.
        self._after_command = False
        self._is_off: dict[str, bool] = {}  # by session

    @abstractmethod
    def take(self, record: Json, at: Record) -> None:
        """Reads one record, or raises Malformed."""

    def wants(self, at: Record) -> bool:
        return True

    def finish(self) -> None:
        """Called at the end of the file."""
        for session in list(self._waiting):
            self._release_all(session)

    def read(self, records: Records) -> Iterator[Item]:
        for record in records:
            if isinstance(record, Problem):
                yield record
            elif self.wants(record):
                with self.reporting(record.place):
                    if not isinstance(record.value, dict):
                        raise Malformed("the record is not a JSON object")
                    self._recalled.extend(_packs_among(record.value))
                    self.take(record.value, record)
                yield from self._ready
                self._ready.clear()
        self.finish()
        yield from self._ready

    @contextmanager
    def reporting(self, place: str) -> Iterator[None]:
        self._place = place
        try:
            yield
        except Malformed as error:
            self._ready.append(Problem(place=place, message=str(error)))
        except RecursionError:
            self._ready.append(Problem(place=place, message="the JSON is nested too deeply"))

    def remark(self, message: str) -> None:
        self._ready.append(Remark(self._place, message))

    def set_time(self, written: object) -> None:
        """For tools that write UTC or local time wherever they run. A missing time leaves the last one."""
        if not written:
            return
        try:
            time = parse_time(written, self.zone)
        except Malformed as error:
            self.remark(f"kept with the last time, because {error}")
        else:
            self.setting.time = time if time.utcoffset() else time.astimezone(self.zone)

    def prompt(self, key: str, text: str, *, typed: bool = True) -> None:
        text = _cleaned(text)
        self._after_command = is_command(unquoted(text))
        if text.lower() in ("mem:off", "mem:on"):
            self._is_off[self.setting.session] = text.lower() == "mem:off"
        if text and self._is_kept():
            by_person = typed and not self.setting.subagent
            self._start(key, asset_pb2.TURN_ROLE_USER if by_person else asset_pb2.TURN_ROLE_TASK, text)

    def say(self, key: str, text: str, *, reply: str = "") -> None:
        """Adds the model's prose. Pieces of one `reply` with no tool call between them make one turn."""
        if not self._is_kept() or not (text := _cleaned(without_reasoning(text))):
            return
        turn = self._open_turn()
        if turn and reply and turn.reply == reply and not turn.draft.asset.turn.tool_calls:
            turn.draft.asset.text += f"\n\n{text}"
            turn.open = len(turn.draft.asset.text) < READ_LIMIT
        else:
            self._start_reply(key, text).reply = reply

    def call(self, key: str, name: str, arguments: object, call_id: str | None) -> None:
        """Adds a tool call, which waits for `answer` if it has an id. `key` is used if it starts a turn."""
        if not self._is_kept():
            return
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False) if arguments else ""
        turn = self._open_turn()
        if not turn or len(turn.draft.asset.turn.tool_calls) == CALLS_PER_TURN:
            turn = self._start_reply(key, "")
        call = turn.draft.asset.turn.tool_calls.add(name=storable(name), arguments=_cut(arguments))
        if call_id is not None:
            turn.unanswered.append((call_id, call))

    def answer(self, call_id: str, result: str, *, failed: bool = False) -> None:
        # The current session is last, and nearly always the one that made the call.
        for turns in reversed(self._waiting.values()):
            for turn in reversed(turns):
                for index, (awaited, call) in enumerate(turn.unanswered):
                    if awaited == call_id:
                        if recalls_memory(call.name, call.arguments):
                            self._recalled.append(result)
                        else:
                            call.result = _cut(result)
                        call.failed = failed
                        del turn.unanswered[index]
                        return

    def end_turn(self) -> None:
        """Says that no more tool calls join the last turn."""
        session = self.setting.session
        if turns := self._waiting.get(session):
            turns[-1].open = False
            while turns and (len(turns) > _MOST_WAITING_TURNS or not turns[0].unanswered):
                self._ready.append(turns.popleft().draft)
            if not turns:
                del self._waiting[session]

    def _is_kept(self) -> bool:
        return not self._after_command and not self._is_off.get(self.setting.session)

    def _open_turn(self) -> _Turn | None:
        turns = self._waiting.get(self.setting.session)
        return turns[-1] if turns and turns[-1].open else None

    def _start_reply(self, key: str, text: str) -> _Turn:
        role = asset_pb2.TURN_ROLE_SUBAGENT if self.setting.subagent else asset_pb2.TURN_ROLE_ASSISTANT
        return self._start(key, role, text)

    def _start(self, key: str, role: asset_pb2.TurnRole.ValueType, text: str) -> _Turn:
        self.end_turn()
        turn = _Turn(self._draft(key, role, text), open=True)
        turns = self._waiting.pop(self.setting.session, deque())
        turns.append(turn)
        self._waiting[self.setting.session] = turns
        if role in (asset_pb2.TURN_ROLE_USER, asset_pb2.TURN_ROLE_TASK):
            self.end_turn()
        if len(self._waiting) > _MOST_OPEN_SESSIONS:
            # A parent waits on its call while any number of its subagents come and go.
            others = list(self._waiting)[:-1]
            self._release_all(min(others, key=lambda name: bool(self._waiting[name][-1].unanswered)))
        return turn

    def _release_all(self, session: str) -> None:
        self._ready.extend(turn.draft for turn in self._waiting.pop(session))

    def _draft(self, key: str, role: asset_pb2.TurnRole.ValueType, text: str) -> Draft:
        setting, draft = self.setting, Draft()
        asset = draft.asset
        asset.kind, asset.text, asset.source_key = asset_pb2.KIND_TURN, text, storable(f"{self.format}:{key}")
        asset.turn.role = role
        asset.turn.session = storable(setting.session or self.format)
        asset.turn.speaker = storable(setting.speaker)
        if setting.repository:
            asset.scope.repository = storable(setting.repository)
        origin = asset.provenance.origin
        origin.format, origin.directory = self.format, storable(setting.directory)
        origin.branch, origin.commit = storable(setting.branch), storable(setting.commit)
        set_said_time(asset.provenance, setting.time)
        draft.revise_time.FromDatetime(self._modified)
        draft.recalled.extend(storable(shorten(each, READ_LIMIT)) for each in self._recalled)
        self._recalled.clear()
        return draft


def _packs_among(record: Json) -> Iterator[str]:
    """Each client has places of its own for what a hook adds, so all are looked at."""
    values: list[object] = [record]
    while values:
        value = values.pop()
        if isinstance(value, str):
            yield from packs_in(value)
        elif isinstance(value, dict | list):
            values.extend(value.values() if isinstance(value, dict) else value)


def _cleaned(text: str) -> str:
    return storable(without_injected(text).strip())


def _cut(text: str) -> str:
    return storable(shorten(without_injected(text), READ_LIMIT))
