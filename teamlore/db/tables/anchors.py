"""The tables in which graph ties memory to code. A row goes with its asset, its branch or its graph."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKeyConstraint, Index, Integer, Table

from teamlore.db.dialects import Serial
from teamlore.db.tables.columns import column, key, metadata, parent


def _of_a_branch() -> tuple[Column[int], Column[str], ForeignKeyConstraint]:
    branch = ["code_branches.graph_number", "code_branches.branch"]
    its_branch = ForeignKeyConstraint(["graph_number", "branch"], branch, ondelete="CASCADE")
    return key("graph_number", BigInteger), key("branch"), its_branch


# One name in an asset, and the symbol that it stands for on one branch.
anchors = Table(
    "anchors",
    metadata,
    *_of_a_branch(),
    parent("asset_number", "assets.number", primary_key=True, index=True),
    key("mention", BigInteger),  # a digest of the name as the asset spells it
    key("member", BigInteger),  # 0, or for an override that the name fits too, the id that it had then
    column("confirmed_at", BigInteger),  # the asset's. Once that moves on, the mark below is answered
    column("symbol_id", BigInteger),
    column("file_id", BigInteger),  # its file's symbol id. A path can be too long for PostgreSQL to index
    column("path"),
    column("name"),
    column("former"),  # the addresses that it had before, a line each
    # The mark. All are zero or empty while the code is as it was.
    column("marked_at", BigInteger),
    column("commit"),
    column("removed", Boolean),
    column("baseline", BigInteger),  # the fingerprint that the code had
    column("fingerprint", BigInteger),  # and the one that it has
    Index(None, "graph_number", "branch", "file_id"),
    Index(None, "graph_number", "branch", "symbol_id"),
    Index(None, "graph_number", "marked_at"),
)

# How far each branch has followed the catalog's change log.
anchor_cursors = Table(
    "anchor_cursors",
    metadata,
    *_of_a_branch(),
    column("seq", BigInteger),
    column("remote"),  # the graph's. With another, other memory is about it
)

# Digests of the last part of each name in an asset, so that code which arrives later finds its memory.
anchor_words = Table(
    "anchor_words",
    metadata,
    key("word", BigInteger),
    parent("asset_number", "assets.number", primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# Changed code that an asset was confirmed against. Merging it into another branch marks nothing.
anchor_approvals = Table(
    "anchor_approvals",
    metadata,
    parent("asset_number", "assets.number", primary_key=True),
    parent("graph_number", "assets.number", primary_key=True, index=True),
    key("mention", BigInteger),
    key("fingerprint", BigInteger),
    column("version", Integer),
)

# Each marking, for the asset's history.
anchor_events = Table(
    "anchor_events",
    metadata,
    key("id", Serial),
    parent("asset_number", "assets.number", index=True),
    parent("graph_number", "assets.number", index=True),
    column("version", Integer),
    column("note"),
    column("at", BigInteger),
)

# The states that files have had on the default branch. They tell an old branch from a changed one.
past_files = Table(
    "past_files",
    metadata,
    parent("graph_number", "assets.number", primary_key=True),
    key("state", BigInteger),
    column("replaced_at", BigInteger),
    sqlite_with_rowid=False,
)
