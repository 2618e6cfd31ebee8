"""`/v3/tools`: the registry, whole or under TencentDB's names for one wiki or code graph."""

import re
from typing import Any

import grpc
from starlette.routing import BaseRoute

from teamlore.errors import invalid, not_allowed
from teamlore.rpc.metadata import Metadata
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.tdai import tools_code, tools_wiki
from teamlore.services.gateway.tdai.envelope import Data, open_route
from teamlore.services.gateway.tdai.identity import Ids, channel_for
from teamlore.services.gateway.tdai.store import Text
from teamlore.services.gateway.tdai.tools_common import Knowledge, call_tool, described, paging_of
from teamlore.services.gateway.tools.parameters import as_struct, checked_arguments, from_struct, shown
from teamlore.v1.auth_pb2 import GetCallerRequest
from teamlore.v1.auth_pb2_grpc import AuthServiceStub
from teamlore.v1.tool_pb2 import ListToolsRequest
from teamlore.v1.tool_pb2_grpc import ToolServiceStub

_KNOWLEDGE_ID = re.compile(r"(wiki|cg|ast)-[A-Za-z0-9_-]{1,200}")


class _Listing(Ids, kw_only=True):
    knowledge_id: str | None = None

    def __post_init__(self) -> None:
        if self.knowledge_id is not None and not _KNOWLEDGE_ID.fullmatch(self.knowledge_id):
            raise invalid("knowledge_id must be wiki-… or cg-…; /v3/tools/list without one gives yours")


class _Calling(_Listing, kw_only=True):
    tool_name: Text
    params: dict[str, Any]


def tool_routes(mesh: Peer) -> list[BaseRoute]:
    async def list_tools(headers: Metadata, body: _Listing) -> Data:
        return await _list(await channel_for(mesh, headers, body), body)

    async def call(headers: Metadata, body: _Calling) -> Data:
        return await _call(await channel_for(mesh, headers, body), body)

    return [
        open_route(mesh, "/v3/tools/list", _Listing, list_tools),
        open_route(mesh, "/v3/tools/call", _Calling, call),
    ]


async def _list(channel: grpc.aio.Channel, body: _Listing) -> Data:
    if body.knowledge_id is None:
        tools = (await ToolServiceStub(channel).ListTools(ListToolsRequest())).tools
        knowledge = [*await tools_wiki.every_wiki(channel), *await tools_code.every_graph(channel)]
        return {"tools": list(map(described, tools)), "knowledge": knowledge}
    kind, key = _knowledge(body.knowledge_id)
    offered = [described(tool.listed, tool.defaults) for tool in kind.tools.values()]
    return {**await kind.describe(channel, key), "tools": offered}


async def _call(channel: grpc.aio.Channel, body: _Calling) -> Data:
    if body.knowledge_id is None:
        result = await call_tool(channel, body.tool_name, body.params)
        return {"text": result.text, "isError": False, **paging_of(result)}
    kind, key = _knowledge(body.knowledge_id)
    if body.tool_name not in kind.tools:
        await AuthServiceStub(channel).GetCaller(GetCallerRequest())  # a bad key is told so first
        raise not_allowed(
            f"{shown(body.tool_name)} is not a read-only tool; these are: {', '.join(kind.tools)}"
        )
    tool = kind.tools[body.tool_name]
    given = checked_arguments(tool.listed, from_struct(as_struct(body.params)))
    return await tool.run(channel, key, {**tool.defaults, **given})


def _knowledge(knowledge_id: str) -> tuple[Knowledge, str]:
    """Its sort, and our id of its team or code graph."""
    sort, _, end = knowledge_id.partition("-")
    return (tools_wiki.WIKI, f"team-{end}") if sort == "wiki" else (tools_code.CODE_GRAPH, f"ast-{end}")
