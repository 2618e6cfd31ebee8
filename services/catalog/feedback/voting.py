"""Verdicts: counted once a person and version, and acted on when most people reject it."""

from typing import Any

from sqlalchemy import Connection, Row, case, delete, func, insert, select, update

from teamlore import clock, signatures
from teamlore.access import only_membership, reviews_for
from teamlore.db.dialects import one_of, upsert
from teamlore.db.tables.catalog import events, versions
from teamlore.db.tables.feedback import fits, votes
from teamlore.errors import not_allowed
from teamlore.messages import word_for
from teamlore.services.catalog.change_log import record_changes
from teamlore.services.catalog.changing import Change
from teamlore.services.catalog.feedback import given
from teamlore.services.catalog.reading import readable_row
from teamlore.v1 import feedback_pb2 as pb
from teamlore.v1.asset_pb2 import (
    REVIEW_REASON_FEEDBACK,
    STATE_ACTIVE,
    STATE_CANDIDATE,
    TIER_BACKGROUND,
    TIER_WEAK,
    Asset,
)
from teamlore.v1.auth_pb2 import Principal, Team

_REJECTIONS = (pb.VERDICT_WRONG, pb.VERDICT_OUTDATED)
_LEAST_REJECTIONS = 2
_REVIEWS = ("accepted", "edited and accepted")
_DEMOTED, _QUEUED = "demoted by feedback", "queued for review by feedback"


def give(
    connection: Connection, giver: Principal, request: pb.GiveFeedbackRequest, team: Team, note: str
) -> pb.GiveFeedbackResponse:
    change = Change(connection, giver, readable_row(connection, giver, request.id, lock=True), team, note)
    item = given.own_item(connection, giver, request)
    judged = item or change.row
    is_helpful = request.verdict == pb.VERDICT_HELPFUL
    _vote(change, judged, request.verdict)
    if item and request.verdict not in _REJECTIONS:
        _record_fit(change, item, applies=is_helpful)
    if note:
        verdict = word_for(pb.Verdict, request.verdict).replace("_", " ")
        _log_once(change, f"called version {judged.version} {verdict}")
    if judged.version == change.row.version:
        _recount(change, used_at=(item.at if item else clock.now()) if is_helpful else 0)
    else:
        _judge_earlier(connection, judged.version_id)
    record_changes(connection, giver, change.touched)
    receipt_id = item.receipt_id if item else ""
    return pb.GiveFeedbackResponse(asset=change.asset(), receipt_id=receipt_id, version=judged.version)


def withdraw(
    connection: Connection, giver: Principal, request: pb.WithdrawFeedbackRequest, team: Team
) -> Asset:
    change = Change(connection, giver, readable_row(connection, giver, request.id, lock=True), team)
    whose = fits.c.person_id == giver.id
    if request.for_team:
        team_id = _givers_team(change) or only_membership(giver).team.id
        if not (giver.admin or reviews_for(giver, team_id)):
            raise not_allowed("only a reviewer of a team or an admin may lift its suppressions")
        whose |= (fits.c.team_id == team_id) & ~fits.c.applies
    its_versions = select(versions.c.id).where(versions.c.asset_number == change.row.number)
    connection.execute(delete(fits).where(fits.c.version_id.in_(its_versions), whose))
    own = update(votes).where(votes.c.version_id.in_(its_versions), votes.c.person_id == giver.id)
    connection.execute(own.values(verdict=pb.VERDICT_UNSPECIFIED))
    _recount(change)
    record_changes(connection, giver, change.touched)
    return change.asset()


def _vote(change: Change, item: Row[Any], verdict: pb.Verdict.ValueType) -> None:
    statement = upsert(change.connection, votes).values(
        version_id=item.version_id,
        person_id=change.actor.id,
        verdict=verdict,
        rejected_at=clock.now() if verdict in _REJECTIONS else None,
    )
    first_rejection = func.coalesce(votes.c.rejected_at, statement.excluded.rejected_at)
    change.connection.execute(
        statement.on_conflict_do_update(
            index_elements=["version_id", "person_id"],
            set_={"verdict": verdict, "rejected_at": first_rejection},
        )
    )


def _record_fit(change: Change, item: Row[Any], *, applies: bool) -> None:
    """It replaces what the giver said of this asset for the same kind of request."""
    connection, giver = change.connection, change.actor
    its_versions = select(versions.c.id).where(versions.c.asset_number == item.number)
    own = fits.c.version_id.in_(its_versions) & (fits.c.person_id == giver.id)
    keys = signatures.keys_of(item.request)
    earlier = set(connection.scalars(select(fits.c.request).where(own, one_of(fits.c.key, keys))))
    alike = [request for request in earlier if signatures.are_alike(request, item.request)]
    connection.execute(delete(fits).where(own, fits.c.request.in_(alike)))
    team_id = _givers_team(change)
    row = {
        "version_id": item.version_id,
        "person_id": giver.id,
        "request": item.request,
        "applies": applies,
        "team_id": team_id,
        "by_reviewer": reviews_for(giver, team_id),
        "at": clock.now(),
    }
    connection.execute(insert(fits), [{"key": key, **row} for key in keys])


def _givers_team(change: Change) -> str:
    """The asset's team or, for an outsider, the one team that they act in. Else they speak for no team."""
    joined = [membership.team.id for membership in change.actor.memberships]
    if change.row.team_id in joined:
        return str(change.row.team_id)
    return joined[0] if len(joined) == 1 else ""


def _log_once(change: Change, action: str) -> None:
    same = select(events.c.id).filter_by(
        asset_number=change.row.number, action=action, actor=change.actor.name, note=change.note
    )
    if not change.connection.scalar(same.limit(1)):
        change.log(action)


def _recount(change: Change, *, used_at: int = 0) -> None:
    cast = change.connection.execute(select(votes).where(votes.c.version_id == change.row.version_id)).all()
    helpful = sum(vote.verdict == pb.VERDICT_HELPFUL for vote in cast)
    rejections = [vote for vote in cast if vote.verdict in _REJECTIONS]
    given.count(change, used_at=used_at, helpful=helpful, rejections=len(rejections))
    row = change.row
    answered_at = max(row.verified_at or 0, _last_time_of(change, _REVIEWS))
    if (
        row.state not in (STATE_ACTIVE, STATE_CANDIDATE)
        or _last_time_of(change, (_DEMOTED, _QUEUED)) > answered_at
    ):
        return
    objectors = [vote.person_id for vote in rejections if vote.rejected_at > answered_at]
    is_sole_reader = objectors == [row.owner_id] and set(row.shared_with) <= {row.owner_id}
    if is_sole_reader or _is_rejected(len(objectors), helpful):
        change.note = f"{len(objectors)} of {len(objectors) + helpful} called it wrong or outdated"
        change.log(_DEMOTED if given.doubt(change, REVIEW_REASON_FEEDBACK) else _QUEUED)


def _judge_earlier(connection: Connection, version_id: int) -> None:
    """A task may still have it pinned. Verified once, it drops to weak; otherwise to background."""
    verdicts = list(connection.scalars(select(votes.c.verdict).where(votes.c.version_id == version_id)))
    if _is_rejected(sum(each in _REJECTIONS for each in verdicts), verdicts.count(pb.VERDICT_HELPFUL)):
        tier = case((versions.c.verified_at.is_(None), TIER_BACKGROUND), else_=TIER_WEAK)
        connection.execute(
            update(versions).where(versions.c.id == version_id, versions.c.tier > tier).values(tier=tier)
        )


def _is_rejected(objectors: int, helpful: int) -> bool:
    return objectors >= _LEAST_REJECTIONS and objectors > helpful


def _last_time_of(change: Change, actions: tuple[str, ...]) -> int:
    last = select(func.max(events.c.at)).filter_by(asset_number=change.row.number, version=change.row.version)
    return change.connection.scalar(last.where(events.c.action.in_(actions))) or 0
