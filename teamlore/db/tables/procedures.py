"""Where procedures have worked. Ingest writes it. It holds no words, and a row goes with its turn."""

from sqlalchemy import JSON, BigInteger, Table

from teamlore.db.tables.columns import column, metadata, parent

procedure_runs = Table(
    "procedure_runs",
    metadata,
    parent("turn_number", "assets.number", primary_key=True),  # the turn of its first operation
    column("place", BigInteger, index=True),  # a digest of its owner, team, repository and labels
    column("operations", JSON),  # a digest of each
    column("skill_key", default=""),  # the source key of the Skill that stands for it, once there is one
)
