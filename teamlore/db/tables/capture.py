"""The capture queue, written by ingest."""

from sqlalchemy import BigInteger, LargeBinary, Table

from teamlore.db.tables.columns import column, key, metadata, origin, parent

# Turns that are acknowledged and have no secrets, until catalog has stored them.
queued_turns = Table(
    "queued_turns",
    metadata,
    key("id"),
    parent("instance_id", "instances.id"),
    column("owner_id"),
    column("session_key", BigInteger, index=True),  # as in `assets`
    column("request", LargeBinary),  # a StoreAssetsRequest
    column("due_at", BigInteger, index=True),  # when any replica may take it
    *origin(),
)
