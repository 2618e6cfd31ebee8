"""L0: a conversation's messages are the caller's own turns."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from teamlore.errors import invalid
from teamlore.ids import fingerprint
from teamlore.messages import overlaid
from teamlore.services.gateway.tdai import store, times
from teamlore.services.gateway.tdai.envelope import Data, Refusal
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.v1.asset_pb2 import (
    KIND_TURN,
    TURN_ROLE_ASSISTANT,
    TURN_ROLE_TASK,
    TURN_ROLE_USER,
    Asset,
    AssetFilter,
    Origin,
)
from teamlore.v1.catalog_pb2 import OUTCOME_PURGED
from teamlore.v1.ingest_pb2 import CapturedTurn, CaptureRequest
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub

ORIGIN = Origin(format="tencentdb")
# TencentDB's clients send a conversation twice: as messages, and with its tool calls for making Skills.
MESSAGES = {"record": "messages"}
STEPS = {"record": "steps"}


class Message(Struct, kw_only=True):
    role: Literal["user", "assistant"]
    content: Annotated[str, Meta(min_length=1, max_length=8192)]
    id: str | None = None
    timestamp: times.Time = None
    ts: times.Time = None
    recorded_at: times.Time = None


Messages = Annotated[list[Message], Meta(min_length=1, max_length=100)]


class Add(Ids, kw_only=True):
    session_id: store.Text
    messages: Messages


class Selection(store.Period, kw_only=True):
    session_id: str | None = None
    limit: store.Limit | None = None
    offset: store.Offset | None = None


class Search(Selection, kw_only=True):
    query: store.Query


class Delete(Ids, kw_only=True):
    message_ids: store.ManyIds | None = None
    session_ids: Annotated[list[store.Text], Meta(max_length=100)] | None = None
    session_id: str | None = None


async def add(caller: Caller, body: Add) -> Data:
    ids = await append(caller, body.session_id, body.messages)
    return {"accepted_ids": ids, "accepted_versions": ["v1"] * len(ids), "total_count": len(ids)}


async def append(caller: Caller, session: str, messages: Sequence[Message]) -> list[str]:
    turns = []
    for message in messages:
        time = message.timestamp or message.ts or message.recorded_at
        # With an id, a retry is stored once. Clients also reuse ids, for other words or other users.
        same = (*caller.labels.values(), caller.task, message.role, message.content, str(time))
        turns.append(
            CapturedTurn(
                id=fingerprint(message.id, *same) if message.id else "",
                role=TURN_ROLE_USER if message.role == "user" else TURN_ROLE_ASSISTANT,
                text=message.content,
                said_time=times.parsed(time, "timestamp"),
            )
        )
    return await capture(caller, session, turns, {})


async def capture(
    caller: Caller, session: str, turns: Sequence[CapturedTurn], record: Mapping[str, str]
) -> list[str]:
    """The ids of the turns that had anything to keep."""
    labels = {**caller.labels, **caller.task_label, **record}
    request = CaptureRequest(session=session, turns=turns, origin=ORIGIN, labels=labels)
    results = (await IngestServiceStub(caller.channel).Capture(request)).results
    ids = [each.id for each in results if each.id]
    if refused := [index for index, each in enumerate(results) if each.outcome == OUTCOME_PURGED]:
        raise Refusal(
            410,
            f"{len(refused)} of the messages were not stored: they or their session were purged, "
            "or they are older than turns are kept",
            {"accepted_ids": ids, "refused_indexes": refused},
        )
    return ids


async def query(caller: Caller, body: Selection) -> Data:
    turns, total = await store.query(
        caller, _selected(caller, body), body.limit or store.DEFAULT_PAGE, body.offset
    )
    return {"messages": list(map(_message, turns)), "total": total}


async def count(caller: Caller, body: Selection) -> Data:
    return {"total": await store.count(caller, _selected(caller, body))}


async def search(caller: Caller, body: Search) -> Data:
    hits, remarks = await store.search(
        caller, _selected(caller, body), body.query, body.limit or store.DEFAULT_HITS
    )
    return {"messages": [_message(hit.asset) | {"score": hit.score} for hit in hits], **remarks}


async def delete(caller: Caller, body: Delete) -> Data:
    sessions = list(filter(None, [*(body.session_ids or ()), body.session_id]))
    if not (sessions or body.message_ids):
        raise invalid("give message_ids or session_ids")
    messages = turns_of(caller, MESSAGES)
    deleted = await store.delete_by_id(caller, messages, body.message_ids or ())
    if sessions:
        these = AssetFilter(sessions=sessions)
        deleted += await store.delete(caller, overlaid(messages, these), with_steps=True)
        await store.delete(caller, overlaid(turns_of(caller, STEPS), these))
    return {"deleted_count": deleted, **(await store.finish_erasure(caller) if deleted or sessions else {})}


def turns_of(caller: Caller, record: Mapping[str, str]) -> AssetFilter:
    """A turn that came by another door counts as a message."""
    wanted = AssetFilter(kinds=[KIND_TURN], own=True, labels=caller.task_label, labels_if_set=caller.labels)
    (wanted.labels_if_set if record == MESSAGES else wanted.labels).update(record)
    return wanted


def _selected(caller: Caller, body: Selection) -> AssetFilter:
    wanted = turns_of(caller, MESSAGES)
    wanted.sessions.extend(filter(None, [body.session_id]))
    return store.within(body, wanted)


def _message(turn: Asset) -> Data:
    return {
        "id": turn.id,
        "session_id": turn.turn.session,
        **store.ids_of(turn),
        "role": "user" if turn.turn.role in (TURN_ROLE_USER, TURN_ROLE_TASK) else "assistant",
        "content": turn.text or " ".join(f"[{call.name}]" for call in turn.turn.tool_calls),
        "timestamp": times.written(turn.provenance.said_time),
    }
