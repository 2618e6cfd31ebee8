"""A run of a procedure as a candidate Skill."""

import re
from collections.abc import Iterator

from teamlore.chat_commands.skill_draft import (
    LONGEST_COMMAND,
    SkillDraft,
    edit_step,
    name_for,
    one_line,
    run_step,
)
from teamlore.services.ingest.distilling.tasks.prompts import own_words, subject_words
from teamlore.services.ingest.distilling.work.runs import Run
from teamlore.services.ingest.distilling.work.steps import Step
from teamlore.services.ingest.distilling.work.telling import code, portable
from teamlore.services.ingest.short_term.wording import some_of
from teamlore.shorten import shorten
from teamlore.v1.asset_pb2 import Asset

_MOST_CHECKS = 3


def draft_of(run: Run) -> SkillDraft:
    first = next(iter(run.operations.values()))
    asked = one_line(own_words(run.request.text)) if run.request else ""
    doing = some_of(map(code, run.actions), 4)
    has_subject = bool(subject_words(asked))
    trigger = f"{asked} (runs {doing})" if has_subject else f"work that needs {doing}"
    name = name_for(asked) if has_subject else ""
    if not name or name.startswith("skill-"):
        name = name_for(" ".join(dict.fromkeys(re.findall(r"[A-Za-z\d]+", " ".join(run.actions)))))
    # A repeated step stands where it last ran.
    steps = [*dict.fromkeys(reversed([*_steps(run)]))][::-1]
    checks = [*dict.fromkeys(map(_command, run.checks))][-_MOST_CHECKS:]
    return SkillDraft(name, trigger, "", steps, checks, [*_boundaries(first.turn)])


def sources_of(run: Run) -> list[Asset]:
    turns = [*([run.request] if run.request else []), *(step.turn for step, _ in run.steps)]
    return [*{turn.id: turn for turn in [*turns, *(step.turn for step in run.checks)]}.values()]


def _steps(run: Run) -> Iterator[str]:
    for step, edits in run.steps:
        if step.command and (step.programs or not all(each.added for each in edits)):
            yield run_step(_command(step))
        else:
            yield from (edit_step(each.path, each.removed, each.added) for each in edits)


def _command(step: Step) -> str:
    return shorten(portable(step.from_the_root(step.command.replace(" 2>&1", "")), step), LONGEST_COMMAND)


def _boundaries(turn: Asset) -> Iterator[str]:
    where = [
        f"in {code(turn.scope.repository)}" * bool(turn.scope.repository),
        f"on branch {code(turn.provenance.origin.branch)}" * bool(turn.provenance.origin.branch),
    ]
    if any(where):
        yield f"It was seen to work {', '.join(filter(None, where))}. Elsewhere it is untried."
    yield "Its versions, names and environments are those of one run. Do not use it for another kind of work."
