"""TencentDB's tools for a wiki, which here is the pages of one team that the caller may read."""

from collections import Counter
from collections.abc import Callable, Sequence

import grpc
import msgspec

from teamlore.errors import invalid
from teamlore.quoting import BYTES_A_TOKEN, LEAST_BUDGET, MOST_BUDGET, fenced, quote
from teamlore.services.gateway.tdai.envelope import Data, Refusal
from teamlore.services.gateway.tdai.tools_common import (
    PAGING,
    Knowledge,
    Running,
    call_tool,
    declared,
    knowledge_id,
    paging_of,
)
from teamlore.services.gateway.tools.service import team_name
from teamlore.v1.auth_pb2 import GetCallerRequest
from teamlore.v1.auth_pb2_grpc import AuthServiceStub
from teamlore.v1.tool_pb2 import WikiPage

_TYPE = "source"  # TencentDB's word for a page that stands for an imported document
_MOST_REFS = 20
_TOP_NODES = 5
_MARGIN = 0.85


async def every_wiki(channel: grpc.aio.Channel) -> list[Data]:
    caller = await AuthServiceStub(channel).GetCaller(GetCallerRequest())
    return [_summary(each.team.id, each.team.name) for each in caller.memberships]


async def _describe(channel: grpc.aio.Channel, team_id: str) -> Data:
    return _summary(team_id, team_name(await AuthServiceStub(channel).GetCaller(GetCallerRequest()), team_id))


def _summary(team_id: str, name: str) -> Data:
    wiki_id = knowledge_id("wiki", team_id)
    return {"knowledge_id": wiki_id, "type": "wiki", "name": name, "summary": None, "status": "ready"}


async def _get_info(channel: grpc.aio.Channel, team_id: str, _params: Data) -> Data:
    wiki = await _describe(channel, team_id)
    pages = await call_tool(channel, "wiki_list", {}, team_id)
    record = {name: wiki[name] for name in ("name", "status", "summary")}
    return {
        "wiki_id": wiki["knowledge_id"],
        "team_id": team_id,
        **record,
        "page_count": pages.total,
        "version": 1,
    }


def _as(name: str, shape: Callable[[Sequence[WikiPage]], Data], listing: str = "") -> Running:
    """`listing` is the parameter that names the pages."""

    async def run(channel: grpc.aio.Channel, team_id: str, params: Data) -> Data:
        if len(params.get("refs", ())) > _MOST_REFS:
            raise invalid(f"refs may name at most {_MOST_REFS} pages")
        if listing:
            params["pages"] = params.pop(listing)
        budget = min(params.get("budget") or MOST_BUDGET, MOST_BUDGET)
        room = budget * BYTES_A_TOKEN
        while True:  # the tool fits its text, and the same pages can take more room as JSON
            result = await call_tool(channel, name, {**params, "budget": budget}, team_id)
            if result.not_ready:
                raise Refusal(0, "the wiki's index is not ready", shape([]))
            data = {**shape(result.pages), **paging_of(result)}
            size = len(msgspec.json.encode(data))
            if size <= room or budget == LEAST_BUDGET:
                return data
            budget = max(int(budget * room / size * _MARGIN), LEAST_BUDGET)

    return run


def _found(pages: Sequence[WikiPage]) -> Data:
    results = [
        {**_named(page), "snippet": _fenced(page), "score": round(1 / rank, 4)}
        for rank, page in enumerate(pages, 1)
    ]
    return {"results": results, "links": [], "count": len(results)}


def _listed(pages: Sequence[WikiPage]) -> Data:
    return {"items": [{**_named(page), "description": page.text, "locked": page.locked} for page in pages]}


def _files(pages: Sequence[WikiPage]) -> Data:
    items = [
        {
            "filename": page.path,
            "size": page.size,
            "status": "ready",
            "created_at": page.create_time.ToJsonString(),
            "updated_at": page.update_time.ToJsonString(),
        }
        for page in pages
    ]
    return {"items": items}


def _contents(key: str, content_of: Callable[[WikiPage], str]) -> Callable[[Sequence[WikiPage]], Data]:
    def item(page: WikiPage) -> Data:
        if not page.id:
            return {key: page.ref, "not_found": True}
        rest = {"cut": True, "next_offset": page.next_offset} if page.cut else {}
        return {key: page.ref, "content": content_of(page), **rest, **_standing(page)}

    return lambda pages: {"items": list(map(item, pages))}


def _graph(pages: Sequence[WikiPage]) -> Data:
    edges = [(page.id, target) for page in pages for target in page.links]
    degrees = Counter(end for edge in edges for end in edge)
    groups = _linked_groups([page.id for page in pages], edges)
    community_of = {member: number for number, members in enumerate(groups) for member in members}
    pairs = Counter(community_of[min(pair)] for pair in set(map(frozenset, edges)))
    titles = {page.id: page.title for page in pages}
    return {
        "nodes": [
            {
                **_named(page),
                "label": page.title,
                "linkCount": degrees[page.id],
                "community": community_of[page.id],
            }
            for page in pages
        ],
        "edges": [{"source": source, "target": target, "weight": 1} for source, target in edges],
        "communities": [
            {
                "id": number,
                "nodeCount": len(members),
                "cohesion": round(2 * pairs[number] / max(len(members) * (len(members) - 1), 1), 4),
                "topNodes": [
                    titles.get(each, each)
                    for each in sorted(members, key=lambda each: -degrees[each])[:_TOP_NODES]
                ],
            }
            for number, members in enumerate(groups)
        ],
    }


def _linked_groups(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> list[list[str]]:
    group_of = {node: [node] for node in (*nodes, *(target for _, target in edges))}
    for source, target in edges:
        smaller, larger = sorted((group_of[source], group_of[target]), key=len)
        if smaller is not larger:
            larger += smaller
            group_of.update(dict.fromkeys(smaller, larger))
    return list({id(group): group for group in group_of.values()}.values())


def _named(page: WikiPage) -> Data:
    return {"id": page.id, "title": page.title, "path": page.path, "type": _TYPE, **_standing(page)}


def _standing(page: WikiPage) -> Data:
    """Ours. Without it, a superseded decision would look like any other page."""
    return {"standing": page.standing} if page.standing else {}


def _fenced(page: WikiPage) -> str:
    return fenced(page.label + quote(page.text)) if page.text else ""


_TOOLS = [
    declared("get_info", "Get the wiki's record.", _get_info),
    declared(
        "search", "Search the pages.", _as("wiki_search", _found), {"query": str}, limit=(int, 20), **PAGING
    ),
    declared("list_pages", "List the pages.", _as("wiki_list", _listed), **PAGING),
    declared(
        "read_page",
        "Read pages, by id or path.",
        _as("wiki_read", _contents("ref", _fenced), "refs"),
        {"refs": list[str]},
        **PAGING,
    ),
    declared("get_graph", "Get the links between the pages.", _as("wiki_links", _graph), **PAGING),
    declared("list_raw", "List the imported files.", _as("wiki_list", _files), **PAGING),
    declared(
        "read_raw",
        "Read the text of imported files.",
        _as("wiki_read", _contents("filename", lambda page: page.text), "filenames"),
        {"filenames": list[str]},
        **PAGING,
    ),
]
WIKI = Knowledge(_describe, dict(_TOOLS))
