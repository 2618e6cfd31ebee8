"""Whether a command tries again what failed, so that its passing would prove something."""

import re
from enum import Enum, auto

from teamlore.programs import Program, Purpose
from teamlore.services.ingest.distilling.work.steps import Step

_PACKAGE_MANAGER = re.compile(r"^(?:pnpm|yarn|bun)\b")
_COSMETIC = re.compile(
    r"""(?x) --? | -[qvsx]+ | -r[a-zA-Z] | -count=1 | -y
    | --(?:quiet|silent|verbose|debug|info|stacktrace|yes|bail|trace|nocapture|no-header|run|lf|tb|reporter
        |(?:no-)?colou?r|maxfail|durations|progress|log-?level)(?:=.*)?"""
)
_SELECTING = re.compile(
    r"(?:-k|-m|-t|-g|-run|--grep|--filter|--tests|--only|--testNamePattern|-Dtest)(?:=|$)"
)
# These get past a check, or past a safeguard. What was allowed once is no advice.
_BYPASS = re.compile(
    r"""(?x)(?:^|\ )(?: --(?:no-verify|ignore(?:-glob)?|deselect|exclude\w*|skip\S*|passWithNoTests|insecure
        |fix|write|update-?[sS]napshots?|exit-zero|no-gpg-sign|trusted-host|no-check-certificate
        |break-system-packages)
      (?=[\ =]|$) | -Dskip | -Dmaven\.test\.skip | -x\ test | -k\ ["']not\  | SKIP= | HUSKY=0
    | \w*(?:TLS_REJECT_UNAUTHORIZED|SSL_NO_VERIFY)= | http\.sslVerify | strict-ssl | chmod\ (?:-R\ )?777)
    | git\ push.*\ (?:-f|--force)\b | curl.*\ -\w*k\b | (?:jest|vitest|test).*\ -u\b"""
)
_REPORTS_A_FAILURE = re.compile(r"(?i)fail|error|✗|✕|●|^\s*\d+\) ")


class Retry(Enum):
    NO = auto()
    SAME = auto()  # or a wider run of the same check
    ALTERED = auto()  # with other options, variables or launchers


def main_program(step: Step) -> Program | None:
    """Of a chain, the part that the others prepare."""
    programs = [each for each in step.programs if each.purpose != Purpose.HOUSEKEEPING]
    return next((each for each in reversed(programs) if each.is_check), programs[-1] if programs else None)


def family(program: Program) -> str:
    """Equal for two programs of which one might be another try of the other."""
    return _PACKAGE_MANAGER.sub("npm", program.action if program.purpose == Purpose.OTHER else program.name)


def is_bypass(program: Program) -> bool:
    return bool(_BYPASS.search(program.text))


def compare(failed: Step, first: Program, later: Step, second: Program) -> Retry:
    """Of two programs of one family."""
    is_elsewhere = failed.folder and later.folder and failed.folder != later.folder
    if is_elsewhere or (is_bypass(second) and not is_bypass(first)):
        return Retry.NO
    if first.purpose in (Purpose.TEST, Purpose.LINT):
        if not _covers(_selection(first), _selection(second), failed.call.result):
            return Retry.NO
    elif not all(any(_is_like(one, other, first) for other in second.targets) for one in first.targets):
        return Retry.SAME if first.is_check and not second.targets else Retry.NO
    elif first.purpose == Purpose.INSTALL and second.targets and not first.targets and _selection(second):
        return Retry.NO  # it adds one package, and says nothing of the rest
    return Retry.SAME if _manner(first) == _manner(second) else Retry.ALTERED


def _is_like(one: str, other: str, program: Program) -> bool:
    """A package may come back pinned, or as its binary build."""
    return one == other or (program.purpose == Purpose.INSTALL and other.strip("'\"").startswith(one))


def _selection(program: Program) -> list[str]:
    """What it is told to run. Empty for everything."""
    chosen, option = [], ""
    for word in program.arguments:
        if word.startswith("-"):
            chosen += [word.partition("=")[2]] * bool("=" in word and _SELECTING.match(word))
        elif not option or _SELECTING.match(option) or _COSMETIC.fullmatch(option) or "test" in word:
            chosen.append(word)
        option = word if word.startswith("-") and "=" not in word else ""
    cleaned = (each.strip("'\"").removeprefix("./").removesuffix("...").rstrip("/") for each in chosen)
    return [each for each in cleaned if each not in ("", ".")]


def _covers(first: list[str], second: list[str], output: str) -> bool:
    if not second or (first and all(one.startswith(tuple(second)) for one in first)):
        return True
    reports = "\n".join(line for line in output.splitlines() if _REPORTS_A_FAILURE.search(line))
    return any(each in reports for each in second if each not in first)


def _manner(program: Program) -> tuple[str, frozenset[str]]:
    """How it is run, whatever it is run on and however much it prints."""
    chosen = _selection(program) if program.is_check else []
    words = (
        word
        for word in program.arguments
        if not (_COSMETIC.fullmatch(word) or _SELECTING.match(word) or any(each in word for each in chosen))
        and word not in (".", "./...")
    )
    start = program.text.removeprefix(program.launch).split()[0]
    return f"{re.sub(r'(?:timeout [^ ]+|time) ?', '', program.launch)} {start}", frozenset(words)
