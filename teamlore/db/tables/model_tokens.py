"""What each team has spent on the distilling model. Ingest writes it."""

from sqlalchemy import BigInteger, Integer, Table

from teamlore.db.tables.columns import column, metadata, parent

model_tokens = Table(
    "model_tokens",
    metadata,
    parent("team_id", "teams.id", primary_key=True),
    column("day", Integer),  # since the epoch, in UTC
    column("tokens", BigInteger),
)
