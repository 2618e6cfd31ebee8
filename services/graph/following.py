"""How other parts of the service keep up with a branch's code."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from teamlore.services.graph.attempts import Target
from teamlore.services.graph.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Switch:
    target: Target
    # What the branch had. A new branch starts from the default one, and a new graph from nothing.
    before: Snapshot | None
    before_branch: str
    after: Snapshot


def changed_paths(before: Snapshot | None, after: Snapshot) -> set[str]:
    """Added, edited and removed."""
    old, new = before.listing if before else {}, after.listing
    edited = {path for path in old.keys() & new.keys() if old[path].file_key != new[path].file_key}
    return edited | (old.keys() ^ new.keys())


# It works out what follows from a switch, and returns what to write in the same transaction.
Writing = Callable[[Connection], None]
