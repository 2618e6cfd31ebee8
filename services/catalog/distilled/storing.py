"""Stores what was distilled in one transaction, so that sending it again changes nothing."""

import copy
from typing import Any

from sqlalchemy import Connection, Row, exists, func, insert, select, update

from teamlore import ids
from teamlore.db.assets import IS_NEWEST, READABLE, VERSIONS, readable_by
from teamlore.db.dialects import one_of, upsert
from teamlore.db.distilled import IS_PROTECTED, IS_REWRITABLE, unwanted_mark
from teamlore.db.erasure import buried_among, hold_off_erasure
from teamlore.db.tables.catalog import assets, change_counters, changes, last_writes, links
from teamlore.errors import TeamloreError
from teamlore.services.catalog import audience, derivation
from teamlore.services.catalog.change_log import record_changes
from teamlore.services.catalog.changing import Change, newest_row
from teamlore.services.catalog.distilled import lifecycle, pruning
from teamlore.services.catalog.drafts import Prepared, prepare_distilled
from teamlore.services.catalog.reading import cited_ids
from teamlore.services.catalog.storing import first_row
from teamlore.services.catalog.versions import NewVersion, add_version, insert_versions
from teamlore.v1 import asset_pb2, catalog_pb2
from teamlore.v1 import distilled_pb2 as pb
from teamlore.v1.asset_pb2 import (
    KIND_ATOM,
    KIND_SKILL,
    KIND_TURN,
    STATE_ACTIVE,
    STATE_CANDIDATE,
    STATE_SUPERSEDED,
)
from teamlore.v1.auth_pb2 import Principal, Team
from teamlore.v1.catalog_pb2 import Stored

_NEWEST = VERSIONS.add_columns(
    IS_PROTECTED.label("is_protected"), IS_REWRITABLE.label("is_rewritable")
).where(IS_NEWEST)
_SUMMARIES = (asset_pb2.KIND_SCENARIO, asset_pb2.KIND_PERSONA)
_NOBODY = audience.Readers(audience.PRIVATE, [])


def store_distilled(
    connection: Connection, request: pb.StoreDistilledRequest, team: Team
) -> pb.StoreDistilledResponse:
    owner = request.principal
    drafts = [prepare_distilled(asset, owner, team.id) for asset in request.assets]
    hold_off_erasure(connection, owner.instance_id)
    if request.HasField("planned_at"):
        _require_no_change(connection, owner, team, request.planned_at)
    batch = _Batch(connection, owner, team)
    batch.lock(request, drafts)
    reply = pb.StoreDistilledResponse(results=map(batch.store, drafts))
    for asset_id in request.retired:
        if (row := batch.own(asset_id)) and row.is_rewritable:
            lifecycle.retire(batch.change(row))
    for each in request.repetitions:
        if (atom := batch.own(each.atom)) and (turn := batch.own(each.turn)):
            lifecycle.repeat(batch.change(atom), turn, is_withdrawn=each.withdrawn)
    for succession in request.successions:
        if (atom := batch.own(succession.atom)) and (successor := batch.own(succession.successor)):
            lifecycle.supersede(batch.change(atom), successor, succession.time.ToMicroseconds())
    _record(connection, owner, batch.touched)
    return reply


class _Batch:
    def __init__(self, connection: Connection, owner: Principal, team: Team) -> None:
        self._connection, self._owner, self._team = connection, copy.copy(owner), team
        self._owner.memberships[
            0
        ].role = asset_pb2.ROLE_MEMBER  # a reviewer has not read what is made for them
        self.touched: dict[int, None] = {}

    def lock(self, request: pb.StoreDistilledRequest, drafts: list[Prepared]) -> None:
        """So that a retraction or an unsharing beside this write cannot miss what is being made."""
        named = {
            *request.retired,
            *(each for draft in drafts for each in (draft.id, *draft.content.provenance.derived_from)),
            *(each for repetition in request.repetitions for each in (repetition.atom, repetition.turn)),
            *(each for succession in request.successions for each in (succession.atom, succession.successor)),
        }
        these = select(assets.c.id).where(one_of(assets.c.id, named))
        self._connection.execute(these.order_by(assets.c.id).with_for_update())

    def own(self, asset_id: str) -> Row[Any] | None:
        query = _NEWEST.where(assets.c.id == asset_id, assets.c.owner_id == self._owner.id)
        return self._connection.execute(query.where(assets.c.team_id == self._team.id)).first()

    def change(self, row: Row[Any]) -> Change:
        # A scenario or persona has only the words of atoms that its readers have been given.
        team = Team(id=self._team.id, name=self._team.name) if row.kind in _SUMMARIES else self._team
        change = Change(self._connection, self._owner, row, team)
        change.touched = self.touched
        return change

    def store(self, draft: Prepared) -> Stored:
        row = self._connection.execute(_NEWEST.where(assets.c.id == draft.id)).first()
        if row and row.kind == KIND_SKILL:  # its owner judges the words that they were offered
            for turn in filter(None, map(self.own, sorted(cited_ids(draft.content.provenance)))):
                lifecycle.repeat(self.change(row), turn, is_withdrawn=False)
            return Stored(id=row.id, outcome=catalog_pb2.OUTCOME_KNOWN, state=row.state)
        if row and not (row.is_rewritable and row.owner_id == self._owner.id):
            outcome = catalog_pb2.OUTCOME_KNOWN if row.digest == draft.digest else catalog_pb2.OUTCOME_LOCKED
            return Stored(id=row.id, outcome=outcome, state=row.state)
        sources = self._sources(draft)
        if sources is None or (row is None and self._is_unwanted(draft)):
            return Stored(outcome=catalog_pb2.OUTCOME_PURGED)
        said_at = draft.content.provenance.said_time.ToMicroseconds() or max(
            source.said_at for source in sources.derived
        )
        change = self._rewrite(draft, row, sources, said_at) if row else self._add(draft, sources, said_at)
        if change.row.follows:
            audience.follow(change, is_fresh=True)
        outcome = catalog_pb2.OUTCOME_ADDED
        if row:
            is_known = change.row.revision == row.revision
            outcome = catalog_pb2.OUTCOME_KNOWN if is_known else catalog_pb2.OUTCOME_UPDATED
        return Stored(id=draft.id, outcome=outcome, state=change.row.state)

    def _sources(self, draft: Prepared) -> derivation.Sources | None:
        """None if one of them is gone, withdrawn or closed to the owner."""
        provenance = draft.content.provenance
        made_from = set(provenance.derived_from)
        query = VERSIONS.where(one_of(assets.c.id, made_from | cited_ids(provenance)), IS_NEWEST, READABLE)
        rows = self._connection.execute(query, readable_by(self._owner)).all()
        derived = [
            row
            for row in rows
            if row.id in made_from
            and row.state not in (asset_pb2.STATE_RETRACTED, asset_pb2.STATE_REJECTED)
            and (row.owner_id == self._owner.id or not row.held)
        ]
        cited = [row for row in rows if row.id not in made_from]
        return derivation.Sources(derived, cited) if len(derived) == len(made_from) else None

    def _is_unwanted(self, draft: Prepared) -> bool:
        turns = cited_ids(draft.content.provenance) if draft.kind == KIND_ATOM else ()
        # An erased user's last conversation may still be on its way.
        marks = [self._owner.id, *map(unwanted_mark, (draft.id, *turns))]
        return bool(buried_among(self._connection, self._owner.instance_id, marks))

    def _add(self, draft: Prepared, sources: derivation.Sources, said_at: int) -> Change:
        connection, is_skill = self._connection, draft.kind == KIND_SKILL
        follows = not is_skill and draft.draft.asset.access.visibility != asset_pb2.VISIBILITY_PRIVATE
        state = STATE_CANDIDATE if is_skill else STATE_ACTIVE
        values = first_row(draft, self._owner, self._team, _NOBODY, state)
        values |= {"distilled": True, "follows": follows, "task_id": ""}
        number = connection.execute(insert(assets).returning(assets.c.number), values).scalar_one()
        grants = audience.grants_for(self._team.id, self._owner.id, [], is_waiting=False)
        audience.add_grants(connection, {number: grants}, since_version=1)
        self._link(number, draft.kind, 1, sources)
        insert_versions(
            connection, self._owner, [NewVersion(number, 1, draft.content, draft.tier, said_at, held=False)]
        )
        self.touched[number] = None
        return self.change(newest_row(connection, number))

    def _rewrite(self, draft: Prepared, row: Row[Any], sources: derivation.Sources, said_at: int) -> Change:
        change = self.change(row)
        if row.state not in (STATE_ACTIVE, STATE_CANDIDATE, STATE_SUPERSEDED):
            lifecycle.revive(change)
        if row.digest != draft.digest:
            add_version(change, draft.content, min(draft.tier, row.tier), max(said_at, row.said_at))
            change.set(digest=draft.digest)
            change.log(lifecycle.REWRITTEN, change.working.version)
        self._link(row.number, row.kind, change.working.version, sources)
        derivation.pass_guards_on(self._connection, row.number)
        if row.kind in _SUMMARIES and row.digest != draft.digest:
            pruning.prune(self._connection, row.number, change.row.version)
        return change

    def _link(self, number: int, kind: int, version: int, sources: derivation.Sources) -> None:
        connection = self._connection
        current = [source.number for source in sources.derived]
        dropped = (links.c.asset_number == number) & links.c.derived & links.c.dropped_at.is_(None)
        if version > 1:
            leaving = update(links).where(dropped, ~one_of(links.c.source_number, current))
            connection.execute(leaving.values(dropped_at=version))
        rows = [
            {
                "asset_number": number,
                "source_number": source.number,
                "derived": True,
                "made_from": source.version if kind in _SUMMARIES else None,
            }
            for source in sources.derived
        ]
        linking = upsert(connection, links)
        renewed = {
            "derived": True,
            "repeated": False,
            "dropped_at": None,
            "made_from": linking.excluded.made_from,
        }
        connection.execute(
            linking.on_conflict_do_update(index_elements=["asset_number", "source_number"], set_=renewed),
            rows,
        )
        # Nobody reads a team's own asset as its owner, so following its sources is all that it needs.
        derivation.link(
            connection, number, self._owner.id, sources, is_guarded=self._owner.id != self._team.id
        )


def _require_no_change(connection: Connection, owner: Principal, team: Team, since: int) -> None:
    """Two workers that plan for one owner at once would each miss the other's atoms."""
    if connection.dialect.name == "postgresql":  # SQLite has one writer anyway
        connection.execute(select(func.pg_advisory_xact_lock(ids.derived_number("atoms", team.id, owner.id))))
    is_theirs = exists().where(
        assets.c.number == changes.c.asset_number,
        assets.c.kind == KIND_ATOM,
        assets.c.owner_id == owner.id,
        assets.c.team_id == team.id,
    )
    later = select(changes.c.seq).where(changes.c.instance_id == owner.instance_id, changes.c.seq > since)
    if connection.scalar(later.where(is_theirs).limit(1)):
        raise TeamloreError("ETAG_MISMATCH", "the owner's atoms have changed since this was planned")


def _record(connection: Connection, owner: Principal, numbers: dict[int, None]) -> None:
    """As Teamlore's own change, which the owner's searches do not wait for."""
    if numbers:
        record_changes(connection, Principal(instance_id=owner.instance_id), numbers, bulk=True)
        last = connection.scalar(
            select(change_counters.c.seq).where(change_counters.c.instance_id == owner.instance_id)
        )
        noting = upsert(connection, last_writes).values(author_id=owner.id, seq=0, distilled_seq=last)
        connection.execute(
            noting.on_conflict_do_update(index_elements=["author_id"], set_={"distilled_seq": last})
        )
