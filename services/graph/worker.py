"""Runs redaction and analysis in a process of their own.

There they hold up no request, and a file that crashes or hangs a parser fails only its own sync.
"""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, ParamSpec, TypeVar

from teamlore.errors import unavailable

P = ParamSpec("P")
T = TypeVar("T")

STEP_SECONDS = 600


class Worker:
    """It starts when it is first needed."""

    def __init__(self) -> None:
        self._pool = _new_pool()
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._turn:  # work that waited in the pool would fail with it
            try:
                running = self._pool.submit(_within_time, work, args, kwargs)
            except BrokenProcessPool:  # it ended during earlier work, or while it was idle
                self._pool = _new_pool()
                running = self._pool.submit(_within_time, work, args, kwargs)
            try:
                return await asyncio.wrap_future(running)
            except BrokenProcessPool:
                raise unavailable("the code analysis crashed, or ran out of memory or time") from None

    def stop(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_follow_server)


def _follow_server() -> None:
    def end_with_it() -> None:
        server = multiprocessing.parent_process()
        assert server
        server.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to both, and the server drains first
    threading.Thread(target=end_with_it, daemon=True).start()


def _within_time(work: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    signal.alarm(STEP_SECONDS)  # it ends the process, even inside a parser
    try:
        return work(*args, **kwargs)
    finally:
        signal.alarm(0)
