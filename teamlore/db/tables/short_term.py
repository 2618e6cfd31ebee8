"""Short-term memory, which ingest writes and catalog erases."""

from sqlalchemy import BigInteger, Index, Integer, LargeBinary, Table, UniqueConstraint

from teamlore.db.dialects import Serial
from teamlore.db.tables.columns import column, key, metadata, parent

# A task's, or one owner's for a session. It outlives its steps, so that no number is used twice.
workspaces = Table(
    "workspaces",
    metadata,
    key("id"),
    parent("instance_id", "instances.id"),
    parent("task_id", "tasks.id", nullable=True, index=True),
    column("owner_id"),  # empty for a task's
    column("length", Integer),
)

steps = Table(
    "steps",
    metadata,
    key("id", Serial),
    parent("instance_id", "instances.id"),
    parent("workspace_id", "workspaces.id"),
    column("number", Integer),
    column("mark"),  # recognises a retry, and a handed-over copy
    column("kind", Integer),
    column("author_id"),
    column("author"),
    column("session_key", BigInteger, index=True),
    column("repository_key", BigInteger),
    parent("turn_number", "assets.number", nullable=True, index=True),  # the turn that it was made from
    column("at", BigInteger),
    column("size", Integer),  # of the last two
    column("description", LargeBinary),  # a TaskStep message
    # Last, so that SQLite reads the other columns without passing through them.
    column("input", LargeBinary),
    column("text", LargeBinary),
    UniqueConstraint("workspace_id", "number"),
    UniqueConstraint("mark", "workspace_id"),
    Index(None, "workspace_id", "kind", "number"),
    Index(None, "instance_id", "at"),
    sqlite_autoincrement=True,
)
