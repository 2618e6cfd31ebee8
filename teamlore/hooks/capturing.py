"""Puts what was said since the last time in the outbox."""

from collections.abc import Iterable, Iterator

from google.protobuf.json_format import MessageToDict, ParseDict

from teamlore import ids
from teamlore.hooks import outbox
from teamlore.hooks.events import Event, Kind
from teamlore.hooks.link import Link
from teamlore.hooks.recalling import situation_of
from teamlore.hooks.sessions import forget_old_sessions, state_of
from teamlore.hooks.turns import READERS, captured, event_turns, last_exchange, transcript_turns
from teamlore.v1.ingest_pb2 import CapturedTurn

_BATCH_TURNS = 200
_BATCH_BYTES = 1_000_000


def capture(link: Link, event: Event, prompts: int) -> None:
    """`prompts` is how many the session had had at the event."""
    with state_of(link, event.session) as state:
        if state.off:
            state.held = []
            return
    if event.client in READERS and event.kind == Kind.PROMPT:
        # Only at the turn's end is it known whether a transcript will have it.
        held = [MessageToDict(captured(asset)) for asset in event_turns(event)]
        with state_of(link, event.session) as state:
            state.held += held
        return
    found, end = [], 0
    if event.client not in READERS:
        assets = event_turns(event)
    elif event.lacks_transcript:
        found, assets = [ParseDict(turn, CapturedTurn()) for turn in state.held], event_turns(event)
    elif event.name == "Stop" and not prompts:  # hooks were set up during this turn
        assets, end = transcript_turns(event, state.start, 0)
        assets = last_exchange(assets)
    else:
        assets, end = transcript_turns(event, state.start, state.since)
    turns = {_digest(turn): turn for turn in [*found, *map(captured, assets)]}
    situation = situation_of(event, state)
    origin = {"format": event.client, "branch": situation.get("branch", ""), "directory": event.directory}
    for batch in _batches(turn for digest, turn in turns.items() if digest not in state.captured):
        request = {"session": event.session, "repository": situation["repository"], "origin": origin}
        outbox.add(link, request | {"turns": list(map(MessageToDict, batch))}, event.transcript)
    with state_of(link, event.session) as state:
        state.captured, state.held = list(turns), []
        if state.prompts == prompts:  # or the next turn has begun, and `end` is in the middle of it
            state.end = end
    forget_old_sessions(link)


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
