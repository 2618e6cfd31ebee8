"""The tasks of conversations, written by ingest.

Every text here is from one version of one turn, which its row names. The row is shown only to readers of that
version, and is deleted with it.
"""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table

from teamlore.db.dialects import Serial
from teamlore.db.tables.columns import column, key, metadata, parent


def _of_a_task() -> tuple[Column[int], Column[int]]:
    its_task = ForeignKey("conversation_tasks.number", ondelete="CASCADE")
    return key("id", Serial), Column("task_number", BigInteger, its_task, nullable=False, index=True)


conversation_tasks = Table(
    "conversation_tasks",
    metadata,
    parent("number", "assets.number", primary_key=True, autoincrement=False),  # of its first turn
    column("instance_id"),
    column("said_at", BigInteger),
    column("place"),  # sorts the newest first
    Index(None, "instance_id", "place"),
)

# A task's anchors, its request, its outcome and its end.
task_marks = Table(
    "task_marks",
    metadata,
    *_of_a_task(),
    parent("version_id", "versions.id", index=True),
    column("kind", Integer),
    column("value", BigInteger),  # a digest that equal anchors of an instance share, or the outcome
    column("text"),
    column("said_at", BigInteger),
    Index(None, "value", "said_at"),
)

stuck_points = Table(
    "stuck_points",
    metadata,
    *_of_a_task(),
    column("instance_id"),
    column("place"),
    column("kind", Integer),
    column("said_at", BigInteger),
    parent("version_id", "versions.id", index=True),
    column("text"),
    column("is_error", Boolean),  # whether the text is an error line
    parent("earlier_version_id", "versions.id", index=True),  # the same, if one quotation shows it
    column("earlier_text"),
    Index(None, "instance_id", "place"),
)
