"""History over HTTP: the seed file, and the panel's import of messages."""

import time
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from starlette.responses import JSONResponse

from teamlore.errors import invalid
from teamlore.ids import new_id
from teamlore.services.gateway.tdai import conversations
from teamlore.services.gateway.tdai.clearing import memory_id
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.v1.ingest_pb2 import FileHeader, ImportFileRequest
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub

CHUNK_BYTES = 256 * 1024


class SeedMessage(msgspec.Struct, omit_defaults=True):
    role: str
    content: str
    timestamp: str | float | None = None


class Session(msgspec.Struct, rename="camel", kw_only=True):
    session_key: str | None = None
    session_id: str | None = None
    conversations: list[list[SeedMessage]]


class Sessions(msgspec.Struct):
    sessions: list[Session]


class Seed(Ids, kw_only=True):
    data: Sessions | list[Session]
    session_key: str | None = None
    strict_round_role: bool | None = None


class Import(Ids, kw_only=True):
    messages: conversations.Messages
    session_id: str | None = None


async def seed(caller: Caller, body: Seed) -> JSONResponse:
    """This route has no envelope."""
    start = time.monotonic()
    sessions = body.data if isinstance(body.data, list) else body.data.sessions
    for session in sessions:
        session.session_key = session.session_key or body.session_key
    rounds = [each for session in sessions for each in session.conversations]
    if not any(rounds) or not all(session.session_key for session in sessions):
        raise invalid("data must hold messages, in sessions that each have a sessionKey")
    if body.strict_round_role and not all(
        {"user", "assistant"} <= {one.role for one in each} for each in rounds
    ):
        raise invalid("with strict_round_role, each round needs a user message and an assistant message")
    header = FileHeader(name="seed.json", labels={**caller.labels, **caller.task_label})
    stub: Any = IngestServiceStub(caller.channel)
    summary = await stub.ImportFile(_upload(header, msgspec.json.encode(sessions)))
    counts = {
        "sessions_processed": len(sessions),
        "rounds_processed": len(rounds),
        "messages_processed": sum(map(len, rounds)) - summary.skipped,
        "l0_recorded": summary.added,
        "duration_ms": round(1000 * (time.monotonic() - start)),
        "output_dir": "",
        "skipped": summary.skipped,
        "problems": [": ".join(filter(None, (each.place, each.message))) for each in summary.problems],
    }
    return JSONResponse(counts)


async def import_messages(caller: Caller, body: Import) -> Data:
    session = body.session_id or new_id("import")
    ids = await conversations.append(caller, session, body.messages)
    block = memory_id(body.team_id, body.agent_id) if body.team_id and body.agent_id else ""
    return {"imported": bool(ids), "block_id": block, "session_id": session, "accepted_count": len(ids)}


async def _upload(header: FileHeader, data: bytes) -> AsyncIterator[ImportFileRequest]:
    yield ImportFileRequest(header=header)
    for start in range(0, len(data), CHUNK_BYTES):
        yield ImportFileRequest(data=data[start : start + CHUNK_BYTES])
