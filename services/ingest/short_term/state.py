"""Works out from steps what is done, what has failed and what is left."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from teamlore.services.ingest.short_term.commands import programs_run
from teamlore.v1 import short_term_pb2 as pb


@dataclass
class Failure:
    step: pb.TaskStep  # the last try
    tries: int
    unproven: set[str]  # its programs or files that have not worked since
    changes_before: int  # how many changes had been made by then


@dataclass
class Success:
    step: pb.TaskStep  # the last run
    ended: list[Failure]  # what it put an end to
    changes_before: int


@dataclass
class State:
    notes: dict[int, list[pb.TaskStep]] = field(default_factory=dict)  # by kind
    finished: dict[str, pb.TaskStep] = field(default_factory=dict)  # the entries of to-do lists
    to_do: dict[str, tuple[str, pb.TaskStep]] = field(default_factory=dict)  # by key, or else by text
    changed: dict[str, pb.TaskStep] = field(default_factory=dict)  # by file, the last changed last
    changes: list[pb.TaskStep] = field(default_factory=list)
    failures: dict[frozenset[str], Failure] = field(default_factory=dict)
    successes: dict[frozenset[str], Success] = field(default_factory=dict)
    last_run: Success | Failure | None = None  # of a command
    unanswered: pb.TaskStep | None = None  # the last request, until a reply or a note of what is done
    _waiting_for: dict[str, dict[frozenset[str], None]] = field(default_factory=dict)

    @classmethod
    def after(cls, steps: Iterable[pb.TaskStep]) -> "State":
        state = cls()
        for step in steps:
            if step.kind != pb.STEP_KIND_TOOL:
                state.notes.setdefault(step.kind, []).append(step)
            if step.kind in (pb.STEP_KIND_REQUEST, pb.STEP_KIND_REPLY, pb.STEP_KIND_DONE):
                state.unanswered = step if step.kind == pb.STEP_KIND_REQUEST else None
            if step.kind == pb.STEP_KIND_DONE:
                state.to_do.pop(_key(step.action), None)
            elif step.plan and not step.failed:
                state._plan(step)
            elif step.activity in (pb.ACTIVITY_CHANGE, pb.ACTIVITY_RUN):
                state._attempt(step)
        return state

    def last(self, kind: int, most: int = 1) -> list[pb.TaskStep]:
        return self.notes.get(kind, [])[-most:]

    def goal(self, of_task: str) -> str:
        noted, asked = self.last(pb.STEP_KIND_GOAL), self.notes.get(pb.STEP_KIND_REQUEST)
        return noted[0].action if noted else of_task or (asked[0].action if asked else "")

    def _plan(self, step: pb.TaskStep) -> None:
        if not step.plan[0].key:
            self.to_do.clear()
        for entry in step.plan:
            key = f"#{entry.key}" if entry.key else _key(entry.text)
            text = entry.text or self.to_do.get(key, ("",))[0]
            if entry.done or entry.dropped:
                self.to_do.pop(key, None)
            elif text:
                self.to_do[key] = text, step
                self.finished.pop(text, None)
            if entry.done and text:
                self.finished.setdefault(text, step)

    def _attempt(self, step: pb.TaskStep) -> None:
        tried, is_run = _what_is_tried(step), step.command and step.activity == pb.ACTIVITY_RUN
        if step.failed:
            earlier = self.failures.pop(tried, None)
            self.successes.pop(tried, None)
            tries = earlier.tries + 1 if earlier else 1
            self.failures[tried] = Failure(step, tries, set(tried), len(self.changes))
            self.last_run = self.failures[tried] if is_run else self.last_run
            for part in tried:
                self._waiting_for.setdefault(part, {})[tried] = None
            return
        ended = self._prove(tried)
        if step.activity == pb.ACTIVITY_CHANGE or (step.command and step.files):
            self.changes.append(step)
            for file in step.files:
                self.changed.pop(file, None)
                self.changed[file] = step
        if is_run:
            before = self.successes.pop(tried, None)
            ended = ended or (before.ended if before else [])
            self.last_run = self.successes[tried] = Success(step, ended, len(self.changes))

    def _prove(self, worked: frozenset[str]) -> list[Failure]:
        """Ends the failures of which every part has now worked. Returns them."""
        ended = []
        # A whole test suite covers a run of some of its tests.
        suites = tuple(f"{part} " for part in worked if part.endswith("test"))
        narrower = [part for part in self._waiting_for if part.startswith(suites)] if suites else []
        for part in (*sorted(worked), *narrower):
            for tried in self._waiting_for.pop(part, {}):
                if failure := self.failures.get(tried):
                    failure.unproven.discard(part)
                    if not failure.unproven:
                        ended.append(self.failures.pop(tried))
        return ended


def _what_is_tried(step: pb.TaskStep) -> frozenset[str]:
    if step.activity == pb.ACTIVITY_CHANGE:
        return frozenset(step.files or [step.tool])
    return (step.command and programs_run(step.action.removeprefix("$ "))) or frozenset([step.action])


def _key(text: str) -> str:
    return text.casefold().rstrip(".")
