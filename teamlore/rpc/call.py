"""What a handler knows about the call that it serves."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field

from teamlore.db.journal import Record
from teamlore.rpc.metadata import Metadata
from teamlore.v1.auth_pb2 import Principal

# In event-loop time. Calls that a handler makes inherit it.
deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


def seconds_left(at_most: float) -> float:
    end = deadline.get()
    return at_most if end is None else min(at_most, end - asyncio.get_running_loop().time())


@dataclass(frozen=True, slots=True)
class Call:
    principal: Principal  # empty, and so allowed nothing, in an internal method
    credentials: Metadata
    # Rows to append, such as a receipt. They are stored before the reply leaves, or it does not.
    records: list[Record] = field(default_factory=list)

    @property
    def as_caller(self) -> tuple[tuple[str, str], ...]:
        """The metadata for calling another public method on the caller's behalf."""
        return tuple(self.credentials.items())
