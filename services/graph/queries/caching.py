"""Keeps what is worked out from a snapshot for as long as the snapshot is in memory."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from teamlore.services.graph.snapshot import Snapshot

T = TypeVar("T")


class PerSnapshot(Generic[T]):
    """`build` runs once, off the event loop. What it returns must not hold the snapshot."""

    def __init__(self, build: Callable[[Snapshot], T]) -> None:
        self._build = build
        self._built: WeakKeyDictionary[Snapshot, asyncio.Future[T]] = WeakKeyDictionary()

    async def __call__(self, snapshot: Snapshot) -> T:
        if snapshot not in self._built:
            self._built[snapshot] = asyncio.get_running_loop().run_in_executor(None, self._build, snapshot)
        return await asyncio.shield(self._built[snapshot])  # other requests wait for the same one
