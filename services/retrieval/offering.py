"""Puts relevant memory, and memory that is tied to code or paths, in one order of claim on the budget."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from teamlore.memory_roles import MemoryRole, role_of
from teamlore.services.retrieval.code.context import Tie
from teamlore.services.retrieval.items import Circumstances
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.outset import Outset
from teamlore.services.retrieval.pack import LABEL_TOKENS
from teamlore.token_count import count_tokens
from teamlore.v1.asset_pb2 import KIND_TURN, Asset
from teamlore.v1.retrieval_pb2 import GROUND_ANCHORED

_SHARE_AHEAD = 0.4  # of the budget, in which anchored memory goes ahead of all matches but the best


def in_order(matches: Sequence[Match], ties: Sequence[Tie], budget: int, *, for_review: bool) -> list[Match]:
    """An asset that is both is given by the passages that matched. A reviewer gets what is anchored first."""
    passages = defaultdict(list)
    for match in matches:
        passages[match.version_id].append(match)
    ahead: list[Match] = []
    behind: list[Match] = []
    room, leading = (inf, 0) if for_review else (budget * _SHARE_AHEAD, 1)
    for tie in ties:
        match = (passages[tie.match.version_id] or [tie.match])[0]
        goes_ahead = tie.ground == GROUND_ANCHORED and room > 0
        room -= goes_ahead and count_tokens(match.text) + LABEL_TOKENS
        (ahead if goes_ahead else behind).append(match)
    ordered = [*matches[:leading], *ahead, *matches[leading:], *behind]
    return list({(match.version_id, match.start): match for match in ordered}.values())


def with_ties(
    circumstances: Circumstances,
    outset: Outset,
    offered: Sequence[Match],
    relevant: Sequence[Match],
    ties: Sequence[Tie],
) -> Circumstances:
    """A relevant turn is left as it is, so that it stays under its conversation's label."""
    turns = {match.asset.id for match in relevant if match.asset.kind == KIND_TURN}
    telling = {tie.match.asset.id: tie for tie in ties if tie.match.asset.id not in turns}
    return replace(
        circumstances,
        grounds={key: tie.ground for key, tie in telling.items()} | dict(circumstances.grounds),
        anchors={key: tie.anchor for key, tie in telling.items()},
        roles={match.asset.id: role_word(match.asset) for match in offered} if outset.review else {},
    )


def role_word(asset: Asset) -> str:
    """Empty for a turn, whose wording says little about what came of it."""
    role = MemoryRole.OTHER if asset.kind == KIND_TURN else role_of(asset)
    return "" if role == MemoryRole.OTHER else role.value
