"""The worker's own side. It is apart from `Worker` so that the process starts without loading asyncio."""

import gc
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def set_up(memory: int) -> None:
    def end_with_server() -> None:
        server = multiprocessing.parent_process()
        assert server
        server.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to both, and the server drains first
    threading.Thread(target=end_with_server, daemon=True).start()
    if memory and sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    gc.set_threshold(50_000)  # imports and analysis make many objects, and little garbage in cycles


def within_time(seconds: int, work: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    signal.alarm(seconds)  # it ends the process, even inside a parser
    try:
        return work(*args, **kwargs)
    finally:
        signal.alarm(0)
