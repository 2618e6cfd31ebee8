"""Restricted repositories: what is made from one is never readable by more than its readers."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select

from teamlore.access import require_admin
from teamlore.db.assets import CLOSED_REPOSITORIES, readable_by
from teamlore.db.paging import fetch_page
from teamlore.db.tables.catalog import restricted_repositories as table
from teamlore.errors import not_allowed
from teamlore.repositories import without_host
from teamlore.services.catalog.audience import set_grants
from teamlore.services.catalog.derivation import repository_holder
from teamlore.v1 import catalog_pb2 as pb
from teamlore.v1.auth_pb2 import Principal


def restrict(
    connection: Connection, instance_id: str, repository: pb.RestrictedRepository, tokens: Collection[str]
) -> None:
    holder = repository_holder(instance_id, repository.repository)
    connection.execute(delete(table).where(table.c.instance_id == instance_id, table.c.holder == holder))
    if tokens:
        row = {"instance_id": instance_id, "name": repository.repository, "holder": holder}
        connection.execute(insert(table).values(**row, readers=repository.SerializeToString()))
    set_grants(connection, holder, dict.fromkeys(tokens, False), since_version=0)


def list_restricted(
    connection: Connection, principal: Principal, request: pb.ListRestrictedRepositoriesRequest
) -> pb.ListRestrictedRepositoriesResponse:
    require_admin(principal)
    rows, token = fetch_page(
        connection, select(table).where(table.c.instance_id == principal.instance_id), table.c.name, request
    )
    found = [pb.RestrictedRepository.FromString(row.readers) for row in rows]
    return pb.ListRestrictedRepositoriesResponse(repositories=found, next_page_token=token)


def require_open(connection: Connection, author: Principal, repositories: Collection[str]) -> None:
    """Or the author would store what they could not read back."""
    if any(repositories):
        parameters = {"instance_id": author.instance_id, **readable_by(author)}
        closed = set(map(without_host, connection.scalars(CLOSED_REPOSITORIES, parameters)))
        for name in repositories:
            if without_host(name) in closed:
                raise not_allowed(f"the repository {name} is restricted, and you are not among its readers")
