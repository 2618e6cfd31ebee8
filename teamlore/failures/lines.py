"""Finds the lines of a tool's output that report an error."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from teamlore.failures.signatures import ANSI, signature

MOST_ERRORS = 8
_LONGEST_LINE = 500
_MOST_READ = 400  # error lines, so that a log of nothing else stays cheap

# Only a line that holds one of these is looked at, and `str.find` gets to them at the speed of memory.
_HINTS = (
    *("err", "fatal", "fail", "not ", "n't ", "no ", "unable", "denied", "refused", "exception", "panic"),
    *("undefined", "conflict", "reject", "fault", "backoff", "oomkilled", "timed out", ".go:", "ora-"),
)
_CHINESE_HINTS = (
    "错误",
    "失败",
    "异常",
    "无法",
    "找不到",
    "未找到",
    "不存在",
    "拒绝",
    "没有",
    "不是内部",
    "不够",
    "超时",
)

# What runners, loggers and containers put before a line.
_PREFIX = re.compile(
    r"""(?x)(?:
      \[?\d{4}[-/]\d\d[-/]\d\d(?:[T\ ][\d:.,]+(?:Z|\ ?[+-]\d\d:?\d\d|\ UTC)?)?\]? | \[?\d\d:\d\d:[\d.,]+\]?
    | \#\d+\ [\d.]+ | \#\d+(?=\ ERROR) | [\w.-]{1,60}\ +\| | E(?=\ {2}) | remote: | stderr: | \[stderr\]
    | (?:FAILED|ERROR)\ \S+(?:::\S+)?\ -(?=\ ) | \[(?!(?i:error|fatal|warn|info|debug|errno))[\w:./@-]{1,40}\](?=\ )
    | [×✗✘✖❌│╰─▶]+ | -(?=\ [A-Z]{5}\ )
    )\s*"""
)
_TAG = re.compile(r"</?(?:tool_use_error|error|stderr|bash-stderr|output)>")
_PLACE = r"(?:[A-Z]:)?[^\s:(]+(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)|:\[\d+,\d+\])"
_CLASS = r"(?:[\w$]+(?:\.|::))*(?:[A-Z][\w$]*)?(?:Error|Exception)"
_TROUBLE = r"""(?i:
      (?:command|file|module|image)\ not\ found | not\ found$ | no\ such\ \w | no\ module\ named
    | (?:permission|access)\ denied | connection\ (?:refused|reset|timed\ out) | no\ space\ left
    | undefined\ (?:reference|symbol) | operation\ not\ permitted | cannot\ \w | can't\ \w | could\ ?n[o']t\ \w
    | unable\ to\ \w | failed\b | error\b | no\ rule\ to\ make | no\ required\ module | not\ a\ \w
    | is\ not\ (?:recognized|in\ (?:std|goroot)) | no\ matches\ for | segmentation\ fault | is\ not\ set
)"""
_CHINESE = "|".join(_CHINESE_HINTS)
# These say of themselves that they are errors, however far they are indented.
_LABELLED = re.compile(
    rf"""(?x)
      (?:Caused\ by:\ |Exception\ in\ thread\ "[^"]*"\ |Uncaught\ |Unhandled\ exception\.\ |\*\*\ \()?
      {_CLASS}(?:\ \[\w+\])?[:)]\ +\S
    | (?:Caused\ by:\ |Exception\ in\ thread\ "[^"]*"\ )[\w$.]+
    | (?:{_PLACE}(?::|\ -)?\ )(?:fatal\ )?(?:error|错误|致命错误)\b
    | (?:\[(?:ERROR|FATAL|error|fatal)\]|(?:ERROR|FATAL|CRITICAL|PANIC)(?=[ :])(?!\ *=)|npm\ (?:ERR!|error)|ERR_PNPM_\w+)
    | (?:error|fatal|fatal\ error|panic|Fatal\ error)(?:\[\w+\]|\ [A-Z]+\d+)?:\ +\S+\ +\S
    | \d+:\d+\ +error\ | !\ \[(?:remote\ )?rejected\] | thread\ '.*\ panicked\ at\ | ORA-\d+:
    | (?:Cannot\ find\ (?:module|package)|Module\ not\ found:|Could\ not\ (?:find|resolve))\ \S
    | >\ (?:Could\ not|Failed\ to|Cannot)\ | Warning\ +(?:Failed\w*|BackOff|Unhealthy)\ {{2}}
    | (?:\[|【)?(?:致命错误|错误|异常)(?:[:：\]】]|\ ?\d)
    """
)
# These only read as errors, so they must start at the margin.
_WORDED = re.compile(
    rf"""(?x)
      \S+\.go:\d+:\d+:\ \S | CONFLICT\ \( | (?:CMake\ |Parse\ |Runtime\ )?Error\ (?:from|response|at|near|in|while|\d|[a-z]+ing\b)
    | error\ (?:during|[a-z]+ing|[@\w]\S*:)\ | E:\ [A-Z] | E\d{{4}}\ \d | time="[^"]*"\ level=(?:error|fatal)
    | (?:[a-z_]\w*\.)+[A-Z]\w+:\ \S | Undefined\ symbols | The\ connection\ to\ the\ server
    | (?:Cannot|Can't|Could\ not|Couldn't|Unable\ to|Failed\ to|Permission\ denied|Access\ denied|Segmentation\ fault
        |Got\ permission\ denied|No\ module\ named|Host\ key\ verification\ failed|Execution\ failed)\b
    | '[^']+'\ (?:is\ not\ recognized|不是内部) | curl:\ \(\d+\)
    | (?!(?i:warn\w*|note|hint|help|info|debug|todo|fix|feat|chore|docs|test|refactor|description|title|name|message):)
      (?:[a-z./-][\w./@+-]*(?:\[\d+\])?|[\w.-]+\.\w+)(?::\d+|:\([^)]*\))?[:：]\ ?(?!\ )
      (?:[^:：]{{1,200}}[:：]\ ?){{0,4}}(?:\*\*\*\ )?(?:{_TROUBLE}|.{{0,30}}(?:{_CHINESE}))
    | dial\ tcp\ | (?:无法|找不到|未找到)[^。]*$ | [^\s，。:：#*>|-]{{1,20}}(?:失败|异常|错误|超时)[:：]\ ?\S
    """
)
_POD_STATE = re.compile(
    r"(?:\S+ +\d+/\d+ +(?:Init:)?|Reason: +)?(\w+BackOff|ErrImage\w+|OOMKilled|Create\w+Error)(?:  |$)"
)
_SOURCE_CODE = re.compile(
    r"(?:[{(\[,]|=>|[\w)\]>\"'];|\*/)$|^\S+ (?:\w+(?:\[.*\])? (?:=|\|) |[\"'`].*[\"'`]$(?<=\",))"
)
_ONLY_A_COMMAND = re.compile(r"Error: Command failed: |\S*CalledProcessError")  # the cause has its own line
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{"]|")')
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*:)?')
_FAILED_JSON = re.compile(
    r'"(?:level|severity|status)": ?"(?:error|fatal)"|"errors?": ?\[?\s*\{', re.IGNORECASE
)


def error_lines(output: str) -> list[str]:
    """The distinct errors that an output reports: the first and last few, if there are many.

    Each line is found again if it is given as an output of its own, so it can be sent in the output's place.
    """
    return first_and_last(_reported(output), MOST_ERRORS)


def first_and_last(lines: Iterable[str], most: int) -> list[str]:
    """One line for each signature. Of too many, a cause tends to come first and a summary last."""
    distinct: dict[str, str] = {}
    for line in _ends(list(dict.fromkeys(lines)), _MOST_READ):
        distinct.setdefault(signature(line), line)
    return _ends([line for signed, line in distinct.items() if signed], most)


def _ends(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else lines[: most // 2] + lines[-most // 2 :]


def _reported(output: str, depth: int = 0) -> list[str]:
    if depth < 2 and _JSON_START.match(output):
        output = "\n".join(_unwrapped(output))
        return _reported(output, depth + 1)
    if "\x1b" in output:
        output = ANSI.sub("", output)
    output = output.replace("\r\n", "\n").replace("\r", "\n") if "\r" in output else output
    found: dict[str, None] = {}
    for start in _hinted_lines(output):
        line = output[start : start + _LONGEST_LINE].partition("\n")[0]
        if depth < 2 and line.startswith('{"'):
            end = output.find("\n", start)
            found |= dict.fromkeys(_reported(output[start : end if end > 0 else None], depth + 1))
        elif error := _error_in(line):
            if error.endswith(":"):  # the message is on the next line
                after = output[start + len(line) : start + len(line) + _LONGEST_LINE].strip()
                error = _error_in(f"{error} {after.partition(chr(10))[0]}"[:_LONGEST_LINE]) or error
            found[error] = None
    return list(found)


def _hinted_lines(output: str) -> list[int]:
    """Where the lines start that hold a hint."""
    lowered = output.replace("İ", "i").lower()  # the one letter that would grow
    starts = set()
    for hint in _HINTS if output.isascii() else _HINTS + _CHINESE_HINTS:
        place = lowered.find(hint)
        while place >= 0:
            starts.add(lowered.rfind("\n", 0, place) + 1)
            end = lowered.find("\n", place)
            place = lowered.find(hint, end) if end > 0 else -1
    return sorted(starts)


def _error_in(line: str) -> str:
    if "<" in line:
        line = _TAG.sub("", line)
    is_indented = line[:1].isspace()
    line = line.strip()
    while prefix := _PREFIX.match(line):
        line, is_indented = line[prefix.end() :], False
    if _LABELLED.match(line) or (not is_indented and _WORDED.match(line)):
        return "" if _SOURCE_CODE.search(line) or _ONLY_A_COMMAND.match(line) else line
    state = _POD_STATE.match(line)
    return state[1] if state else ""


def _unwrapped(wrapped: str) -> Iterator[str]:
    """The strings of a JSON text, which may be cut short. Those that it calls errors are labelled so."""
    labelled = {"error", "err", "errormessage", "error_message"}
    if _FAILED_JSON.search(wrapped):
        labelled |= {"message", "msg"}
    key, key_end = "", 0
    for string in _JSON_STRING.finditer(wrapped):
        if string[2]:
            key, key_end = string[1].lower(), string.end()
            continue
        text = string[1]
        if "\\" in text:
            with suppress(ValueError):
                text = json.loads(f'"{text}"', strict=False)
        is_error = key in labelled and string.start() - key_end <= 1 and not _error_in(text[:_LONGEST_LINE])
        yield f"Error: {text}" if is_error and text and "\n" not in text else text
