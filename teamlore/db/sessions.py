"""The terms on which a live session uses memory. They need only SQL, so all services agree on them."""

import copy
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from teamlore import ids
from teamlore.db.acting import agent_name, in_team, narrow
from teamlore.db.dialects import one_of
from teamlore.db.rollout import Rollout
from teamlore.db.tables.auth import tasks
from teamlore.db.tables.sessions import session_choices
from teamlore.errors import TeamloreError, invalid
from teamlore.repositories import canonical_repository
from teamlore.v1.auth_pb2 import TASK_STATE_OPEN, Principal
from teamlore.v1.session_pb2 import MODE_OFF, Acting, Mode

LONGEST_NAME = 1000
NO_SESSION = 0

_CHOICES = select(session_choices).where(
    session_choices.c.owner_id == bindparam("owner_id"),
    one_of(session_choices.c.session_key, parameter="keys"),
)
_TASK_STATE = select(tasks.c.state).where(tasks.c.id == bindparam("id"))


@dataclass(frozen=True, slots=True)
class Terms:
    reader: Principal  # in all the caller's teams, unless something names one
    writer: Principal  # in one team, unless the caller has none
    acting: Acting
    defaults: Acting
    mode: Mode.ValueType
    captured: bool
    notices: list[str]
    choice: Row[Any] | None  # the session's own row


def session_key(session: str) -> int:
    return ids.derived_number(session) if session else NO_SESSION


def terms_of(
    connection: Connection, principal: Principal, session: str, repository: str, forked_from: int = NO_SESSION
) -> Terms:
    """The call's headers come first, then the session's choice, then the caller's defaults.

    A session that has chosen nothing follows the one whose key is `forked_from`.
    """
    if max(len(session), len(repository)) > LONGEST_NAME:
        raise invalid(f"a session's id and a repository take at most {LONGEST_NAME:,} characters")
    own, parent = session_key(session), session_key(session.rpartition("/")[0])
    found = connection.execute(
        _CHOICES, {"owner_id": principal.id, "keys": [own, parent, forked_from, NO_SESSION]}
    )
    rows = {row.session_key: row for row in found}
    defaults = Acting.FromString(rows.pop(NO_SESSION).acting if NO_SESSION in rows else b"")
    choice = rows.get(own) or rows.get(forked_from)
    choices = [row for row in (choice, rows.get(parent)) if row]

    notices: list[str] = []
    wishes = [
        *(("The session's", Acting.FromString(row.acting)) for row in choices),
        ("Your default", defaults),
    ]
    tried = (_as_wished(connection, principal, *each, notices) for each in wishes)
    reader = next(filter(None, tried), principal)

    rollout = Rollout(connection, reader, canonical_repository(repository))
    claiming = rollout.teams_of_repository() & {each.team.id for each in reader.memberships}
    if len(claiming) == 1:
        reader = in_team(reader, *claiming)
    mode, why = rollout.mode_for(reader)
    # The first that they joined, so that it does not change under a session.
    home = min(
        reader.memberships, key=lambda each: (each.join_time.ToMicroseconds(), each.team.id), default=None
    )
    team = home.team.name if home and len(reader.memberships) == 1 else ""
    return Terms(
        reader=reader,
        writer=in_team(reader, home.team.id) if home and not team else reader,
        acting=Acting(team=team, agent=agent_name(connection, reader), task=reader.task_id),
        defaults=defaults,
        mode=mode,
        captured=bool(home) and mode != MODE_OFF and all(row.captured for row in choices),
        notices=list(
            filter(None, (*notices, why, "" if home else "You are in no team, so nothing is kept."))
        ),
        choice=choice,
    )


def is_open_task(connection: Connection, task_id: str) -> bool:
    return bool(connection.scalar(_TASK_STATE, {"id": task_id}) == TASK_STATE_OPEN)


def _as_wished(
    connection: Connection, principal: Principal, whose: str, wish: Acting, notices: list[str]
) -> Principal | None:
    """With as much of the wish as still holds and the headers leave open. None if nothing of it does."""
    acting = None
    for field, is_set in (("team", False), ("task", principal.task_id), ("agent", principal.agent_id)):
        if is_set or not (value := getattr(wish, field)):
            continue
        tried = copy.copy(acting or principal)
        try:
            narrow(connection, tried, **{field: value})
            if field == "task" and not is_open_task(connection, value):
                raise invalid("it has ended")
        except TeamloreError as error:
            if field == "team":  # the rest belongs to it
                notices.append(
                    f"{whose} team {value} is not used: you have left it, or a header names another."
                )
                break
            notices.append(f"{whose} {field} {value} is not used: {error.message}.")
        else:
            acting = tried
    return acting
