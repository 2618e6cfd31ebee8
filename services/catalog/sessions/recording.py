"""Writes a place and its injection in one transaction, so that requests which race get one answer."""

from sqlalchemy import Connection, delete, update

from teamlore.db.dialects import upsert
from teamlore.db.erasure import buried_among, hold_off_erasure
from teamlore.db.sessions import session_key
from teamlore.db.tables.sessions import conversations, injections, places
from teamlore.services.catalog.sessions import ledger
from teamlore.services.catalog.sessions.turn import Turn
from teamlore.v1.retrieval_pb2 import Pack


def record(connection: Connection, turn: Turn, pack: Pack | None) -> bool:
    """False if another request came first, or an erasure or revocation has overtaken the pack."""
    owner = turn.conversation.owner
    hold_off_erasure(connection, owner.instance_id)
    if turn.previous is None and buried_among(connection, owner.instance_id, [owner.id]):
        return False
    items = ledger.items_of(connection, turn.terms.reader, pack) if pack and pack.items else []
    if items is None:
        return False
    place = turn.place(pack)
    if turn.own:
        unchanged = {name: getattr(turn.own, name) for name in ("conversation_key", "anchor", "made_good")}
        claim = connection.execute(update(places).filter_by(**unchanged).values(made_good=place["made_good"]))
    else:
        if turn.previous is None:
            connection.execute(
                upsert(connection, conversations).on_conflict_do_nothing(), turn.conversation.as_row()
            )
        claim = connection.execute(upsert(connection, places).on_conflict_do_nothing(), place)
    if claim.rowcount and pack and pack.text:
        where = {name: place[name] for name in ("conversation_key", "anchor", "at")}
        where |= {"instance_id": owner.instance_id, "session_key": session_key(turn.session)}
        ledger.append(connection, where, pack, items)
    return bool(claim.rowcount)


def vacate(connection: Connection, turn: Turn) -> None:
    """Forgets the turn's own place, and what another request was given there."""
    for table in (places, injections):
        connection.execute(
            delete(table).filter_by(conversation_key=turn.conversation.key, anchor=turn.request.anchor)
        )
