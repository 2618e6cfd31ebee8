"""Runs parsers in a process of their own.

There they hold up no request, and a file that crashes or hangs one fails alone.
"""

import asyncio
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import ParamSpec, TypeVar

from teamlore.errors import unavailable
from teamlore.worker_process import set_up, within_time

P = ParamSpec("P")
T = TypeVar("T")

# Inherited by the process that tidies up after a kill, which would write plain text into the JSON log.
sys.warnoptions.append("ignore:resource_tracker")


class Worker:
    """It starts when it is first needed."""

    def __init__(self, job: str = "the code analysis", seconds: int = 600, memory: int = 0) -> None:
        """`seconds` limits each piece of work, and `memory`, if given, the process's bytes."""
        self._job, self._seconds, self._memory = job, seconds, memory
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._turn:  # work that waited in the pool would fail with it
            self._pool = self._pool or _new_pool(self._memory)
            try:
                running = self._pool.submit(within_time, self._seconds, work, args, kwargs)
            except BrokenProcessPool:  # it ended during earlier work, or while it was idle
                self._pool = _new_pool(self._memory)
                running = self._pool.submit(within_time, self._seconds, work, args, kwargs)
            try:
                return await asyncio.wrap_future(running)
            except BrokenProcessPool:
                raise unavailable(f"{self._job} crashed, or ran out of memory or time") from None

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)


def _new_pool(memory: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), initializer=set_up, initargs=(memory,)
    )
