"""What keeps an index for every instance: one in each replica, or one that they share."""

from typing import Any, Protocol

from sqlalchemy import Connection, Row, func, select

from teamlore.db.dialects import upsert
from teamlore.db.tables.catalog import change_counters
from teamlore.db.tables.erasure import last_erasures
from teamlore.db.tables.retrieval import SERVING, index_builds, index_epochs
from teamlore.services.retrieval.passages import LAYOUT
from teamlore.services.retrieval.progress import Progress
from teamlore.v1.gateway_pb2 import Part

_REVISION = select(index_builds.c.revision).where(
    index_builds.c.instance_id == change_counters.c.instance_id,
    index_builds.c.layout == LAYOUT,
    index_builds.c.role == SERVING,
)
# How far each instance's log goes, where it last erased something, which build of its index is wanted, and
# whether a shared one has moved.
HEADS = (
    select(
        change_counters,
        func.coalesce(last_erasures.c.seq, 0).label("erased"),
        func.coalesce(index_epochs.c.epoch, 0).label("epoch"),
        _REVISION.scalar_subquery().label("revision"),
    )
    .outerjoin(last_erasures, last_erasures.c.instance_id == change_counters.c.instance_id)
    .outerjoin(index_epochs, index_epochs.c.instance_id == change_counters.c.instance_id)
)
_PULSE = select(
    select(func.count()).select_from(change_counters).scalar_subquery(),
    *(
        select(func.sum(column)).scalar_subquery()
        for column in (change_counters.c.seq, last_erasures.c.seq, index_epochs.c.epoch)
    ),
)


class Indexer(Protocol):
    @property
    def has_replayed(self) -> bool: ...

    def describe(self) -> Part: ...

    async def start(self) -> None: ...

    async def stop(self) -> None: ...

    async def serving(self, head: Row[Any]) -> Progress:
        """The build that serves the instance of a row of HEADS. Raises if it cannot be searched."""

    async def until_scrubbed(self, instance_id: str) -> None:
        """Waits until no build of the instance's index holds what was erased before now."""


def read_heads(connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(HEADS).all())


def read_pulse(connection: Connection) -> Row[Any]:
    """One row that changes when any instance's does, and costs far less than they do."""
    return connection.execute(_PULSE).one()


def read_head_of(connection: Connection, instance_id: str) -> Row[Any] | None:
    return connection.execute(HEADS.where(change_counters.c.instance_id == instance_id)).first()


def raise_epoch(connection: Connection, instance_id: str) -> None:
    statement = upsert(connection, index_epochs).values(instance_id=instance_id, epoch=1)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["instance_id"], set_={"epoch": index_epochs.c.epoch + 1}
        )
    )
