"""When to stop waiting for distilling."""

import time

from teamlore.v1.distill_pb2 import DistillStatus

# How long it may go without getting further.
PATIENCE_SECONDS = 600
PATIENCE_WHILE_FAILING_SECONDS = 60


class Patience:
    def __init__(self) -> None:
        self._state: tuple[int, ...] = ()
        self._since = time.monotonic()

    def lasts(self, status: DistillStatus) -> bool:
        """A conversation that is given up on is no progress, or a dead model would be waited out for each."""
        state = (status.pending + status.failed, status.tasks, status.made.atoms, status.made.scenarios)
        if state != self._state:
            self._state, self._since = state, time.monotonic()
        most = PATIENCE_WHILE_FAILING_SECONDS if status.retrying else PATIENCE_SECONDS
        return not status.settled and time.monotonic() - self._since < most
