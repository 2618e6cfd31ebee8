"""aider's `.aider.chat.history.md`.

aider ends each line of its own, `#### ` for the user and `> ` for tools, with two spaces, and puts blank
lines around the model's words. That tells them from the model's own headings and quotes.
"""

import re
from collections.abc import Iterator
from typing import IO

from teamlore.services.ingest.formats.fields import Json
from teamlore.services.ingest.formats.history import History
from teamlore.services.ingest.formats.keys import Chain, digest
from teamlore.services.ingest.formats.records import NOT_UTF8, Record, Records, is_utf8, lines
from teamlore.services.ingest.formats.source import Source
from teamlore.v1.ingest_pb2 import Problem

_HEADER = re.compile(r"# aider chat started at (\d{4}-.{5,30})")
_OWN_LINE = re.compile(r"^(?:####|>) .*  $", re.MULTILINE)
_STATUS_LINE = re.compile(r"^> (?:Tokens: \d|Applied edit to |Aider v\d).*  $", re.MULTILINE)
_USER_MARK = re.compile(r"####(?:[ \xa0]|$)")
_TOOL_MARK = re.compile(r">(?:[ \xa0]|$)")
_FENCE = "```"
_LONGEST_BLOCK = 2_000_000

_COMMAND = re.compile(r"(/[a-z][\w-]*(?=\s|$)|!)\s*(.*)", re.DOTALL)
_ASKING_COMMANDS = ("/ask", "/code", "/architect", "/context")
_ACTING_COMMANDS = ("/run", "!", "/test", "/lint", "/git", "/commit", "/undo")
_LINT_REPORT = "# Fix any errors below"
# Other text that aider sends in the user's name.
_NOT_TYPED = ("I ran this command:", "# Question: ", "<blank>")
_NOISE = ("Tokens: ", "Cost: ", "You can use /undo", "^C ")
_FAILURE = re.compile(
    r"^(?:# Fix any errors below|The LLM did not conform|Failed to apply edit|FAILED )", re.MULTILINE
)


def recognises(head: str) -> bool:
    if "aider chat started at" in head:
        fenced = False
        for line in head.splitlines():
            fenced ^= line.startswith(_FENCE)
            if not fenced and _HEADER.match(line):
                return True
    return len(_STATUS_LINE.findall(head)) > 2


def blocks(text: IO[str], head: str) -> Records:
    """Yields runs of lines as `{"by": "header" | "user" | "tool" | "model", "text": ...}`."""
    # An editor may have trimmed the two spaces.
    splitter = _Splitter(marked=bool(_OWN_LINE.search(head)))
    for numbered in lines(text):
        if isinstance(numbered, Problem):
            yield numbered
            continue
        place, line = numbered
        if not is_utf8(line):
            yield Problem(place=place, message=NOT_UTF8)
        yield from splitter.add(place, line)
    yield from splitter.flush()


class _Splitter:
    def __init__(self, *, marked: bool) -> None:
        self._marked = marked
        # A file that was trimmed can begin in the middle of anything, most often of tool output.
        self._by = "tool"
        self._place, self._previous = "line 1", ""
        self._lines: list[str] = []
        self._size = 0
        self._fenced = False

    def add(self, place: str, written: str) -> Iterator[Record]:
        line = written.removesuffix("\n")
        # A half-written last line lacks its two spaces, so its author cannot be told yet.
        if self._marked and line == written and line.startswith(("#", ">")) and not line.endswith("  "):
            return
        by = self._author(line)
        if self._marked and (self._by, by) == ("user", "model") and line.strip():
            # No blank line follows, so that was a heading of the model's.
            self._by, self._lines = by, [f"#### {heading}" for heading in self._lines]
        if by != self._by or by == "header" or self._size > _LONGEST_BLOCK:
            yield from self.flush()
            self._by, self._place, self._fenced = by, place, False
        self._previous = line
        self._fenced ^= by == "model" and line.startswith(_FENCE)
        if by == "user":
            line = line[len("#### ") :].rstrip()
        elif by == "tool":
            line = (line[len("> ") :] if _TOOL_MARK.match(line) else line).rstrip()
        self._lines.append(line)
        self._size += len(written)

    def flush(self) -> Iterator[Record]:
        if text := "\n".join(self._lines).strip():
            yield Record(self._place, {"by": self._by, "text": text})
        self._lines, self._size = [], 0

    def _author(self, line: str) -> str:
        if _HEADER.match(line):
            return "header"
        is_own = line.endswith("  ") if self._marked else not self._fenced
        within_prose = self._marked and self._by == "model" and bool(self._previous.strip())
        if is_own and not within_prose and _USER_MARK.match(line):
            return "user"
        if _TOOL_MARK.match(line):
            follows_own = self._by in ("user", "tool")
            if (is_own and not within_prose) or follows_own or line.startswith("> Tokens: "):
                return "tool"
        # Only the first line of a long tool message has the mark, and only its last the two spaces.
        if self._marked and self._by == "tool" and (line or not self._previous.endswith("  ")):
            return "tool"
        return "model"


class Aider(History):
    format = "aider"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._keys = Chain("")
        # Words that aider will repeat as if the user had typed them.
        self._echo = ""
        self._keeps_output = False
        # The id of the command whose output comes next.
        self._command = ""

    def take(self, record: Json, at: Record) -> None:
        by, text = record["by"], record["text"]
        if by == "header":
            self.end_turn()
            started = text.removeprefix("# aider chat started at ")
            self._begin(started)
            self.set_time(started)
        elif by == "tool":
            self._output(text)
        else:
            if not self.setting.session:
                self._begin(digest(text))
            (self._user if by == "user" else self._model)(text)

    def _begin(self, name: str) -> None:
        self.setting.session, self._keys = f"aider {name}", Chain(name)
        self._echo, self._keeps_output = "", False

    def _user(self, text: str) -> None:
        echo, self._echo = self._echo, ""
        self._keeps_output, self._command = False, ""
        if text.split() == echo.split() or text.startswith(_NOT_TYPED):
            return
        if text.startswith(_LINT_REPORT):
            self._report("lint", text)
        elif not (command := _COMMAND.match(text)):
            self.prompt(self._keys.next(text), text)
        elif command[1] in _ASKING_COMMANDS:
            self._echo = command[2]
            self.prompt(self._keys.next(command[2]), command[2])
        elif command[1] in _ACTING_COMMANDS:
            self._command = self._keys.next(text)
            self.call(self._command, command[1], command[2], self._command)
            self._keeps_output = True

    def _model(self, text: str) -> None:
        words, edits = _split_edits(text)
        self.end_turn()
        self.say(self._keys.next(), words)
        for edit in edits:
            self.call(self._keys.next(), "edit", edit, None)
        # An architect's reply is handed to the editing model as a user turn.
        self._echo, self._keeps_output, self._command = text, True, ""

    def _output(self, text: str) -> None:
        text = "\n".join(line for line in text.split("\n") if not line.startswith(_NOISE)).strip()
        if not text or not self._keeps_output:
            return
        if self._command:
            self.answer(self._command, text, failed=bool(_FAILURE.search(text)))
            self._command = ""
        else:
            self._report("aider", text)

    def _report(self, name: str, text: str) -> None:
        key = self._keys.next()
        self.call(key, name, "", key)
        self.answer(key, text, failed=bool(_FAILURE.search(text)))


def _split_edits(reply: str) -> tuple[str, list[str]]:
    """Takes the SEARCH/REPLACE blocks, with their file names and fences, out of a reply."""
    words: list[str] = []
    edits: list[list[str]] = []
    inside = just_ended = False
    for line in reply.split("\n"):
        if inside:
            edits[-1].append(line)
            just_ended = line.startswith(">>>>>") and "REPLACE" in line
            inside = not just_ended
        elif line.startswith("<<<<<") and "SEARCH" in line:
            # The file name and the fence come in either order, each one word on its line.
            opening = [words.pop() for _ in range(2) if words and len(words[-1].split()) == 1]
            edits.append([*(name for name in opening if not name.startswith(_FENCE)), line])
            inside = True
        elif just_ended and line.startswith(_FENCE):
            just_ended = False
        elif line.strip() or (words and words[-1].strip()) or not edits:
            words.append(line)
            just_ended = just_ended and not line.strip()
    return "\n".join(words), ["\n".join(edit) for edit in edits]
