"""Reads hits together with what stands for them: a turn's atoms, and the successors of what was replaced."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    case,
    func,
    or_,
    select,
    union_all,
)

from teamlore.db.assets import READABLE
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets, links, versions
from teamlore.pages.showing import is_history
from teamlore.services.retrieval.following import WAS_REPLACED, as_served
from teamlore.services.retrieval.items import whole
from teamlore.services.retrieval.layers.summaries import drop_stale_lines
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.verify import HOLDS, IS_SEEN, MARKED_VERSIONS, Sight
from teamlore.v1.asset_pb2 import KIND_ATOM, STATE_ARCHIVED, STATE_SUPERSEDED, Asset

MOST_CONVERSATIONS = 3
_TURNS_BEFORE, _TURNS_AFTER = 30, 60
_MOST_SUCCESSORS = 10  # in a row

_source, _hit = assets.alias("source"), versions.alias("hit")
_SEEN = MARKED_VERSIONS.add_columns(
    HOLDS.label("holds"),
    *(_source.c[name].label(f"source_{name}") for name in ("id", "thread_id", "position")),
).where(READABLE, IS_SEEN)
_last_source = select(func.max(links.c.source_number)).where(
    links.c.asset_number == assets.c.number, links.c.derived, links.c.dropped_at.is_(None)
)
_THEMSELVES = _SEEN.outerjoin(
    _source, _source.c.number == case((assets.c.distilled, _last_source.correlate(assets).scalar_subquery()))
)
_HITS = _THEMSELVES.where(one_of(versions.c.id, parameter="version_ids"), HOLDS | WAS_REPLACED)
_SUCCESSORS = _THEMSELVES.where(
    one_of(assets.c.id, parameter="asset_ids"), HOLDS | (assets.c.state == STATE_SUPERSEDED)
)


def _atoms_of(turns: ColumnElement[bool]) -> Select[Any]:
    """In any state but archived: a turn is no way round its atom's retraction."""
    return (
        _SEEN.join(links, links.c.asset_number == assets.c.number)
        .join(_source, _source.c.number == links.c.source_number)
        .where(turns, links.c.derived & links.c.dropped_at.is_(None) | links.c.repeated)
        # As expressions, so that no planner starts from the atoms.
        .where(case((assets.c.distilled, assets.c.kind)) == KIND_ATOM, assets.c.state != STATE_ARCHIVED)
    )


_ATOMS_OF_HITS = _atoms_of(
    _source.c.number.in_(select(_hit.c.asset_number).where(one_of(_hit.c.id, parameter="version_ids")))
)
_ATOMS_NEAR = _atoms_of(
    or_(
        *(
            and_(
                _source.c.thread_id == bindparam(f"thread_{each}"),
                _source.c.position.between(bindparam(f"first_{each}"), bindparam(f"last_{each}")),
            )
            for each in range(MOST_CONVERSATIONS)
        )
    )
)
_WITH_ATOMS = union_all(_HITS, _ATOMS_OF_HITS)
_WITH_ATOMS_NEAR = union_all(_HITS, _ATOMS_OF_HITS, _ATOMS_NEAR)


class Place(NamedTuple):
    thread_id: int
    position: int


class Lineage:
    """What one request has learnt, by asset id. It knows nothing of what the caller may not read."""

    def __init__(self, sight: Sight, *, has_distilled: bool, may_give: Callable[[Asset], bool]) -> None:
        self._sight, self.has_distilled, self._may_give = sight, has_distilled, may_give
        self._applying: dict[str, Match] = {}
        self._asked_for: set[str] = set()
        self._near: dict[int, int] = {}
        self.atoms: dict[str, Asset] = {}  # those that stand for a turn, whether or not they hold and apply
        self.atom_ids: dict[str, dict[str, None]] = defaultdict(dict)  # by turn
        self.places: dict[str, Place] = {}  # of a turn, or of an atom's turn

    def load(self, connection: Connection, version_ids: Collection[int]) -> dict[int, Asset]:
        """The final check. What a later statement replaced passes it too, since it leads to that one."""
        sight, wanted = self._sight, set(version_ids)
        statement: Any = _WITH_ATOMS_NEAR if self._near else _WITH_ATOMS if self.has_distilled else _HITS
        if sight.only:
            hits = _HITS.where(*sight.only)
            statement = union_all(hits, _ATOMS_OF_HITS) if self.has_distilled else hits
        rows = sight.rows(connection, statement, version_ids=list(wanted), **self._windows())
        self._near = {}
        self._learn(connection, rows)
        for _ in range(_MOST_SUCCESSORS):
            known = [*(each.asset for each in self._applying.values()), *self.atoms.values()]
            later = {key for each in known for key in (*successors_of(each), *amenders_of(each))}
            if not (later := later - self._applying.keys() - self._asked_for):
                break
            self._asked_for |= later
            self._learn(connection, sight.rows(connection, _SUCCESSORS, asset_ids=list(later)))
        found = (self._applying.get(row.id) for row in rows if row.version_id in wanted and _is_findable(row))
        return {each.version_id: each.asset for each in found if each and sight.wants(each.asset.kind)}

    @property
    def gives_atoms(self) -> bool:
        """A filter's conditions are those of its hits, which an atom need not meet."""
        return self._sight.wants(KIND_ATOM) and not self._sight.only

    @property
    def is_looking_near(self) -> bool:
        return bool(self._near)

    def look_near(self, leads: Iterable[Asset]) -> None:
        """The next `load` also reads the other atoms of the conversations that these lead to."""
        for lead in leads if self.has_distilled else ():
            for each in (*(match.asset for match in self.leads_to(lead)), lead):
                if (place := self.places.get(each.id)) and len(self._near) < MOST_CONVERSATIONS:
                    self._near.setdefault(*place)

    def atoms_of(self, turn: Asset) -> list[Asset]:
        return [self.atoms[key] for key in self.atom_ids.get(turn.id, ())]

    def leads_to(self, asset: Asset) -> list[Match]:
        """What is given for a match on it: a turn's atoms, a successor, or else itself."""
        starts = self.atom_ids.get(asset.id, ()) if asset.HasField("turn") else [asset.id]
        return list({each.asset.id: each for key in starts for each in self.present(key)}.values())

    def present(self, asset_id: str, steps: int = _MOST_SUCCESSORS) -> list[Match]:
        """It, or what holds in its place, if that applies and may be given."""
        match = self._applying.get(asset_id)
        asset = match.asset if match else self.atoms.get(asset_id)
        if asset and (later := successors_of(asset)):
            return [each for key in later if steps for each in self.present(key, steps - 1)]
        if not match or is_history(match.asset.page.standing.status):
            return []
        return [match] if self._sight.wants(match.asset.kind) and self._may_give(match.asset) else []

    def holds(self, atom: Asset) -> bool:
        match = self._applying.get(atom.id)
        return match is not None and match.asset.state != STATE_SUPERSEDED and self._may_give(match.asset)

    def successor(self, atom: Asset) -> Asset | None:
        """The next in its chain, if the caller may read that."""
        match = self._applying.get(atom.successor)
        return match.asset if match else self.atoms.get(atom.successor)

    def replaced(self) -> list[Asset]:
        known = {key: each.asset for key, each in self._applying.items()} | self.atoms
        return [each for each in known.values() if each.state == STATE_SUPERSEDED]

    def _windows(self) -> dict[str, int]:
        places, windows = list(self._near.items()), dict[str, int]()
        for each in range(MOST_CONVERSATIONS if places else 0):
            thread_id, position = places[each % len(places)]
            first, last = position - _TURNS_BEFORE, position + _TURNS_AFTER
            windows |= {f"thread_{each}": thread_id, f"first_{each}": first, f"last_{each}": last}
        return windows

    def _learn(self, connection: Connection, rows: Sequence[Row[Any]]) -> None:
        passed, sight = [], self._sight
        for row in rows:
            if row.held and row.owner_id != sight.principal.id:
                continue  # reviewers may read what they judge, but it is not theirs to use
            match = self._applying.get(row.id)
            is_new = not (match and match.version_id == row.version_id)
            if is_new and (row.holds or row.state == STATE_SUPERSEDED) and (asset := sight.applying(row)):
                match = self._applying[row.id] = whole(asset, row.version_id)
                passed.append((row, asset))
            if row.thread_id:
                self.places[row.id] = Place(row.thread_id, row.position)
            elif row.source_thread_id and row.kind == KIND_ATOM:
                self.places.setdefault(row.id, Place(row.source_thread_id, row.source_position))
                self.atom_ids[row.source_id][row.id] = None
                self.atoms[row.id] = match.asset if match else self.atoms.get(row.id) or as_served(row)
        sight.mark(connection, passed)
        drop_stale_lines(connection, sight, (asset for _, asset in passed))


def successors_of(asset: Asset) -> Sequence[str]:
    return [asset.successor] if asset.state == STATE_SUPERSEDED else asset.page.standing.superseded_by


def amenders_of(asset: Asset) -> list[str]:
    standing = asset.page.standing
    return [*standing.partly_superseded_by, *standing.amended_by] if asset.HasField("page") else []


def _is_findable(row: Row[Any]) -> bool:
    return bool(row.holds or row.superseded_at)
