"""A task's tool calls as steps: what each did and how it went, whichever agent made it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from teamlore.failures.lines import error_lines, recognised_errors
from teamlore.failures.signatures import signature
from teamlore.programs import Program, Purpose
from teamlore.services.ingest.distilling.work.edits import Edit, edits_of
from teamlore.services.ingest.short_term import commands
from teamlore.services.ingest.short_term.calls import describe_call, fields_of, storable_text
from teamlore.services.ingest.short_term.outcomes import DECLINED, describe_outcome, has_verdict, unwrapped
from teamlore.transcripts import recalls_memory
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.asset_pb2 import TURN_ROLE_USER, Asset, ToolCall

# SWE-agent's own commands come as shell commands, and act on the file that their output shows.
_EDITOR_COMMAND = re.compile(
    r"(?P<change>(?:edit|insert) |create \S+$|str_replace_editor (?!view))"
    r"|(?:open|goto|scroll_up|scroll_down|find_file|search_file|search_dir|str_replace_editor)\b"
)
_EDITED_FILE = re.compile(r"\[File: (\S+)|^(?:create|str_replace_editor \w+) (\S+)")
_EDIT_REFUSED = "Your proposed edit has introduced"
_PATCH_COMMAND = re.compile(r"apply_?patch\b")
_UNDOING = re.compile(
    r"git (?:restore (?!--staged)|revert |reset --hard|checkout (?:\S+ )?(?:-- |\.$|\S+\.[a-z]+(?: |$)))"
)
_DECLINED = (DECLINED, "[Request interrupted", "The user rejected", "aborted", "exec command rejected")
_UNFINISHED = re.compile(r"running in (?:the )?background|Process running with session|no new output after")
_NOTHING_RUN = re.compile(r"(?im)no tests (?:ran|found)|^Ran 0 tests|\b0 passing|^[= ]*+\d+ skipped in")


class Act(Enum):
    LOOK = auto()  # reads or searches
    CHANGE = auto()  # writes files
    UNDO = auto()  # takes changes back: those to `files`, or else the latest
    RUN = auto()  # a shell command, or a check that the agent's tool ran by itself
    OTHER = auto()  # a to-do list, a subagent or any other tool


class Outcome(Enum):
    PASSED = auto()
    FAILED = auto()
    DECLINED = auto()  # a person stopped it
    UNKNOWN = auto()  # it has not ended, it tested nothing, or a pipe may hide its failure


@dataclass(frozen=True, eq=False)
class Step:
    turn: Asset
    call: ToolCall
    act: Act
    outcome: Outcome
    command: str  # without an opening `cd`; empty if it is no shell command
    files: tuple[str, ...]  # read or written, from the working directory if they are inside it

    @cached_property
    def programs(self) -> tuple[Program, ...]:
        """The parts of its command that do more than look or write files, in order."""
        return _programs(self.command) if self.act in (Act.RUN, Act.UNDO) else ()

    @property
    def is_check(self) -> bool:
        """Whether it tests, lints or builds."""
        return any(program.is_check for program in self.programs)

    @cached_property
    def folder(self) -> str:
        """Where its command ran, from the working directory. Empty for that one itself."""
        fields = fields_of(self.call.arguments)
        given = commands.folder_entered(storable_text(fields.get("command", self.call.arguments)))
        return relative(f"{(given or storable_text(fields.get('workdir'))).rstrip('/')}/", self.turn).rstrip(
            "/"
        )

    def from_the_root(self, command: str) -> str:
        """With the `cd` that it needs, unless that leads out of the working directory."""
        return (
            f"cd {shlex.quote(self.folder)} && {command}"
            if self.folder[:1] not in ("", "/", "~")
            else command
        )

    @cached_property
    def errors(self) -> list[str]:
        """The distinct error lines of a step that failed."""
        return error_lines(self.call.result) if self.outcome == Outcome.FAILED else []

    @cached_property
    def signatures(self) -> list[str]:
        """One for each of `errors`."""
        return [signature(line) for line in self.errors]

    @cached_property
    def edits(self) -> list[Edit]:
        if self.act not in (Act.CHANGE, Act.RUN) or (self.act == Act.RUN and not self.files):
            return []
        found = edits_of(self.call.arguments, self.command, self.files)
        return [
            Edit(relative(each.path, self.turn), each.before, each.after, each.is_whole) for each in found
        ]


def steps_of(turns: Sequence[Asset]) -> list[Step]:
    """Without Teamlore's own tools."""
    steps = []
    for place, turn in enumerate(turns):
        went_on = place + 1 < len(turns) and turns[place + 1].turn.role != TURN_ROLE_USER
        for call in turn.turn.tool_calls:
            if not recalls_memory(call.name, call.arguments):
                steps.append(_step(turn, call, went_on=went_on))
    return steps


def relative(path: str, turn: Asset) -> str:
    directory = turn.provenance.origin.directory.replace("\\", "/").rstrip("/")
    path = path.replace("\\", "/")
    return (path.removeprefix(f"{directory}/") if directory else path).removeprefix("./")


def _programs(command: str) -> tuple[Program, ...]:
    parts = commands.acting_parts(command)
    return tuple(Program.of(part) for part in parts if not commands.writes_a_file(part))


def _step(turn: Asset, call: ToolCall, *, went_on: bool) -> Step:
    described = pb.TaskStep(tool=call.name, failed=call.failed)
    command = describe_call(described, call.arguments, call.result)
    act, files = _act(described, call, command)
    if act == Act.RUN and command and not call.failed:
        describe_outcome(described, command, call.result)
        described.failed = described.failed or _ends_in_an_error(call.result)
    if call.result.startswith(_DECLINED):
        outcome = Outcome.DECLINED
    elif described.failed or (act == Act.CHANGE and call.result.startswith(_EDIT_REFUSED)):
        outcome = Outcome.FAILED
    elif act == Act.RUN and not _is_conclusive(command, call.result, went_on=went_on):
        outcome = Outcome.UNKNOWN
    else:
        outcome = Outcome.PASSED
    return Step(
        turn, call, act, outcome, command, tuple(dict.fromkeys(relative(each, turn) for each in files))
    )


def _act(described: pb.TaskStep, call: ToolCall, command: str) -> tuple[Act, Sequence[str]]:
    if not call.arguments.startswith("{") and (own := _EDITOR_COMMAND.match(call.arguments)):
        shown = _EDITED_FILE.search(call.result) or _EDITED_FILE.match(call.arguments)
        return Act.CHANGE if own["change"] else Act.LOOK, [shown[1] or shown[2]] if shown else []
    if call.name == "/undo":
        return Act.UNDO, []
    if _UNDOING.match(command):
        targets = _programs(command)[0].targets
        return Act.UNDO, [each for each in targets if re.search(r"\w[./]\w", each)]
    if described.activity == pb.ACTIVITY_CHANGE or _PATCH_COMMAND.match(command):
        known = described.files or [edit.path for edit in edits_of(call.arguments, command, ())]
        return Act.CHANGE, [*filter(None, known)]
    if described.activity == pb.ACTIVITY_EXPLORE:
        return Act.LOOK, described.files
    # aider reports the lint and test runs that follow its edits, without their commands.
    is_report = call.name in ("aider", "lint", "/test") and call.failed and "edit format" not in call.result
    return Act.RUN if command or is_report else Act.OTHER, described.files


def _ends_in_an_error(result: str) -> bool:
    """Not every client says that a command failed."""
    output, code = unwrapped(result)
    end = "\n".join(output[-1000:].rstrip().splitlines()[-2:])
    return code is None and bool(recognised_errors(end)) and not has_verdict(output)


def _is_conclusive(command: str, result: str, *, went_on: bool) -> bool:
    """Whether a run that shows no failure has passed."""
    output, _ = unwrapped(result)
    if _UNFINISHED.search(output[:300]) or _NOTHING_RUN.search(output[-500:]) or command.endswith("&"):
        return False
    main = next((each.text for each in _programs(command) if each.purpose != Purpose.HOUSEKEEPING), "")
    if commands.may_hide_failure(command[max(command.find(main), 0) :]):
        return has_verdict(output)
    return bool(result) or went_on  # a call that was never answered has no output either
