"""Short-term memory for an agent's loop: `memory = client.short_term(task=ID)`."""

import json
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from teamlore.client.step_folder import StepFolder
from teamlore.messages import enum_value
from teamlore.shorten import shorten
from teamlore.v1 import short_term_pb2 as pb

if TYPE_CHECKING:
    from teamlore.v1.short_term_pb2_grpc import ShortTermServiceAsyncStub, ShortTermServiceStub

NoteKind = Literal["goal", "done", "failed", "next", "note", "request", "reply"]
KEEP = 1000
LEAST_KEEP = 40


class _Requests:
    def __init__(self, workspace: pb.Workspace, repository: str) -> None:
        self.workspace, self._repository = workspace, repository

    def _adding(self, step: pb.NewStep) -> pb.AddStepsRequest:
        return pb.AddStepsRequest(
            workspace=self.workspace, steps=[step], repository=self._repository, request_id=str(uuid.uuid4())
        )

    def _offloading(
        self, tool: str, given: Any, output: str, failed: bool, call_id: str
    ) -> pb.AddStepsRequest:
        given = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False, default=str)
        # A program's output can hold bytes that are not text, as surrogate escapes.
        given, output = (text.encode(errors="replace").decode() for text in (given, output))
        return self._adding(pb.NewStep(tool=tool, input=given, text=output, failed=failed, call_id=call_id))

    def _noting(self, kind: NoteKind, text: str) -> pb.AddStepsRequest:
        return self._adding(pb.NewStep(kind=enum_value(pb.StepKind, kind), text=text))

    def _reading(self, node_id: str, search: str, offset: int, budget: int) -> pb.ReadNodeRequest:
        return pb.ReadNodeRequest(
            workspace=self.workspace, node_id=node_id, search=search, offset=offset, budget=budget
        )

    def _listing(self) -> pb.ListStepsRequest:
        return pb.ListStepsRequest(workspace=self.workspace, whole=True, page_size=1000)


def _stand_in(step: pb.TaskStep, output: str, keep: int) -> str:
    """Output that was not stored is given back whole."""
    label = f"[Offloaded as node_id {step.node_id}, {len(output):,} characters: {step.summary}]"
    if not step.node_id or len(output) <= keep + len(label):
        return output
    return f"{label}\n{shorten(output, keep)}" if keep >= LEAST_KEEP else label


class ShortTerm(_Requests):
    def __init__(self, stub: "ShortTermServiceStub", workspace: pb.Workspace, repository: str) -> None:
        super().__init__(workspace, repository)
        self._stub = stub

    def offload(
        self, tool: str, given: Any, output: str, *, failed: bool = False, call_id: str = "", keep: int = KEEP
    ) -> str:
        """Stores a call. Returns what to show the model: a summary, and `keep` characters of its ends."""
        reply = self.add_call(tool, given, output, failed=failed, call_id=call_id)
        return _stand_in(reply.steps[0], output, keep)

    def add_call(
        self, tool: str, given: Any, output: str, *, failed: bool = False, call_id: str = ""
    ) -> pb.AddStepsResponse:
        return self._stub.AddSteps(self._offloading(tool, given, output, failed, call_id))

    def note(self, kind: NoteKind, text: str) -> pb.AddStepsResponse:
        return self._stub.AddSteps(self._noting(kind, text))

    def canvas(self) -> pb.Canvas:
        return self._stub.GetCanvas(pb.GetCanvasRequest(workspace=self.workspace))

    def read(
        self, node_id: str = "", *, search: str = "", offset: int = 0, budget: int = 0
    ) -> pb.ReadNodeResponse:
        return self._stub.ReadNode(self._reading(node_id, search, offset, budget))

    def resume(self) -> pb.Progress:
        return self._stub.ResumeTask(pb.ResumeTaskRequest(workspace=self.workspace))

    def save(self, path: str | Path) -> int:
        """Writes `refs/*.md`, `steps.jsonl` and `canvas.mmd`. Returns how many steps there are."""
        folder, request = StepFolder(Path(path), self.canvas()), self._listing()
        while folder.add(self._stub.ListSteps(request), request):
            pass
        return folder.finish()


class AsyncShortTerm(_Requests):
    """The same as ShortTerm, awaited."""

    def __init__(self, stub: "ShortTermServiceAsyncStub", workspace: pb.Workspace, repository: str) -> None:
        super().__init__(workspace, repository)
        self._stub = stub

    async def offload(
        self, tool: str, given: Any, output: str, *, failed: bool = False, call_id: str = "", keep: int = KEEP
    ) -> str:
        reply = await self.add_call(tool, given, output, failed=failed, call_id=call_id)
        return _stand_in(reply.steps[0], output, keep)

    async def add_call(
        self, tool: str, given: Any, output: str, *, failed: bool = False, call_id: str = ""
    ) -> pb.AddStepsResponse:
        return await self._stub.AddSteps(self._offloading(tool, given, output, failed, call_id))

    async def note(self, kind: NoteKind, text: str) -> pb.AddStepsResponse:
        return await self._stub.AddSteps(self._noting(kind, text))

    async def canvas(self) -> pb.Canvas:
        return await self._stub.GetCanvas(pb.GetCanvasRequest(workspace=self.workspace))

    async def read(
        self, node_id: str = "", *, search: str = "", offset: int = 0, budget: int = 0
    ) -> pb.ReadNodeResponse:
        return await self._stub.ReadNode(self._reading(node_id, search, offset, budget))

    async def resume(self) -> pb.Progress:
        return await self._stub.ResumeTask(pb.ResumeTaskRequest(workspace=self.workspace))

    async def save(self, path: str | Path) -> int:
        from asyncio import to_thread  # which a command has no other use for

        folder, request = await to_thread(StepFolder, Path(path), await self.canvas()), self._listing()
        while await to_thread(folder.add, await self._stub.ListSteps(request), request):
            pass
        return await to_thread(folder.finish)
