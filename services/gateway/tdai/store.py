"""The calls that the data plane's routes are made of."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from google.protobuf.field_mask_pb2 import FieldMask
from msgspec import Meta

from teamlore.db.paging import MAX_PAGE_SIZE
from teamlore.messages import MAX_LIST_LENGTH, overlaid, word_for
from teamlore.services.gateway.tdai import times
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.v1.asset_pb2 import VIEW_SUMMARY, Asset, AssetFilter
from teamlore.v1.catalog_pb2 import UpdateAssetRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.collection_pb2 import DeleteAssetsRequest, QueryAssetsRequest
from teamlore.v1.collection_pb2_grpc import CollectionServiceStub
from teamlore.v1.erasure_pb2 import FinishErasureRequest, Pending
from teamlore.v1.erasure_pb2_grpc import ErasureServiceStub
from teamlore.v1.retrieval_pb2 import SearchRequest
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub

Text = Annotated[str, Meta(min_length=1)]
Query = Annotated[str, Meta(min_length=1, max_length=2048)]
Limit = Annotated[int, Meta(ge=1, le=100)]
Offset = Annotated[int, Meta(ge=0, lt=2**30)]
ManyIds = Annotated[list[Text], Meta(max_length=5000)]

DEFAULT_PAGE = 20
DEFAULT_HITS = 5


class Period(Ids, kw_only=True):
    time_start: times.Time = None
    time_end: times.Time = None


class Hit(NamedTuple):
    asset: Asset
    score: float
    snippet: str


def within(period: Period, wanted: AssetFilter) -> AssetFilter:
    end = times.parsed(period.time_end, "time_end")
    if end is not None:  # so that a time which a reply gave, cut to the millisecond, takes in its own item
        end.nanos += 999_999 - end.nanos % 1_000_000
    return overlaid(wanted, AssetFilter(said_from=times.parsed(period.time_start, "time_start"), said_to=end))


def ids_of(asset: Asset) -> Data:
    return {
        "team_id": asset.labels.get("team", asset.team),
        "user_id": asset.owner,
        "agent_id": asset.labels.get("agent", ""),
        "task_id": asset.labels.get("task", ""),
    }


async def count(caller: Caller, wanted: AssetFilter) -> int:
    _, total = await query(caller, wanted, 0)
    return total


async def query(
    caller: Caller, wanted: AssetFilter, limit: int, offset: int | None = 0, **options: Any
) -> tuple[list[Asset], int]:
    """A page, the last said first, and how many there are in all."""
    found: list[Asset] = []
    while True:
        start, size = (offset or 0) + len(found), min(limit - len(found), MAX_PAGE_SIZE)
        request = QueryAssetsRequest(filter=wanted, limit=size, offset=start, **options)
        reply = await CollectionServiceStub(caller.channel).QueryAssets(request)
        found += reply.assets
        if len(found) == limit or start + len(reply.assets) >= reply.total or not reply.assets:
            return found, reply.total


async def by_name(caller: Caller, wanted: AssetFilter) -> dict[str, Asset]:
    """Of namesakes, the one stored under the caller's very ids, else their own, else the newest.

    One that a person wrote comes before any that was distilled.
    """
    found, _ = await query(caller, wanted, sys.maxsize)
    found.sort(key=lambda each: (not is_callers(caller, each), each.owner != caller.principal.name))
    found.sort(key=lambda each: bool(each.provenance.distiller))
    return {each.name: each for each in reversed(found) if each.name}


async def named(caller: Caller, wanted: AssetFilter) -> Asset | None:
    return (await by_name(caller, wanted)).get(wanted.name)


def is_callers(caller: Caller, asset: Asset) -> bool:
    same_ids = all(asset.labels.get(name) == caller.labels.get(name) for name in ("team", "agent"))
    return same_ids and asset.owner == caller.principal.name


async def search(caller: Caller, wanted: AssetFilter, text: str, limit: int) -> tuple[list[Hit], Data]:
    """The hits, and what the reply has to say if they are not the whole answer."""
    # Asked for more than there are, a search would go through the whole index.
    if not (total := await count(caller, wanted)):
        return [], {}
    request = SearchRequest(
        query=text, limit=min(limit, total), kinds=wanted.kinds, filter=wanted, view=VIEW_SUMMARY
    )
    reply = await RetrievalServiceStub(caller.channel).Search(request)
    ids = [item.id for item in reply.items]
    assets, _ = await query(caller, AssetFilter(ids=ids), len(ids)) if ids else ([], 0)
    whole = {asset.id: asset for asset in assets}
    ranked = enumerate(reply.items, 1)
    hits = [Hit(whole[item.id], 1 / rank, item.text) for rank, item in ranked if item.id in whole]
    return hits, {"warnings": [each.message for each in reply.warnings]} if reply.warnings else {}


async def edit(caller: Caller, asset: Asset, **values: Any) -> Asset:
    mask = FieldMask(paths=list(values))
    request = UpdateAssetRequest(id=asset.id, etag=asset.etag, asset=Asset(**values), update_mask=mask)
    edited: Asset = await CatalogServiceStub(caller.channel).UpdateAsset(request)
    return edited


def review_of(asset: Asset) -> Data:
    return {"pending_review": True} if asset.pending_version == asset.version else {}


async def delete(caller: Caller, wanted: AssetFilter, *, with_steps: bool = False) -> int:
    request = DeleteAssetsRequest(filter=wanted, with_steps=with_steps)
    reply = await CollectionServiceStub(caller.channel).DeleteAssets(request)
    return int(reply.count)


async def delete_by_id(caller: Caller, wanted: AssetFilter, ids: Sequence[str]) -> int:
    batches = (ids[start : start + MAX_LIST_LENGTH] for start in range(0, len(ids), MAX_LIST_LENGTH))
    return sum([await delete(caller, overlaid(wanted, AssetFilter(ids=batch))) for batch in batches])


async def finish_erasure(caller: Caller) -> Data:
    """Waits for the files to be rid of what was deleted, and names those that are not yet."""
    erasure = await ErasureServiceStub(caller.channel).FinishErasure(FinishErasureRequest())
    return {"pending": [word_for(Pending, each) for each in erasure.pending]} if erasure.pending else {}
