"""Says how far each version got in a search, and why no further."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from teamlore.services.retrieval.index.base import Hits, Rows
from teamlore.v1.asset_pb2 import Asset


class Verdict(Enum):
    PASSED = auto()
    COMPLETES = auto()  # a turn that is there because the conversation around it passed
    PAST_LIMIT = auto()  # it would have passed, but better ones took every place
    REPEATS = auto()  # a turn that only repeats the prompt or another turn
    DISTILLED = auto()  # a turn that adds nothing to the atoms which stand for it
    REPLACED = auto()  # it led to what holds in its place
    BELOW_FLOOR = auto()
    WEIGHED_OUT = auto()  # its weight was 0
    NOT_SHORTLISTED = auto()  # ranked too low to be judged
    NOT_FOUND = auto()  # by either leg
    NO_SUBJECT = auto()  # nothing was searched for this prompt


@dataclass(frozen=True, slots=True)
class Considered:
    """One version, by its best passage. Ranks count versions from 1. None is a stage that it missed."""

    asset: Asset
    verdict: Verdict
    keyword_rank: int | None = None
    vector_rank: int | None = None
    fused_rank: int | None = None  # before weighing
    cosine: float | None = None
    evidence: float | None = None  # the floor's log odds, in packs


def traced(
    assets: Mapping[int, Asset],
    verdicts: Mapping[int, Verdict],
    evidence: Mapping[int, float],
    keyword: Hits,
    vector: Hits,
    fused: Rows,
) -> dict[int, Considered]:
    keyword_ranks, vector_ranks, fused_ranks = map(_ranks, (keyword.rows, vector.rows, fused))
    version_ids, first = np.unique(vector.rows["version_id"], return_index=True)
    cosines = dict(zip(version_ids.tolist(), vector.scores[first].tolist(), strict=True))
    return {
        one: Considered(
            asset,
            verdicts.get(one, Verdict.NOT_SHORTLISTED if one in fused_ranks else Verdict.NOT_FOUND),
            keyword_ranks.get(one),
            vector_ranks.get(one),
            fused_ranks.get(one),
            cosines.get(one),
            evidence.get(one),
        )
        for one, asset in assets.items()
    }


def _ranks(rows: Rows) -> dict[int, int]:
    return {one: rank for rank, one in enumerate(dict.fromkeys(rows["version_id"].tolist()), 1)}
