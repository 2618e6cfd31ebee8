"""Remembers which distilled assets were erased while their sources stayed, so that none is made again."""

from collections.abc import Collection

from sqlalchemy import Connection, exists, select

from teamlore.db.dialects import one_of
from teamlore.db.distilled import unwanted_mark
from teamlore.db.tables.catalog import assets, links
from teamlore.v1.asset_pb2 import KIND_ATOM

_SOURCE = assets.alias()


def unwanted_marks(connection: Connection, erased: Collection[int]) -> set[str]:
    """One that only goes with a source is made again from those that are left."""
    with_a_source = exists().where(
        links.c.asset_number == assets.c.number, links.c.derived, one_of(links.c.source_number + 0, erased)
    )
    query = select(assets.c.number, assets.c.id, assets.c.kind).where(
        one_of(assets.c.number, erased), assets.c.distilled, ~with_a_source
    )
    rows = connection.execute(query).all()
    # Other words for the same statement would have another id.
    turns = select(_SOURCE.c.id).join_from(links, _SOURCE, _SOURCE.c.number == links.c.source_number)
    turns = turns.where(one_of(links.c.asset_number, [row.number for row in rows if row.kind == KIND_ATOM]))
    return {unwanted_mark(each) for each in (*(row.id for row in rows), *connection.scalars(turns))}
