"""The indexed branches that a situation means, and the technology versions that they add to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam

from teamlore import ids
from teamlore.db.dialects import Text
from teamlore.db.graph_say import names_of, read_say
from teamlore.db.graphs import BRANCH_COLUMNS, GRAPHS, is_called, reader
from teamlore.db.libraries import technologies_of
from teamlore.db.tables.graph import code_branches, code_graphs
from teamlore.repositories import branch_name
from teamlore.scopes import Workplace
from teamlore.v1.asset_pb2 import Scope
from teamlore.v1.auth_pb2 import Principal
from teamlore.v1.retrieval_pb2 import Situation

MOST_GRAPHS = 10  # each has to be in the graph service's memory
_REMEMBERED_SNAPSHOTS = 1000

_ASKED_OR_DEFAULT = (
    GRAPHS.add_columns(*BRANCH_COLUMNS)
    .join(code_branches, code_branches.c.graph_number == code_graphs.c.graph_number)
    .where(
        code_branches.c.branch.in_([bindparam("branch", type_=Text), code_graphs.c.default_branch]),
        code_branches.c.snapshot_id != "",
    )
)

_technologies: dict[str, dict[str, str]] = {}  # by snapshot, which never changes


class Branches(NamedTuple):
    """One for each repository, best first."""

    trusted: list[Row[Any]]  # of the caller's own graphs, and those that speak for their teams
    others: list[Row[Any]]

    @property
    def to_ask(self) -> list[Row[Any]]:
        return [*self.trusted, *self.others][:MOST_GRAPHS]


def read_branches(connection: Connection, principal: Principal, situation: Situation) -> Branches:
    branch, repository = branch_name(situation.branch), situation.repository.strip()
    say, teams = read_say(connection, principal), {each.team.id for each in principal.memberships}
    rows = [
        row
        for row in connection.execute(_ASKED_OR_DEFAULT, {**reader(principal), "branch": branch})
        if row.graph_number in say.valid and (not repository or is_called(row, repository))
    ]
    rows.sort(key=lambda row: (row.branch != branch, row.owner_id != principal.id, -row.synced_at))
    trusted: dict[str, Row[Any]] = {}
    for row in rows:
        if row.owner_id == principal.id or (row.graph_number in say.speaking and row.team_id in teams):
            trusted.setdefault(row.remote or row.name, row)
    taken = {name for row in trusted.values() for name in names_of(row)}
    others: dict[str, Row[Any]] = {}
    for row in rows:
        if taken.isdisjoint(names_of(row)):
            others.setdefault(row.remote or row.name, row)
    return Branches(list(trusted.values()), list(others.values()))


def with_manifests(connection: Connection, situation: Situation, branches: Branches) -> Workplace | None:
    """A wrong version would hide memory, so only the very branch of one named, trusted graph gives any."""
    if len(branches.trusted) != 1 or not situation.repository.strip():
        return None
    (row,) = branches.trusted
    if branch_name(situation.branch) not in ("", row.branch) or situation.HasField("as_of"):
        return None
    if (found := _technologies.get(row.snapshot_id)) is None:
        if len(_technologies) >= _REMEMBERED_SNAPSHOTS:
            _technologies.clear()
        found = _technologies[row.snapshot_id] = technologies_of(connection, row.graph_number, row.branch)
    return _WithManifests(situation, row.snapshot_id, found) if found else None


class _WithManifests(Workplace):
    """Manifests name hundreds of libraries and scopes hardly any, so a version is read when a scope asks."""

    def __init__(self, situation: Situation, snapshot_id: str, found: Mapping[str, str]) -> None:
        super().__init__(situation)
        self._snapshot_id, self._found = snapshot_id, found
        self._given = {name.strip().lower() for name in situation.technologies}

    def contradicts(self, scope: Scope) -> bool:
        if super().contradicts(scope):
            return True
        filled = self._filled(scope)
        return bool(filled) and Workplace(Situation(technologies=filled)).contradicts(scope)

    def fields_in_common(self, scope: Scope) -> int:
        is_new = bool(self._filled(scope)) and self._given.isdisjoint(scope.technologies)
        return super().fields_in_common(scope) + is_new

    def number(self) -> int:
        return ids.derived_number(str(super().number()), self._snapshot_id)

    def _filled(self, scope: Scope) -> dict[str, str]:
        wanted = (name for name in scope.technologies if name not in self._given)
        return {name: self._found[name] for name in wanted if name in self._found}
