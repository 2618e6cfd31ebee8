"""The log that indexes follow. A turn in it also makes its conversation due for distilling."""

from collections.abc import Collection

from sqlalchemy import Connection, insert, select

from teamlore.db.dialects import upsert
from teamlore.db.distilling import mark_due
from teamlore.db.tables.catalog import change_counters, changes, last_writes
from teamlore.db.tables.erasure import last_erasures
from teamlore.v1.auth_pb2 import Principal


def record_changes(
    connection: Connection, author: Principal, asset_numbers: Collection[int], *, bulk: bool = False
) -> None:
    """Call it last. The counter's row stays locked until the commit, so commit order is number order."""
    if not asset_numbers:
        return
    mark_due(connection, asset_numbers, bulk=bulk)
    count = len(asset_numbers)
    last = connection.execute(
        upsert(connection, change_counters)
        .values(instance_id=author.instance_id, seq=count)
        .on_conflict_do_update(index_elements=["instance_id"], set_={"seq": change_counters.c.seq + count})
        .returning(change_counters.c.seq)
    ).scalar_one()
    rows = [
        {"instance_id": author.instance_id, "seq": seq, "asset_number": number, "bulk": bulk}
        for seq, number in enumerate(asset_numbers, last - count + 1)
    ]
    connection.execute(insert(changes), rows)
    if author.id:  # Teamlore's own changes have no author to wait for them
        connection.execute(
            upsert(connection, last_writes)
            .values(author_id=author.id, seq=last)
            .on_conflict_do_update(index_elements=["author_id"], set_={"seq": last})
        )


def record_erasure(connection: Connection, author: Principal, asset_numbers: Collection[int]) -> None:
    """`record_changes`, after which every index also rewrites its files."""
    if not asset_numbers:
        return
    record_changes(connection, author, asset_numbers, bulk=True)
    last = connection.scalar(
        select(change_counters.c.seq).where(change_counters.c.instance_id == author.instance_id)
    )
    connection.execute(
        upsert(connection, last_erasures)
        .values(instance_id=author.instance_id, seq=last)
        .on_conflict_do_update(index_elements=["instance_id"], set_={"seq": last})
    )
