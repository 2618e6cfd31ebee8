"""Remembers what was purged, so that it is not stored again.

A mark is an id or a fingerprint. Those of words hold for one owner in one team, so that nobody can bar a
text for others, or find out what they purged.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import Connection, select

from teamlore import clock, ids
from teamlore.db import short_term
from teamlore.db.assets import VERSIONS
from teamlore.db.dialects import one_of, upsert
from teamlore.db.erasure import buried_among, oldest_kept
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.erasure import tombstones
from teamlore.db.tables.wiki import page_files
from teamlore.services.catalog.drafts import Prepared
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_CODE_GRAPH, KIND_TURN, Asset
from teamlore.v1.auth_pb2 import Principal

UNDATED = clock.EARLIEST  # for a turn that has only its file's time, which a copy does not keep


def purged_among(
    connection: Connection, author: Principal, team_id: str, drafts: Sequence[Prepared]
) -> set[str]:
    """The ids of the drafts that must not be stored. Hold off erasure first."""
    if not drafts:
        return set()
    marks = [(draft.id, mark) for draft in drafts for mark in _marks_of_draft(draft, team_id, author.id)]
    found = buried_among(connection, author.instance_id, {mark for _, mark in marks})
    purged = {draft_id for draft_id, mark in marks if mark in found}
    return purged | _expired_among(connection, author.instance_id, drafts)


def bury(connection: Connection, instance_id: str, marks: Iterable[str]) -> None:
    if rows := [{"instance_id": instance_id, "mark": mark} for mark in set(marks)]:
        connection.execute(upsert(connection, tombstones).on_conflict_do_nothing(), rows)


def marks_of_assets(connection: Connection, numbers: Collection[int]) -> Iterator[str]:
    its_files = select(page_files.c.draft_id).where(one_of(page_files.c.asset_number, numbers))
    yield from connection.scalars(its_files).all()  # a page that was moved has another id than its file gives
    for row in connection.execute(VERSIONS.where(one_of(assets.c.number, numbers))):
        yield row.id
        content = Asset.FromString(row.content)
        for holder in {row.owner_id, row.author_id}:  # they differ after a reassignment
            for time in (row.said_at, UNDATED):
                yield from _marks_of_words(row.kind, content, time, row.team_id, holder)


def session_mark(thread_id: int) -> str:
    return f"thread-{thread_id}"


def _marks_of_draft(draft: Prepared, team_id: str, author_id: str) -> Iterator[str]:
    yield draft.id
    yield author_id  # an erased user's last write may still be on its way
    if draft.is_exported:
        yield draft.draft.asset.id
    if draft.thread_id:
        yield session_mark(draft.thread_id)
        # A session can be purged while all its turns are still in the capture queue.
        yield short_term.session_mark(author_id, ids.derived_number(draft.content.turn.session))
    if draft.content.provenance.derived_from and not draft.is_exported:
        return  # a new fork copies what is still there
    said = draft.content.provenance.said_time
    is_undated = draft.draft.HasField("revise_time") and said == draft.draft.revise_time
    time = UNDATED if is_undated else said.ToMicroseconds()
    yield from _marks_of_words(draft.kind, draft.content, time, team_id, author_id)


def _marks_of_words(kind: int, content: Asset, said_at: int, team_id: str, owner_id: str) -> Iterator[str]:
    """These recognise a copy under another key. To remember or say the same words anew is not a copy."""
    if kind == KIND_TURN:
        words = content.text or "".join(call.arguments + call.result for call in content.turn.tool_calls)
        yield ids.fingerprint("in a fork of its session", team_id, owner_id, str(said_at), words)
        yield ids.fingerprint("in another record of it", team_id, owner_id, content.turn.session, words)
    elif kind not in (KIND_ATOM, KIND_CODE_GRAPH):
        yield ids.fingerprint("under another name", team_id, owner_id, content.text)


def _expired_among(connection: Connection, instance_id: str, drafts: Sequence[Prepared]) -> set[str]:
    dated = [each for each in drafts if each.thread_id and each.content.provenance.HasField("said_time")]
    oldest = oldest_kept(connection, instance_id) if dated else clock.EARLIEST
    return {each.id for each in dated if each.content.provenance.said_time.ToMicroseconds() < oldest}
