"""Looks for conflicts as assets are indexed."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from typing import Any

from prometheus_client import Counter
from sqlalchemy import Connection, Row, select

from teamlore import clock
from teamlore.claims.reading import Claim
from teamlore.db.assets import VERSIONS
from teamlore.db.conflicts import IS_LIVE
from teamlore.db.database import Database
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import scopes, versions
from teamlore.errors import TeamloreError
from teamlore.overlap import overlap, shared_end
from teamlore.pacing import paced
from teamlore.services.retrieval.conflicts import recording
from teamlore.services.retrieval.conflicts.neighbours import KINDS, Neighbour, neighbours
from teamlore.services.retrieval.conflicts.readers import Tokens, also_held
from teamlore.services.retrieval.conflicts.recording import Found
from teamlore.services.retrieval.conflicts.records import without_settled
from teamlore.services.retrieval.conflicts.sides import Side, disagreement_of, read_sides
from teamlore.services.retrieval.following import Changes
from teamlore.services.retrieval.index.base import Filter, SearchIndex
from teamlore.v1.asset_pb2 import STATE_ACTIVE, Scope

MOST_RIVALS = 100  # of one asset that are read
MOST_SCOPES = 200  # that are ruled out before the search; the rest are after it
ROWS_AT_ONCE = 200
EXAMINED_AT_ONCE = 500
PATIENCE_SECONDS = 60  # without a lookup ending

_log = logging.getLogger(__name__)
_failures = Counter("teamlore_conflict_failures", "Batches that could not be examined for conflicts.")


Leads = dict[int, list[tuple[Claim, Neighbour]]]  # by the other version's id


class ConflictFinder:
    def __init__(self, database: Database, at_once: int = 1, *, marks_progress: bool = True) -> None:
        """`at_once` lookups run together, which pays where the index is across a network.

        One that goes ahead of changes that still wait must not mark the log as examined.
        """
        self._database = database
        self._at_once = at_once
        self._marks_progress = marks_progress
        self._failed: Changes | None = None

    async def examine(self, instance_id: str, index: SearchIndex, batch: Changes) -> None:
        """Raises only if a store is down: indexing waits for it. Other faults get one more try, later."""
        failed, self._failed = self._failed, None
        for each in filter(None, (failed, batch)):
            try:
                for rows in _parts(each):
                    async with asyncio.timeout(PATIENCE_SECONDS) as patience:
                        await self._examine(instance_id, index, each, rows, patience)
            except TeamloreError:
                self._failed = failed if each is failed else None
                raise
            except Exception as error:
                self._failed = each if each is batch else None
                _failures.inc()
                # Only the type: the message could quote memory.
                _log.warning("looking for conflicts failed", extra={"facts": {"error": type(error).__name__}})

    async def _examine(
        self,
        instance_id: str,
        index: SearchIndex,
        batch: Changes,
        rows: list[Row[Any]],
        patience: asyncio.Timeout,
    ) -> None:
        """Passes over the changes that this or another replica has examined."""
        examined = await self._database.look_up(recording.examined_up_to, instance_id)
        if not (rows := [row for row in rows if batch.seqs[row.number] > examined]):
            return
        sides = await asyncio.to_thread(read_sides, rows)
        if not any(side.lookups for side in sides.values()):
            return
        tokens = {key: frozenset(batch.audiences[side.row.number]) for key, side in sides.items()}
        filters = await self._database.read(_filters, instance_id, sides, tokens)
        leads = await self._leads(index, sides, filters, patience)
        unread = iter({rival for each in leads.values() for rival in each} - sides.keys())
        while some := tuple(islice(unread, ROWS_AT_ONCE)):
            sides |= await asyncio.to_thread(read_sides, await self._database.read(_live_rows, some))
        found = await asyncio.to_thread(_judge, sides, leads)
        if found:
            audiences = {token for each in filters.values() for token in each.audiences}
            found = await self._database.read(without_settled, found, audiences)
        position = batch.seqs[rows[-1].number] if self._marks_progress else examined

        def record(connection: Connection) -> None:
            recording.record(connection, instance_id, position, found)

        await (self._database.write(record) if found else self._database.append(record))

    async def _leads(
        self,
        index: SearchIndex,
        sides: dict[int, Side],
        filters: dict[int, Filter],
        patience: asyncio.Timeout,
    ) -> dict[int, Leads]:
        leads: dict[int, Leads] = {key: defaultdict(list) for key in sides}
        lookups = ((key, claim) for key, side in sides.items() for claim in side.lookups)
        while some := tuple(islice(lookups, self._at_once)):
            # As tasks, they also give way to requests, which a small index would never do.
            found = await asyncio.gather(
                *(neighbours(index, sides[key].asset.text, claim, filters[key]) for key, claim in some)
            )
            for (key, claim), near in zip(some, found, strict=True):
                for neighbour in near:
                    if neighbour.version_id != key:
                        leads[key][neighbour.version_id].append((claim, neighbour))
            patience.reschedule(asyncio.get_running_loop().time() + PATIENCE_SECONDS)
        return {key: dict(islice(each.items(), MOST_RIVALS)) for key, each in leads.items()}


def bytes_to_examine(batch: Changes) -> int:
    return sum(len(row.content) for rows in _parts(batch) for row in rows)


def _parts(batch: Changes) -> list[list[Row[Any]]]:
    """The versions that could be in conflict, in the order of the log."""
    rows = [
        row
        for row in batch.versions
        if row.kind in KINDS and row.state == STATE_ACTIVE and row.version == row.newest_version
    ]
    rows.sort(key=lambda row: batch.seqs[row.number])
    return [rows[start : start + EXAMINED_AT_ONCE] for start in range(0, len(rows), EXAMINED_AT_ONCE)]


def _live_rows(connection: Connection, version_ids: Collection[int]) -> list[Row[Any]]:
    return list(connection.execute(VERSIONS.where(one_of(versions.c.id, version_ids), IS_LIVE)))


def _filters(
    connection: Connection, instance_id: str, sides: dict[int, Side], tokens: dict[int, Tokens]
) -> dict[int, Filter]:
    """For each version, what could be read beside it and could apply with it."""
    audiences = also_held(connection, instance_id, set(tokens.values()))
    query = select(scopes).where(scopes.c.instance_id == instance_id).limit(MOST_SCOPES)
    known = {row.id: Scope.FromString(row.scope) for row in connection.execute(query)}
    apart = {
        key: frozenset(other for other in known if not overlap(known[key], known[other]))
        for key in known.keys() & {side.row.scope_id for side in sides.values()}
    }
    now = clock.now()
    return {
        key: Filter(
            audiences[tokens[key]],
            apart.get(side.row.scope_id, frozenset()),
            KINDS,
            as_of=clock.LATEST,
            valid_at=max(now, side.asset.scope.valid_from.ToMicroseconds()),
            starts_by=shared_end(side.asset.scope) - 1,
        )
        for key, side in sides.items()
    }


def _judge(sides: dict[int, Side], leads: dict[int, Leads]) -> list[Found]:
    found: dict[tuple[int, int], Found] = {}
    for key, of_version in paced(leads.items()):
        for rival in of_version.keys() & sides.keys():
            pair = min(key, rival), max(key, rival)
            if pair in found:
                continue
            first, second = sides[pair[0]], sides[pair[1]]
            disagreement = disagreement_of(first, second, of_version[rival], led_from_first=key < rival)
            if disagreement and overlap(first.asset.scope, second.asset.scope):
                is_shared = bool(first.row.shared_with and second.row.shared_with)
                ends_at = shared_end(first.asset.scope, second.asset.scope)
                found[pair] = Found(
                    pair, disagreement, ends_at, is_shared, first.is_distilled and second.is_distilled
                )
    return list(found.values())
