"""What an agent may tell Teamlore. Only MCP offers these."""

from typing import Annotated, Literal

from teamlore.errors import invalid
from teamlore.ids import fingerprint
from teamlore.labels import counted, scope_facts
from teamlore.messages import enum_value, word_for
from teamlore.quoting import OPEN
from teamlore.services.gateway.tools.declaring import PLACE, Context, tool
from teamlore.v1.asset_pb2 import STATE_ACTIVE, Scope, State
from teamlore.v1.feedback_pb2 import GiveFeedbackRequest, Verdict
from teamlore.v1.feedback_pb2_grpc import FeedbackServiceStub
from teamlore.v1.ingest_pb2 import RememberRequest
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub
from teamlore.v1.tool_pb2 import ToolResult


@tool(*PLACE, writes=True)
async def remember(
    context: Context, text: str, everywhere: Annotated[bool, "Not only in this repository"] = False
) -> ToolResult:
    """Save one lasting fact, decision or fix, with its reason, as a private note. It must stand alone.

    Give branch or paths only if it holds only there.
    """
    if OPEN.strip() in text:
        raise invalid("that is recalled memory, which is stored already; remember only what is new")
    here, named = context.situation, context.named
    scope = Scope(
        repository="" if everywhere else here.repository,
        branches=[here.branch] if "branch" in named else [],
        paths=here.paths if "paths" in named else [],
    )
    request = RememberRequest(
        text=text,
        scope=scope,
        inferred=True,  # a model wrote it
        request_id=fingerprint("tool", text.strip(), scope.SerializeToString(deterministic=True)),
    )
    stored = await IngestServiceStub(context.channel).Remember(request)
    if stored.state != STATE_ACTIVE:
        return ToolResult(
            text=f"This was saved before as {stored.id}, and is {word_for(State, stored.state)}."
        )
    removed = f" {counted(stored.redactions, 'secret')} removed." * bool(stored.redactions)
    where = ", ".join(scope_facts(scope)) or "every repository"
    return ToolResult(text=f"Saved as {stored.id}, for {where}. Only its owner can share it.{removed}")


@tool(writes=True)
async def feedback(
    context: Context,
    id: str,
    verdict: Literal["helpful", "wrong", "outdated", "not_applicable"],
    note: str = "",
) -> ToolResult:
    """Judge an item that you were given or found."""
    request = GiveFeedbackRequest(
        id=id.strip(), verdict=enum_value(Verdict, verdict), note=note, without_receipt=True
    )
    reply = await FeedbackServiceStub(context.channel).GiveFeedback(request)
    return ToolResult(text=f"Recorded {verdict} for {reply.asset.id}.")


TOOLS = [remember, feedback]
