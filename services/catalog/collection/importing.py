"""Stores a Skill's folder as a new Skill or a new version, unless it is the same as before."""

from typing import Any

from sqlalchemy import Connection, Row, update

from teamlore import ids
from teamlore.db.assets import IS_NEWEST, VERSIONS, to_asset
from teamlore.db.erasure import hold_off_writes
from teamlore.db.tables.catalog import assets
from teamlore.errors import TeamloreError
from teamlore.services.catalog import storing
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.drafts import prepare
from teamlore.services.catalog.reading import readable_row
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset
from teamlore.v1.auth_pb2 import Principal, Team
from teamlore.v1.catalog_pb2 import OUTCOME_LOCKED, OUTCOME_PURGED, StoreAssetsRequest
from teamlore.v1.collection_pb2 import ImportSkillResponse


def import_skill(
    connection: Connection, request: StoreAssetsRequest, team: Team, readers: Readers, keep_resources: bool
) -> ImportSkillResponse:
    owner, (draft,) = request.principal, request.drafts
    hold_off_writes(connection, owner.instance_id)  # so that two cannot take one name
    if row := _earlier(connection, owner, team, draft.asset, keep_resources):
        stored, new = to_asset(readable_row(connection, owner, row.id, row.pending_version)), draft.asset
        new.source_key, new.title = row.source_key, stored.title
        new.usage.CopyFrom(stored.usage)
        if keep_resources:
            new.resources.extend(stored.resources)
        if _is_same(new, stored, keep_resources):  # as when it was made here, exported and brought back
            digest = prepare(draft, owner, team.id).digest
            connection.execute(update(assets).where(assets.c.number == row.number).values(digest=digest))
    (result,) = storing.store_assets(connection, request, team, readers).results
    if result.outcome == OUTCOME_PURGED:
        raise TeamloreError("WRONG_STATE", "this text was purged, and is not stored again")
    if result.outcome == OUTCOME_LOCKED:
        raise TeamloreError("WRONG_STATE", f"the Skill {result.id} is locked; unlock it to change it")
    skill = to_asset(readable_row(connection, owner, result.id))
    for resource in skill.resources:
        resource.ClearField("data")
    return ImportSkillResponse(skill=skill, outcome=result.outcome)


def _earlier(
    connection: Connection, owner: Principal, team: Team, new: Asset, keep_resources: bool
) -> Row[Any] | None:
    """Two repositories can each have a Skill of one name. A withdrawn one stays so until it changes."""
    query = VERSIONS.where(
        assets.c.instance_id == owner.instance_id,
        assets.c.team_id == team.id,
        assets.c.owner_id == owner.id,
        assets.c.kind == KIND_SKILL,
        assets.c.name == new.name,
        IS_NEWEST,
    )
    namesakes = [
        (row, to_asset(row))
        for row in connection.execute(query.order_by(assets.c.number.desc()))
        if not row.labels and row.id == ids.derived_id("ast", team.id, owner.id, row.source_key)
    ]
    here = [each for each in namesakes if each[1].scope.repository == new.scope.repository]
    if not here:
        here = [each for each in namesakes if not (each[1].scope.repository and new.scope.repository)]
        if len({asset.scope.repository for _, asset in here}) > 1:
            raise TeamloreError("ALREADY_EXISTS", "you have this Skill for several repositories; name one")
    in_use = (row for row, _ in here if row.state in storing.OPEN_TO_CHANGE)
    return next(in_use, None) or next((row for row, old in here if _is_same(new, old, keep_resources)), None)


def _is_same(new: Asset, old: Asset, keep_resources: bool) -> bool:
    ours, theirs = ([(each.path, each.data, each.executable) for each in one.resources] for one in (new, old))
    return new.text == old.text and (keep_resources or ours == theirs)
