"""The tables that graph writes. All that holds code goes when its graph's asset is purged."""

from sqlalchemy import BigInteger, Boolean, Integer, LargeBinary, Table

from teamlore import clock
from teamlore.db.tables.columns import column, key, metadata, parent

code_graphs = Table(
    "code_graphs",
    metadata,
    parent("graph_number", "assets.number", primary_key=True),
    parent("instance_id", "instances.id", index=True),
    column("name"),
    column("remote"),
    column("former_remotes", default=""),  # a line each
    column("default_branch"),
    column("default_is_chosen", Boolean, default=False),  # or else it is only the first that was indexed
)

code_branches = Table(
    "code_branches",
    metadata,
    parent("graph_number", "assets.number", primary_key=True),
    key("branch"),
    column("snapshot_id", default=""),  # what queries see. Empty until a sync finishes
    column("commit", default=""),
    column("dirty", Boolean, default=False),
    column("counts", LargeBinary, default=b""),  # a CodeCounts message
    column("added_at", BigInteger, default=clock.now),
    column("synced_at", BigInteger, default=0),
    column("attempt_id", default=""),  # the snapshot of the sync that began last
    column("sync_state", Integer),
    column("problem", default=""),
)

# A snapshot never changes once a branch points to it.
code_snapshots = Table(
    "code_snapshots",
    metadata,
    key("id"),
    parent("graph_number", "assets.number", index=True),
    column("recipe"),  # how its files were read. Those of another recipe cannot be used again
    column("keep_until", BigInteger, index=True),  # a sync's lease, for ever, then time for running queries
    column("listing", LargeBinary, nullable=True),  # its files. Null while it is being built
)

# Snapshots and branches of one graph share what they have in common.
code_files = Table(
    "code_files",
    metadata,
    parent("graph_number", "assets.number", primary_key=True),
    key("key", BigInteger),
    column("outline", LargeBinary),  # empty for a manifest, as are its facts
    column("facts", LargeBinary),
    column("source", LargeBinary),  # redacted and compressed
)

code_links = Table(
    "code_links",
    metadata,
    parent("graph_number", "assets.number", primary_key=True),
    key("key", BigInteger),
    column("edges", LargeBinary),
    column("consulted", LargeBinary),
)

# What each graph store was given. A row outlives its snapshot until the store has dropped its copy.
code_copies = Table(
    "code_copies",
    metadata,
    key("snapshot_id"),
    key("store"),
)

# The SQL graph store.
code_edges = Table("code_edges", metadata, key("snapshot_id"), column("edges", LargeBinary))
