"""A SKILL.md from what worked in a conversation, with no model. Distilling drafts its candidates so too."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from teamlore import ids
from teamlore.errors import invalid
from teamlore.programs import Program, Purpose
from teamlore.redaction import redact
from teamlore.summaries import summary_of
from teamlore.transcripts import recalls_memory, shows_failure
from teamlore.v1.asset_pb2 import TURN_ROLE_USER, ToolCall
from teamlore.v1.ingest_pb2 import CapturedTurn

MOST_STEPS = 40
MOST_LINES = 12  # of an edit
NAME_WORDS = 6
LONGEST_NAME = 60  # the format allows 64, and a number may follow
# A longer value is left out, not cut: half a secret would not be recognised as one.
LONGEST_VALUE = 200
LONGEST_COMMAND = 2000
_GOAL_READ = 20_000
_PLAIN_WORD = re.compile("[a-z0-9]+(-[a-z0-9]+)*")
_AROUND_WORDS = ".,:;!?\"'`()"
# They keep the agent's own notes, or wait, and do none of the work.
_BOOKKEEPING = re.compile(
    r"todo|update_plan|planmode|askuser|^task(create|update|list|get)|toolsearch|write_stdin"
)
_NO_PERMISSION = (
    "Ask before a step that deletes, publishes or touches production. Having run once is no permission."
)
_UNCHECKED = "No check was run afterwards. See that each step succeeds before taking the next."


class SkillDraft(NamedTuple):
    name: str
    trigger: str
    goal: str
    steps: Sequence[str]
    checks: Sequence[str] = ()  # the commands that showed that it had worked
    boundaries: Sequence[str] = ()

    def text(self, namesake: int = 1) -> str:
        name = self.name if namesake == 1 else f"{self.name}-{namesake}"
        front = {"name": name, "description": f"Use for: {self.trigger}"}
        parts = [
            f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=1000)}---",
            f"# {name}",
            "## Trigger",
            self.trigger,
            *([f"First used for: {self.goal}"] if self.goal not in ("", self.trigger) else []),
            "## Boundaries",
            "\n".join(f"- {each}" for each in [*self.boundaries, _NO_PERMISSION]),
            "## Steps",
            "These worked, in this order. Adapt their paths and names.",
            *(f"{number}. {step}" for number, step in enumerate(self.steps, 1)),
            "## Validation",
            *(
                ["This passed afterwards:", _block("\n".join(self.checks), 4)]
                if self.checks
                else [_UNCHECKED]
            ),
        ]
        return "\n\n".join(parts) + "\n"


def draft_skill(turns: Sequence[CapturedTurn], hint: str) -> SkillDraft:
    calls = [call for turn in turns for call in turn.tool_calls if _has_worked(call)]
    # A repeated step stands where it last ran: the check after the fix.
    steps = list(dict.fromkeys(map(_step, reversed(calls))))[:MOST_STEPS][::-1]
    if not steps:
        raise invalid("this history has no tool step that worked; for a fact, use `mem:remember TEXT`")
    goal = one_line(next((turn.text for turn in turns if turn.role == TURN_ROLE_USER and turn.text), ""))
    trigger = one_line(hint) or goal
    if not trigger:
        raise invalid("say when it applies: `mem:create-skill WHEN TO USE IT`")
    last = _command(_arguments(calls[-1]))
    program = Program.of(last.partition("\n")[0].rpartition("&&")[2].strip())
    is_checked = program.is_check or program.purpose == Purpose.PROBE
    return SkillDraft(name_for(trigger), trigger, goal, steps, [last] * is_checked)


def run_step(command: str) -> str:
    return f"Run:\n\n{_block(command)}"


def edit_step(path: str, removed: Sequence[str], added: Sequence[str]) -> str:
    lines = [
        f"{sign} {_value(line)}"
        for sign, some in (("-", removed), ("+", added))
        for line in some[:MOST_LINES]
    ]
    cut = ["…"] * (max(len(removed), len(added)) > MOST_LINES)
    return f"Edit:\n\n{_block(chr(10).join([path, *lines, *cut]))}"


def _has_worked(call: ToolCall) -> bool:
    is_work = not _BOOKKEEPING.search(call.name.lower()) and not recalls_memory(call.name, call.arguments)
    return is_work and not call.failed and not shows_failure(call.result)


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        arguments = call.arguments
    return arguments if isinstance(arguments, dict) else {"input": arguments}


def _command(arguments: dict[str, Any]) -> str:
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, list):
        command = " ".join(map(str, command))
    return command if isinstance(command, str) and len(command) <= LONGEST_COMMAND else ""


def _step(call: ToolCall) -> str:
    arguments = _arguments(call)
    if command := _command(arguments):
        return run_step(command)
    shown = "\n".join(f"{name}: {_value(value)}" for name, value in arguments.items())
    return f"Use {' '.join(call.name.split())}" + (f":\n\n{_block(shown)}" if shown else ".")


def _value(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_VALUE else f"({len(text):,} characters)"


def _block(text: str, indent: int = 8) -> str:
    """Indented, so that nothing in it can end it."""
    return "\n".join(" " * indent + line for line in text.encode(errors="replace").decode().splitlines())


def one_line(text: str) -> str:
    """Secrets go first, since a name or a summary would disguise them."""
    return summary_of(redact(text[:_GOAL_READ])[0])


def name_for(trigger: str) -> str:
    """Lower-case letters, digits and hyphens, as the format asks."""
    words = [
        each for word in trigger.lower().split() if _PLAIN_WORD.fullmatch(each := word.strip(_AROUND_WORDS))
    ]
    name = "-".join(words[:NAME_WORDS])[:LONGEST_NAME].rstrip("-")
    return name or f"skill-{ids.fingerprint(trigger)[:8]}"
