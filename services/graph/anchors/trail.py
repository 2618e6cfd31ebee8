"""Walks from code to the memory about it, and on to what that rests on, as far as the caller may read."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from teamlore.access import audiences_of
from teamlore.db.anchors import code_changes
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, VERSIONS, readable_by, to_asset
from teamlore.db.dialects import one_of
from teamlore.db.page_standing import add_standing
from teamlore.db.tables.catalog import assets, links
from teamlore.memory_roles import link_for, role_of
from teamlore.pages.showing import is_history
from teamlore.services.graph.anchors.excuses import applies
from teamlore.summaries import summary_of
from teamlore.v1 import asset_pb2
from teamlore.v1.anchor_pb2 import MemoryLink
from teamlore.v1.asset_pb2 import LinkType
from teamlore.v1.auth_pb2 import Principal

MOST_ASSETS = 500  # a step

_OPEN = VERSIONS.where(IS_NEWEST, READABLE, IN_USE | (assets.c.state == asset_pb2.STATE_SUPERSEDED))
_ORDER = (
    asset_pb2.LINK_TYPE_SUPERSEDED_BY,
    asset_pb2.LINK_TYPE_DECIDED_IN,
    asset_pb2.LINK_TYPE_FIXES,
    asset_pb2.LINK_TYPE_USES,
    asset_pb2.LINK_TYPE_RESTS_ON,
    asset_pb2.LINK_TYPE_SUPERSEDES,
)


class Trail:
    def __init__(self, connection: Connection, principal: Principal, branch: Row[Any]) -> None:
        self._connection, self._principal, self._branch = connection, principal, branch
        self._found: dict[int, MemoryLink] = {}
        self.is_partial = False

    def walk(self, starts: Mapping[int, tuple[int, str]], depth: int) -> list[MemoryLink]:
        """`starts` has, by asset number, how far its anchor is from the symbol, and that anchor's address.

        The result has each step before the next, so any start of it is whole.
        """
        rows = self._read(one_of(assets.c.number, starts))
        # What was replaced is shown under its successor, if that is about this code too.
        live = {row.id for row in rows if row.state != asset_pb2.STATE_SUPERSEDED}
        steps = [(row, starts[row.number][1], 0) for row in rows if depth == 1 or row.successor not in live]
        level = self._take(steps, 1, {number: distance for number, (distance, _) in starts.items()})
        for step in range(2, depth + 1):
            level = self._take(list(self._onward(level)), step, {}) if level else []
        self._add_marks()
        return list(self._found.values())

    def readable(self, numbers: Collection[int]) -> set[int]:
        return {row.number for row in self._read(one_of(assets.c.number, numbers))}

    def _read(self, condition: ColumnElement[bool]) -> list[Row[Any]]:
        newest = _OPEN.where(condition).order_by(assets.c.number.desc()).limit(MOST_ASSETS + 1)
        rows = self._connection.execute(newest, readable_by(self._principal)).all()
        self.is_partial |= len(rows) > MOST_ASSETS
        return list(rows[:MOST_ASSETS])

    def _onward(self, level: Collection[Row[Any]]) -> Iterator[tuple[Row[Any], str, int]]:
        """Each with the id that it is reached from, and its link unless its wording decides that."""
        by_number = {row.number: row.id for row in level}
        replaced = {row.successor: row.id for row in level if row.successor}
        for row in self._read(one_of(assets.c.id, replaced)):
            yield row, replaced[row.id], asset_pb2.LINK_TYPE_SUPERSEDED_BY
        for row in self._read(one_of(assets.c.successor, by_number.values())):
            yield row, row.successor, asset_pb2.LINK_TYPE_SUPERSEDES
        resting = defaultdict(list)
        for link in self._connection.execute(select(links).where(one_of(links.c.asset_number, by_number))):
            resting[link.source_number].append(link.asset_number)
        for row in self._read(one_of(assets.c.number, resting)):
            yield row, by_number[min(resting[row.number], key=list(by_number).index)], 0

    def _take(
        self, steps: list[tuple[Row[Any], str, int]], depth: int, distances: Mapping[int, int]
    ) -> list[Row[Any]]:
        taken: dict[int, tuple[Row[Any], MemoryLink]] = {}
        found = [(row, to_asset(row)) for row, _, _ in steps]
        add_standing(self._connection, audiences_of(self._principal), found)
        for (row, asset), (_, via, link_type) in zip(found, steps, strict=True):
            if row.number in self._found or row.number in taken:
                continue
            if depth == 1 and not applies(asset.scope, self._branch.branch):
                continue
            plain = asset_pb2.LINK_TYPE_USES if depth == 1 else asset_pb2.LINK_TYPE_RESTS_ON
            taken[row.number] = (
                row,
                MemoryLink(
                    type=LinkType.ValueType(link_type) or link_for(role_of(asset), plain),
                    via=via,
                    depth=depth,
                    asset_id=asset.id,
                    kind=asset.kind,
                    tier=asset.tier,
                    state=asset.state,
                    owner=asset.owner,
                    said_time=asset.provenance.said_time,
                    summary=summary_of(asset.page.summary or asset.text),
                    standing=asset.page.standing if asset.page.HasField("standing") else None,
                    title=summary_of(asset.title),
                ),
            )

        def rank(number: int) -> tuple[int, ...]:
            row, link = taken[number]
            return (
                distances.get(number, 0),
                row.state == asset_pb2.STATE_SUPERSEDED or is_history(link.standing.status),
                _ORDER.index(link.type),
                -row.said_at,
            )

        order = sorted(taken, key=rank)
        self._found.update((number, taken[number][1]) for number in order)
        return [taken[number][0] for number in order]

    def _add_marks(self) -> None:
        marks = code_changes(
            self._connection, self._principal, self._found, self._branch.id, self._branch.branch
        )
        for number, changes in marks.items():
            link = self._found[number]
            link.code_changes.extend(changes[:3])
            link.tier = asset_pb2.Tier.ValueType(max(link.tier - 1, asset_pb2.TIER_BACKGROUND))
