"""Sets the interpreter up for analysis."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Enough for a chain of 100,000 aliases, in about 200 MB.
MAX_FRAMES = 1_000_000
_lock = threading.RLock()


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Lets analysis follow a chain of aliases to its end, and pauses the collector, which would find nothing.

    Giving up at a depth would make a remembered result depend on where it was first asked for. Calls between
    Python functions use the heap, so this is safe for code that never recurses through C: no recursion
    inside a generator, `map` or a sort key, and no decoding of nested input.
    """
    with _lock:
        limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(MAX_FRAMES)
        gc.disable()
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            if collecting:
                gc.enable()
