"""Chooses the few habits that a persona has room for."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from teamlore.services.ingest.distilling.summaries.habits import Holder, holder_of
from teamlore.services.ingest.distilling.summaries.shelves import Atom
from teamlore.terms import major_terms

FEWEST, MOST = 2, 8
MOST_LENGTH = 800


@dataclass
class _Habit:
    atoms: list[Atom] = field(default_factory=list)  # they say the same, and the first gives the words
    support: int = 0
    is_disputed: bool = False

    @property
    def is_teams(self) -> bool:
        people = {each.row.owner_id for each in self.atoms if each.row.owner_id.startswith("usr-")}
        return len(people) > 1 or any(holder_of(each.asset) == Holder.TEAM for each in self.atoms)


def choose_habits(supported: Iterable[tuple[Atom, int]], *, of_team: bool) -> list[Atom]:
    """The best supported first, and of equals the last said. Empty if they are too few for a persona."""
    found: list[_Habit] = []
    for atom, support in sorted(
        supported, key=lambda each: (-each[1], -each[0].row.said_at, each[0].row.number)
    ):
        same = next(
            (each for each in found if major_terms(each.atoms[0].asset.text) == major_terms(atom.asset.text)),
            None,
        )
        if same is None:
            found.append(same := _Habit())
        same.atoms.append(atom)
        same.support += support
    chosen: list[Atom] = []
    room = MOST_LENGTH
    for habit in sorted(found, key=lambda each: -each.support):
        length = len(habit.atoms[0].asset.text)
        if (
            not habit.is_disputed
            and (habit.is_teams or not of_team)
            and length <= room
            and len(chosen) < MOST
        ):
            chosen.append(habit.atoms[0])
            room -= length
    return chosen if len(chosen) >= FEWEST else []
