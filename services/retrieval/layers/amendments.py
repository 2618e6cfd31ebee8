"""Notices that one conversation of a pack amends another, where distilling did not tie the two."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

from teamlore.claims.amending import has_rival_amount
from teamlore.claims.wording import Wording
from teamlore.cues import AMENDMENT, CHANGE
from teamlore.services.retrieval.layers.remainders import said_at, words_of
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.stating import states
from teamlore.v1.asset_pb2 import KIND_TURN, TIER_STRONG, TURN_ROLE_USER
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION

_FEWEST_SHARED = 3
_SAME_RULE = 0.22  # the cosine of two conversations' words
# The shared words and the cosine that each cue needs. "Any more" says less than "amendment".
_SAME_SUBJECT = ((AMENDMENT, _FEWEST_SHARED, _SAME_RULE), (CHANGE, 4, 0.35))


def amendments_first(groups: Sequence[Sequence[Match]]) -> list[Sequence[Match]]:
    """Each is a conversation or another asset. An amended one follows its amendment, and has a mark."""
    talks = {place: group for place, group in enumerate(groups) if group and _is_said(group[0])}
    if len(talks) < 2:
        return list(groups)
    words = {
        place: words_of(text for each in group for text in (each.asset.title, each.text))
        for place, group in talks.items()
    }
    times = {place: [said_at(each.asset) for each in group] for place, group in talks.items()}

    decisions = {
        place: [Wording(each.text) for each in group if each.asset.statement.type == STATEMENT_TYPE_DECISION]
        for place, group in talks.items()
    }

    def amends(later: int, earlier: int) -> bool:
        shared = len(words[later] & words[earlier])
        if min(times[later]) <= max(times[earlier]) or shared < _FEWEST_SHARED:
            return False
        likeness = shared / sqrt(len(words[later]) * len(words[earlier]))
        if likeness >= _SAME_RULE and any(
            has_rival_amount(old, new) for old in decisions[earlier][:1] for new in decisions[later][:1]
        ):
            return True
        said = (
            each
            for each in talks[later]
            if each.asset.kind != KIND_TURN or each.asset.turn.role == TURN_ROLE_USER
        )
        texts = [f"{each.asset.title}\n{each.text}" for each in said]
        cues = [cue for cue, fewest, least in _SAME_SUBJECT if shared >= fewest and likeness >= least]
        return any(states(cue, text) for cue in cues for text in texts)

    ordered: dict[int, Sequence[Match]] = {}

    def put(place: int) -> None:
        group = groups[place]
        is_open = place in talks and all(each.asset.tier != TIER_STRONG for each in group)
        if place not in ordered and is_open and (later := [each for each in talks if amends(each, place)]):
            put(newest := max(later, key=lambda each: min(times[each])))
            key = groups[newest][0].asset.id
            group = [replace(each, amended_by=key, needs=each.needs or key) for each in group]
        ordered.setdefault(place, group)

    for place in range(len(groups)):
        put(place)
    return list(ordered.values())


def _is_said(match: Match) -> bool:
    return match.asset.kind == KIND_TURN or match.asset.HasField("statement")
