"""The tools for a long task's short-term memory."""

from typing import Annotated, Literal

from teamlore.ids import new_id
from teamlore.messages import enum_value
from teamlore.quoting import CLOSE, OPEN, note
from teamlore.repositories import canonical_repository
from teamlore.services.gateway.tools.declaring import Context, tool
from teamlore.services.gateway.tools.results import listing
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.short_term_pb2_grpc import ShortTermServiceStub
from teamlore.v1.tool_pb2 import ToolResult

Task = Annotated[str, "task-… id, shared with its team"]
Session = Annotated[str, "With no task: any name, private"]

_OUTSIDE_A_REPOSITORY = "mcp"


@tool(budget=5000)
async def task_resume(
    context: Context, task: str = "", session: str = "", canvas_only: bool = False, offset: int = 0
) -> ToolResult:
    """A task's goal, done, failed and next, and its canvas of node_ids."""
    service, workspace = ShortTermServiceStub(context.channel), _workspace(context, task, session)
    if canvas_only:
        text = (await service.GetCanvas(pb.GetCanvasRequest(workspace=workspace))).text
    else:
        text = (await service.ResumeTask(pb.ResumeTaskRequest(workspace=workspace))).text
    body = text.removeprefix(OPEN).removesuffix(CLOSE) or note("There are no steps.")
    return listing(context, body.splitlines(keepends=True), str, offset)[0]


@tool()
async def task_read(
    context: Context,
    node_id: Annotated[str, "N7, or N3-9"] = "",
    search: str = "",
    task: str = "",
    session: str = "",
    offset: int = 0,
) -> ToolResult:
    """Fetch or search the original output behind a canvas node."""
    request = pb.ReadNodeRequest(
        workspace=_workspace(context, task, session),
        node_id=node_id,
        search=search,
        offset=offset,
        budget=context.budget,
    )
    reply = await ShortTermServiceStub(context.channel).ReadNode(request)
    return ToolResult(text=reply.text, cut=bool(reply.next_offset), next_offset=reply.next_offset)


@tool(writes=True)
async def task_note(
    context: Context,
    kind: Literal["goal", "done", "failed", "next", "note"],
    text: str,
    task: Task = "",
    session: Session = "",
) -> ToolResult:
    """Record progress for whoever resumes the task."""
    return await _add(context, task, session, pb.NewStep(kind=enum_value(pb.StepKind, kind), text=text))


@tool(writes=True)
async def task_offload(
    context: Context,
    tool: str,
    output: str,
    input: str = "",
    failed: bool = False,
    task: Task = "",
    session: Session = "",
) -> ToolResult:
    """Keep a tool's output outside the context, under a node_id."""
    return await _add(context, task, session, pb.NewStep(tool=tool, input=input, text=output, failed=failed))


def _workspace(context: Context, task: str, session: str) -> pb.Workspace:
    """MCP has no name for a conversation, so a model that gives none has one session in each repository."""
    if not (task or session):
        session = canonical_repository(context.situation.repository) or _OUTSIDE_A_REPOSITORY
    return pb.Workspace(task=task, session=session)


async def _add(context: Context, task: str, session: str, step: pb.NewStep) -> ToolResult:
    request = pb.AddStepsRequest(
        workspace=_workspace(context, task, session),
        steps=[step],
        repository=context.situation.repository,
        request_id=new_id("request"),
    )
    reply = await ShortTermServiceStub(context.channel).AddSteps(request)
    if not (node_id := reply.steps[0].node_id):
        return ToolResult(text="Not stored: it is recalled memory, or its session was purged.")
    readers = f"The team {reply.team} can read it" if reply.team else "It is private"
    return ToolResult(text=f"Stored as {node_id}. {readers}.")


TOOLS = [task_resume, task_read, task_note, task_offload]
