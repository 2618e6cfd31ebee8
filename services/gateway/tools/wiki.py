"""The tools for the Wiki. Each also gives its pages as fields."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Annotated

from teamlore.db.paging import MAX_PAGE_SIZE
from teamlore.errors import TeamloreError, invalid, not_found
from teamlore.fences import disarm
from teamlore.labels import counted, label_value
from teamlore.marks import marks_of
from teamlore.messages import word_for
from teamlore.pages.showing import relation_words, standing_marks
from teamlore.quoting import (
    SHORTENED,
    end_of_part,
    fenced,
    fitting,
    label_of,
    note,
    quote,
    shortened,
    size_of,
    tier_of,
)
from teamlore.services.gateway.tools import assets
from teamlore.services.gateway.tools.declaring import CHECKOUT, Context, tool
from teamlore.services.gateway.tools.parameters import shown
from teamlore.services.gateway.tools.results import answer, listing, room_in
from teamlore.v1.asset_pb2 import KIND_WIKI, Asset, Tier
from teamlore.v1.retrieval_pb2 import Item
from teamlore.v1.tool_pb2 import ToolResult, WikiPage
from teamlore.v1.wiki_pb2 import GetPageRequest, GetPageResponse, ListedPage, ListPagesRequest
from teamlore.v1.wiki_pb2_grpc import WikiServiceStub

MOST_PAGES = 50
_LEAST_PART = 300  # bytes. A shorter start of a further page is not worth its label
_LEAST_ENTRY = 60  # bytes of a list
_NO_SUCH_PAGE = "there is no such page; wiki_search and wiki_list give ids"


@tool(*CHECKOUT)
async def wiki_search(context: Context, query: str, limit: int = 0, offset: int = 0) -> ToolResult:
    """Search the team's documents: designs, runbooks, decision records."""
    result, items = await assets.search(context, query, [KIND_WIKI], limit, offset, context.wiki_team)
    result.pages.extend(_page(item, item.text) for item in items)
    return result


@tool()
async def wiki_list(context: Context, decisions: bool = False, offset: int = 0) -> ToolResult:
    """List the documents, or only the decision records."""
    result, listed = await _listing(
        context, ListPagesRequest(offset=offset, decisions=decisions), _list_entry
    )
    result.pages.extend(_page(each.asset, each.asset.text, each.size) for each in listed)
    return result


@tool()
async def wiki_read(
    context: Context, pages: Annotated[list[str], "Ids, paths or titles"], offset: int = 0
) -> ToolResult:
    """Read documents."""
    if len(pages) > MOST_PAGES:
        raise invalid(f"pages may name at most {MOST_PAGES}")
    replies = {ref: await _get(context, ref) for ref in dict.fromkeys(pages)}
    found = {ref: reply and _with_sections(reply) for ref, reply in replies.items()}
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
    """List a document's links and backlinks, and what supersedes it. With no page, all links."""
    if not page:
        result, listed = await _listing(
            context, ListPagesRequest(offset=offset, with_links=True), _links_entry
        )
        for each in listed:
            result.pages.append(_page(each.asset, "", each.size))
            result.pages[-1].links.extend(each.links)
        return result
    if not (found := await _get(context, page, with_links=True)):
        raise not_found(_NO_SUCH_PAGE)
    linked = {link.asset.id: link.asset for link in (*found.links, *found.backlinks)}
    lines = defaultdict(list)
    for is_backlink, links in ((False, found.links), (True, found.backlinks)):
        for link in links:
            lines[link.asset.id].append(f"- {relation_words(link.relation, is_backlink)}\n")

    def entry(each: Asset) -> str:
        return assets.label(each) + "".join(lines[each.id])

    count = "over " * found.cut + counted(len(linked), "page")
    heading = assets.label(found.asset) + note(f"It is linked with {count}.")
    result, pages = listing(context, list(linked.values()), entry, offset, heading, tier_of)
    result.pages.extend(_page(each, "") for each in pages)
    return result


async def _listing(
    context: Context, request: ListPagesRequest, entry_of: Callable[[ListedPage], str]
) -> tuple[ToolResult, Sequence[ListedPage]]:
    """It fetches only as many pages as could fit."""
    request.team, request.limit = context.wiki_team, min(room_in(context) // _LEAST_ENTRY, MAX_PAGE_SIZE)
    reply = await WikiServiceStub(context.channel).ListPages(request)
    if request.offset and not reply.pages:
        raise invalid(f"offset must be less than {reply.total}, which is how many there are")
    heading = note(f"{counted(reply.total, 'page')}.")
    entries = fitting(map(entry_of, reply.pages), room_in(context) - size_of(heading))
    listed, end = reply.pages[: len(entries)], request.offset + len(entries)
    left = f"{reply.total - end:,} more" * (end < reply.total)
    result = answer(
        heading + "".join(entries), (tier_of(each.asset) for each in listed), left=left, next_offset=end
    )
    result.total = reply.total
    result.cut |= any(each.endswith(SHORTENED) for each in entries)
    return result, listed


async def _get(context: Context, name: str, *, with_links: bool = False) -> GetPageResponse | None:
    request = GetPageRequest(page=name, team=context.wiki_team, with_links=with_links)
    try:
        found: GetPageResponse = await WikiServiceStub(context.channel).GetPage(request)
    except TeamloreError as error:
        if error.reason == "NOT_FOUND":
            return None
        raise TeamloreError(error.reason, disarm(error.message)) from None
    return found


def _with_sections(found: GetPageResponse) -> Asset:
    """Each says what it is, since it has not the tier or the date of its page."""
    for section in found.sections:
        marks = ", ".join([section.id, word_for(Tier, section.tier), *standing_marks(section.page.standing)])
        found.asset.text += f"\n\n## {section.title} ({marks})\n\n{section.text}"
    return found.asset


def _list_entry(listed: ListedPage) -> str:
    page = listed.asset
    path = disarm(f"- {label_value(assets.path_of(page))}\n") * bool(page.provenance.origin.file)
    return assets.label(page) + path + quote(page.text)


def _links_entry(listed: ListedPage) -> str:
    return assets.label(listed.asset) + f"- links to {' '.join(listed.links)}\n" * bool(listed.links)


def _page(page: Asset | Item, text: str, size: int = 0) -> WikiPage:
    fields = WikiPage(
        id=page.id, title=disarm(page.title), path=disarm(assets.path_of(page)), text=disarm(text)
    )
    fields.standing = ", ".join(
        standing_marks(page.standing if isinstance(page, Item) else page.page.standing)
    )
    if isinstance(page, Item):
        fields.label = label_of(page, marks_of(page))
        return fields
    fields.label, fields.size, fields.locked = assets.label(page), size or size_of(page.text), page.locked
    fields.create_time.CopyFrom(page.create_time)
    fields.update_time.CopyFrom(page.update_time)
    return fields


TOOLS = [wiki_search, wiki_list, wiki_read, wiki_links]
