"""`teamlore hook`. A client waits for it, so it loads only what the event needs, and always ends in time."""

import fcntl
import json
import os
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from teamlore.hooks.background import cause_of, in_background
from teamlore.hooks.events import Answer, Event, Kind
from teamlore.hooks.link import COMMAND_SECONDS, Link
from teamlore.hooks.paths import MOST_PATHS, paths_in
from teamlore.hooks.proxied import is_proxied
from teamlore.hooks.sessions import State, state_of
from teamlore.transcripts import is_command, recalls_memory, typed, unquoted

_SWITCH = re.compile(r"mem:(on|off)\b", re.IGNORECASE)
_INPUT_LIMIT = 64_000_000
# After a hang, tool results are let by for this long. A prompt always tries.
_REST_SECONDS = 30


def main(client: str, folder: str) -> NoReturn:
    link = None
    with suppress(OSError, TypeError):
        link = Link.of(Path(folder))
    if not link:
        print("teamlore: this client is not connected; run `teamlore connect`", file=sys.stderr)
        sys.exit(client == "mcp")
    link.enter()
    if client == "mcp":
        options = [f"--{name}={value}" for name, value in link.acting.items()]
        os.execv(sys.executable, [sys.executable, "-P", "-E", "-m", "teamlore", "mcp", *options])
    _Hook(link).run()


class _Hook:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._start, self._seconds = time.monotonic(), link.timeout
        self._event = Event(link.client, {})
        self._unanswered = ""  # what to reply if the prompt is a command, and it fails
        self._ending = threading.Lock()

    def run(self) -> NoReturn:
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            answer = self._answer()
        except Exception as error:  # nothing may stop the agent
            self._fail(cause_of(error))
        self._ending.acquire()
        self._end(answer)

    def _watch(self) -> None:
        """In a thread, since no signal ends a look-up of the server's name."""
        time.sleep(self._link.timeout)
        time.sleep(self._seconds - self._link.timeout)
        self._fail(f"no answer within {self._seconds:g} s")

    def _answer(self) -> Answer:
        link = self._link
        payload = json.loads(sys.stdin.buffer.read(_INPUT_LIMIT).decode("utf-8-sig", "replace"))
        event = self._event = Event(link.client, payload)
        if event.is_for_another_client or (event.subagent and event.kind != Kind.TOOL):
            return Answer()
        if is_proxied(link, event):
            with state_of(link, event.session) as state:
                state.since = event.time
            return Answer()

        prompt = typed(unquoted(event.text("prompt"))) if event.kind == Kind.PROMPT else ""
        if is_command(prompt):
            return Answer(reply=self._command(prompt))
        errors = _errors(event)
        paths = paths_in(event, prompt, *errors)
        with state_of(link, event.session) as state:
            _note(state, event, paths)
        self._capture(state)

        is_owed = state.is_compacted and event.takes_memory and not event.subagent
        if not prompt and (not (errors or is_owed) or link.seconds_since_hang() < _REST_SECONDS):
            return Answer()
        from teamlore.hooks.recalling import recall

        return Answer(memory=recall(link, event, state, prompt, errors))

    def _command(self, prompt: str) -> str:
        link, event = self._link, self._event
        self._seconds += COMMAND_SECONDS
        self._unanswered = "Teamlore did not answer, and nothing was sent to the model"
        switch = found[1].lower() if (found := _SWITCH.match(prompt)) else ""
        with state_of(link, event.session) as state:
            state.prompts += 1
            if switch == "off":  # at once, since it must hold without the server
                state.off = state.owes_off = True
                self._unanswered = "This session's turns are not kept. The server will be told later"
        from teamlore.hooks.commands import answer_command

        reply = answer_command(link, event, state, prompt)
        if switch:
            with state_of(link, event.session) as state:
                state.owes_off = False
                if switch == "on" and state.off:  # the transcript still holds what was said meanwhile
                    state.off, state.since = False, event.time
        return reply

    def _capture(self, state: State) -> None:
        link, event = self._link, self._event
        # Cursor's transcript lacks tool results, so its turns are gathered as they happen.
        is_gathered = event.client == "cursor" and event.kind in (Kind.PROMPT, Kind.TOOL)
        reads = (
            event.kind == Kind.END or is_gathered or (event.kind == Kind.PROMPT and event.lacks_transcript)
        )
        sends = event.kind == Kind.END or (event.kind == Kind.PROMPT and any(link.outbox.glob("*.json")))

        def work() -> None:
            if reads:
                with (link.folder / "capturing.lock").open("w") as lock:
                    fcntl.flock(
                        lock, fcntl.LOCK_EX
                    )  # before the slow import, so that events keep their order
                    from teamlore.hooks.capturing import capture

                    capture(link, event, state.prompts)
            if sends:
                from teamlore.hooks import outbox

                outbox.send(link)

        if reads or sends:
            in_background(link, work)

    def _fail(self, cause: str) -> NoReturn:
        self._ending.acquire()
        answer = Answer(reply=f"{self._unanswered} ({cause}).") if self._unanswered else Answer()
        # A disk that hangs must not hold the agent either.
        threading.Timer(1, self._end, [answer]).start()
        with suppress(OSError):
            since = self._link.note_failure(cause, time.monotonic() - self._start)
            if self._event.kind == Kind.PROMPT and not self._unanswered:
                with state_of(self._link, self._event.session) as state:
                    if state.told_of_outage != since:
                        answer = Answer(warning=f"Teamlore gave no memory: {cause}. See `teamlore connect`.")
                    state.told_of_outage = since
        self._end(answer)

    def _end(self, answer: Answer) -> NoReturn:
        try:
            sys.stdout.write(self._event.written(answer))
            sys.stdout.flush()
        finally:
            os._exit(0)


def _errors(event: Event) -> list[str]:
    if event.kind != Kind.TOOL or recalls_memory(event.text("tool_name"), event.tool_arguments):
        return []
    from teamlore.failures.lines import error_lines

    return error_lines(event.tool_output)


def _note(state: State, event: Event, paths: list[str]) -> None:
    state.paths = [*(path for path in state.paths if path not in paths), *paths][-MOST_PATHS:]
    if event.kind == Kind.PROMPT:
        state.prompts += 1
        if state.start != state.end:
            state.start, state.captured = state.end, []
    elif event.kind == Kind.COMPACTED:
        state.shown, state.is_compacted = [], True
    elif event.kind == Kind.CLEARED:
        state.needs_sync, state.paths = state.prompts > 0, []
