"""Live conversations, written by catalog. The only text here is memory that was given, never a prompt."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table

from teamlore.db.dialects import Serial
from teamlore.db.tables.columns import column, key, metadata, parent


def _child_of(name: str, target: str, *, primary_key: bool = False) -> Column[int]:
    return Column(
        name, BigInteger, ForeignKey(target, ondelete="CASCADE"), primary_key=primary_key, nullable=False
    )


# What a caller has chosen for a session. Under the key 0, their defaults.
session_choices = Table(
    "session_choices",
    metadata,
    key("owner_id"),
    key("session_key", BigInteger),
    parent("instance_id", "instances.id"),
    column("acting", LargeBinary, default=b""),  # an Acting message
    column("captured", Boolean, default=True),
    column("syncs", Integer, default=0),
    column("at", BigInteger),
    sqlite_with_rowid=False,
)

# One history as a model sees it. A session can hold several, and a fork goes on in its parent's.
conversations = Table(
    "conversations",
    metadata,
    key("key", BigInteger),  # of its owner and name
    parent("instance_id", "instances.id"),
    column("owner_id", index=True),
    column("name"),
    column("opened_as", BigInteger),  # a digest of how it was opened, which a retry shares
)

# Each place that was prepared, whether or not it was given anything, and how things stood after it.
places = Table(
    "places",
    metadata,
    _child_of("conversation_key", "conversations.key", primary_key=True),
    key("anchor"),
    column("mark", BigInteger),  # of the owner and the anchor
    column("session_key", BigInteger),  # 0 if the client named no session
    column("at", BigInteger),
    column("asked_as", BigInteger),  # a digest of what the anchor leaves out, which a retry shares
    column("packed_for", BigInteger),  # the circumstances of the last whole pack
    column("made_good", Integer),  # how many withdrawn injections have been made up for
    column("kept_since"),
    column("kept_for", BigInteger),  # the session, team and repository in which turns are kept
    Index(None, "mark", "session_key", "at"),
    Index(None, "conversation_key", "at"),
    sqlite_with_rowid=False,
)

injections = Table(
    "injections",
    metadata,
    key("id", Serial),
    parent("instance_id", "instances.id"),
    _child_of("conversation_key", "conversations.key"),
    column("anchor"),
    column("session_key", BigInteger, index=True),
    column("at", BigInteger),
    column("text"),  # empty once it is withdrawn
    column("tokens", Integer),
    column("receipt_id"),
    Index(None, "conversation_key"),
    sqlite_autoincrement=True,
)

injected_items = Table(
    "injected_items",
    metadata,
    _child_of("injection_id", "injections.id", primary_key=True),
    parent("version_id", "versions.id", primary_key=True, index=True),
    column("passages", JSON),
    column("as_fix", Boolean),
    sqlite_with_rowid=False,
)
