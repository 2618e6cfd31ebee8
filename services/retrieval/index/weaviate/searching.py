"""The queries of an index in Weaviate, which every replica makes."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from teamlore.errors import unavailable
from teamlore.services.retrieval.index.base import (
    NO_HITS,
    Filter,
    Groups,
    Hits,
    Rows,
    TermCounts,
    Vectors,
    turn_keys,
)
from teamlore.services.retrieval.index.weaviate.objects import (
    code_of,
    condition_of,
    field,
    holding_one_of,
    keyword_query,
    rows_of,
)
from teamlore.services.retrieval.index.weaviate.tenant import MOST_RESULTS, Scored, Tenant

_REMEMBERED_COUNTS = 50_000
_DRIFT = 0.05  # a count is taken again after this many changes for each row that it is about
_FEW_ROWS = 200  # reading this many is quicker than a count for each term
_COUNTS_AT_ONCE = 32


class WeaviateSearch:
    """A Searchable. Whoever knows how far the tenant was written keeps `position` and `model` current."""

    def __init__(self, tenant: Tenant, secret: bytes, position: int, model: str) -> None:
        self.tenant = tenant
        self.position = position
        self.model = model
        self._secret = secret
        self._counts: dict[Hashable, tuple[int, float]] = {}  # each with the last position at which it holds

    async def by_keywords(
        self, weights: Mapping[str, float], where: Filter, limit: int, holding: Groups = ()
    ) -> Hits:
        if not weights or self._has_nothing_for(where):
            return NO_HITS
        query, condition = keyword_query(weights, self._secret), condition_of(where)
        if holding:
            condition &= holding_one_of(holding, self._secret)
        return await self._hits(self.tenant.by_keywords(query, condition, limit), where)

    async def by_vector(self, model: str, vector: Vectors, where: Filter, limit: int) -> Hits:
        if self.model and model != self.model:
            raise unavailable("The index does not hold this model's vectors yet.")
        if not self.model or self._has_nothing_for(where):
            return NO_HITS
        return await self._hits(self.tenant.by_vector(vector, condition_of(where), limit), where)

    async def around(self, turns: Rows, before: int, after: int, where: Filter) -> Rows:
        if not len(turns) or self._has_nothing_for(where):
            return NO_HITS.rows
        keys = np.unique(turn_keys(turns)[:, np.newaxis] + np.arange(-before, after + 1))
        is_near = field("turn").contains_any([str(key) for key in keys.tolist()])
        found = await self.tenant.fetch(condition_of(where) & is_near, ["row"], MOST_RESULTS)
        rows = rows_of(each.properties for each in found)
        return rows.take(np.lexsort((rows["version_id"], turn_keys(rows))))

    async def count_terms(self, wanted: Sequence[str]) -> TermCounts:
        """Weaviate counts one term a call, so counts are remembered, and rare terms are counted here."""
        if not self.position:
            return TermCounts(dict.fromkeys(wanted, 0), 0)
        position = self.position
        codes = {term: code_of(term, self._secret) for term in wanted}
        counts = {code: self._recall(code) for code in codes.values()}
        unknown = [code for code, count in counts.items() if count is None]
        total, fresh = await asyncio.gather(self._count_rows(None), self._count_codes(unknown))
        for code, count in fresh.items():
            # An absent term is not searched for, and a row that is being given its vector can look absent.
            if count:
                self._remember(code, count, position + total * _DRIFT)
        counts |= fresh
        return TermCounts({term: counts[code] or 0 for term, code in codes.items()}, total)

    def _has_nothing_for(self, where: Filter) -> bool:
        return not where.audiences or not self.position  # before the first write there may be no tenant

    async def _hits(self, search: Awaitable[Scored], where: Filter) -> Hits:
        found, searched = await asyncio.gather(search, self._count_rows(where))
        rows = rows_of(properties for properties, _ in found)
        scores = np.array([score for _, score in found], np.float32)
        # Weaviate's order among equals depends on when each was last written.
        order = np.lexsort((rows["number"], rows["version_id"], -scores))
        return Hits(rows.take(order), scores[order], max(searched, len(rows)))

    async def _count_rows(self, where: Filter | None) -> int:
        key, position = where and replace(where, valid_at=0), self.position
        if (count := self._recall(key)) is None:
            count = await self.tenant.count(condition_of(where) if where else field("kind").greater_than(0))
            self._remember(key, count, position + count * _DRIFT)
        return count

    async def _count_codes(self, codes: list[str]) -> dict[str, int]:
        if not codes:
            return {}
        holders = await self.tenant.fetch(field("terms").contains_any(codes), ["terms"], _FEW_ROWS)
        if len(holders) < _FEW_ROWS:
            held = Counter(code for each in holders for code in set(each.properties["terms"].split()))
            return {code: held[code] for code in codes}
        counts: list[int] = []
        for start in range(0, len(codes), _COUNTS_AT_ONCE):
            some = codes[start : start + _COUNTS_AT_ONCE]
            counts += await asyncio.gather(*(self.tenant.count(field("terms").equal(code)) for code in some))
        return dict(zip(codes, counts, strict=True))

    def _recall(self, key: Hashable) -> int | None:
        count, until = self._counts.get(key, (0, -1))
        return count if self.position <= until else None

    def _remember(self, key: Hashable, count: int, until: float) -> None:
        if len(self._counts) >= _REMEMBERED_COUNTS:
            self._counts.clear()
        self._counts[key] = count, until
