"""SWE-agent's `.traj` files, which tell one run twice: as `trajectory`, then as `history` with the task."""

import re
from dataclasses import dataclass

from teamlore.services.ingest.formats.fields import Json, blocks, child, prose, string
from teamlore.services.ingest.formats.history import History
from teamlore.services.ingest.formats.keys import Chain, digest
from teamlore.services.ingest.formats.records import Record
from teamlore.services.ingest.formats.source import Source
from teamlore.shorten import READ_LIMIT, shorten

# What the stock templates put before and after the task.
_TASK_FRAMES = (("<pr_description>", "</pr_description>"), ("ISSUE:\n", "\nINSTRUCTIONS:\n"))
_SHELL_PROMPT = re.compile(r"\(Open file: .{0,500}\)\n\(Current directory: .{0,500}\)\nbash-\$\s*\Z")
_MOST_HELD_STEPS = 500


@dataclass
class _Step:
    thought: str
    tool: str
    action: str
    observation: str = ""


class SweAgent(History):
    format = "swe-agent"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._task = ""
        self._keys = Chain("")
        # Stands in for the steps and the last result that `history` lacks, as when the file is cut off.
        self._trajectory: list[_Step] = []
        self._steps_read = 0

    def wants(self, at: Record) -> bool:
        return at.member in ("history", "trajectory")

    def take(self, record: Json, at: Record) -> None:
        role = record.get("role")
        if at.member == "trajectory":
            if len(self._trajectory) < _MOST_HELD_STEPS:
                step = _step(record)
                step.observation = shorten(string(record, "observation"), READ_LIMIT)
                self._trajectory.append(step)
        elif record.get("is_demo") or role == "system":
            return
        elif role == "assistant":
            self._act(_step(record))
        elif self._steps_read:
            observation = prose(record, "content").removeprefix("OBSERVATION:\n")
            self._observe(_SHELL_PROMPT.sub("", observation))
        else:
            self._task = _task_statement(prose(record, "content"))

    def finish(self) -> None:
        if 0 < self._steps_read <= len(self._trajectory):
            self._observe(self._trajectory[self._steps_read - 1].observation)
        for step in self._trajectory[self._steps_read :]:
            self._act(step)
            self._observe(step.observation)
        if not self._steps_read:
            self._begin("")
        super().finish()

    def _begin(self, first_step: str) -> None:
        # A run has no id. Its first step tells it from other runs of the same task.
        run = digest(self._task, first_step)
        self.setting.session, self._keys = f"swe-agent-{run}", Chain(run)
        self.prompt(run, self._task, typed=False)

    def _act(self, step: _Step) -> None:
        content = digest(step.thought, step.action)
        if not self._steps_read:
            self._begin(content)
        self._steps_read += 1
        key = self._keys.next(content)
        self.say(key, step.thought)
        if step.action:
            self.call(key, step.tool, step.action, str(self._steps_read))

    def _observe(self, observation: str) -> None:
        self.answer(str(self._steps_read), observation.strip())


def _step(record: Json) -> _Step:
    thought = string(record, "thought") if "thought" in record else prose(record, "content")
    action = shorten(string(record, "action").strip(), READ_LIMIT)
    tools = [string(child(call, "function"), "name") for call in blocks(record, "tool_calls")]
    return _Step(thought.strip(), tools[0] if tools else "bash", action)


def _task_statement(message: str) -> str:
    message = message.replace("\r\n", "\n")
    for opening, closing in _TASK_FRAMES:
        if statement := message.partition(opening)[2].partition(closing)[0]:
            return statement
    return message
