"""Adds what completes a pack's relevant passages, and orders all by their claim on the budget."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from teamlore.services.retrieval.discussions import Discussion, Said, read
from teamlore.services.retrieval.excerpts import Row, all_excerpts
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.query import Query
from teamlore.services.retrieval.selection import Judged, by_whole
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_TURN, Asset

_MOST_CONVERSATIONS_FOLLOWED = 3
TURNS_A_ROUND = 4  # what one conversation may put in a pack before the next has its turn
_SHORT_PAGE = 4500  # bytes, or most of the default budget
_SURE = 1  # in log odds; a page that barely passed is not worth the whole budget
_BEFORE_REST_OF_PAGE = 4  # the matches that have a better claim than the best page's other sections

Around = Callable[[Sequence[Row]], Awaitable[list[Row]]]
Verify = Callable[[list[int]], Awaitable[Mapping[int, Asset]]]


async def completed(passing: Sequence[Judged], query: Query, around: Around, verify: Verify) -> list[Match]:
    """`around` gives the turns near some turns, and `verify` those of some versions that may be used."""
    discussions = await _discussions([one for one in passing if one.row.thread_id], query, around, verify)
    followed = set(discussions)
    rounds = []
    for one in passing:
        if one.row.thread_id not in followed:
            rounds.append((0, one.match))
        elif discussion := discussions.pop(one.row.thread_id, None):
            rounds += [(place // TURNS_A_ROUND, match) for place, match in enumerate(discussion.matches())]
    matches = _distinct([match for _, match in sorted(rounds, key=lambda pair: pair[0])])
    if passing and _is_short_page(passing[0].match.asset) and _is_sure_of_first(passing):
        own = [match for match in matches if match.version_id == matches[0].version_id]
        first, later = matches[:_BEFORE_REST_OF_PAGE], matches[_BEFORE_REST_OF_PAGE:]
        return _distinct([*first, *own, *all_excerpts(matches[0]), *later])
    return matches


async def _discussions(
    turns: Sequence[Judged], query: Query, around: Around, verify: Verify
) -> dict[int, Discussion]:
    groups = [
        (thread, sorted(group, key=lambda one: -one.evidence))
        for thread, group in list(by_whole(turns).items())[:_MOST_CONVERSATIONS_FOLLOWED]
    ]
    if not groups:
        return {}
    near = defaultdict(list)
    for row in await around([one.row for _, group in groups for one in group]):
        near[row.thread_id].append(row)
    discussions = {
        thread: Discussion([Said(one.row.position, one.row.form, one.match) for one in group], near[thread])
        for thread, group in groups
    }
    for step in (Discussion.next_exchanges, Discussion.further_turns):
        wanted = {one: rows for one in discussions.values() if (rows := step(one))}
        assets = await verify([row.version_id for rows in wanted.values() for row in rows])
        for one, rows in wanted.items():
            one.take(
                [Said(row.position, row.form, match) for row in rows if (match := read(row, assets, query))]
            )
    return discussions


def _is_sure_of_first(passing: Sequence[Judged]) -> bool:
    return any(one.evidence >= _SURE for one in passing if one.row.whole == passing[0].row.whole)


def _is_short_page(asset: Asset) -> bool:
    return asset.kind not in (KIND_ATOM, KIND_TURN) and len(asset.text.encode()) <= _SHORT_PAGE


def _distinct(matches: Sequence[Match]) -> list[Match]:
    return list({(match.version_id, match.start): match for match in matches}.values())
