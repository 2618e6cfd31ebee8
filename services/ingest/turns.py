"""Live turns as drafts, with no secrets and nothing that Teamlore put there itself."""

from collections.abc import Iterable

from teamlore import ids
from teamlore.errors import invalid
from teamlore.services.ingest.cleaning import LABEL_LIMIT, Cleaner
from teamlore.services.ingest.echoes import Echoes
from teamlore.transcripts import recalls_memory, without_injected
from teamlore.v1.asset_pb2 import KIND_TURN, TURN_ROLE_USER, Asset, Provenance, Turn
from teamlore.v1.catalog_pb2 import Draft
from teamlore.v1.ingest_pb2 import CaptureRequest


def drafts_of(request: CaptureRequest, cleaner: Cleaner, recalled: Iterable[str] = ()) -> list[Draft | None]:
    """None for a turn with nothing to keep."""
    if not request.session or len(request.session) > LABEL_LIMIT:
        raise invalid(f"session must be 1 to {LABEL_LIMIT:,} characters")
    request_id = request.request_id or ids.new_id("request")
    fetched = (
        call.result
        for turn in request.turns
        for call in turn.tool_calls
        if recalls_memory(call.name, call.arguments)
    )
    echoes = Echoes([*recalled, *fetched])
    drafts: list[Draft | None] = []
    prompt = ""
    for index, turn in enumerate(request.turns):
        if not turn.role:
            raise invalid(f"turn {index + 1} has no role")
        asset = Asset(
            kind=KIND_TURN,
            text=without_injected(turn.text).strip(),
            scope=request.scope,
            labels=request.labels,
            provenance=Provenance(origin=request.origin, utc_offset_minutes=turn.utc_offset_minutes),
            turn=Turn(
                session=request.session, role=turn.role, speaker=turn.speaker, tool_calls=turn.tool_calls
            ),
            source_key=_source_key(request, turn.id, request_id, index),
        )
        if turn.HasField("said_time"):
            asset.provenance.said_time.CopyFrom(turn.said_time)
        for tool_call in asset.turn.tool_calls:
            tool_call.arguments = without_injected(tool_call.arguments)
            tool_call.result = (
                ""
                if recalls_memory(tool_call.name, tool_call.arguments)
                else without_injected(tool_call.result)
            )
        cleaner.clean(asset)  # first, since the words round a secret are what gives it away
        if turn.role == TURN_ROLE_USER:
            prompt = asset.text
        else:
            asset.text = echoes.removed_from(asset.text, prompt)
        drafts.append(Draft(asset=asset) if asset.text or asset.turn.tool_calls else None)
    return drafts


def _source_key(request: CaptureRequest, turn_id: str, request_id: str, index: int) -> str:
    if (client := request.origin.format) and turn_id.startswith(f"{client}:"):
        return ids.fingerprint(client, turn_id)  # as an import of that client's own history names the turn
    key = ("turn", turn_id) if turn_id else ("request", request_id, str(index))
    return ids.fingerprint("capture", request.session, *key)
