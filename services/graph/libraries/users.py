"""Answers which repositories use a library."""

from sqlalchemy import Connection, exists, select

from teamlore.db.dialects import one_of
from teamlore.db.graphs import GRAPHS, reader
from teamlore.db.paging import fetch_page
from teamlore.db.tables.graph import code_graphs
from teamlore.db.tables.libraries import code_libraries
from teamlore.errors import invalid
from teamlore.services.graph.libraries.library import short_name
from teamlore.services.graph.owning import checked_branch
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

MAX_NAME_LENGTH = 1000  # longer than any that is stored
USES_SHOWN = 20  # of one graph


def find_users(
    connection: Connection, principal: Principal, request: pb.FindLibraryUsersRequest
) -> pb.FindLibraryUsersResponse:
    name = request.library.strip().lower()[:MAX_NAME_LENGTH]
    libraries = code_libraries.c
    is_match = (
        (libraries.graph_number == code_graphs.c.graph_number)
        & (libraries.branch == (checked_branch(request.branch) or code_graphs.c.default_branch))
        & (libraries.short_name == short_name(name))
    )
    if "/" in name or ":" in name:
        is_match &= (libraries.name == name) | libraries.name.startswith(f"{name}/v", autoescape=True)
    using = GRAPHS.where(exists().where(is_match))
    graphs, token = fetch_page(connection, using, code_graphs.c.graph_number, request, reader(principal))
    if not name:
        raise invalid("name a library, such as django, @angular/core or com.google.guava:guava")
    users = {
        each.graph_number: pb.LibraryUser(id=each.id, name=each.name, remote=each.remote, owner=each.owner)
        for each in graphs
    }
    uses = select(code_libraries).where(is_match, one_of(libraries.graph_number, users))
    for row in connection.execute(uses.order_by(libraries.position)):
        user = users[row.graph_number]
        user.branch = row.branch
        if len(user.uses) == USES_SHOWN:
            user.more += 1
            continue
        user.uses.add(
            library=row.name,
            ecosystem=row.ecosystem,
            version=row.version,
            wanted=row.wanted,
            path=row.path,
            direct=row.direct,
        )
    return pb.FindLibraryUsersResponse(users=users.values(), next_page_token=token)
