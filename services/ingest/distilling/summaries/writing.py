"""Works out what a marked scenario or persona has to say now."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, select, update

from teamlore import ids
from teamlore.db.acting import member
from teamlore.db.assets import IS_NEWEST, VERSIONS
from teamlore.db.dialects import one_of
from teamlore.db.distilled import IS_REWRITABLE
from teamlore.db.tables.auth import teams
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.summaries import habits, summaries, summary_atoms
from teamlore.services.ingest.distilling.summaries import composing, marking
from teamlore.services.ingest.distilling.summaries.choosing import choose_habits
from teamlore.services.ingest.distilling.summaries.grouping import FEWEST
from teamlore.services.ingest.distilling.summaries.habits import habits_in
from teamlore.services.ingest.distilling.summaries.shelves import Atom, read_atoms
from teamlore.v1.asset_pb2 import KIND_SCENARIO, STATE_ACTIVE, STATE_CANDIDATE, Asset
from teamlore.v1.auth_pb2 import Membership, Principal, Team
from teamlore.v1.distilled_pb2 import StoreDistilledRequest

HABITS_CONSIDERED = 100


class Rewrite(NamedTuple):
    storing: StoreDistilledRequest | None = None
    retiring: StoreDistilledRequest | None = None  # if there is nothing to store, or that is refused
    is_withdrawn: bool = False  # by a person
    is_spent: bool = False  # a scenario with no atom left, which none can join


def plan(connection: Connection, summary: Row[Any]) -> Rewrite:
    query = VERSIONS.add_columns(IS_REWRITABLE.label("is_rewritable"))
    stored = connection.execute(query.where(assets.c.id == _asset_id(summary), IS_NEWEST)).first()
    is_live = stored is not None and stored.state in (STATE_ACTIVE, STATE_CANDIDATE)
    if stored and not stored.is_rewritable:
        return Rewrite(is_withdrawn=not is_live)
    if summary.is_withdrawn and not stored:  # it has since been purged with one of its atoms
        return Rewrite(is_withdrawn=True)
    team = connection.execute(select(teams).filter_by(id=summary.team_id)).first()
    if team is None:
        return Rewrite()
    if summary.kind == KIND_SCENARIO:
        atoms = _members(connection, summary)
        made = composing.scenario(summary.id, atoms) if len(atoms) >= FEWEST else None
    else:
        atoms, made = _persona(connection, summary)
    name = stored.owner if stored else atoms[0].row.owner if atoms else ""
    owner = member(connection, team.id, summary.owner_id) or _stand_in(summary, team, name)
    return Rewrite(
        StoreDistilledRequest(principal=owner, assets=[made]) if made else None,
        StoreDistilledRequest(principal=owner, retired=[_asset_id(summary)]) if is_live else None,
        is_spent=summary.kind == KIND_SCENARIO and not _shelves_of_members(connection, summary),
    )


def finish(connection: Connection, holder: str, summary: Row[Any], rewrite: Rewrite) -> None:
    marking.require_lease(connection, summary.instance_id, holder)
    if rewrite.is_spent:
        connection.execute(delete(summaries).filter_by(id=summary.id))
        return
    number = connection.scalar(select(assets.c.number).where(assets.c.id == _asset_id(summary)))
    noting = update(summaries).filter_by(id=summary.id)
    connection.execute(noting.values(asset_number=number, is_withdrawn=rewrite.is_withdrawn))
    # An atom that was purged during the work has left no other sign.
    used = rewrite.storing.assets[0].provenance.derived_from if rewrite.storing else []
    if connection.scalar(select(func.count()).where(one_of(assets.c.id, used))) == len(used):
        marking.finish(connection, summaries, [(summary, None)])


def _asset_id(summary: Row[Any]) -> str:
    return ids.derived_id("ast", summary.team_id, summary.owner_id, composing.source_key(summary.id))


def _shelves_of_members(connection: Connection, summary: Row[Any]) -> dict[int, int]:
    members = select(summary_atoms.c.number, summary_atoms.c.shelf).filter_by(group_id=summary.id)
    return {row.number: row.shelf for row in connection.execute(members)}


def _members(connection: Connection, summary: Row[Any]) -> list[Atom]:
    """Checked again, since an atom may have changed after it was grouped."""
    shelves = _shelves_of_members(connection, summary)
    return [
        atom
        for number, atom in read_atoms(connection, shelves).items()
        if atom.holds and atom.shelf == shelves[number]
    ]


def _persona(connection: Connection, summary: Row[Any]) -> tuple[list[Atom], Asset | None]:
    best = select(habits.c.number).filter_by(persona_id=summary.id)
    best = best.order_by(habits.c.support.desc(), habits.c.number.desc()).limit(HABITS_CONSIDERED)
    supported = [
        (atom, habit.support)
        for atom in read_atoms(connection, connection.scalars(best).all()).values()
        for habit in habits_in(atom)
        if habit.persona_id == summary.id
    ]
    of_team = summary.owner_id == summary.team_id
    atoms = choose_habits(supported, of_team=of_team)
    return atoms, composing.persona(summary.id, atoms, of_team=of_team) if atoms else None


def _stand_in(summary: Row[Any], team: Row[Any], name: str) -> Principal:
    """For the team itself, or for a former member, since what they shared is still the team's memory."""
    return Principal(
        instance_id=summary.instance_id,
        id=summary.owner_id,
        name=team.name if summary.owner_id == team.id else name,
        memberships=[Membership(team=Team(id=team.id, name=team.name))],
    )
