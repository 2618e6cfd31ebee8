"""Puts each atom with those about the same work. Nothing that has a scenario is ever moved."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import sqrt

import numpy as np
from numpy.typing import NDArray

FEWEST, MOST = 3, 12  # atoms in a scenario
NEIGHBOURS = 10
CUE_HOLDERS = (
    24  # only a cue's newest holders are kept, so that finding neighbours costs the same in any store
)

_BY_WORDS, _BY_PATH, _BY_TASK = 0.5, 0.12, 0.06
_LEEWAY = 0.06  # by which a founder may miss another
_FOR_LENGTH = 0.2  # long texts are close to one another, whatever they are about
_WITH_SUBJECT, _WITHOUT_SUBJECT, _BY_WORDS_ALONE = 0.31, 0.42, 0.09


@dataclass(frozen=True)
class Traits:
    """An atom as it is compared. Words, paths and tasks are digests, which differ from shelf to shelf."""

    number: int
    words: frozenset[int]
    paths: frozenset[int]
    tasks: frozenset[int]
    length: float  # from 0 for a short sentence to 1 for a paragraph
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


def fit(atom: Traits, members: Sequence[Traits]) -> float:
    """Above 0, it belongs with them. It needs less closeness if it names what most of them do."""
    held = Counter(cue for each in members for cue in (each.words & atom.words) | (each.paths & atom.paths))
    needed = 1 + round(
        min(atom.length, *(each.length for each in members))
    )  # paragraphs share a word by chance
    has_subject = sum(count * 3 >= len(members) * 2 for count in held.values()) >= needed
    return sum(_margin(atom, other, has_subject) for other in members) / len(members)


def _margin(one: Traits, other: Traits, has_subject: bool) -> float:
    words = len(one.words & other.words) / sqrt(max(len(one.words), 3) * max(len(other.words), 3))
    shared = (
        _BY_WORDS * words
        + _BY_PATH * bool(one.paths & other.paths)
        + _BY_TASK * bool(one.tasks & other.tasks)
    )
    if (close := closeness(one, other)) is None:
        return shared - _BY_WORDS_ALONE * (1 if has_subject else 2)
    return (
        close
        + shared
        - _FOR_LENGTH * min(one.length, other.length)
        - (_WITH_SUBJECT if has_subject else _WITHOUT_SUBJECT)
    )


class Groups:
    """Those near some atoms. An atom that has no scenario is a group of one, and free to move."""

    def __init__(self, members: Mapping[int, list[Traits]], settled: Iterable[int]) -> None:
        self.members = dict(members)
        self.group_of = {each.number: group for group, its in members.items() for each in its}
        self.settled = set(settled)  # they are a scenario, or have been one

    def place(self, atom: Traits, near: Iterable[int], new_group: int) -> None:
        groups = dict.fromkeys(self.group_of[each] for each in near if each in self.group_of)
        lone = [self.members[group][0] for group in groups if group not in self.settled]
        fits = {group: self._fit(atom, group) for group in groups if group in self.settled}
        best = max(fits, key=fits.__getitem__, default=new_group)
        if fits.get(best, 0) <= 0:
            best = new_group
            for founder in _founders(atom, lone):
                self._move(founder, best)
                self.settled.add(best)
        self._move(atom, best)
        if best in self.settled:
            for other in sorted(lone, key=lambda each: -fit(each, [atom])):
                if self.group_of[other.number] != best and self._fit(other, best) > 0:
                    self._move(other, best)

    def _fit(self, atom: Traits, group: int) -> float:
        return fit(atom, self.members[group]) if len(self.members[group]) < MOST else -1

    def _move(self, atom: Traits, group: int) -> None:
        if atom.number in self.group_of:
            del self.members[self.group_of[atom.number]]
        self.members.setdefault(group, []).append(atom)
        self.group_of[atom.number] = group


def _founders(atom: Traits, lone: Sequence[Traits]) -> Sequence[Traits]:
    """The two with which it begins a scenario, if any. Each of the three has to fit the other two."""

    def weakest(pair: tuple[Traits, Traits]) -> float:
        one, other = pair
        return min(fit(atom, pair), fit(one, [atom, other]), fit(other, [atom, one]))

    close = [each for each in lone if _margin(atom, each, has_subject=True) > -_LEEWAY]
    best = max(combinations(close, 2), key=weakest, default=None)
    return best if best and weakest(best) > 0 else ()
