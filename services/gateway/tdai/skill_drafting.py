"""Skills from conversations. The steps are kept as turns, and drafted as `mem:create-skill` does it."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from teamlore import clock, ids
from teamlore.errors import TeamloreError, invalid
from teamlore.failures.lines import error_lines
from teamlore.services.gateway.tdai import conversations, store, times
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.services.gateway.tdai.skill_reading import skills_of
from teamlore.skills import header_of
from teamlore.v1.asset_pb2 import KIND_SKILL, TURN_ROLE_ASSISTANT, TURN_ROLE_USER, Asset, ToolCall
from teamlore.v1.collection_pb2 import CreateAssetRequest
from teamlore.v1.collection_pb2_grpc import CollectionServiceStub
from teamlore.v1.ingest_pb2 import CapturedTurn

MOST_MESSAGES = 500
Reason = Annotated[str, Meta(max_length=2000)]


class Message(Struct, kw_only=True):
    role: Literal["user", "assistant", "tool_call", "tool_result", "system"]
    content: str
    tool_name: str | None = None
    tool_call_id: str | None = None
    timestamp: times.Time = None


Messages = Annotated[list[Message], Meta(min_length=1, max_length=MOST_MESSAGES)]


class Add(Ids, kw_only=True):
    session_id: store.Text
    messages: Messages


class Extract(Ids, kw_only=True):
    messages: Messages
    session_id: str | None = None
    reason: Reason | None = None


class Archive(Ids, kw_only=True):
    session_id: store.Text
    reason: Reason | None = None


async def add(caller: Caller, body: Add) -> Data:
    await conversations.capture(caller, body.session_id, _turns(body.messages), conversations.STEPS)
    return {"status": "ok"}


async def extract(caller: Caller, body: Extract) -> Data:
    session = body.session_id or ids.new_id("extract")
    kept = await conversations.capture(caller, session, _turns(body.messages), conversations.STEPS)
    if not kept:
        raise invalid("the messages hold nothing to keep")
    return {"ok": True, **await _drafted(caller, session, await _steps(caller, session, kept), body.reason)}


async def force_archive(caller: Caller, body: Archive) -> Data:
    made = skills_of(caller)
    made.own, made.labels["session"] = True, _mark(caller, body.session_id)
    skills = (await store.by_name(caller, made)).values()
    since = max((each.create_time.ToMicroseconds() for each in skills), default=0)
    steps = [
        each for each in await _steps(caller, body.session_id) if each.create_time.ToMicroseconds() > since
    ]
    if not steps:
        return {"status": "empty", "message": "nothing was added to the session since its last Skill"}
    return {"status": "archived", **await _drafted(caller, body.session_id, steps, body.reason)}


def _turns(messages: Sequence[Message]) -> list[CapturedTurn]:
    turns: list[CapturedTurn] = []
    waiting: dict[str | None, ToolCall] = {}
    for message in (each for each in messages if each.role != "system"):
        if message.role == "tool_result" and message.tool_call_id in waiting:
            waiting.pop(message.tool_call_id).result = message.content
            continue
        role = TURN_ROLE_USER if message.role == "user" else TURN_ROLE_ASSISTANT
        turns.append(turn := CapturedTurn(role=role, said_time=times.parsed(message.timestamp, "timestamp")))
        name = message.tool_name or "tool"
        if message.role == "tool_call":
            waiting[message.tool_call_id] = turn.tool_calls.add(name=name, arguments=message.content or "{}")
        elif message.role == "tool_result":
            turn.tool_calls.add(name=name, result=message.content)
        else:
            turn.text = message.content
    return turns


async def _steps(caller: Caller, session: str, only: Sequence[str] = ()) -> list[Asset]:
    wanted = conversations.turns_of(caller, conversations.STEPS)
    wanted.sessions.append(session)
    wanted.ids.extend(only)
    steps, _ = await store.query(caller, wanted, MOST_MESSAGES)
    return sorted(steps, key=lambda each: each.turn.position)


def _mark(caller: Caller, session: str) -> str:
    return ids.derived_id("of", session, caller.labels.get("user", ""))


async def _drafted(caller: Caller, session: str, steps: Sequence[Asset], reason: str | None) -> Data:
    """`skill_id` says whether anything came of them."""
    from teamlore.chat_commands.skill_draft import draft_skill  # the redaction rules are slow to load

    task_id = ids.derived_id("draft", steps[-1].id)
    archived = {"task_id": task_id, "archived_at_ms": clock.now() // 1000, "archive_key": session}
    try:
        draft = await asyncio.to_thread(lambda: draft_skill(list(map(_judged, steps)), reason or ""))
    except TeamloreError:
        message = "no Skill was made: it takes a tool call that worked, and a user message or a reason"
        return {**archived, "skill_id": None, "message": message}
    labels = {**caller.agent_labels, **caller.task_label, "session": _mark(caller, session)}
    similar = skills_of(caller)
    similar.name_prefix = draft.name
    taken = await store.by_name(caller, similar)  # whatever their sessions
    text = next(each for each in map(draft.text, itertools.count(1)) if header_of(each).name not in taken)
    request = CreateAssetRequest(kind=KIND_SKILL, text=text, labels=labels, inferred=True)
    skill = await CollectionServiceStub(caller.channel).CreateAsset(request)
    return {**archived, "skill_id": skill.id}


def _judged(step: Asset) -> CapturedTurn:
    """Here only its output says that a call failed. A result that came without its call is no step."""
    calls = [each for each in step.turn.tool_calls if each.arguments and not error_lines(each.result)]
    return CapturedTurn(role=step.turn.role, text=step.text, tool_calls=calls)
