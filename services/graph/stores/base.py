"""The one interface to a graph store. Traversals are written above it."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from teamlore.errors import TeamloreError
from teamlore.services.graph.model import Edge, Symbol


class Step(NamedTuple):
    edges: list[Edge]  # in order
    is_cut: bool  # there are more, and which were left out is up to the store


class CopyMissing(TeamloreError):
    """The store does not hold all of the snapshot. Writing it again mends that."""

    def __init__(self) -> None:
        super().__init__("UNAVAILABLE", "the graph store has lost its copy of this graph; try again")


class GraphStore(Protocol):
    """Holds a whole copy of each snapshot's edges. It knows nothing of access, and SQL can refill it.

    A store that cannot answer raises UNAVAILABLE, and never answers with less.
    """

    name: str

    @property
    def ready(self) -> bool: ...

    async def start(self) -> None:
        """Returns at once, even if the store is down. It turns ready later."""

    async def stop(self) -> None: ...

    async def write(self, snapshot_id: str, symbols: Collection[Symbol], edges: bytes) -> None:
        """`edges` are packed, and both ends of each are among `symbols`. Writing again is harmless."""

    async def step(
        self,
        snapshot_id: str,
        symbol_ids: Collection[int],
        relations: Collection[int],
        *,
        backwards: bool,
        limit: int,
    ) -> Step:
        """The edges that leave these symbols, or with `backwards` those that reach them.

        Raises CopyMissing for a snapshot that it was not given, or has lost.
        """

    async def drop(self, snapshot_id: str) -> None:
        """Removes all of it, even if it was written in part or not at all."""
