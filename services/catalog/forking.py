"""Forks, and merging one back into its original."""

from dataclasses import dataclass
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import Connection, Row, select, update

from teamlore import ids
from teamlore.db.assets import VERSIONS, to_asset
from teamlore.db.tables.catalog import assets, links, versions
from teamlore.errors import TeamloreError, not_allowed
from teamlore.services.catalog import derivation, editing, standing, storing
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.changing import Change
from teamlore.services.catalog.reading import readable_row
from teamlore.services.catalog.three_way import Clash, merge_texts
from teamlore.services.catalog.versions import content_of
from teamlore.v1 import catalog_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_TURN, STATE_ACTIVE, STATE_CANDIDATE, Asset
from teamlore.v1.auth_pb2 import Principal, Team


def fork(
    connection: Connection, owner: Principal, request: pb.ForkAssetRequest, team: Team, private: Readers
) -> Asset:
    original = readable_row(connection, owner, request.id, lock=True)
    if original.kind == KIND_TURN:
        raise TeamloreError("WRONG_STATE", "a turn cannot be forked; remember something that derives from it")
    copy = content_of(to_asset(original))
    copy.kind, copy.tier, copy.name = original.kind, original.tier, original.name
    copy.provenance.derived_from[:] = [original.id]
    copy.provenance.ClearField("evidence")  # it is reached through the original, by those who may read it
    copy.source_key = ids.fingerprint("fork", original.id, request.request_id or ids.new_id("request"))
    fork_id = ids.derived_id("ast", team.id, owner.id, copy.source_key)
    if not connection.scalar(select(assets.c.number).where(assets.c.id == fork_id)):
        storing.store_assets(
            connection, pb.StoreAssetsRequest(principal=owner, drafts=[pb.Draft(asset=copy)]), team, private
        )
        its_number = select(assets.c.number).where(assets.c.id == fork_id).scalar_subquery()
        connection.execute(
            update(links).where(links.c.asset_number == its_number).values(forked_at=original.version)
        )
    return to_asset(readable_row(connection, owner, fork_id))


@dataclass(frozen=True)
class Sides:
    base: Row[Any]
    original: Row[Any]
    fork: Row[Any]


def read_sides(connection: Connection, principal: Principal, fork_id: str) -> Sides:
    forked = readable_row(connection, principal, fork_id)
    origin = (links.c.asset_number == forked.number) & (links.c.source_number == assets.c.number)
    base = connection.execute(
        VERSIONS.join(links, origin).where(versions.c.version == links.c.forked_at)
    ).first()
    if base is None:
        raise TeamloreError("WRONG_STATE", "this asset is not a fork, or its original was deleted")
    return Sides(base, readable_row(connection, principal, base.id), forked)


def merged(sides: Sides, resolved_text: str) -> Asset:
    """With a resolved text, the fork wins wherever else the two clash."""
    base, result, theirs = (to_asset(row) for row in (sides.base, sides.original, sides.fork))
    clashes = [
        *_merge_fields(base, result, theirs, ["title", "resources"]),
        *_merge_fields(base.scope, result.scope, theirs.scope, list(base.scope.DESCRIPTOR.fields_by_name)),
        *_merge_fields(
            base.usage, result.usage, theirs.usage, ["tags", "how_to_verify", "recheck_time", "metadata"]
        ),
    ]
    try:
        result.text = resolved_text or merge_texts(base.text, result.text, theirs.text)
    except Clash:
        clashes.insert(0, "text")
    if clashes and not resolved_text:
        raise TeamloreError(
            "MERGE_CONFLICT",
            f"the fork and {result.id} both changed the same {' and '.join(clashes)} since version "
            f"{base.version}; merge again with the text that you want",
        )
    return result


def _merge_fields(base: Any, ours: Any, theirs: Any, names: list[str]) -> list[str]:
    """Gives `ours` each field that `theirs` changed. Returns those that both changed."""
    clashes = []
    for name in names:
        before, mine, other = (getattr(side, name) for side in (base, ours, theirs))
        if other != before:
            if mine not in (before, other):
                clashes.append(name)
            ours.ClearField(name)
            FieldMask(paths=[name]).MergeMessage(theirs, ours)
    return clashes


def merge(change: Change, sides: Sides, result: Asset) -> Asset:
    """`change` is of the original."""
    connection = change.connection
    forked = change.other(readable_row(connection, change.actor, sides.fork.id, lock=True))
    forked.require_etag(str(sides.fork.revision))
    forked.require_state(STATE_ACTIVE, STATE_CANDIDATE)
    # Merging shows the fork's words to the original's readers, which only its owner can offer.
    offered = set(forked.row.shared_with)
    is_offered = offered.issuperset(change.row.shared_with) or forked.row.instance_id in offered
    if not (forked.by_owner or is_offered):
        raise not_allowed("the fork's owner has not shared or proposed it to all who read the original")
    if forked.row.state == STATE_CANDIDATE and not (forked.by_owner or forked.by_reviewer):
        raise not_allowed("the fork waits for a reviewer")
    editing.edit(change, result, "merged")
    inherited = derivation.guards_of(connection, [forked.row.number])
    derivation.add_guards(connection, ((change.row.number, guard) for guard in inherited))
    derivation.pass_guards_on(connection, change.row.number)
    derivation.link(connection, change.row.number, change.row.owner_id, derivation.Sources([], [forked.row]))
    standing.supersede(forked, change.row)
    return change.asset()
