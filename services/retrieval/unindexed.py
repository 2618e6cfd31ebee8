"""Whether what the index still lacks could matter to a live conversation.

Its last exchange is captured moments before its next request, which leaves those turns out anyway.
"""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, exists, select

from teamlore.db.assets import READABLE, readable_by
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets, changes, versions
from teamlore.v1.asset_pb2 import KIND_TURN
from teamlore.v1.auth_pb2 import Principal

_MATTERS = (assets.c.kind != KIND_TURN) | (
    (assets.c.owner_id == bindparam("reader_id")) & ~one_of(assets.c.thread_id, parameter="own_threads")
)
_CHANGED = exists().where(
    changes.c.instance_id == bindparam("instance_id"),
    changes.c.seq > bindparam("after"),
    changes.c.seq <= bindparam("last"),
    assets.c.number == changes.c.asset_number,
)
_ANY_SHARED = select(
    _CHANGED.where(assets.c.kind != KIND_TURN, assets.c.owner_id != bindparam("reader_id"), READABLE)
)
_ANY_THAT_MATTERS = select(
    _CHANGED.where(_MATTERS)
    | exists().where(
        one_of(versions.c.id, parameter="version_ids"), assets.c.number == versions.c.asset_number, _MATTERS
    )
)


def has_shared(connection: Connection, reader: Principal, after: int, last: int) -> bool:
    """Whether these changes have someone else's note, page or skill that the reader may see."""
    span = {"instance_id": reader.instance_id, "after": after, "last": last}
    return bool(connection.scalar(_ANY_SHARED, {**span, "reader_id": reader.id, **readable_by(reader)}))


def is_worth_waiting_for(
    connection: Connection,
    instance_id: str,
    changed: tuple[int, int],
    without_vectors: Collection[int],
    reader_id: str,
    own_threads: Collection[int],
) -> bool:
    """Of turns, only the reader's own from other conversations are. With no reader, none is."""
    parameters = {
        "instance_id": instance_id,
        "after": changed[0],
        "last": changed[1],
        "version_ids": list(without_vectors),
        "reader_id": reader_id,
        "own_threads": list(own_threads),
    }
    return bool(connection.scalar(_ANY_THAT_MATTERS, parameters))
