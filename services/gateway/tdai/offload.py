"""TencentDB's `/v2/offload` routes, on the caller's private short-term memory of a session."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec

from teamlore.ids import fingerprint
from teamlore.messages import MAX_LIST_LENGTH
from teamlore.services.gateway.tdai import offload_compaction as compaction
from teamlore.services.gateway.tdai import times
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.services.gateway.tdai.offload_messages import Call, Message, Result, arguments_of, text_of
from teamlore.transcripts import storable
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.short_term_pb2_grpc import ShortTermServiceStub

CANVAS = "001"  # TencentDB numbers its canvases, and starts each node_id with that
CANVAS_FILE = f"{CANVAS}-task.mmd"
LONGEST_NAME = 200
# In Mermaid: as a node's name and at the start of its label, or among the arrows of the last line.
_NODE_ID = re.compile(r'^(N[\d-]+\[")?(?=N\d)|(?<=--> )(?=N\d[^"\n]*$)', re.MULTILINE)

Tokens = Annotated[float, msgspec.Meta(ge=0, le=10**10)]


class OfSession(Ids, kw_only=True):
    session_id: Annotated[str, msgspec.Meta(min_length=1)]

    @property
    def workspace(self) -> pb.Workspace:
        """TencentDB's task_id sorts memory and shares none."""
        return pb.Workspace(session=self.session_id, private=True)


class ToolPair(msgspec.Struct):
    tool_name: str
    tool_call_id: str
    params: Any = None
    result: Any = None
    error: Any = None
    timestamp: times.Time = None


class Ingest(OfSession, kw_only=True):
    tool_pairs: tuple[ToolPair, ...] = ()
    prompt: str | None = None


class Compact(OfSession, kw_only=True):
    messages: list[dict[str, Any]]
    ratio: Tokens
    context_window: Annotated[int, msgspec.Meta(gt=0, le=10**10)]
    total_tokens: Tokens
    message_tokens: list[Tokens] | None = None


async def ingest(caller: Caller, body: Ingest) -> Data:
    steps = [_request(body.prompt)] if body.prompt and body.prompt.strip() else []
    for pair in body.tool_pairs:
        text, error = text_of(pair.result), text_of(pair.error or None)
        if error not in text:
            text = f"{text}\n{error}".lstrip("\n")
        call = Call(pair.tool_call_id, pair.tool_name, arguments_of(pair.params))
        steps.append(_step(call, text, bool(pair.error)))
        steps[-1].MergeFrom(pb.NewStep(time=times.parsed(pair.timestamp, "timestamp")))
    await _add(caller, body, steps)
    return {"accepted": True}


async def query_mmd(caller: Caller, body: OfSession) -> Data:
    canvas = await _canvas(caller, body)
    current = CANVAS_FILE if canvas.mermaid else None
    files = [{"filename": current, "content": canvas.mermaid, "version": canvas.version}] if current else []
    return {"mmds": files, "currentMmd": current, "current_mmd": current}


async def compact(caller: Caller, body: Compact) -> Data:
    """Results are stored before they are replaced, so it loses none that was never ingested."""
    total = round(max(body.total_tokens, body.ratio * body.context_window))
    level = compaction.level_of(total / body.context_window)
    messages = await asyncio.to_thread(list, map(Message, body.messages))
    found = await asyncio.to_thread(list, _steps_in(messages)) if level != "fastpath" else []
    stored = await _add(caller, body, [step for step, _ in found])
    stand_ins = {
        id(result.holder): _stand_in(step, body.session_id)
        for (_, result), step in zip(found, stored, strict=True)
        if result and step.node_id
    }
    canvas = await _canvas(caller, body)
    shrinking = await asyncio.to_thread(
        compaction.Compaction, messages, body.context_window, total, body.message_tokens or []
    )
    compacted, has_canvas = await asyncio.to_thread(shrinking.run, level, stand_ins, canvas.text)
    report = {
        "resolvedLevel": level,
        "originalCount": len(messages),
        "compactedCount": len(compacted),
        "fastPathReplaced": 0,
        "fastPathDeleted": 0,
        **shrinking.counts,
        "mmdInjected": int(has_canvas),
    }
    return {"messages": compacted, "report": report}


def _steps_in(messages: Sequence[Message]) -> Iterator[tuple[pb.NewStep, Result | None]]:
    calls: dict[str, Call] = {}
    for message in messages:
        calls |= {call.id: call for call in message.calls}
        if message.is_prompt and message.text.strip() and not compaction.is_canvas(message):
            yield _request(message.text), None
        for result in message.results:
            if not (text := result.text).startswith(compaction.OFFLOADED):
                call = calls.get(result.call_id, Call(result.call_id, result.tool, ""))
                yield _step(call, text, result.failed), result


def _request(prompt: str) -> pb.NewStep:
    """With one id, since a client sends the same prompt beside every tool pair."""
    return pb.NewStep(kind=pb.STEP_KIND_REQUEST, text=storable(prompt), call_id="prompt")


def _step(call: Call, text: str, failed: bool) -> pb.NewStep:
    call_id = call.id if 0 < len(call.id) <= LONGEST_NAME else fingerprint(call.id)
    tool = call.name[:LONGEST_NAME].strip() or "tool"
    return pb.NewStep(tool=tool, input=call.input, text=text, failed=failed, call_id=call_id)


def _stand_in(step: pb.TaskStep, session: str) -> str:
    node_id = f"{CANVAS}-{step.node_id}"
    fetch = f'task_read(node_id="{node_id}", session={json.dumps(session, ensure_ascii=False)})'
    return f"{compaction.OFFLOADED} | node: {node_id}]\nSummary: {step.summary}\nThe original: {fetch}"


async def _add(caller: Caller, body: OfSession, steps: Sequence[pb.NewStep]) -> list[pb.TaskStep]:
    stored: list[pb.TaskStep] = []
    for start in range(0, len(steps), MAX_LIST_LENGTH):
        request = pb.AddStepsRequest(workspace=body.workspace, steps=steps[start : start + MAX_LIST_LENGTH])
        stored += (await ShortTermServiceStub(caller.channel).AddSteps(request)).steps
    return stored


async def _canvas(caller: Caller, body: OfSession) -> pb.Canvas:
    request = pb.GetCanvasRequest(workspace=body.workspace)
    canvas: pb.Canvas = await ShortTermServiceStub(caller.channel).GetCanvas(request)
    renamed = _NODE_ID.sub(
        lambda node: f"{CANVAS}-" + (f"{node[1]}{CANVAS}-" if node[1] else ""), canvas.mermaid
    )
    return pb.Canvas(
        mermaid=renamed, text=canvas.text.replace(canvas.mermaid, renamed), version=canvas.version
    )
