"""Puts each atom with those about the same work. Nothing that has a scenario is ever moved."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

FEWEST, MOST = 3, 12  # atoms in a scenario
NEIGHBOURS = 10
CUE_HOLDERS = (
    24  # only a cue's newest holders are kept, so that finding neighbours costs the same in any store
)

_BY_WORDS, _BY_PATH, _BY_TASK = 0.5, 0.12, 0.06
_WITH_SUBJECT, _WITHOUT_SUBJECT, _BY_WORDS_ALONE = 0.3, 0.36, 0.08


@dataclass(frozen=True)
class Traits:
    """An atom as it is compared. Words, paths and tasks are digests, which differ from shelf to shelf."""

    number: int
    words: frozenset[int]
    paths: frozenset[int]
    tasks: frozenset[int]
    vector: NDArray[np.float32] | None = None
    chance: float = 0  # the cosine of unrelated texts in its script

    @property
    def cues(self) -> frozenset[int]:
        return self.words | self.paths | self.tasks


def neighbours(atom: Traits, holders: Mapping[int, Sequence[int]]) -> list[int]:
    """The atoms that share the most with it. A cue that few hold counts for more."""
    scores: dict[int, float] = {}
    for cue in atom.cues:
        for other in holders.get(cue, ()):
            scores[other] = scores.get(other, 0) + 1 / sqrt(len(holders[cue]))
    scores.pop(atom.number, None)
    return sorted(scores, key=lambda other: (-round(scores[other], 6), -other))[:NEIGHBOURS]


def closeness(one: Traits, other: Traits) -> float | None:
    """0 for unrelated texts and 1 for the same, in any model."""
    if one.vector is None or other.vector is None:
        return None
    chance = min(one.chance, other.chance)
    return (float(one.vector @ other.vector) - chance) / (1 - chance)


def fit(newcomers: Sequence[Traits], members: Sequence[Traits]) -> float:
    """Above 0, they belong together. They need less closeness if most of them name one subject."""
    held = Counter(cue for each in members for cue in each.words | each.paths)
    everyone = len(newcomers) + len(members)
    common = frozenset.intersection(*(each.words | each.paths for each in newcomers))
    has_subject = any((held[cue] + len(newcomers)) * 3 >= everyone * 2 for cue in common)
    margins = [_margin(one, other, has_subject) for one in newcomers for other in members]
    return sum(margins) / len(margins)


def _margin(one: Traits, other: Traits, has_subject: bool) -> float:
    words = len(one.words & other.words) / sqrt(max(len(one.words), 3) * max(len(other.words), 3))
    shared = (
        _BY_WORDS * words
        + _BY_PATH * bool(one.paths & other.paths)
        + _BY_TASK * bool(one.tasks & other.tasks)
    )
    if (close := closeness(one, other)) is None:
        return shared - _BY_WORDS_ALONE * (1 if has_subject else 2)
    return close + shared - (_WITH_SUBJECT if has_subject else _WITHOUT_SUBJECT)


class Groups:
    """Those near some atoms. One of fewer than FEWEST is not yet a scenario, and may still join another."""

    def __init__(self, members: Mapping[int, list[Traits]], settled: Iterable[int]) -> None:
        self.members = dict(members)
        self.group_of = {each.number: group for group, its in members.items() for each in its}
        self._settled = set(settled)  # they are a scenario, or have been one

    def place(self, atom: Traits, near: Iterable[int], new_group: int) -> None:
        groups = list(dict.fromkeys(self.group_of[each] for each in near if each in self.group_of))
        fits = {group: self._fit([atom], group) for group in groups}
        best = max((group for group in groups if fits[group] > 0), key=fits.__getitem__, default=new_group)
        self._join([atom], best)
        # It can be what two beginnings had in common.
        for other in sorted(set(groups) - {best}, key=lambda group: (-fits[group], group)):
            if fits[other] > 0 and best in self.members:
                moving, staying = (other, best) if self._is_loose(other) else (best, other)
                if self._is_loose(moving) and self._fit(self.members[moving], staying) > 0:
                    self._join(self.members.pop(moving), staying)
                    best = staying

    def _is_loose(self, group: int) -> bool:
        return len(self.members[group]) < FEWEST and group not in self._settled

    def _fit(self, newcomers: Sequence[Traits], group: int) -> float:
        members = self.members[group]
        return fit(newcomers, members) if len(members) + len(newcomers) <= MOST else -1

    def _join(self, atoms: Sequence[Traits], group: int) -> None:
        self.members.setdefault(group, []).extend(atoms)
        self.group_of |= dict.fromkeys((each.number for each in atoms), group)
