"""The tools for the Wiki. Each also gives its pages as fields."""

import asyncio
from typing import Annotated

from teamlore.errors import TeamloreError, invalid, not_found
from teamlore.fences import disarm
from teamlore.labels import counted, label_value
from teamlore.marks import marks_of
from teamlore.quoting import end_of_part, fenced, label_of, note, quote, shortened, size_of, tier_of
from teamlore.services.gateway.tools import assets
from teamlore.services.gateway.tools.declaring import CHECKOUT, Context, tool
from teamlore.services.gateway.tools.parameters import shown
from teamlore.services.gateway.tools.results import listing, room_in
from teamlore.services.gateway.tools.wiki_links import links_among
from teamlore.summaries import summary_of
from teamlore.v1.asset_pb2 import KIND_WIKI, Asset
from teamlore.v1.catalog_pb2 import ListAssetsRequest
from teamlore.v1.retrieval_pb2 import Item
from teamlore.v1.tool_pb2 import ToolResult, WikiPage

MOST_PAGES = 50
_LEAST_PART = 300  # bytes. A shorter start of a further page is not worth its label
_NO_SUCH_PAGE = "there is no such page; wiki_search and wiki_list give ids"


@tool(*CHECKOUT)
async def wiki_search(context: Context, query: str, limit: int = 0, offset: int = 0) -> ToolResult:
    """Search the team's documents: designs, runbooks, decision records."""
    result, items = await assets.search(context, query, [KIND_WIKI], limit, offset, context.wiki_team)
    result.pages.extend(_page(item, item.text) for item in items)
    return result


@tool()
async def wiki_list(context: Context, offset: int = 0) -> ToolResult:
    """List the documents."""
    found = await _all_pages(context)
    heading = found.warning + note(f"{counted(len(found.assets), 'page')}.")
    result, pages = listing(context, found.assets, _list_entry, offset, heading, tier_of)
    result.pages.extend(_page(page, summary_of(page.text)) for page in pages)
    return result


@tool()
async def wiki_read(
    context: Context, pages: Annotated[list[str], "Ids, paths or titles"], offset: int = 0
) -> ToolResult:
    """Read documents."""
    if len(pages) > MOST_PAGES:
        raise invalid(f"pages may name at most {MOST_PAGES}")
    found = await _named(context, pages)
    # To someone who has named a wiki, NOT_FOUND would say that the wiki is not there.
    if not (any(found.values()) or context.wiki_team):
        raise not_found(_NO_SUCH_PAGE)
    result, room = ToolResult(), room_in(context)
    missing = ", ".join(shown(ref) for ref, page in found.items() if not page)
    body = shortened(note(f"Not found: {missing}"), room // 4) if missing else ""
    ending = ""
    for ref, page in found.items():
        if not page:
            result.pages.add(ref=ref)
            continue
        label, text = shortened(assets.label(page), room // 3), assets.text_of(page)
        left = room - size_of(body + label)
        has_room = not result.cut and left >= min(_LEAST_PART, size_of(quote(text[:_LEAST_PART])))
        end = end_of_part(text, offset, left) if has_room else 0
        body += (label + quote(text[offset:end])) * has_room
        part = _page(page, text[offset:end])
        part.ref, part.cut, part.next_offset = ref, end < len(text), end * (end < len(text))
        result.pages.append(part)
        if part.cut and not result.cut:
            result.cut, result.next_offset = True, end
            ending = note(f"Cut. Ask for {page.id} with offset {end}, and then for any pages after it.")
        offset = 0
    result.text = fenced(body + ending, (tier_of(page) for page in found.values() if page))
    return result


@tool()
async def wiki_links(context: Context, page: str = "", offset: int = 0) -> ToolResult:
    """List a document's links and backlinks. With no page, all links."""
    found = await _all_pages(context)
    links = await asyncio.to_thread(links_among, found.assets)
    pages = found.assets
    heading = note(f"{counted(len(pages), 'page')}, {counted(sum(map(len, links.values())), 'link')}.")
    subject = None
    if page:
        subject = next((each for each in pages if each.id == page), None) or assets.named(pages, page)
        if not subject:
            raise not_found(_NO_SUCH_PAGE)
        its = set(links[subject.id])
        pages = [each for each in pages if each.id in its or subject.id in links[each.id]]
        heading = assets.label(subject) + note(f"It is linked with {counted(len(pages), 'page')}.")

    def entry(each: Asset) -> str:
        if not subject:
            return assets.label(each) + f"- links to {' '.join(links[each.id])}\n" * bool(links[each.id])
        return "".join(
            [
                assets.label(each),
                "- outgoing link\n" * (each.id in its),
                "- backlink\n" * (subject.id in links[each.id]),
            ]
        )

    result, pages_shown = listing(context, pages, entry, offset, found.warning + heading, tier_of)
    for each in pages_shown:
        result.pages.append(_page(each, ""))
        result.pages[-1].links.extend(links[each.id])
    return result


async def _all_pages(context: Context) -> assets.Listed:
    found = await assets.listed(context, ListAssetsRequest(kind=KIND_WIKI))
    return found._replace(assets=[each for each in found.assets if context.wiki_team in ("", each.team)])


async def _named(context: Context, refs: list[str]) -> dict[str, Asset | None]:
    pages = [] if all(assets.is_id(ref) for ref in refs) else (await _all_pages(context)).assets
    return {
        ref: await _by_id(context, ref) if assets.is_id(ref) else assets.named(pages, ref) for ref in refs
    }


async def _by_id(context: Context, page_id: str) -> Asset | None:
    try:
        page = await assets.get(context, page_id)
    except TeamloreError as error:
        if error.reason != "NOT_FOUND":
            raise
        return None
    return page if page.kind == KIND_WIKI and context.wiki_team in ("", page.team) else None


def _list_entry(page: Asset) -> str:
    path = disarm(f"- {label_value(assets.path_of(page))}\n") * bool(page.provenance.origin.file)
    return assets.label(page) + path + quote(summary_of(page.text))


def _page(page: Asset | Item, text: str) -> WikiPage:
    fields = WikiPage(
        id=page.id, title=disarm(page.title), path=disarm(assets.path_of(page)), text=disarm(text)
    )
    if isinstance(page, Item):
        fields.label = label_of(page, marks_of(page))
        return fields
    fields.label, fields.size, fields.locked = assets.label(page), size_of(page.text), page.locked
    fields.create_time.CopyFrom(page.create_time)
    fields.update_time.CopyFrom(page.update_time)
    return fields


TOOLS = [wiki_search, wiki_list, wiki_read, wiki_links]
