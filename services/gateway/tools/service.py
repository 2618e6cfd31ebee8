"""The handlers of ToolService."""

from functools import partial
from typing import Any

from teamlore.errors import not_found
from teamlore.rpc.call import Call
from teamlore.rpc.methods import Method
from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.rpc.stubs import async_channel
from teamlore.services.gateway.tools.parameters import from_struct
from teamlore.services.gateway.tools.registry import READERS, reader_named
from teamlore.v1 import tool_pb2 as pb
from teamlore.v1.auth_pb2 import Principal


class ToolService(Service):
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def list_tools(self, request: pb.ListToolsRequest, call: Call) -> pb.ListToolsResponse:
        return pb.ListToolsResponse(tools=[each.listed for each in READERS.values()])

    async def call_tool(self, request: pb.CallToolRequest, call: Call) -> pb.ToolResult:
        tool = reader_named(request.name)
        team = team_name(call.principal, request.wiki_team_id) if request.wiki_team_id else ""
        channel = async_channel(partial(self._invoke, call))
        return await tool.run(from_struct(request.arguments), channel, request.situation, team)

    async def _invoke(self, call: Call, method: Method, request: Any) -> Any:
        """Each service checks and audits the caller again, but only CallTool counts against their rate."""
        assert method.public, "a tool may do only what its caller could"
        return await self._peers.channel.unary_unary(method.path)(request, metadata=call.as_caller)


def team_name(caller: Principal, team_id: str) -> str:
    for membership in caller.memberships:
        if membership.team.id == team_id:
            return membership.team.name
    raise not_found("there is no such wiki")
