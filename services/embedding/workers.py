"""Runs an encoder off the event loop, queries ahead of bulk work."""

import asyncio
import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from teamlore.pacing import has_urgent_calls, paced
from teamlore.services.embedding.cores import usable_cores
from teamlore.services.embedding.encoder import Encoder

_BULK_NICENESS = 5  # yields to requests, yet still gets on when the machine is busy


class Workers:
    """Queries have threads of their own, so they never queue behind bulk work."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._cores = usable_cores()
        self._queries = ThreadPoolExecutor(self._cores, "embed-query")
        self._bulk = ThreadPoolExecutor(self._cores, "embed-bulk", _lower_priority)
        # A lower priority is not enough: with every core busy, a search takes twice as long.
        self._bulk_beside_queries = ThreadPoolExecutor(max(self._cores - 1, 1), "embed-bulk", _lower_priority)

    async def embed(self, texts: Sequence[str], bulk: bool) -> bytes:
        vectors = np.empty((len(texts), self.encoder.dimensions), "<f4")
        waiting = deque(enumerate(texts))

        def taken() -> Iterator[tuple[int, str]]:
            with suppress(IndexError):
                while True:
                    yield waiting.popleft()

        def work() -> None:
            for row, text in paced(taken()) if bulk else taken():
                vectors[row] = self.encoder.encode([text])[0]

        run = asyncio.get_running_loop().run_in_executor
        try:
            if bulk:
                pool = self._bulk_beside_queries if has_urgent_calls() else self._bulk
                await asyncio.gather(*(run(pool, work) for _ in range(min(self._cores, len(texts)))))
            else:
                await run(self._queries, work)
        finally:
            waiting.clear()  # after a cancellation, the threads find nothing left to do
        return vectors.tobytes()

    def close(self) -> None:
        for pool in (self._queries, self._bulk, self._bulk_beside_queries):
            pool.shutdown(wait=False)


def _lower_priority() -> None:
    # Only on Linux does this apply to one thread, not the process. A sandbox may forbid it.
    if sys.platform == "linux":
        with suppress(PermissionError):
            os.nice(_BULK_NICENESS)
