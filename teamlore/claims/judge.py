"""Decides whether two statements disagree. In doubt they do not: a false alarm costs more than a miss."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from teamlore.claims import vocabulary as known
from teamlore.claims.reading import Claim, weight
from teamlore.claims.tokens import COUNT, FLAG, NAME, PATH, Token
from teamlore.v1 import conflict_pb2 as pb


class Disagreement(NamedTuple):
    difference: pb.Difference.ValueType
    places: list[list[int]]  # for each side, where its statement and the differing part start and end


def first_disagreement(
    pairs: Iterable[tuple[Claim, Claim]], ours: Sequence[Claim], theirs: Sequence[Claim]
) -> Disagreement | None:
    """Among these pairs from two texts. A text that makes both statements is telling two cases apart."""
    for one, other in pairs:
        found = _disagreement(one, other)
        if found and not _repeats(one, theirs) and not _repeats(other, ours):
            return found
    return None


def _disagreement(one: Claim, other: Claim) -> Disagreement | None:
    if not _share_a_subject(one, other) or not _share_a_setting(one, other):
        return None
    if one.values.keys() - other.values.keys() and other.values.keys() - one.values.keys():
        return None  # PostgreSQL 16 and Redis 7
    sorts = _differing_sorts(one, other)
    if one.is_denial != other.is_denial:
        # "Never deploy on Friday" denies neither "deploy on Tuesday" nor "deploy".
        if sorts or one.values.keys() != other.values.keys() or _swap_roles(one, other):
            return None
        if weight(set(one.subject)) + len(one.values) < 2 and FLAG not in one.values:
            return None
        return _found(pb.DIFFERENCE_NEGATION, (one, one.negations), (other, other.negations))
    # Any number of things can be forbidden or allowed, and two differences are two facts.
    if one.is_denial or one.is_permission or other.is_permission or len(sorts) != 1:
        return None
    [sort] = sorts
    ours, theirs = _unmatched(one, other, sort), _unmatched(other, one, sort)
    if len(ours) != 1 or len(theirs) != 1 or (sort == f"{NAME} before" and one.subject != other.subject):
        return None
    return _found(_difference(sort), (one, ours), (other, theirs))


def _share_a_subject(one: Claim, other: Claim) -> bool:
    ours, theirs = set(one.subject), set(other.subject)
    if ours.isdisjoint(theirs):
        return not ours and not theirs and _flag_stems(one) == _flag_stems(other)
    if one.required - theirs or other.required - ours:
        return False
    only_ours, only_theirs = ours - theirs, theirs - ours
    if only_ours and only_theirs:
        return False
    shared, detail = weight((ours & theirs) - known.OPTIONAL), weight((ours ^ theirs) - known.OPTIONAL)
    return shared >= 1 and detail <= (1 if shared >= 2 else 0)


def _share_a_setting(one: Claim, other: Claim) -> bool:
    """Two reports on different things can use the same sentence, and neither needs to name its thing."""
    ours, theirs = (
        known.ENVIRONMENTS.intersection(claim.subject) or known.ENVIRONMENTS & claim.topic
        for claim in (one, other)
    )
    if ours and theirs and ours.isdisjoint(theirs):
        return False
    if not one.topic or not other.topic:
        return all(not claim.topic or not claim.is_field or len(claim.subject) > 1 for claim in (one, other))
    if one.topic == other.topic:
        return not (one.is_field and other.is_field and len(one.subject) < 2)
    shared = set(one.subject) & set(other.subject)
    names_its_thing = weight(shared) >= (2 if shared & (one.topic | other.topic) else 3)
    return names_its_thing and one.is_sentence and other.is_sentence


def _flag_stems(claim: Claim) -> set[str]:
    """With no other subject, --force and --force-with-lease are still about the same thing."""
    names = (flag.text.lstrip("-").removeprefix("no-") for flag in claim.values[FLAG])
    return {re.split("[-=]", name)[0] for name in names}


def _swap_roles(one: Claim, other: Claim) -> bool:
    ours, theirs = one.subject, other.subject
    return len(ours) > 2 and (ours[0], ours[-1]) == (theirs[-1], theirs[0])


def _repeats(claim: Claim, among: Iterable[Claim]) -> bool:
    return any(
        (each.subject, each.is_denial) == (claim.subject, claim.is_denial)
        and each.values.keys() == claim.values.keys()
        and not _differing_sorts(claim, each)
        for each in among
    )


def _differing_sorts(one: Claim, other: Claim) -> list[str]:
    return [
        sort
        for sort in one.values.keys() & other.values.keys()
        if _unmatched(one, other, sort) or _unmatched(other, one, sort)
    ]


def _unmatched(one: Claim, other: Claim, sort: str) -> list[Token]:
    return [ours for ours in one.values[sort] if not any(_agree(ours, each) for each in other.values[sort])]


def _agree(one: Token, other: Token) -> bool:
    shorter, longer = sorted((one.text, other.text), key=len)
    if one.sort == PATH:  # a folder and what is in it, or a path with more of its start
        return f"/{shorter}/" in f"/{longer}/"
    if one.sort == COUNT:  # 16 and 16.2
        return f"{longer}.".startswith(f"{shorter}.")
    # A kilobyte has 1,000 or 1,024 bytes, and a year has twelve months.
    slack = 0.08 if one.sort == "bytes" else 0.015 if one.sort == "duration" else 0
    return math.isclose(one.amount, other.amount, rel_tol=slack) if one.amount else shorter == longer


def _difference(sort: str) -> pb.Difference.ValueType:
    sort, _, family = sort.partition(" ")
    if family in known.OPPOSITES:
        return pb.DIFFERENCE_NEGATION
    by_sort = {PATH: pb.DIFFERENCE_PATH, FLAG: pb.DIFFERENCE_FLAG, NAME: pb.DIFFERENCE_NAME}
    return pb.DIFFERENCE_NUMBER if family in known.PERIODS else by_sort.get(sort, pb.DIFFERENCE_NUMBER)


def _found(difference: pb.Difference.ValueType, *sides: tuple[Claim, list[Token]]) -> Disagreement:
    places = [
        [claim.start, claim.end, *((parts[0].start, parts[0].end) if parts else (0, 0))]
        for claim, parts in sides
    ]
    return Disagreement(difference, places)
