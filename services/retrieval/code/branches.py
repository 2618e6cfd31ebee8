"""The indexed branches that a situation means, and the technology versions that they add to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam

from teamlore import ids
from teamlore.db.dialects import Text
from teamlore.db.graph_say import OF_A_TEAM, names_of, read_say, repositories_of
from teamlore.db.graphs import BRANCH_COLUMNS, GRAPHS, ITS_BRANCH, is_called, reader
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
    .join(code_branches, ITS_BRANCH)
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
    aliases: set[str]  # what trusted graphs also call the situation's repository

    @property
    def to_ask(self) -> list[Row[Any]]:
        return [*self.trusted, *self.others][:MOST_GRAPHS]


def read_branches(connection: Connection, principal: Principal, situation: Situation) -> Branches:
    branch, repository = branch_name(situation.branch), situation.repository.strip()
    reading = reader(principal)
    say = read_say(connection, reading)
    found = connection.execute(_ASKED_OR_DEFAULT, {**reading, "branch": branch})
    called = [row for row in found if not repository or is_called(row, repository)]
    rows = say.answering(called, branch)
    rows.sort(key=lambda row: (row.branch != branch, say.distance(row, principal), -row.synced_at))
    trusted: dict[str, Row[Any]] = {}
    aliases: set[str] = set()
    for row in called:
        if repository and row.graph_number in say.valid and say.distance(row, principal) <= OF_A_TEAM:
            aliases |= repositories_of(row)
    for row in rows:
        if say.distance(row, principal) <= OF_A_TEAM:
            trusted.setdefault(row.remote or row.name, row)
    taken = {name for row in trusted.values() for name in names_of(row)}
    others: dict[str, Row[Any]] = {}
    for row in rows:
        if taken.isdisjoint(names_of(row)):
            others.setdefault(row.remote or row.name, row)
    return Branches(list(trusted.values()), list(others.values()), aliases)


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
    return _WithManifests(situation, branches.aliases, row.snapshot_id, found) if found else None


class _WithManifests(Workplace):
    """Manifests name hundreds of libraries and scopes hardly any, so a version is read when a scope asks."""

    def __init__(
        self, situation: Situation, aliases: set[str], snapshot_id: str, found: Mapping[str, str]
    ) -> None:
        super().__init__(situation, aliases)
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
