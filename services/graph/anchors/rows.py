"""Anchors as they are stored, and the memory that they belong to."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, select

from teamlore.code_files import address_of
from teamlore.db.assets import IS_NEWEST, VERSIONS
from teamlore.db.dialects import one_of, upsert
from teamlore.db.tables.anchors import anchors
from teamlore.db.tables.catalog import assets, versions
from teamlore.services.graph.model import Symbol, symbol_id
from teamlore.v1.asset_pb2 import Asset

_NAMES_KEPT = 10

Key = tuple[int, int, int]  # of an anchor


class Anchor(NamedTuple):
    """A row of `anchors`, without its branch."""

    asset_number: int
    mention: int
    confirmed_at: int
    symbol_id: int
    path: str
    name: str
    former: str = ""
    removed: bool = False
    marked_at: int = 0
    commit: str = ""
    baseline: int = 0
    fingerprint: int = 0
    member: int = 0

    @property
    def key(self) -> Key:
        return self.asset_number, self.mention, self.member

    @property
    def tie(self) -> tuple[int, int, int]:
        """The same for two that say the same, though a rename has given them different keys."""
        return self.asset_number, self.mention, self.symbol_id

    @property
    def address(self) -> str:
        return address_of(self.path, self.name)

    def unmarked(self) -> "Anchor":
        return self._replace(marked_at=0, commit="", baseline=0, fingerprint=0)

    def carried_to(self, symbol: Symbol) -> "Anchor":
        earlier = dict.fromkeys([*self.former.splitlines(), self.address])
        former = "\n".join([each for each in earlier if each != symbol.address][-_NAMES_KEPT:])
        return self._replace(symbol_id=symbol.id, path=symbol.path, name=symbol.name, former=former)


class Memory(NamedTuple):
    """An asset at its newest version."""

    row: Row[Any]
    content: Asset


ANCHORS = select(*anchors.c[Anchor._fields])
_MEMORY = VERSIONS.with_only_columns(
    *assets.c["number", "team_id", "state", "confirmed_at"], *versions.c["version", "content"]
).where(IS_NEWEST, one_of(assets.c.number, parameter="numbers"))


def holds(outer: str, inner: str) -> bool:
    """Of two names in one file. The file's own is empty."""
    return inner.startswith(f"{outer}.") if outer else bool(inner)


def context_only(found: Collection[Anchor]) -> set[Key]:
    """The keys of those that only say where another is, as the file does in `total in cart.py`."""
    names = defaultdict(set)
    for each in found:
        names[each.asset_number, each.path].add(each.name)
    return {
        each.key
        for each in found
        if any(holds(each.name, name) for name in names[each.asset_number, each.path])
    }


def on_branch(graph_number: int, branch: str) -> ColumnElement[bool]:
    return (anchors.c.graph_number == graph_number) & (anchors.c.branch == branch)


def in_files(paths: Iterable[str]) -> ColumnElement[bool]:
    return one_of(anchors.c.file_id, map(_file_id, paths))


def put_anchors(connection: Connection, graph_number: int, branch: str, found: Iterable[Anchor]) -> None:
    rows = (each._asdict() | {"file_id": _file_id(each.path)} for each in found)
    put(connection, anchors, rows, graph_number=graph_number, branch=branch)


def _file_id(path: str) -> int:
    return symbol_id(path, "")


def read_anchors(connection: Connection, *conditions: ColumnElement[bool]) -> list[Anchor]:
    return list(map(Anchor._make, connection.execute(ANCHORS.where(*conditions))))


def read_memory(connection: Connection, numbers: Collection[int]) -> dict[int, Memory]:
    """Whoever may read it."""
    rows = connection.execute(_MEMORY, {"numbers": list(numbers)}) if numbers else ()
    return {row.number: Memory(row, Asset.FromString(row.content)) for row in rows}


def put(connection: Connection, table: Table, rows: Iterable[dict[str, Any]], **shared: Any) -> None:
    """Adds or replaces rows, except those of assets that were purged meanwhile."""
    if not (rows := list(rows)):
        return
    wanted = one_of(assets.c.number, {row["asset_number"] for row in rows})
    present = set(connection.scalars(select(assets.c.number).where(wanted)))
    statement = upsert(connection, table)
    if values := {each.name: statement.excluded[each.name] for each in table.c if not each.primary_key}:
        statement = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
    else:
        statement = statement.on_conflict_do_nothing()
    if kept := [row | shared for row in rows if row["asset_number"] in present]:
        connection.execute(statement, kept)
