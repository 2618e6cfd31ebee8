"""Which atoms make which scenario or persona, written by ingest. None of it is text."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table

from teamlore.db.tables.columns import column, key, metadata, parent


def _due() -> tuple[Column[Any], ...]:
    return (
        column("due_at", BigInteger, nullable=True, index=True),
        column("queued_at", BigInteger),
        column("marks", Integer, default=0),  # counts changes, so that one made during the work is not lost
    )


# How far each instance's change log has been read, and who is working on what it brought.
summary_progress = Table(
    "summary_progress",
    metadata,
    parent("instance_id", "instances.id", primary_key=True),
    column("seq", BigInteger),
    column("holder", default=""),
    column("leased_until", BigInteger, default=0),
    column("worked_at", BigInteger, default=0),  # when a round of work last ended well
)

summary_atoms = Table(
    "summary_atoms",
    metadata,
    parent("number", "assets.number", primary_key=True),
    column("instance_id"),
    column("owner_id"),
    *_due(),
    # As it was when it was grouped. One that is not in use has no group.
    column("group_id", BigInteger, nullable=True, index=True),
    column("shelf", BigInteger, default=0),
    column("version_id", BigInteger, default=0),
    column("traits", LargeBinary, default=b""),
    Index(None, "instance_id", "due_at"),
)

# The newest atoms of a shelf that hold a word, path or task.
summary_cues = Table(
    "summary_cues",
    metadata,
    key("cue", BigInteger),
    parent("number", "assets.number", primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# The atoms that a persona chooses from.
habits = Table(
    "habits",
    metadata,
    key("number", BigInteger),  # no foreign key: a purge has to be noticed
    Column("persona_id", BigInteger, ForeignKey("summaries.id", ondelete="CASCADE"), primary_key=True),
    column("support", Integer),
    Index(None, "persona_id", "support", "number"),
    sqlite_with_rowid=False,
)

summaries = Table(
    "summaries",
    metadata,
    key("id", BigInteger),  # a scenario's is its group's
    parent("instance_id", "instances.id"),
    column("team_id"),
    column("owner_id"),
    column("kind", Integer),
    column(
        "asset_number", BigInteger, nullable=True, index=True
    ),  # no foreign key: a purge has to be noticed
    column("is_withdrawn", Boolean, default=False),  # a person retracted, rejected or archived it
    *_due(),
    Index(None, "instance_id", "due_at"),
)
