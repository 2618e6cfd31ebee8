"""Chooses the few habits that a persona has room for."""

from collections.abc import Iterable
from dataclasses import dataclass

from teamlore.claims.relating import Relation, relate
from teamlore.claims.wording import Wording
from teamlore.services.ingest.distilling.summaries.habits import Holder, holder_of
from teamlore.services.ingest.distilling.summaries.shelves import Atom

FEWEST, MOST = 2, 8
MOST_LENGTH = 800


@dataclass
class _Habit:
    """Atoms that agree."""

    atom: Atom  # it gives the words
    wording: Wording
    owners: set[str]
    support: int
    is_stated_as_teams: bool
    said_at: int
    is_disputed: bool = False

    @property
    def is_teams(self) -> bool:
        """An agent repeats what it is told, so its say does not count."""
        return self.is_stated_as_teams or sum(each.startswith("usr-") for each in self.owners) > 1


def choose_habits(supported: Iterable[tuple[Atom, int]], *, of_team: bool) -> list[Atom]:
    """The best supported first, and of equals the last said. Empty if they are too few for a persona."""
    found: list[_Habit] = []
    for atom, support in sorted(supported, key=lambda each: (each[0].row.said_at, each[0].row.number)):
        is_teams = holder_of(atom.asset) == Holder.TEAM
        _add(
            found,
            _Habit(atom, Wording(atom.asset.text), {atom.row.owner_id}, support, is_teams, atom.row.said_at),
        )
    chosen: list[Atom] = []
    room = MOST_LENGTH
    for habit in sorted(found, key=lambda each: (-each.support, -each.said_at)):
        length = len(habit.atom.asset.text)
        if (
            not habit.is_disputed
            and (habit.is_teams or not of_team)
            and length <= room
            and len(chosen) < MOST
        ):
            chosen.append(habit.atom)
            room -= length
    return chosen if len(chosen) >= FEWEST else []


def _add(found: list[_Habit], new: _Habit) -> None:
    agreeing: list[tuple[_Habit, Relation]] = []
    for old in found:
        ours, theirs = old.wording.terms, new.wording.terms
        if 2 * len(ours & theirs) < min(len(ours), len(theirs)):
            continue
        relation = relate(old.wording, new.wording).relation
        if relation == Relation.CHANGES or (relation != Relation.UNRELATED and old.is_disputed):
            old.is_disputed = True
            new.is_disputed |= old.owners != new.owners  # else its speaker has changed their mind
        elif relation != Relation.UNRELATED:
            agreeing.append((old, relation))
    if agreeing:
        _merge(*agreeing[0], new)
    else:
        found.append(new)


def _merge(old: _Habit, relation: Relation, new: _Habit) -> None:
    """Of one person's words it takes the fullest, and of several people's only what they all say."""
    is_better = relation == (Relation.SAYS_MORE if old.owners == new.owners else Relation.SAYS_LESS)
    if (new.is_stated_as_teams, is_better) > (old.is_stated_as_teams, False):
        old.atom, old.wording, old.is_stated_as_teams = new.atom, new.wording, new.is_stated_as_teams
    old.owners |= new.owners
    old.support += new.support
    old.said_at, old.is_disputed = new.said_at, new.is_disputed
