"""What a live conversation has before it already."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from teamlore.services.retrieval.match import Match
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.retrieval_pb2 import Given


class Had:
    """The versions and passages that a conversation was given."""

    def __init__(self, given: Iterable[Given] = ()) -> None:
        self._given = list(given)
        self._passages: dict[str, dict[int, set[int | None]]] = defaultdict(dict)  # None is all of it
        for each in self._given:
            self._passages[each.asset_id].setdefault(each.version, set()).update(each.passages or [None])

    def but_for(self, fixes: Iterable[Match]) -> "Had":
        """A fix that came before its error did is owed again: the model has not connected the two."""
        owed = {(each.asset.id, each.asset.version) for each in fixes}
        if not owed:
            return self
        return Had(each for each in self._given if each.as_fix or (each.asset_id, each.version) not in owed)

    def __contains__(self, asset_id: str) -> bool:
        return asset_id in self._passages

    def __len__(self) -> int:
        return len(self._passages)

    def some_of(self, asset: Asset) -> bool:
        return self._last_version(asset) >= max(asset.version, 1)

    def passage(self, match: Match) -> bool:
        if not self.some_of(match.asset):
            return False
        starts = self._versions(match.asset).get(match.asset.version, {None})
        return None in starts or match.start in starts

    def replaced_version(self, asset: Asset) -> int:
        """0 unless the conversation has only older ones."""
        return 0 if self.some_of(asset) else self._last_version(asset)

    def last_starts(self, asset: Asset) -> list[int]:
        starts = self._versions(asset).get(self._last_version(asset), ())
        return sorted(start for start in starts if start is not None)

    def _versions(self, asset: Asset) -> Mapping[int, set[int | None]]:
        return self._passages.get(asset.id, {})

    def _last_version(self, asset: Asset) -> int:
        return max(self._versions(asset), default=0)
