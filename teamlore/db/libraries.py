"""Reading the technology versions that a branch's manifests give."""

from sqlalchemy import Connection, bindparam, func, select, true

from teamlore.db.tables.libraries import code_libraries

_version = code_libraries.c.technology_version
_AGREED = (
    select(code_libraries.c.name, func.min(_version))
    .where(
        code_libraries.c.graph_number == bindparam("graph_number"),
        code_libraries.c.branch == bindparam("branch"),
        code_libraries.c.direct == true(),
    )
    .group_by(code_libraries.c.name)
    .having(func.min(_version) == func.max(_version), func.min(_version) != "")
)


def technologies_of(connection: Connection, graph_number: int, branch: str) -> dict[str, str]:
    """Versions for a Situation, by lower-case name. Access is for the caller to check.

    A wrong version would hide memory. So a name is left out if any manifest gives only a range for it,
    or if two give different versions.
    """
    return dict(connection.execute(_AGREED, {"graph_number": graph_number, "branch": branch}).all())
