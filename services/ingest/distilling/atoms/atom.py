"""An atom as merging sees it, whether it is stored or is about to be."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from teamlore.db.atom_terms import term_keys
from teamlore.v1.asset_pb2 import STATE_ACTIVE, STATE_CANDIDATE, STATE_SUPERSEDED, Asset, State


class Saying(NamedTuple):
    """One time at which an atom was said."""

    time: int
    thread_id: int = 0
    position: int = 0
    turn: str = ""

    def precedes(self, other: "Saying") -> bool:
        """At the same time, only one conversation has an order."""
        if self.time == other.time and self.thread_id == other.thread_id:
            return self.position < other.position
        return self.time < other.time


@dataclass(eq=False)
class Atom:
    asset: Asset
    shelf: str  # its owner, team, scope and labels
    readers: bytes  # an Access message
    sayings: list[Saying]  # its own, then its repeats
    id: str = ""
    state: State.ValueType = STATE_ACTIVE
    superseded_at: int = 0
    changed_at: int = 0
    is_held: bool = False  # it waits for a reviewer
    is_protected: bool = False
    is_rewritable: bool = True
    is_news: bool = True  # it has yet to be stored with these words
    is_witnessed: bool = True  # a person or a tool said it, and not only a model, which may be echoing memory

    @cached_property
    def keys(self) -> list[int]:
        return term_keys(self.shelf, self.asset.text)

    @property
    def is_current(self) -> bool:
        return self.state in (STATE_ACTIVE, STATE_CANDIDATE)

    @property
    def is_history(self) -> bool:
        """A later statement took its place."""
        return self.state == STATE_SUPERSEDED and bool(self.superseded_at)

    @property
    def was_withdrawn(self) -> bool:
        """By a person."""
        return not (self.is_current or self.is_history or self.is_rewritable)
