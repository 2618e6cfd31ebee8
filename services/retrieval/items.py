"""Matches as the items of a reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from teamlore.pages.showing import gist_of
from teamlore.services.retrieval.had import Had
from teamlore.services.retrieval.match import Match
from teamlore.summaries import summary_of
from teamlore.v1.asset_pb2 import KIND_CODE_GRAPH, STATE_CANDIDATE, STATE_SUPERSEDED, Asset, Turn
from teamlore.v1.retrieval_pb2 import GROUND_UNSPECIFIED, Ground, Item


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What is true of assets in this answer only, by asset id."""

    grounds: Mapping[str, Ground.ValueType] = field(default_factory=dict)
    newer_versions: Mapping[str, int] = field(default_factory=dict)
    rivals: Mapping[str, Sequence[Match]] = field(default_factory=dict)  # the other sides of its conflicts
    twins: Mapping[str, Sequence[Match]] = field(default_factory=dict)  # its alternatives on other branches
    is_branch_unknown: bool = False
    had: Had = field(default_factory=Had)
    replaced_ids: Mapping[str, str] = field(default_factory=dict)
    anchors: Mapping[str, str] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)


def as_item(match: Match, circumstances: Circumstances) -> Item:
    asset, turn = match.asset, match.asset.turn
    partial, ground = is_partial(match), circumstances.grounds.get(asset.id, GROUND_UNSPECIFIED)
    return Item(
        id=asset.id,
        text=match.text,
        partial=partial,
        title=asset.title,
        section=match.section,
        kind=asset.kind,
        tier=asset.tier,
        version=asset.version,
        team=asset.team,
        owner=asset.owner,
        scope=asset.scope if asset.HasField("scope") else None,
        provenance=asset.provenance,
        turn=Turn(session=turn.session, position=turn.position, role=turn.role, speaker=turn.speaker)
        if asset.HasField("turn")
        else None,
        ground=ground,
        newer_version=circumstances.newer_versions.get(asset.id, 0),
        review_reason=asset.review_reason,
        candidate=asset.state == STATE_CANDIDATE,
        conflicts_with=[rival.asset.id for rival in circumstances.rivals.get(asset.id, ())],
        code_changes=asset.code_changes or None,
        role=circumstances.roles.get(asset.id, ""),
        anchor=circumstances.anchors.get(asset.id, ""),
        successor=asset.successor
        if asset.state == STATE_SUPERSEDED
        else match.settled_in * match.is_replaced,
        passages=[match.start] if ground and (partial or asset.kind == KIND_CODE_GRAPH) else None,
        replaces_version=circumstances.had.replaced_version(asset),
        replaces_id=circumstances.replaced_ids.get(asset.id, ""),
        alternatives=[twin.asset.id for twin in circumstances.twins.get(asset.id, ())],
        type=asset.statement.type,
        amended_by=match.amended_by,
        replaced=match.is_replaced,
        settled_in=match.settled_in * (not match.is_replaced),
        standing=asset.page.standing if asset.page.HasField("standing") else None,
    )


def is_partial(match: Match) -> bool:
    return match.text.strip() != match.asset.text.strip()


def is_cut(match: Match) -> bool:
    """Whether a reader should be told how to get the rest."""
    return not match.is_abridged and is_partial(match)


def whole(asset: Asset, version_id: int) -> Match:
    return Match(asset, asset.text, "", 0, version_id)


def summarised(match: Match) -> Match:
    """It stands ahead of the asset's passages."""
    text = gist_of(match.asset) if match.asset.page.summary else summary_of(match.text)
    return replace(match, text=text, section="summary", start=-1, is_abridged=False)
