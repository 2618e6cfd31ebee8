"""The libraries that each branch's manifests name. Graph writes them."""

from sqlalchemy import BigInteger, Boolean, ForeignKeyConstraint, Integer, Table

from teamlore.db.tables.columns import column, key, metadata

code_libraries = Table(
    "code_libraries",
    metadata,
    key("graph_number", BigInteger),
    key("branch"),
    key("direct", Boolean),  # or only a lock names it
    key("position", Integer),
    column("name"),  # in lower case
    column("short_name", index=True),  # what it is looked up by
    column("ecosystem"),
    column("path"),
    column("wanted"),
    column("version"),  # empty unless a lock or an exact pin gives it
    column("technology_version"),  # the same as scopes compare it, or empty
    ForeignKeyConstraint(
        ["graph_number", "branch"], ["code_branches.graph_number", "code_branches.branch"], ondelete="CASCADE"
    ),
)
