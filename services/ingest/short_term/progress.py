"""Words a task's state for whoever takes it up."""

import posixpath
from collections.abc import Iterable, Sequence

from teamlore.labels import counted, label_value
from teamlore.quoting import note, quote
from teamlore.services.ingest.short_term.commands import is_landmark
from teamlore.services.ingest.short_term.state import Failure, State, Success
from teamlore.services.ingest.short_term.wording import line_of, some_of
from teamlore.v1 import short_term_pb2 as pb

MOST_NOTES = 10  # of each kind
MOST_FAILURES = 6
MOST_SUCCESSES = 6
MOST_FILES = 15
COMMAND_LENGTH = 120

Item = pb.ProgressItem


def progress_of(state: State, goal: str, remembered: Iterable[Item]) -> pb.Progress:
    finished = [Item(text=text, source=step.node_id) for text, step in state.finished.items()]
    successes = [each for each in state.successes.values() if _is_worth_saying(each, state)]
    return pb.Progress(
        goal=goal,
        done=[
            *_noted(state, pb.STEP_KIND_DONE),
            *_newest(finished, MOST_NOTES),
            *_changed_files(state),
            *(_success(each, state) for each in successes[-MOST_SUCCESSES:]),
        ],
        failed=[
            *_noted(state, pb.STEP_KIND_FAILED),
            *_newest([_failure(each, state) for each in state.failures.values()], MOST_FAILURES),
        ],
        next=_next(state),
        notes=[
            *remembered,
            *_noted(state, pb.STEP_KIND_NOTE),
            *(_item(step, f"Asked: {step.action}") for step in state.last(pb.STEP_KIND_REQUEST, 3)),
            *(_item(step, f"Last reply: {step.action}") for step in state.last(pb.STEP_KIND_REPLY)),
        ],
    )


def lines_of(progress: pb.Progress) -> str:
    """For a place inside the fence."""
    sections = {
        "Done": progress.done,
        "Tried and failed": progress.failed,
        "Next": progress.next,
        "Notes": progress.notes,
    }
    lines = [note("Goal"), quote(progress.goal)] if progress.goal else []
    for heading, items in sections.items():
        if items:
            lines += [
                note(heading),
                *(quote(f"[{each.source}] " * bool(each.source) + each.text) for each in items),
            ]
        elif heading != "Notes":
            lines.append(note(f"{heading}: nothing recorded"))
    return "".join(lines)


def _item(step: pb.TaskStep, text: str) -> Item:
    return Item(text=text, source=step.node_id)


def _noted(state: State, kind: int) -> list[Item]:
    notes = state.notes.get(kind, [])
    return _newest([_item(step, f"{step.action} ({label_value(step.author)})") for step in notes], MOST_NOTES)


def _newest(items: Sequence[Item], most: int) -> list[Item]:
    if len(items) <= most:
        return list(items)
    left_out = Item(text=f"{len(items) - most:,} earlier, up to this one", source=items[-most - 1].source)
    return [left_out, *items[-most:]]


def _changed_files(state: State) -> list[Item]:
    if not state.changed:
        return []
    files = list(reversed(state.changed))
    folders = [posixpath.dirname(file) for file in files if file.startswith("/")]
    folder = posixpath.commonpath(folders).rstrip("/") if folders else ""
    names = some_of((file.removeprefix(f"{folder}/") if folder else file for file in files), MOST_FILES)
    where = f" in {folder}" if folder else ""
    return [
        _item(state.changed[files[0]], line_of(f"Changed {counted(len(files), 'file')}{where}: {names}", 800))
    ]


def _is_worth_saying(success: Success, state: State) -> bool:
    return (
        bool(success.ended)
        or success is state.last_run
        or is_landmark(success.step.action.removeprefix("$ "))
    )


def _success(success: Success, state: State) -> Item:
    step, facts = success.step, [_since(success, state)]
    if tries := sum(each.tries for each in success.ended):
        facts.insert(0, f"after {counted(tries, 'failure')}, see {success.ended[-1].step.node_id}")
    outcome = f": {line_of(step.outcome, COMMAND_LENGTH)}" * bool(step.outcome)
    return _item(step, f"{line_of(step.action, COMMAND_LENGTH)} → ok{outcome}{_aside(facts)}")


def _failure(failure: Failure, state: State) -> Item:
    step = failure.step
    facts = [f"{failure.tries} tries" * (failure.tries > 1), _since(failure, state)]
    return _item(step, f"{line_of(step.action, COMMAND_LENGTH)} → {step.outcome or 'failed'}{_aside(facts)}")


def _since(run: Success | Failure, state: State) -> str:
    changes = len(state.changes) - run.changes_before
    return f"{counted(changes, 'edit')} since" * bool(changes)


def _aside(facts: Iterable[str]) -> str:
    return f" ({said})" if (said := "; ".join(filter(None, facts))) else ""


def _next(state: State) -> list[Item]:
    """What was planned, and then what the last steps leave open."""
    planned = [_item(step, text) for text, step in state.to_do.values()]
    items = planned[:MOST_NOTES]
    if len(planned) > MOST_NOTES:
        items.append(Item(text=f"and {len(planned) - MOST_NOTES} more", source=planned[-1].source))
    return items + _left_open(state)


def _left_open(state: State) -> list[Item]:
    items, last = [], state.last_run
    unchecked = len(state.changes) - (last.changes_before if last else 0)
    failing = [each.step for each in state.failures.values() if each.step.command and not _since(each, state)]
    if last and last.step.failed and unchecked:
        items.append(
            _item(last.step, f"Run again, after the edits: {line_of(last.step.action, COMMAND_LENGTH)}")
        )
    elif failing:
        items.append(_item(failing[-1], f"Still failing: {line_of(failing[-1].action, COMMAND_LENGTH)}"))
    elif unchecked:
        items.append(_item(state.changes[-1], f"Not checked yet: {counted(unchecked, 'edit')}"))
    if state.unanswered:
        items.append(
            _item(state.unanswered, f"Not answered yet: {line_of(state.unanswered.action, COMMAND_LENGTH)}")
        )
    return items
