"""What a reviewer is given besides relevant and anchored memory."""

from collections.abc import Collection, Sequence
from math import inf

from sqlalchemy import Connection

from teamlore.db.anchors import anchored_among
from teamlore.db.assets import READABLE
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets, versions
from teamlore.services.retrieval.code.context import Tie
from teamlore.services.retrieval.excerpts import around
from teamlore.services.retrieval.finder import Found
from teamlore.services.retrieval.following import read_scopes
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.offering import role_word
from teamlore.services.retrieval.outset import Outset
from teamlore.services.retrieval.passages import is_summary
from teamlore.services.retrieval.review.searching import above
from teamlore.services.retrieval.verify import IS_SEEN, MARKED_VERSIONS, SERVED
from teamlore.v1.asset_pb2 import KIND_CODE_GRAPH, KIND_TURN, STATE_SUPERSEDED, TIER_BACKGROUND, Scope
from teamlore.v1.retrieval_pb2 import GROUND_ANCHORED, GROUND_CALLER, GROUND_PATH, GROUND_SUPERSEDED

_CLEARLY_RELEVANT = 7  # in log odds
_NEAREST_FIRST = (GROUND_ANCHORED, GROUND_PATH, GROUND_CALLER)


def without_strays(connection: Connection, outset: Outset, found: Found, ties: Sequence[Tie]) -> Found:
    """All code looks a little alike, so what is anchored only to other code has to be clearly relevant."""
    numbers, tied = outset.sight.numbers, {tie.match.asset.id for tie in ties}
    others = {numbers[match.asset.id] for match in found.matches if match.asset.id not in tied}
    elsewhere = anchored_among(connection, outset.sight.principal, others)
    return above(found, lambda match: _CLEARLY_RELEVANT if numbers[match.asset.id] in elsewhere else -inf)


def ties_for_reviewer(
    connection: Connection, outset: Outset, relevant: Sequence[Match], anchored: Sequence[Tie], most: int
) -> list[Tie]:
    """Each asset once, by its nearest tie. Of equally near ones, decisions, incidents and the like lead."""
    nearest: dict[str, Tie] = {}
    for tie in sorted(
        [*anchored, *_covering_paths(connection, outset, most)],
        key=lambda tie: (_NEAREST_FIRST.index(tie.ground), not role_word(tie.match.asset)),
    ):
        nearest.setdefault(tie.match.asset.id, tie)
    offered = {*nearest, *outset.bound, *(match.asset.id for match in relevant)}
    return [*nearest.values(), *(_superseded_by(connection, outset, offered, most) if offered else ())]


def _covering_paths(connection: Connection, outset: Outset, most: int) -> list[Tie]:
    """The newest memory whose scope names paths, and covers one of the request's."""
    sight = outset.sight
    workplace, instance_id = sight.workplace, sight.principal.instance_id
    scope_ids = [
        key
        for key, scope in read_scopes(connection, instance_id).items()
        if workplace.fields_in_common(Scope(paths=scope.paths)) and not workplace.contradicts(scope)
    ]
    if not scope_ids:
        return []
    kinds = sight.where.kinds
    these = SERVED.where(
        assets.c.instance_id == instance_id,
        one_of(versions.c.scope_id, scope_ids),
        assets.c.kind.not_in([KIND_TURN, KIND_CODE_GRAPH]),
        *([one_of(assets.c.kind, kinds)] if kinds else []),
    )
    passed = sight.served(connection, these.order_by(assets.c.number.desc()).limit(most))
    return [
        Tie(around(each, key), GROUND_PATH)
        for key, each in passed.items()
        if not (outset.suppresses(each) or is_summary(each))
    ]


def _superseded_by(
    connection: Connection, outset: Outset, asset_ids: Collection[str], most: int
) -> list[Tie]:
    """What these replaced, as background. What was retracted or turned down in review is never given."""
    sight = outset.sight
    these = MARKED_VERSIONS.where(
        assets.c.instance_id == sight.principal.instance_id,
        assets.c.state == STATE_SUPERSEDED,
        one_of(assets.c.successor, asset_ids),
        ~versions.c.held,
        READABLE,
        IS_SEEN,
    )
    passed = sight.served(connection, these.order_by(assets.c.number.desc()).limit(most))
    ties = []
    for version_id, asset in passed.items():
        is_merged_fork = (
            asset.successor in asset.provenance.derived_from
        )  # its words live on in its successor
        if not (is_merged_fork or outset.suppresses(asset)):
            asset.tier = TIER_BACKGROUND
            ties.append(Tie(around(asset, version_id), GROUND_SUPERSEDED))
    return ties
