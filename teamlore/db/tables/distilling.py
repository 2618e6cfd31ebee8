"""The queue of conversations to distil. Catalog marks them, and ingest does the rest. No row has text."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table, text

from teamlore import telemetry
from teamlore.db.tables.columns import column, key, metadata, parent

_IS_PENDING = text("queued_at IS NOT NULL")
_HAS_PROBLEM = text("problem != ''")
_IS_LEASED = text("lease IS NOT NULL")

# It goes with its conversation's last turn.
distill_jobs = Table(
    "distill_jobs",
    metadata,
    Column("thread_id", BigInteger, ForeignKey("threads.id", ondelete="CASCADE"), primary_key=True),
    column("team_id"),
    column("owner_id", index=True),
    column("session_key", BigInteger),
    column("bulk", Boolean),
    column("queued_at", BigInteger, nullable=True),  # null while there is nothing to do, or it has failed
    column("trace", default=telemetry.traceparent),
    column("changed_at", BigInteger),  # 0 once someone waits for it
    # Positions of turns: the first that changed since it was last leased, and where the work goes on.
    column("changed_from", Integer, nullable=True),
    column("resume_at", Integer, nullable=True),
    column("restored", Integer, default=0),  # the turns before this came from an export, with their atoms
    column("lease", nullable=True),
    column("replica", default=""),  # the last to lease it
    column("held_until", BigInteger, default=0),  # the end of its lease, or of the wait before a retry
    column("attempts", Integer, default=0),  # since it last got further
    column("problem", default=""),  # why the last attempt failed
    Index(None, "bulk", "owner_id", "queued_at", sqlite_where=_IS_PENDING, postgresql_where=_IS_PENDING),
    Index(None, "owner_id", "lease", sqlite_where=_IS_LEASED, postgresql_where=_IS_LEASED),
    Index(None, "owner_id", "queued_at", sqlite_where=_HAS_PROBLEM, postgresql_where=_HAS_PROBLEM),
)

# The tasks that have been distilled.
distill_results = Table(
    "distill_results",
    metadata,
    Column(
        "thread_id", BigInteger, ForeignKey("distill_jobs.thread_id", ondelete="CASCADE"), primary_key=True
    ),
    key("start", Integer),  # the position of its first turn
    column("digest"),  # of its turns' ids, versions and readers. Empty if it has to be done again
    column("over_cap", Boolean),
    column("refused", Integer),
    column("malformed", Integer),
)

# What an owner made from turns that retention has erased, so that purging their session still reaches it.
outlived = Table(
    "outlived",
    metadata,
    parent("asset_number", "assets.number", primary_key=True),
    Column("session_key", BigInteger, primary_key=True, autoincrement=False, index=True),
)
