"""The steps in turns that were captured under a task. They stay their owner's until they are handed over."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row

from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, VERSIONS, readable_by
from teamlore.db.short_term import repository_key
from teamlore.db.tables.catalog import assets
from teamlore.services.ingest.short_term import drafting
from teamlore.services.ingest.short_term.drafting import Draft
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.asset_pb2 import TURN_ROLE_ASSISTANT, TURN_ROLE_TASK, TURN_ROLE_USER, Asset
from teamlore.v1.auth_pb2 import Principal


def readable_assets(
    connection: Connection, principal: Principal, which: ColumnElement[bool], order: Any, most: int
) -> Sequence[Row[Any]]:
    query = VERSIONS.where(which, assets.c.instance_id == principal.instance_id, IS_NEWEST, IN_USE, READABLE)
    return connection.execute(query.order_by(order).limit(most), readable_by(principal)).all()


def drafts_of(turns: Iterable[Row[Any]]) -> list[Draft]:
    """Turns are clean already."""
    drafts = []
    for row in turns:
        asset = Asset.FromString(row.content)
        for place, new in enumerate(_steps_in(asset)):
            if not drafting.is_recalled(new):
                drafts.append(
                    Draft(
                        drafting.mark_of(new, row.team_id, row.owner_id, row.id, str(place)),
                        drafting.describe(new),
                        new.input.encode(),
                        new.text.encode(),
                        row.said_at,
                        row.session_key,
                        repository_key(asset.scope.repository),
                        row.id,
                        row.number,
                    )
                )
    return drafts


def _steps_in(asset: Asset) -> Iterator[pb.NewStep]:
    """What the agent says on its way to a tool call is left out."""
    if asset.turn.role in (TURN_ROLE_USER, TURN_ROLE_TASK):
        yield pb.NewStep(kind=pb.STEP_KIND_REQUEST, text=asset.text)
    elif asset.turn.role == TURN_ROLE_ASSISTANT and not asset.turn.tool_calls:
        yield pb.NewStep(kind=pb.STEP_KIND_REPLY, text=asset.text)
    for call in asset.turn.tool_calls:
        yield pb.NewStep(tool=call.name, input=call.arguments, text=call.result, failed=call.failed)
