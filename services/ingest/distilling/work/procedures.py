"""Procedures that were verified, or that worked twice, as candidate Skills."""

import asyncio
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from teamlore import ids
from teamlore.access import only_membership
from teamlore.chat_commands.skill_draft import SkillDraft
from teamlore.db.dialects import one_of, upsert
from teamlore.db.erasure import hold_off_erasure
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.procedures import procedure_runs
from teamlore.pacing import paced
from teamlore.services.ingest.cleaning import Cleaner
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import RULES, Conversation
from teamlore.services.ingest.distilling.work.drafting import draft_of, sources_of
from teamlore.services.ingest.distilling.work.runs import Run, runs_in
from teamlore.skills import header_of
from teamlore.v1.asset_pb2 import BASIS_INFERRED, KIND_SKILL, STATE_ACTIVE, STATE_CANDIDATE, Asset
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.distilled_pb2 import StoreDistilledRequest

_MOST_COMPARED = 200  # an owner's latest runs in one repository. An exact repeat is known at any age
_MOST_CITED = 5
_LEAST_SHARED = 0.6  # of the operations of two runs of one procedure


class _Proposal(NamedTuple):
    source_key: str
    other_runs: list[str]  # their first turns
    names_taken: set[str]


async def propose_skills(means: Means, conversation: Conversation) -> None:
    def drafted() -> list[tuple[Run, SkillDraft]]:
        return [(run, draft_of(run)) for task in paced(conversation.tasks) for run in runs_in(task)]

    owner = conversation.owner
    for run, draft in await asyncio.to_thread(drafted):
        if proposal := await means.database.write(_record, owner, run):
            skill = await asyncio.to_thread(_skill, owner, run, draft, proposal)
            await means.peers.distilled.StoreDistilled(StoreDistilledRequest(principal=owner, assets=[skill]))


def _record(connection: Connection, owner: Principal, run: Run) -> _Proposal | None:
    """Notes the run. Returns what to store, if it is verified or is not the first."""
    hold_off_erasure(connection, owner.instance_id)
    team, turn = only_membership(owner).team, next(iter(run.operations.values())).turn
    labels = (f"{name}={value}" for name, value in sorted(turn.labels.items()))
    place = ids.derived_number("procedures", team.id, owner.id, turn.scope.repository, *labels)
    number = connection.scalar(select(assets.c.number).where(assets.c.id == turn.id))
    if number is None:
        return None
    operations = sorted(ids.derived_number(str(place), name) for name in run.operations)
    noted = (
        select(procedure_runs, assets.c.id)
        .join(assets, assets.c.number == procedure_runs.c.turn_number)
        .where(procedure_runs.c.place == place, assets.c.state.in_((STATE_ACTIVE, STATE_CANDIDATE)))
    )
    rows = connection.execute(noted.order_by(assets.c.number.desc()).limit(_MOST_COMPARED)).all()
    alike = [row for row in rows if row.turn_number == number or _are_alike(operations, row.operations)]
    others = [row for row in alike if row.turn_number != number]
    key = next((row.skill_key for row in reversed(alike) if row.skill_key), "")
    if not key and (run.is_verified or any(row.operations == operations for row in others)):
        key = ids.fingerprint("procedure", *map(str, operations))
    values = {"place": place, "operations": operations, "skill_key": key}
    noting = upsert(connection, procedure_runs).values(turn_number=number, **values)
    connection.execute(noting.on_conflict_do_update(index_elements=["turn_number"], set_=values))
    if not key:
        return None
    waiting = [row for row in others if not row.skill_key]
    joining = one_of(procedure_runs.c.turn_number, [row.turn_number for row in waiting])
    connection.execute(update(procedure_runs).where(joining).values(skill_key=key))
    names = select(assets.c.name).filter_by(
        instance_id=owner.instance_id, team_id=team.id, owner_id=owner.id, kind=KIND_SKILL
    )
    return _Proposal(key, [row.id for row in others[:_MOST_CITED]], set(connection.scalars(names)))


def _are_alike(one: Sequence[int], other: Sequence[int]) -> bool:
    return len({*one} & {*other}) >= _LEAST_SHARED * len({*one, *other})


def _skill(owner: Principal, run: Run, draft: SkillDraft, proposal: _Proposal) -> Asset:
    text = next(
        each for each in map(draft.text, count(1)) if header_of(each).name not in proposal.names_taken
    )
    name, sources = header_of(text).name, sources_of(run)
    skill = Asset(kind=KIND_SKILL, name=name, title=name, text=text, source_key=proposal.source_key)
    skill.scope.CopyFrom(sources[0].scope)
    skill.labels.update(sources[0].labels)
    skill.usage.how_to_verify = "\n".join(draft.checks)
    provenance = skill.provenance
    provenance.distiller, provenance.basis = RULES, BASIS_INFERRED
    provenance.derived_from.extend(turn.id for turn in sources)
    provenance.utc_offset_minutes = sources[-1].provenance.utc_offset_minutes
    provenance.origin.branch = sources[-1].provenance.origin.branch
    for turn_id in [next(iter(run.operations.values())).turn.id, *proposal.other_runs]:
        provenance.evidence.add(turn=turn_id)
    Cleaner(only_membership(owner).team).clean(skill)
    return skill
