"""What a caller chooses for one session, or by default."""

from typing import Any

from sqlalchemy import Connection

from teamlore import clock
from teamlore.db.acting import agent_name, narrow
from teamlore.db.dialects import upsert
from teamlore.db.sessions import Terms, is_open_task, session_key, terms_of
from teamlore.db.tables.sessions import session_choices
from teamlore.errors import TeamloreError
from teamlore.v1 import session_pb2 as pb
from teamlore.v1.auth_pb2 import Principal


def checked(connection: Connection, caller: Principal, wish: pb.Acting) -> pb.Acting:
    """By name, with the team that an agent or task implies. No header has narrowed `caller`."""
    if not wish.ByteSize():
        return wish
    narrow(connection, caller, wish.team, wish.agent, wish.task)
    if wish.task and not is_open_task(connection, wish.task):
        raise TeamloreError("WRONG_STATE", "that task has ended; open it again or choose another")
    team = caller.memberships[0].team.name if len(caller.memberships) == 1 else ""
    return pb.Acting(team=team, agent=agent_name(connection, caller), task=wish.task)


def choose(connection: Connection, principal: Principal, request: pb.UpdateSessionRequest) -> Terms:
    store(connection, principal, request)
    return terms_of(connection, principal, request.session, request.repository)


def store(connection: Connection, principal: Principal, request: pb.UpdateSessionRequest) -> None:
    """With no session it sets the defaults."""
    values: dict[str, Any] = {"at": clock.now()}
    if request.HasField("acting"):
        values["acting"] = request.acting.SerializeToString()
    if request.HasField("captured"):
        values["captured"] = request.captured
    row = {**whose(principal, request.session), **values, "syncs": int(request.sync)}
    changes = {**values, "syncs": session_choices.c.syncs + int(request.sync)}
    setting = upsert(connection, session_choices).values(row)
    connection.execute(
        setting.on_conflict_do_update(index_elements=["owner_id", "session_key"], set_=changes)
    )


def whose(principal: Principal, session: str) -> dict[str, Any]:
    return {
        "instance_id": principal.instance_id,
        "owner_id": principal.id,
        "session_key": session_key(session),
    }


def as_session(terms: Terms) -> pb.Session:
    return pb.Session(
        acting=terms.acting,
        home_team=next((each.team.name for each in terms.writer.memberships), ""),
        mode=terms.mode,
        captured=terms.captured,
        defaults=terms.defaults,
        notices=terms.notices,
    )
