"""Says how a tool call went, from its output."""

import re

from teamlore.failures.lines import recognised_errors
from teamlore.labels import counted, visible
from teamlore.services.ingest.short_term.calls import json_object, storable_text
from teamlore.services.ingest.short_term.commands import may_hide_failure
from teamlore.services.ingest.short_term.wording import line_of, without_folders
from teamlore.v1 import short_term_pb2 as pb

OUTCOME_LENGTH = 240
_EDGE = 20_000  # verdicts are looked for in this many characters at either end
_LONGEST_LINE = 500
_SHORT_OUTPUT = 120
_FEW_LINES = 3

_EXIT_CODE = re.compile(
    r"^[\[(]?(?:(?:The )?(?:Process|[Cc]ommand) \w+ with (?:exit )?code|Exit code):? (-?\d{1,10})[.\])]*\r?$",
    re.MULTILINE,
)
_HEADER_LENGTH = 200
# What agents and package managers wrap a command's output in.
_WRAPPING = re.compile(
    r"""(?x) (?:Wall\ time|Chunk\ ID|Original\ token\ count|Total\ output\ lines): | Output:$
    | Shell\ cwd\ was\ reset | >\ \S | ELIFECYCLE | \[\w[\w:-]*\]\ (?:\$|ERROR\ task\ failed)
    | Finished\ in\ [\d.]+m?s$ | </?\w+>$ | [\W_]*$"""
)
_TAGS = re.compile(r"</?(?:tool_use_error|error)>")
_TALLY = re.compile(
    r"\b\d+ (?:passed|passing|failed|failing|failures?|errors?|issues?|problems?)\b"
    r"|^(?:ok|FAIL)\s+\S+\s+[\d(]"
)
_SUCCESS = re.compile(
    r"^\[[\w/. ()-]+ [0-9a-f]{7,}\] |^(?:PASS|OK|BUILD SUCCESS\w*)$"
    r"|^Successfully \w|^All checks passed|^Success: "
)
_FAILURE = re.compile(
    r"^(?:FAIL(?:ED)?\b|--- FAIL|Traceback \(most recent|panic: |npm (?:ERR!|error))"
    r"|^(?:error(?:\[E\d+\])?|fatal): "
    r"|\b[1-9]\d* (?:failed|failing|failures?)\b|^[1-9]\d* (?:issue|error)s?\b"
    r"|\berror TS\d+|^(?:ba|z)?sh: .*not found"
)
_FAILED_TEST = re.compile(r"(?:FAILED|--- FAIL:|FAIL:?|not ok|[●✗✕×]|\d+\)) \S")
_COMPLAINT = re.compile(r"(?i)\b(?:error|fail\w*|cannot|denied|invalid|timed out|not found)\b|^\S+:\d+:\d+")
DECLINED = "The user doesn't want to proceed"


def describe_outcome(step: pb.TaskStep, command: str, output: str) -> None:
    """Fills in `outcome`, and `failed` where the output says so."""
    output, code = unwrapped(output) if command else (output, None)
    edges = output if len(output) <= 2 * _EDGE else f"{output[:_EDGE]}\n{output[-_EDGE:]}"
    stripped = (line[:_LONGEST_LINE].strip() for line in _TAGS.sub("", visible(edges)).splitlines())
    lines = [line for line in stripped if not (_WRAPPING.match(line) or _EXIT_CODE.match(line))]
    if command and step.activity == pb.ACTIVITY_EXPLORE and code == 1 and not lines:
        step.failed, step.outcome = False, "nothing found"
        return
    may_have_failed = (
        command and step.activity == pb.ACTIVITY_RUN and (code is None or may_hide_failure(command))
    )
    step.failed = bool(step.failed or code or (may_have_failed and any(map(_FAILURE.search, lines))))
    parts = _of_failure(output, lines, code, bool(command)) if step.failed else [_of_success(step, lines)]
    step.outcome = line_of(without_folders("; ".join(dict.fromkeys(filter(None, parts)))), OUTCOME_LENGTH)


def unwrapped(output: str) -> tuple[str, int | None]:
    """A command's output, and its exit code if that is stated in the header or on the last line."""
    fields = json_object(output)
    if streams := [storable_text(fields[key]) for key in ("output", "stdout", "stderr") if key in fields]:
        facts = fields["metadata"] if isinstance(fields.get("metadata"), dict) else fields
        code = facts.get("exit_code", facts.get("exitCode"))
        return "\n".join(streams), code if isinstance(code, int) else None
    last_line = output[-_HEADER_LENGTH:].rstrip().rpartition("\n")[2]
    stated = _EXIT_CODE.search(output[:_HEADER_LENGTH]) or _EXIT_CODE.match(last_line)
    return output, int(stated[1]) if stated else None


def has_verdict(output: str) -> bool:
    """Whether the end of an output says how the run went."""
    lines = [line[:_LONGEST_LINE].strip() for line in visible(output[-_EDGE:]).splitlines()]
    return any(_TALLY.search(line) or _SUCCESS.search(line) for line in lines)


def _of_failure(output: str, lines: list[str], code: int | None, is_command: bool) -> list[str]:
    if output.startswith(DECLINED):
        return ["declined by the user"]
    test = next(filter(_FAILED_TEST.match, lines), "")
    error = next(iter(recognised_errors(output)), "")
    tallies = (line for line in reversed(lines) if _TALLY.search(line) and _FAILURE.search(line))
    tally = next(tallies, "").strip("=-: ")
    if not error and not test:
        plain = lines[-1:] if is_command else lines[:1]
        error = next(filter(_COMPLAINT.search, lines if is_command else plain), "".join(plain))
    return [f"exit {code}" if code else "", test or error, "" if error in test else error, tally]


def _of_success(step: pb.TaskStep, lines: list[str]) -> str:
    if step.activity in (pb.ACTIVITY_CHANGE, pb.ACTIVITY_PLAN):
        return ""
    if not lines:
        return "no output" if step.activity == pb.ACTIVITY_EXPLORE else ""
    if len(lines) == 1 and len(lines[0]) <= _SHORT_OUTPUT:
        return lines[0]
    if step.activity == pb.ACTIVITY_EXPLORE:
        return counted(step.lines, "line")
    if not step.command:
        return lines[0]
    verdicts = (line for line in reversed(lines) if _TALLY.search(line) or _SUCCESS.search(line))
    return next(verdicts, lines[-1] if len(lines) <= _FEW_LINES else counted(step.lines, "line")).strip("=- ")
