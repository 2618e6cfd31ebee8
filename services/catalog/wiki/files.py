"""Which page a document stands for. A page follows one file's edits, and knows copies by their content."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, update

from teamlore import ids
from teamlore.db.assets import IS_NEWEST, VERSIONS
from teamlore.db.dialects import one_of, upsert
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.wiki import page_files, pages
from teamlore.services.catalog.changing import Change
from teamlore.services.catalog.drafts import Prepared, is_rescoped, prepare
from teamlore.services.catalog.wiki.indexing import index_pages
from teamlore.v1.asset_pb2 import KIND_WIKI, STATE_ACTIVE, STATE_ARCHIVED
from teamlore.v1.auth_pb2 import Principal, Team

_PAGES = select(*assets.c["id", "number", "owner_id"], *pages.c["file_key", "removed"]).join_from(
    assets, pages
)
_BY_FILE_OR_ID = _PAGES.where(pages.c.file_key == bindparam("key")).union_all(
    _PAGES.where(assets.c.id == bindparam("id"))
)
_BY_CONTENT = (
    VERSIONS.add_columns(*pages.c["file_key", "removed"])
    .join(pages, pages.c.asset_number == assets.c.number)
    .where(assets.c.digest == bindparam("digest"), IS_NEWEST)
    .order_by(pages.c.removed, assets.c.number)
)
_FILE = select(page_files).where(page_files.c.key == bindparam("key"))


def file_key(team_id: str, owner_id: str, path: str, labels: Mapping[str, str] | None = None) -> int:
    return ids.derived_number(team_id, owner_id, path, *sorted(map("=".join, (labels or {}).items())))


def follow_file(connection: Connection, number: int, key: int) -> None:
    connection.execute(update(pages).where(pages.c.asset_number == number).values(file_key=key))


class PageFiles:
    """The documents of one batch."""

    def __init__(self, connection: Connection, author: Principal, team: Team) -> None:
        self._connection, self._author, self._team = connection, author, team
        self._first_ids: dict[int, str] = {}  # by file, the id that its path alone gives
        self._before: dict[int, Row[Any] | None] = {}
        self._removed: set[str] = set()

    def place(self, draft: Prepared) -> Prepared:
        """The draft, under the id of the page that its file stands for."""
        if not draft.is_page_file:
            return draft
        key = self._key(draft)
        self._first_ids[key] = draft.id
        self._before[key] = before = self._connection.execute(_FILE, {"key": key}).first()
        for origin in (draft.content.provenance.origin, draft.draft.asset.provenance.origin):
            if before and before.name.endswith(f"/{origin.file}"):
                origin.file = before.name  # a file that is named alone keeps its folder
        rows = self._connection.execute(_BY_FILE_OR_ID, {"key": key, "id": draft.id}).all()
        # An export's page has no file yet, and takes the one that it was first imported from.
        page = next((row for row in rows if row.file_key in (key, 0)), None)
        if page is None:
            alike = self._connection.execute(_BY_CONTENT, {"digest": draft.digest}).all()
            page = next((row for row in alike if not is_rescoped(draft, row)), None)
        if page is not None:
            self._removed |= {page.id} if page.removed else set()
            return replace(draft, id=page.id)
        if not rows:
            return draft
        anew = copy.copy(draft.draft)  # the page that began at this path has moved on
        anew.asset.source_key = ids.fingerprint(anew.asset.source_key, draft.digest)
        return prepare(anew, self._author, self._team.id)

    def bring_back(self, row: Row[Any]) -> Row[Any] | None:
        """The locked page as it is now, if a sync had removed it."""
        if row.id not in self._removed or row.owner_id != self._author.id:
            return None
        self._removed.remove(row.id)
        this = pages.c.asset_number == row.number
        self._connection.execute(update(pages).where(this).values(removed=False, file_key=0))
        if row.state != STATE_ARCHIVED:
            return None
        change = Change(self._connection, self._author, row, self._team)
        change.set(state=STATE_ACTIVE)
        change.log("came back with its file")
        return change.row

    def record(self, stored: Sequence[Prepared]) -> None:
        """Notes the files of what was stored, and indexes the pages that are new or have another file."""
        wiki = [draft for draft in stored if draft.kind == KIND_WIKI]
        if not wiki:
            return
        query = select(*assets.c["id", "number"], pages.c.file_key).outerjoin_from(assets, pages)
        rows = {
            row.id: row
            for row in self._connection.execute(query.where(one_of(assets.c.id, {each.id for each in wiki})))
        }
        due = {row.number for row in rows.values() if row.file_key is None}
        for draft in wiki:
            if draft.is_page_file and draft.id in rows:
                due |= self._note_file(draft, rows[draft.id].number, is_first=not rows[draft.id].file_key)
        index_pages(self._connection, due)

    def _note_file(self, draft: Prepared, number: int, *, is_first: bool) -> set[int]:
        connection, file, key = self._connection, draft.draft.file, self._key(draft)
        if is_first:
            statement = upsert(connection, pages).values(asset_number=number, file_key=key)
            connection.execute(
                statement.on_conflict_do_update(index_elements=["asset_number"], set_={"file_key": key})
            )
        values = {
            "machine": file.machine,
            "key": key,
            "asset_number": number,
            "owner_id": self._author.id,
            "path": file.path,
            "name": draft.content.provenance.origin.file,
            "repository": file.repository,
            "draft_id": self._first_ids[key],
        }
        before = self._before[key]
        if before and before._asdict() == values:
            return set()
        statement = upsert(connection, page_files).values(values)
        connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_=values))
        return {number}

    def _key(self, draft: Prepared) -> int:
        asset = draft.draft.asset
        return file_key(
            self._team.id, self._author.id, draft.draft.file.path or asset.source_key, asset.labels
        )
