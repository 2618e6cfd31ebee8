"""What the tools for memory, the Wiki and Skills share: getting assets, and showing them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from teamlore.fences import disarm
from teamlore.labels import label_value
from teamlore.marks import marks_of
from teamlore.messages import word_for
from teamlore.pages.showing import gist_of
from teamlore.quoting import label_of, note, quote, speaker_of, tier_of
from teamlore.services.gateway.tools.declaring import Context
from teamlore.services.gateway.tools.results import listing, not_ready
from teamlore.summaries import summary_of
from teamlore.v1 import asset_pb2 as pb
from teamlore.v1.catalog_pb2 import GetAssetRequest, ListAssetsRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.retrieval_pb2 import WARNING_REASON_INDEX_BEHIND, Item, SearchRequest, Warning
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub
from teamlore.v1.tool_pb2 import ToolResult

DEFAULT_LIMIT, MOST_LIMIT = 8, 100
# The catalog lists assets with their texts, so a tool stops after this much.
MOST_LISTED, MOST_LISTED_BYTES = 5000, 30_000_000

_PAGE_SIZE = 1000


class Listed(NamedTuple):
    assets: list[pb.Asset]
    warning: str  # a line that says that there are more, if there are


async def get(context: Context, asset_id: str, view: pb.View.ValueType = pb.VIEW_BODY) -> pb.Asset:
    request = GetAssetRequest(id=asset_id.strip(), view=view)
    asset: pb.Asset = await CatalogServiceStub(context.channel).GetAsset(request)
    return asset


async def listed(context: Context, request: ListAssetsRequest) -> Listed:
    request.page_size = _PAGE_SIZE
    found: list[pb.Asset] = []
    size = 0
    while len(found) < MOST_LISTED and size < MOST_LISTED_BYTES:
        page = await CatalogServiceStub(context.channel).ListAssets(request)
        found += page.assets
        if not page.next_page_token:
            return Listed(found, "")
        size += page.ByteSize()
        request.page_token = page.next_page_token
    return Listed(found, note(f"Only the oldest {len(found):,} were looked at. Search finds the others."))


def path_of(asset: pb.Asset | Item) -> str:
    return asset.provenance.origin.file.replace("\\", "/") or asset.id


def label(asset: pb.Asset) -> str:
    """What is read by id may be anything that search would no longer give, so its state is a mark."""
    marks = marks_of(
        Item(
            review_reason=asset.review_reason,
            code_changes=asset.code_changes,
            standing=asset.page.standing,
            successor=asset.successor if asset.state == pb.STATE_SUPERSEDED else "",
        )
    )
    is_marked = asset.state == pb.STATE_ACTIVE or asset.successor
    return label_of(asset, marks if is_marked else [word_for(pb.State, asset.state), *marks])


def is_withdrawn(asset: pb.Asset) -> bool:
    """What was found wrong is never put before a model again."""
    return asset.state in (pb.STATE_RETRACTED, pb.STATE_REJECTED)


def text_of(asset: pb.Asset) -> str:
    """With a turn's tool calls."""
    if is_withdrawn(asset):
        return "(withdrawn)"
    calls = (
        f"[{each.name}{' failed' * each.failed}] {each.arguments}\n{each.result}"
        for each in asset.turn.tool_calls
    )
    return "\n".join(filter(None, [asset.text, *calls]))


def speaker_line(asset: pb.Asset | Item) -> str:
    return disarm(f"@{speaker_of(asset.turn)}:\n") if asset.kind == pb.KIND_TURN else ""


def summary_entry(asset: pb.Asset) -> str:
    is_page = asset.kind == pb.KIND_WIKI and not is_withdrawn(asset)
    return (
        label(asset) + speaker_line(asset) + quote(gist_of(asset) if is_page else summary_of(text_of(asset)))
    )


def warning_lines(warnings: Iterable[Warning]) -> str:
    return "".join(note(f"Warning: {each.message}") for each in warnings)


async def search(
    context: Context, query: str, kinds: Sequence[pb.Kind.ValueType], limit: int, offset: int, team: str = ""
) -> tuple[ToolResult, Sequence[Item]]:
    """The answer, and the items that it shows."""
    limit = min(limit or DEFAULT_LIMIT, MOST_LIMIT)
    request = SearchRequest(
        query=query, kinds=kinds, limit=MOST_LIMIT if team else limit, situation=context.situation
    )
    reply = await RetrievalServiceStub(context.channel).Search(request)
    items = [item for item in reply.items if team in ("", item.team)][:limit]
    if not items and (lag := lag_in(reply.warnings)):
        return not_ready(lag), []
    verdict = "Best first. The nearest matches may still be unrelated." if items else "Nothing matches."
    heading = warning_lines(reply.warnings) + note(verdict)
    return listing(context, items, _item_entry, offset, heading, tier_of)


def lag_in(warnings: Iterable[Warning]) -> str:
    return next((each.message for each in warnings if each.reason == WARNING_REASON_INDEX_BEHIND), "")


def _item_entry(item: Item) -> str:
    section = label_value(item.section.removeprefix(f"{item.title} > ")) * (item.section != item.title)
    part = f"#{note(f'part {section}')}" if item.partial else ""
    return label_of(item, marks_of(item)) + part + speaker_line(item) + quote(item.text)
