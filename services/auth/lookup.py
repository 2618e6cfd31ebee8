"""Finds things by name, and checks that the caller may manage them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import Connection, Row, Table, select

from teamlore import clock
from teamlore.access import only_membership, role_in
from teamlore.db.dialects import one_of, upsert
from teamlore.db.tables.auth import agents, instances, teams, users
from teamlore.errors import TeamloreError, invalid, not_allowed, not_found
from teamlore.names import MAX_NAME_LENGTH, fold
from teamlore.v1.asset_pb2 import ROLE_ADMIN
from teamlore.v1.auth_pb2 import Membership, Principal, Team

MAX_DESCRIPTION_LENGTH = 10_000

# What each named thing is called, and the column within which its name is unique.
_NAMED = {
    users: ("user", users.c.instance_id),
    teams: ("team", teams.c.instance_id),
    agents: ("agent", agents.c.team_id),
}


def new_name(name: str, what: str) -> str:
    folded = fold(name)
    letters = "".join(char for char in folded if not unicodedata.category(char).startswith("M"))
    if len(folded) > MAX_NAME_LENGTH or not re.fullmatch(r"\w[\w.@+-]*", letters):
        raise invalid(f"the {what}'s name must be 1 to {MAX_NAME_LENGTH} letters, digits or any of . @ + - _")
    return folded


def description(text: str, field: str) -> str:
    if len(text) > MAX_DESCRIPTION_LENGTH:
        raise TeamloreError("TOO_LARGE", f"{field} is longer than {MAX_DESCRIPTION_LENGTH:,} characters")
    return text


def masked(mask: FieldMask, *allowed: str) -> set[str]:
    if not mask.paths or not set(mask.paths) <= set(allowed):
        raise invalid(f"update_mask must name one or more of {', '.join(allowed)}")
    return set(mask.paths)


def insert_named(connection: Connection, table: Table, what: str, **values: Any) -> Row[Any]:
    values["name"] = new_name(values["name"], what)
    statement = upsert(connection, table).values(values).on_conflict_do_nothing().returning(table)
    row = connection.execute(statement).first()
    if row is None:
        raise TeamloreError("ALREADY_EXISTS", f"the {what} {values['name']!r} already exists")
    return row


def find(connection: Connection, table: Table, parent_id: str, name: str) -> Row[Any] | None:
    _, parent = _NAMED[table]
    return connection.execute(select(table).where(parent == parent_id, table.c.name == fold(name))).first()


def get_all(connection: Connection, table: Table, parent_id: str, names: Iterable[str]) -> list[Row[Any]]:
    """The rows with these names, in order of name. All must exist."""
    what, parent = _NAMED[table]
    wanted = {fold(name) for name in names}
    if not wanted:
        return []
    rows = connection.execute(select(table).where(parent == parent_id, one_of(table.c.name, wanted))).all()
    if missing := wanted - {row.name for row in rows}:
        raise not_found(f"there is no {what} named {min(missing)!r}")
    return sorted(rows, key=lambda row: row.name)


def get(connection: Connection, table: Table, parent_id: str, name: str) -> Row[Any]:
    return get_all(connection, table, parent_id, [name])[0]


def to_team(row: Row[Any]) -> Team:
    return Team(
        id=row.id,
        name=row.name,
        require_review=row.require_review,
        distill_off=row.distill_off,
        distill_tokens=row.distill_tokens,
        redact_emails=row.redact_emails,
        redact_internal_addresses=row.redact_internal_addresses,
    )


def to_membership(row: Row[Any]) -> Membership:
    """From a team's row joined with a membership's, which an agent lacks."""
    return Membership(
        team=to_team(row),
        role=row.role,
        join_time=row.joined_at and clock.timestamp(row.joined_at),
        from_group=bool(row.group_role),
    )


def lock_people(connection: Connection, instance_id: str) -> None:
    """Makes changes to an instance's people, groups and memberships take turns."""
    connection.execute(select(instances.c.id).filter_by(id=instance_id).with_for_update(key_share=True))


def require_person(principal: Principal) -> None:
    if principal.id == principal.agent_id:
        raise not_allowed("an agent's key cannot do this; use a person's")


def administers(principal: Principal, team_id: str) -> bool:
    """`team_id` must be of the caller's instance."""
    return principal.admin or role_in(principal, team_id) == ROLE_ADMIN


def joined_team(connection: Connection, principal: Principal, name: str) -> Team:
    """A team that the caller is in. Instance admins may name any."""
    if not name:
        return only_membership(principal).team
    if principal.admin:
        return to_team(get(connection, teams, principal.instance_id, name))
    for membership in principal.memberships:
        if membership.team.name == fold(name):
            return membership.team
    raise not_allowed(f"you are not in a team named {fold(name)!r}")


def managed_team(connection: Connection, principal: Principal, name: str) -> Team:
    team = joined_team(connection, principal, name)
    if not administers(principal, team.id):
        raise not_allowed(f"only an admin of the team {team.name!r} may do this")
    return team
