"""Finds the lines of a tool's output that report an error."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial

from teamlore.failures import wording
from teamlore.failures.signatures import ANSI, signature

MOST_ERRORS = 20
_LONGEST_LINE = 500
_MOST_READ = 400  # error lines, so that a log of nothing else stays cheap
_STRETCH = 1000  # characters, on either side of an exception, in which its stack is looked for
_MOST_WRAPPINGS = 3
_LAST_LINES, _EDGE = 4, 2000  # of a failed command, and in how many characters

_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{"]|"(?:[^"\\\n]|\\.){0,2000}+(?:"\s*$|(?<!")[^"]))')
_JSON_LINE = re.compile(r'\[?\{"|\s*"(?:std(?:out|err)|output|text)": "|"[^"].*(?:\\n|"$)')
_JSON_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"?(\s*+:\s*+)?')
_FAILED_JSON = re.compile(r'"(?:level|severity|status)": ?"(?i:error|fatal)"|"errors?": ?\[?\s*\{')


def error_lines(output: str) -> list[str]:
    """The distinct errors that an output reports: the first and last few, if there are many.

    Each line is found again if it is given as an output of its own, so it can be sent in the output's place.
    """
    return recognised_errors(output) or _last_words(output)


def recognised_errors(output: str) -> list[str]:
    return first_and_last(_reported(output, _MOST_WRAPPINGS), MOST_ERRORS)


def first_and_last(lines: Iterable[str], most: int) -> list[str]:
    """One line for each signature. Of too many, a cause tends to come first and a summary last."""
    distinct: dict[str, str] = {}
    for line in _ends(list(dict.fromkeys(lines)), _MOST_READ):
        distinct.setdefault(signature(line), line)
    return _ends([line for signed, line in distinct.items() if signed], most)


def _last_words(output: str) -> list[str]:
    """A tool may word its error in any way, but says it last. They are labelled, to be found again."""
    head, tail = (ANSI.sub("", part).replace("\r", "\n") for part in (output[:_EDGE], output[-_EDGE:]))
    lines = [line.strip() for line in tail.split("\n") if len(line.split()) > 2 or not line.isascii()]
    if not any(map(wording.FAILED_RUN.fullmatch, [*head.split("\n")[:_LAST_LINES], *lines[-1:]])):
        return []
    last = [line for line in lines if not wording.FAILED_RUN.fullmatch(line)][-_LAST_LINES:]
    return recognised_errors("\n".join(f"Error: {line}" for line in last if not line.startswith("Wall time")))


def _ends(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else lines[: most // 2] + lines[-most // 2 :]


def _reported(output: str, wrappings: int) -> Iterator[str]:
    if "\x1b" in output:
        output = ANSI.sub("", output)
    if wrappings and _JSON_START.match(output):
        yield from _reported("\n".join(_unwrapped(output)), wrappings - 1)
        return
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    first_hunk = output.find("\n@@ -")

    @cache
    def is_by_a_stack(stretch: int) -> bool:
        return wording.STACK.search(output, (stretch - 1) * _STRETCH, (stretch + 2) * _STRETCH) is not None

    for start, end in _hinted_lines(output):
        line = output[start : min(end, start + _LONGEST_LINE)]
        if wrappings and _JSON_LINE.match(line):
            yield from _reported("\n".join(_unwrapped(output[start:end])), wrappings - 1)
        elif 0 <= first_hunk < start and line[0] in " +-":
            continue
        elif error := _error_in(line, partial(is_by_a_stack, start // _STRETCH)):
            if error.endswith(":"):  # the message is on the next line
                following = output[end : end + _LONGEST_LINE].strip().partition("\n")[0]
                error = _error_in(f"{error} {following}"[:_LONGEST_LINE]) or error
            yield error


def _hinted_lines(output: str) -> list[tuple[int, int]]:
    """Where the lines that hold a hint start and end."""
    lowered = output.replace("İ", "i").lower() + "\n"  # the one letter that would grow
    found = set()
    for hint in wording.HINTS if output.isascii() else wording.HINTS + wording.CHINESE_HINTS:
        place = lowered.find(hint)
        while place >= 0:
            end = lowered.find("\n", place)
            found.add((lowered.rfind("\n", 0, place) + 1, end))
            place = lowered.find(hint, end)
    return sorted(found)


def _error_in(line: str, is_by_a_stack: Callable[[], bool] = bool) -> str:
    if "<" in line:
        line = wording.TAG.sub("", line)
    at_margin, line = not line[:1].isspace(), line.strip()
    while prefix := wording.PREFIX.match(line):
        line, at_margin = line[prefix.end() :], True
    if wording.RAISED.match(line):
        is_error = at_margin or is_by_a_stack()
    else:
        is_error = bool(wording.LABELLED.match(line) or (at_margin and wording.WORDED.match(line)))
    if is_error:
        return "" if wording.NOT_AN_ERROR.search(line) else line
    state = wording.POD_STATE.match(line)
    return state[1] if state else ""


def _unwrapped(wrapped: str) -> Iterator[str]:
    """Line by line, the strings of JSON that may be cut short. Those that it calls errors are labelled so."""
    is_one_value = wrapped.rstrip()[-1:] in "}]" and "\n{" not in wrapped
    for value in [wrapped] if is_one_value else wrapped.split("\n"):
        if not value.lstrip().startswith(("{", "[", '"')):
            yield value
            continue
        labelled = ("error", "errormessage", *(("message", "msg") if _FAILED_JSON.search(value) else ()))
        key, key_end = "", 0
        for string in _JSON_STRING.finditer(value):
            text = string[1]
            if string[2]:
                key, key_end = text.lower(), string.end()
                continue
            if "\\" in text:
                with suppress(ValueError):
                    text = json.loads(f'"{text}"', strict=False).encode(errors="replace").decode()
            is_message = key in labelled and string.start() == key_end and "\n" not in text
            yield f"Error: {text}" if is_message and text and not _error_in(text[:_LONGEST_LINE]) else text
