"""Writes short-term memory as files. Their names come from step numbers, never from stored text."""

import json
import re
from pathlib import Path

from teamlore.errors import invalid
from teamlore.messages import word_for
from teamlore.v1 import short_term_pb2 as pb

STEPS_FILE = "steps.jsonl"
CANVAS_FILE = "canvas.mmd"
_REF = re.compile(r"N[0-9]+\.md")
_BACKTICKS = re.compile(r"`+")


class StepFolder:
    """Writing it again brings it up to date, and removes the steps that were erased meanwhile."""

    def __init__(self, path: Path, canvas: pb.Canvas) -> None:
        self._path, self._refs, self._canvas = path, path / "refs", canvas
        self._lines: dict[str, str] = {}  # by the name of the step's file
        if path.is_dir() and any(
            each.name not in (STEPS_FILE, CANVAS_FILE, "refs")
            for each in path.iterdir()
            if each.name[0] != "."
        ):
            raise invalid(f"{path} holds other files; give a new or empty folder")
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._refs.mkdir(mode=0o700, exist_ok=True)

    def add(self, page: pb.ListStepsResponse, request: pb.ListStepsRequest) -> bool:
        """Turns the request to the next page, and says whether there is one."""
        for step in page.steps:
            name = f"N{int(step.node_id[1:])}.md"
            _write(self._refs / name, _ref(step))
            self._lines[name] = json.dumps(_entry(step) | {"ref": f"refs/{name}"}, ensure_ascii=False) + "\n"
        request.page_token = page.next_page_token
        return bool(page.next_page_token)

    def finish(self) -> int:
        _write(self._path / STEPS_FILE, "".join(self._lines.values()))
        _write(self._path / CANVAS_FILE, self._canvas.mermaid)
        for ref in self._refs.iterdir():
            if _REF.fullmatch(ref.name) and ref.name not in self._lines:
                ref.unlink()
        return len(self._lines)


def _entry(step: pb.TaskStep) -> dict[str, object]:
    return {
        "node_id": step.node_id,
        "time": step.time.ToJsonString(),
        "author": step.author,
        "kind": word_for(pb.StepKind, step.kind),
        "tool": step.tool,
        "call_id": step.call_id,
        "failed": step.failed,
        "summary": step.summary,
    }


def _ref(step: pb.TaskStep) -> str:
    """The output is all that follows the first rule outside the input's fence."""
    fence = "`" * max(3, *(len(run) + 1 for run in _BACKTICKS.findall(step.input)), 0)
    given = f"{fence}\n{step.input}\n{fence}\n\n" if step.input else ""
    title = f"{step.node_id} {step.tool or word_for(pb.StepKind, step.kind)}"
    return f"# {title}\n\nBy {step.author} at {step.time.ToJsonString()}.\n\n{given}---\n{step.text}"


def _write(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)  # so that a link in its place is not followed
    path.write_bytes(text.encode())
