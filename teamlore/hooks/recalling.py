"""Asks the server what the model should be told."""

import os
from functools import partial
from typing import Any

from teamlore.client.checkouts import branch_of, git_answer, repository_of
from teamlore.errors import unavailable
from teamlore.hooks import wire
from teamlore.hooks.background import if_quick
from teamlore.hooks.events import Event
from teamlore.hooks.link import Link
from teamlore.hooks.paths import within
from teamlore.hooks.sessions import State, state_of

_ANCHOR = "hook-"
_LONGEST_PROMPT = 100_000
# Clients put a hook's longer output in a file, and show the model only its start.
_MOST_BYTES = 9_500
_WARY_SECONDS = 15 * 60  # after a hang, for how long the wait is short


def situation_of(event: Event, state: State) -> dict[str, Any]:
    """An agent that steps out of its checkout is still working on that repository."""
    folder = event.directory
    if not folder or not (root := git_answer(folder, "rev-parse", "--show-toplevel")):
        return {"repository": state.repository}
    paths = within(root, [folder, *reversed(state.paths)])
    return {"repository": repository_of(folder), "branch": branch_of(folder), "paths": paths}


def recall(link: Link, event: Event, state: State, prompt: str, errors: list[str]) -> str:
    """The memory that the model lacks: what is new, and what a late reply or a compaction lost."""
    session = f"{event.session}/{event.subagent}" if event.subagent else event.session  # its own context
    half = _LONGEST_PROMPT // 2
    request = {
        "session": session,
        "wholeSession": True,
        "anchor": f"{_ANCHOR}{os.urandom(8).hex()}" if prompt or errors else "",
        "prompt": prompt if len(prompt) <= _LONGEST_PROMPT else f"{prompt[:half]}\n{prompt[-half:]}",
        "toolOutputs": errors,
    }
    ask = partial(_prepare_turn, link, event, state, request)
    reply = if_quick(link, ask) if link.seconds_since_hang() < _WARY_SECONDS else ask()
    with state_of(link, session) as state:
        lacking = [each for each in reply["injections"] if each["anchor"] not in state.shown]
        texts = _fitting([each["text"] for each in lacking])
        state.shown += [each["anchor"] for each in lacking]
        state.needs_sync = len(texts) < len(lacking) or (state.needs_sync and not prompt)
        state.is_compacted = False
        state.repository = reply["repository"]
        if prompt:
            if state.off:  # the transcript still holds what was said meanwhile
                state.since = event.time
            state.off, state.owes_off = not reply["captured"], False
    if reply["retrievalFailed"] and not texts:
        raise unavailable("the server cannot search")
    return "\n".join(texts)


def _prepare_turn(link: Link, event: Event, state: State, request: dict[str, Any]) -> dict[str, Any]:
    """The server's reply, and the `repository` that it was asked about."""
    sync = state.needs_sync and bool(request["prompt"])
    if (state.owes_off or sync) and not event.subagent:
        change = {"session": event.session, "sync": sync} | ({"captured": False} if state.owes_off else {})
        wire.call("SessionService/UpdateSession", change, link.acting, link.timeout)
    situation = situation_of(event, state)
    reply = wire.call(
        "SessionService/PrepareTurn", request | {"situation": situation}, link.acting, link.timeout
    )
    if not reply["retrievalFailed"]:
        link.note_success()
    return reply | {"repository": situation["repository"]}


def _fitting(texts: list[str]) -> list[str]:
    """The newest, then the first, which has what is bound, then the others from the newest."""
    kept: set[int] = set()
    room = _MOST_BYTES
    for index in [len(texts) - 1, 0, *reversed(range(len(texts)))] if texts else ():
        size = len(texts[index].encode()) + 1
        if index not in kept and (size <= room or not kept):
            kept.add(index)
            room -= size
    return [texts[index] for index in sorted(kept)]
