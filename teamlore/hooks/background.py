"""Work that goes on after the hook has answered, in a process that the client neither waits for nor ends."""

import json
import os
import select
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from teamlore.errors import TeamloreError, unavailable
from teamlore.hooks.link import Link


def cause_of(error: Exception) -> str:
    """The words of an error that is not ours could quote the user."""
    if isinstance(error, TeamloreError):
        return error.message
    return f"the hook failed with {type(error).__name__}"


def in_background(link: Link, work: Callable[[], None]) -> None:
    if os.fork():
        return
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        work()
    except Exception as error:
        link.note_failure(cause_of(error))
    finally:
        os._exit(0)


def if_quick(link: Link, ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Waits only briefly. The call still has its whole time, so a server that is back but slow is noticed."""
    reading, writing = os.pipe()

    def work() -> None:
        os.close(reading)
        reply = json.dumps(ask())
        with suppress(BrokenPipeError), os.fdopen(writing, "w", closefd=False) as pipe:
            pipe.write(reply)

    in_background(link, work)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        if select.select([pipe], [], [], link.short_wait)[0] and (reply := pipe.read()):
            return dict(json.loads(reply))
    raise unavailable((link.outage() or {}).get("cause", "the server is slow"))
