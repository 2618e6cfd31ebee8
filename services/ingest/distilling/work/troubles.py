"""Follows each error of a task through what was tried against it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from teamlore.failures.lines import recognised_errors
from teamlore.failures.signatures import signature
from teamlore.programs import Program, Purpose
from teamlore.services.ingest.distilling.work import errors
from teamlore.services.ingest.distilling.work.changes import Change, changes_by
from teamlore.services.ingest.distilling.work.retries import Retry, compare, family, main_program
from teamlore.services.ingest.distilling.work.steps import Act, Outcome, Step

# After more changes than this, nobody can say which of them mattered.
_MOST_CHANGES = 16
_MOST_OPEN, _MOST_WRITTEN = 12, 100


@dataclass
class Attempt:
    """What was changed between two runs of the command that failed."""

    after: Step  # the run before it
    changes: list[Change] = field(default_factory=list)
    rerun: Step | None = None
    altered: Program | None = None  # the command, if that was changed itself


@dataclass(eq=False)
class Trouble:
    step: Step
    program: Program
    error: str
    signature: str
    written: dict[str, Change]  # what the task itself had edited by then, by file
    attempts: list[Attempt]
    is_gone: bool = False  # the last attempt ended it, though another error may have taken its place
    passed: Step | None = None

    @property
    def in_vain(self) -> list[Attempt]:
        return [each for each in self.attempts[:-1] if each.changes or each.altered]


def troubles_in(steps: Sequence[Step]) -> list[Trouble]:
    found: list[Trouble] = []
    following: list[Trouble] = []
    written: dict[str, Change] = {}
    for step, changes in zip(steps, changes_by(steps), strict=True):
        written |= {change.path: change for change in changes if change.edit and not change.is_prose}
        if step.act == Act.RUN and any(map(_swaps_the_code, step.programs)):
            following = []
        for trouble in following:
            _follow(trouble, step, changes)
        following = [each for each in following if _is_open(each)][-_MOST_OPEN:]
        is_new = step.act == Act.RUN and step.outcome == Outcome.FAILED
        if is_new and (program := main_program(step)) and (error := errors.telling_error(step)):
            signed = signature(error)
            if not any(each.signature == signed and not each.is_gone for each in following):
                latest = dict(islice(reversed(written.items()), _MOST_WRITTEN))
                found.append(Trouble(step, program, error, signed, latest, [Attempt(step)]))
                following.append(found[-1])
    return found


def _swaps_the_code(program: Program) -> bool:
    """A run on another branch says nothing of this one."""
    is_new_branch = not {"-b", "-c"}.isdisjoint(program.arguments)
    return program.name in ("git stash", "git checkout", "git switch") and not is_new_branch


def _is_open(trouble: Trouble) -> bool:
    return not trouble.passed and len(trouble.attempts[-1].changes) <= _MOST_CHANGES


def _follow(trouble: Trouble, step: Step, changes: Sequence[Change]) -> None:
    attempt, ours = trouble.attempts[-1], family(trouble.program)
    programs = step.programs if step.act == Act.RUN else ()
    again = next((each for each in programs if family(each) == ours), None)
    retry = compare(trouble.step, trouble.program, step, again) if again else Retry.NO
    if not trouble.is_gone:
        attempt.changes += _news(trouble, step, changes, again if retry != Retry.NO else None)
    if retry == Retry.NO or step.outcome not in (Outcome.PASSED, Outcome.FAILED):
        return
    shown = (
        step.signatures
        if step.outcome == Outcome.FAILED
        else map(signature, recognised_errors(step.call.result))
    )
    persists = trouble.signature in shown
    if not trouble.is_gone:
        attempt.rerun = step
        attempt.altered = again if retry == Retry.ALTERED and not _ran(attempt.after, again) else None
    if step.outcome == Outcome.PASSED:
        trouble.passed, trouble.is_gone = step, not persists
    elif persists:
        trouble.is_gone = False
        trouble.attempts.append(Attempt(step, _still_needed(attempt)))
    elif not errors.hides_others(errors.telling_error(step)):
        # What stops a run earlier than the first error did says nothing about that one.
        trouble.is_gone = True


def _news(trouble: Trouble, step: Step, changes: Sequence[Change], again: Program | None) -> list[Change]:
    """Without what the failed command did too, and what comes after the check in a chain."""
    later = step.programs[step.programs.index(again) :] if again else ()
    found = [
        each
        for each in changes
        if not each.is_prose and each.program not in later and not _ran(trouble.step, each.program)
    ]
    if (
        trouble.program.purpose != Purpose.BUILD
        and step.outcome == Outcome.PASSED
        and errors.lacks(trouble.error)
    ):
        # What is missing may be what a build makes.
        builds = (each for each in step.programs if each.purpose == Purpose.BUILD and "build" in each.name)
        found += [Change(step, program=each) for each in builds if not _ran(trouble.step, each)]
    return found


def _ran(step: Step, program: Program | None) -> bool:
    return program in step.programs


def _still_needed(attempt: Attempt) -> list[Change]:
    """A dependency that is declared but not installed has not been tried yet, so it goes on."""
    if any(change.is_install for change in attempt.changes):
        return []
    declared = [change for change in attempt.changes if change.is_manifest and not change.taken_back]
    attempt.changes = [change for change in attempt.changes if change not in declared]
    return declared
