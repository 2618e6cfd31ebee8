"""Erases what live sessions leave beside their turns: the ledger, the capture queue and their choices."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, exists, select

from teamlore.db.database import Database
from teamlore.db.dialects import one_of
from teamlore.db.erasure import cutoff
from teamlore.db.sessions import session_key
from teamlore.db.tables.capture import queued_turns
from teamlore.db.tables.sessions import conversations, injected_items, injections, places, session_choices
from teamlore.names import fold
from teamlore.services.catalog.erasure import removal
from teamlore.services.catalog.sessions import choices, ledger, metrics
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.erasure_pb2 import PurgeSessionRequest
from teamlore.v1.session_pb2 import UpdateSessionRequest

# Longer than clients keep a conversation to resume.
LEDGER_DAYS = 90
_BATCH = 100


def purge_session(connection: Connection, actor: Principal, request: PurgeSessionRequest) -> bool:
    """Returns whether it had anything. Nobody may read another's ledger or queue, so nobody purges it."""
    if fold(request.owner) not in ("", actor.name):
        return False
    key = session_key(request.session)
    its = (
        select(injections.c.id)
        .join(conversations)
        .where(conversations.c.owner_id == actor.id, injections.c.session_key == key)
    )
    given = connection.scalars(its).all()
    ledger.withdraw(connection, one_of(injections.c.id, given))
    connection.execute(delete(injected_items).where(one_of(injected_items.c.injection_id, given)))
    queued = connection.execute(delete(queued_turns).filter_by(owner_id=actor.id, session_key=key)).rowcount
    # Or its client would send the purged words to the queue again.
    choices.store(connection, actor, UpdateSessionRequest(session=request.session, captured=False))
    return bool(given or queued)


def erase_user(connection: Connection, user_id: str) -> None:
    for table in (conversations, session_choices, queued_turns):
        connection.execute(delete(table).where(table.c.owner_id == user_id))


def expire_injections(connection: Connection, _: str, injection_ids: Sequence[int]) -> int:
    removal.ask_for_scrub(connection)
    return ledger.withdraw(connection, one_of(injections.c.id, injection_ids))


def expire_queued(connection: Connection, _: str, row_ids: Sequence[str]) -> int:
    removal.ask_for_scrub(connection)
    return connection.execute(delete(queued_turns).where(one_of(queued_turns.c.id, row_ids))).rowcount


async def forget_old(database: Database) -> None:
    """Bounds the ledger whatever the retention. A conversation goes with its last place."""
    before = cutoff(LEDGER_DAYS)
    is_old = exists().where(places.c.conversation_key == conversations.c.key, places.c.at < before)
    due = select(conversations.c.key).where(is_old).limit(_BATCH)
    while keys := await database.read(lambda connection: connection.scalars(due).all()):
        metrics.forgotten.inc(await database.write(_forget, keys, before))
    await database.write(_forget_empty_choices, before)


def _forget(connection: Connection, keys: Sequence[int], before: int) -> int:
    connection.execute(delete(places).where(one_of(places.c.conversation_key, keys), places.c.at < before))
    goes_on = exists().where(places.c.conversation_key == conversations.c.key)
    return connection.execute(
        delete(conversations).where(one_of(conversations.c.key, keys), ~goes_on)
    ).rowcount


def _forget_empty_choices(connection: Connection, before: int) -> None:
    """Hooks leave many. What a person chose stays, since the session may yet be resumed."""
    rows = session_choices.c
    says_nothing = rows.captured & (rows.acting == b"")
    connection.execute(delete(session_choices).where(says_nothing, rows.at < before))
