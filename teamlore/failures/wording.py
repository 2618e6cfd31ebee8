"""How tools word and dress the lines that report an error."""

import re

# Only a line that holds one of these is looked at, and `str.find` gets to them at the speed of memory.
HINTS = (
    *("err", "fatal", "fail", "not ", "n't ", "no ", "unable", "denied", "refused", "exception", "panic"),
    *("undefined", "conflict", "reject", "fault", "backoff", "oomkilled", "timed out", ".go:", "ora-"),
    *("[emerg]", "[crit]", "unsupported", "invalid"),
)
CHINESE_HINTS = (
    *("错误", "失败", "异常", "超时", "无法", "拒绝", "不够"),
    *("找不到", "未找到", "不存在", "没有那个", "没有权限", "不是内部"),
)

_TIME = r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T\ ])?\d\d?:\d\d:[\d.,]+(?:Z|\ [AP]M|\ ?[+-]\d\d:?\d\d|\ UTC)?\]?"
# What runners, loggers and containers put before a line.
PREFIX = re.compile(
    rf"""(?x)(?:
      {_TIME} (?:.{{0,60}}?(?=\[?\b(?:ERROR|FATAL|CRITICAL)\b))?
    | \#\d+\ (?:[\d.]+|(?=ERROR)) | [a-z][\w.-]{{0,60}}\ +\| | E(?=\ {{2}}) | remote: | (?i:stderr):
    | (?:FAILED|ERROR)\ (?=\S*\.py)\S+\ -(?=\ ) | [×✗✘✖❌│╰─▶]+ | =>(?=\ ERROR)
    | \[(?!(?i:error|fatal|emerg|crit|warn|info|debug|errno))[\w:./@-]{{1,40}}\](?=\ )
    )\s*"""
)
TAG = re.compile(r"</?(?:tool_use_error|error|stderr|bash-stderr|output)>")

_PLACE = r"(?:[A-Z]:)?[^\s(]+?(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)|:\[\d+,\d+\])"
_THREAD = r"""Exception\ in\ thread\ "[^"]*"\ """
# An exception. Documentation lists them in the same form, so an indented one needs a stack beside it.
RAISED = re.compile(
    rf"""(?x) (?:Uncaught\ |Unhandled\ exception\.\ |{_PLACE}:\ )?
      (?:[\w$]++(?:\.|::))*+(?:[A-Z][\w$]*)?(?:Error|Exception)(?:\ \[\w+\])?:(?:\ +\S|$)"""
)
STACK = re.compile(
    r"(?m)^[ \t]++(?:at \S.{0,300}:\d|File \"[^<\n]{1,300}\", line \d|● |\d+\) |│ exit code|\[end of output)"
)
# How clients open or close the output of a command that failed.
FAILED_RUN = re.compile(r"(?i)(?:error: )?(?:exit code|(?:process|command) exited with code):? -?[1-9]\d*")
# These say of themselves that they are errors, however far they are indented.
LABELLED = re.compile(
    rf"""(?x)
      (?:Caused\ by:\ |{_THREAD})\w | \*\*\ \([\w.]+Error\)
    | {_PLACE}(?::|\ -)?\ (?:fatal\ )?(?:error(?:\ [A-Z]+\d+|\[\w+\])?:|ERROR:|错误|致命错误)
    | (?:\w+:\ )?\[(?:ERROR|FATAL|error|fatal|emerg|crit)\]\ | (?:ERROR|FATAL|CRITICAL|PANIC)(?::|\ +[\w\[(-])
    | npm\ (?:ERR!|error) | ERR_PNPM_\w | ORA-\d+: | !\ \[(?:remote\ )?rejected\]
    | (?:error|fatal|fatal\ error|panic|Fatal\ error)(?:\[\w+\]|\ [A-Z]+\d+)?:(?:\ +[^\s=|]+){{3}}
    | \d+:\d+\ +error\ | thread\ '.*\ panicked\ at\ | >\ (?:Could\ not|Failed\ to|No|BUG!)\ [a-z]
    | \w+_test\.go:\d+:\ .*(?:not\ |n't\ |cannot|fail|unable|error|refused|denied)
    | (?:Cannot\ find\ (?:module|package)|Module\ not\ found:)\ \S | Warning\ +(?:Failed\w*|Unhealthy)\ {{2}}
    | [\[【]?(?:致命错误|错误)(?:[:：\]】]|\ ?\d)
    """
)
_TROUBLE = r"""(?i:
      (?:\w+\ ){0,2}not\ found | no\ such\ \w | no\ module\ named | (?:permission|access)\ denied
    | connection\ (?:refused|reset|timed\ out) | no\ space\ left | undefined\ (?:reference|symbol)
    | operation\ not\ permitted | (?:cannot|can't|could\ ?n[o']t|unable\ to|failed\ to)\ \w | error[:\ ]
    | no\ (?:rule\ to\ make|required\ module|matches\ for) | not\ a\ directory | version\ \S+\ not\ found
    | (?:symbol\ lookup|syntax)\ error | bad\ interpreter | exec\ format\ error
)"""
_SPEAKER = r"""(?!(?i:warn\w*|note|hint|help|info|debug|todo|fix|feat|chore|docs|description|title|message):)
    (?:[a-z]+\ /[^\s:]++ | [a-z./][\w./@+-]*+ | [\w.-]+\.\w+)(?:\[\d+\]|:\d+(?=:\ )|:\([^)]*\))?"""
# These only read as errors, so they must start at the margin.
WORDED = re.compile(
    rf"""(?x)
      \S+\.go:\d+:\d+:\ \S | CONFLICT\ \( | E:\ [A-Z] | [EF]\d{{4}}\ \d | curl:\ \(\d+\) | dial\ tcp\ \S
    | (?:CMake\ |Parse\ |Runtime\ )?Error\ (?:from|response|at|near|while|\d+|[a-z]+ing)\b.*[:\d]
    | (?:error|fatal|panic):\ +\S | error\ (?:during|[a-z]+ing|Command)\ .*: | time=\S+\ level=(?:error|fatal)
    | (?:(?:\[\w+\]|[A-Za-z]+):?\ ){{1,4}}(?<![Nn]o\ )(?<!an\ )(?<!the\ )error:\ +\w+\ \S
    | An\ error\ occurred\ \( | \(error\)\ [A-Z] | Error\ in\ \S.*\ :(?:\ |$) | error\ \S+@\S+:\ \w
    | \S+\.rb:\d+:in\ .*\([A-Z][\w:]+\)$ | No\ (?:solution|matching\ \w+)\ found
    | [A-Z]\w*+(?:\ \w++){{0,3}}\ failed\ to\ \w+[.:]\ \S
    | (?:[a-z_]\w*+\.)++[A-Z][a-z]\w+:\ \S | Undefined\ symbols\ for | The\ connection\ to\ the\ server
    | (?:Cannot|Can't|Could\ not|Couldn't|Unable\ to|Failed\ to)\ [a-z] | (?:Got\ p|P)ermission\ denied
    | (?:Unexpected|Unhandled|Uncaught|Build|Connection|Syntax)\ (?:error|exception):\ \S
    | Access\ denied | No\ module\ named | Host\ key\ verification\ failed | Execution\ failed\ for
    | '[^']+'\ (?:is\ not\ recognized|不是内部) | go:\ .*(?:requires|not\ found|missing|invalid)
    | {_SPEAKER}(?::\ |：)(?!\ )(?:[^:：]{{1,200}}+[:：]\ ?){{0,4}}(?:\*\*\*\ )?
      (?:{_TROUBLE}|[^\s，。]{{0,12}}(?:{"|".join(CHINESE_HINTS)}))
    | (?:无法|找不到|未找到)[^。]*$ | [^\s，。:：\#*>|/"'-]{{1,20}}(?:失败|异常|错误|超时)[:：]\ ?\S
    """
)
# The state of a pod, in a table or a description.
POD_STATE = re.compile(
    r"(?:(?:\S+ +){1,2}\d+/\d+ +(?:Init:)?|Reason: +)?"
    r"(\w+BackOff|ErrImage\w+|OOMKilled|CreateContainer\w*Error)(?:  |$)"
)
# Source code, and a line that only names the command whose own error is on another.
NOT_AN_ERROR = re.compile(
    r"(?:[{(\[]|=>|[\w)\]>\"'],|[)\]\"'];|\*/)$|^\w+: [\w.\[\]]+(?:;$| [=|] )"
    r"|^Error: Command failed: |^\S*CalledProcessError"
)
