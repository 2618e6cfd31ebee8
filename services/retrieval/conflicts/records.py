"""Decision records that say how they bear on each other are not in conflict."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from teamlore.db.assets import VERSIONS, to_asset
from teamlore.db.dialects import one_of
from teamlore.db.page_standing import add_standing
from teamlore.db.tables.catalog import assets, versions
from teamlore.pages.showing import is_history
from teamlore.services.retrieval.conflicts.recording import Found
from teamlore.v1.asset_pb2 import KIND_WIKI, Asset


def without_settled(
    connection: Connection, found: Sequence[Found], audiences: Collection[str]
) -> list[Found]:
    """`audiences` are those of the sides' readers."""
    these = one_of(versions.c.id, {version_id for each in found for version_id in each.version_ids})
    rows = connection.execute(VERSIONS.where(these, assets.c.kind == KIND_WIKI)).all()
    pages = {row.version_id: to_asset(row) for row in rows}
    add_standing(connection, audiences, [(row, pages[row.version_id]) for row in rows])

    def yields(version_id: int, other_id: int) -> bool:
        standing = pages.get(version_id, Asset()).page.standing
        changers = (*standing.superseded_by, *standing.partly_superseded_by, *standing.amended_by)
        return is_history(standing.status) or pages.get(other_id, Asset()).id in changers

    return [each for each in found if not yields(*each.version_ids) and not yields(*each.version_ids[::-1])]
