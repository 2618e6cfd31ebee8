"""The vectors that graph keeps for finding code by meaning."""

from sqlalchemy import BigInteger, LargeBinary, Table

from teamlore.db.tables.columns import column, key, metadata, parent

# A graph's branches and snapshots share them.
code_vectors = Table(
    "code_vectors",
    metadata,
    parent("graph_number", "assets.number", primary_key=True),
    key("model"),
    key("digest", BigInteger),  # of the text that was embedded
    column("vector", LargeBinary),  # a signed byte a dimension, at any scale
)

# The texts of each snapshot that was searched by meaning. Vectors that none of them lists can go.
code_vector_uses = Table(
    "code_vector_uses",
    metadata,
    parent("snapshot_id", "code_snapshots.id", primary_key=True),
    column("digests", LargeBinary),  # little-endian, 8 bytes each
)
