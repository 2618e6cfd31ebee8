"""Finds where a task got stuck. One failed test, or a proposal turned down, is ordinary work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from teamlore.services.ingest.distilling.tasks import complaints, prompts
from teamlore.services.ingest.distilling.tasks.marks import errors_in
from teamlore.services.ingest.distilling.work.steps import Act, Outcome, Step
from teamlore.v1 import insight_pb2 as pb
from teamlore.v1.asset_pb2 import TURN_ROLE_USER, Asset

MOST_POINTS = 20
_TRIES = 3  # the second may only be a closer look at the first
_SAME_REQUEST, _FEWEST_WORDS = 0.9, 4


class Said(NamedTuple):
    turn: Asset
    text: str


class Stuck(NamedTuple):
    kind: pb.StuckKind.ValueType
    at: Said
    earlier: Said | None = None
    is_error: bool = False  # whether the words are an error line


def find_stuck_points(turns: Sequence[Asset], steps: Sequence[Step]) -> list[Stuck]:
    found = [*_repeated_failures(steps), *_work_taken_back(steps), *_in_words(turns, steps)]
    found.sort(key=lambda point: point.at.turn.turn.position)
    # One trouble shows in several ways: an undo and the request that follows it, or two errors of one run.
    kept: list[Stuck] = []
    for point in found:
        is_next = kept and point.at.turn.turn.position - kept[-1].at.turn.turn.position <= 1
        if point.at.text and not (is_next and point.kind == kept[-1].kind):
            kept.append(point)
    return kept[:MOST_POINTS]


def _repeated_failures(steps: Sequence[Step]) -> Iterator[Stuck]:
    """The same command or edit fails in the same way again and again, with no success between."""
    streaks: dict[tuple[str, ...], dict[str, list[Said]]] = defaultdict(lambda: defaultdict(list))
    for step in steps:
        if step.act == Act.RUN:
            tried = (*(program.name for program in step.programs), step.call.name)
        elif step.act == Act.CHANGE:
            tried = ("", *step.files)
        else:
            continue
        if step.outcome == Outcome.PASSED:
            streaks.pop(tried, None)
        elif step.outcome == Outcome.FAILED:
            errors, result = errors_in(step.call.result) if step.act == Act.RUN else {}, step.call.result
            refusal = {} if step.act == Act.RUN else {_first_line(result): _first_line(result)}
            was_reported = any(len(streaks[tried][name]) >= _TRIES for name in errors)
            for name, line in (errors or refusal).items():
                streak = streaks[tried][name]
                streak.append(Said(step.turn, _as_it_stands(line, result)))
                if len(streak) == _TRIES and not was_reported:
                    yield Stuck(pb.STUCK_KIND_REPEATED_FAILURE, streak[-1], streak[0], is_error=bool(errors))


def _work_taken_back(steps: Sequence[Step]) -> Iterator[Stuck]:
    changed: set[str] = set()  # and not undone since
    made: dict[tuple[str, str, str], Step] = {}
    for step in steps:
        if step.outcome != Outcome.PASSED:
            continue
        if step.act == Act.UNDO and (changed.intersection(step.files) if step.files else changed):
            changed = changed.difference(step.files or changed)
            words = _as_it_stands(step.command, step.call.arguments) or _first_line(step.call.result)
            yield Stuck(pb.STUCK_KIND_REWORK, Said(step.turn, words))
        elif step.act == Act.CHANGE:
            changed.update(step.files or [""])
            for edit in step.edits:
                first = made.pop((edit.path, edit.after, edit.before), None)
                # Lines that were only added, and are taken out again, were there to debug.
                if first and edit.added and edit.removed:
                    now = Said(step.turn, _as_it_stands(edit.added[0], step.call.arguments))
                    then = Said(first.turn, _as_it_stands(edit.removed[0], first.call.arguments))
                    yield Stuck(pb.STUCK_KIND_REWORK, now, then)
                made[edit.path, edit.before, edit.after] = step


def _in_words(turns: Sequence[Asset], steps: Sequence[Step]) -> Iterator[Stuck]:
    changing = {step.turn.id for step in steps if step.act == Act.CHANGE}
    pasted: dict[str, Said] = {}
    has_worked = False
    request: Asset | None = None
    for last, turn in zip([None, *turns], turns, strict=False):
        if not prompts.is_prompt(turn):
            has_worked = has_worked or turn.id in changing or prompts.reports_done(turn.text)
            if words := complaints.admits_forgetting(turn.text):
                yield Stuck(pb.STUCK_KIND_LOST_STATE, Said(turn, words))
        elif turn.turn.role == TURN_ROLE_USER:
            errors = {
                name: Said(turn, _as_it_stands(line, turn.text))
                for name, line in errors_in(turn.text).items()
            }
            again = next((name for name in errors if name in pasted), None)
            if last and not prompts.is_prompt(last):
                if again and has_worked:
                    yield Stuck(pb.STUCK_KIND_REPEATED_FAILURE, errors[again], pasted[again], is_error=True)
                elif point := _in_prompt(turn, last, has_worked) or _asked_again(turn, request):
                    yield point
            pasted, request = errors | pasted, turn


def _in_prompt(prompt: Asset, reply: Asset, has_worked: bool) -> Stuck | None:
    is_asked = prompts.awaits_answer(reply.text)
    kind, words = complaints.complaint_in(prompt.text, after_work=has_worked, after_question=is_asked)
    if kind:
        return Stuck(kind, Said(prompt, words))
    if (question := complaints.asks_for_context(reply.text)) and prompts.subject_words(prompt.text):
        return Stuck(pb.STUCK_KIND_MISSING_CONTEXT, _start_of(prompt), Said(reply, question))
    return None


def _asked_again(prompt: Asset, request: Asset | None) -> Stuck | None:
    """The same request after a reply. With other numbers, or with "again", it is a new one."""
    if not request:
        return None
    ours, theirs = prompts.subject_words(prompt.text), prompts.subject_words(request.text)
    if len(ours) < _FEWEST_WORDS or len(ours & theirs) < _SAME_REQUEST * len(ours | theirs):
        return None
    if _numbers(prompt) != _numbers(request) or "again" in prompts.opening(prompt.text):
        return None
    return Stuck(pb.STUCK_KIND_REWORK, _start_of(prompt), _start_of(request))


def _numbers(turn: Asset) -> list[str]:
    return [*filter(str.isdigit, prompts.own_words(turn.text))]


def _start_of(turn: Asset) -> Said:
    return Said(turn, prompts.passage(turn.text, prompts.own_words(turn.text)[:20]))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][: prompts.PASSAGE_LENGTH].strip()


def _as_it_stands(line: str, source: str) -> str:
    """The longest part of a line that its source has, which may hold it escaped or in colours."""
    line = line[: prompts.PASSAGE_LENGTH]
    if line in source:
        return line
    words = line.split(" ")
    best, start = "", 0
    for end in range(1, len(words) + 1):
        while start < end and " ".join(words[start:end]) not in source:
            start += 1
        best = max(best, " ".join(words[start:end]), key=len)
    return best
