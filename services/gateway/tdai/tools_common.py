"""How one of TencentDB's knowledge tools is declared over the registry."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

import grpc

from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tools.parameters import as_struct, parameter_of
from teamlore.v1 import tool_pb2 as pb
from teamlore.v1.tool_pb2_grpc import ToolServiceStub

# It gets our id of the team or code graph, and the checked parameters.
Running = Callable[[grpc.aio.Channel, str, Data], Awaitable[Data]]

# They are ours, and lead to what a cut answer left out.
PAGING: dict[str, Any] = {"offset": int, "budget": int}
_ABOUT = {"offset": "Where to go on after a cut answer", "budget": "The most tokens to answer with"}


class KnowledgeTool(NamedTuple):
    listed: pb.Tool
    defaults: Mapping[str, Any]
    run: Running


class Knowledge(NamedTuple):
    describe: Callable[[grpc.aio.Channel, str], Awaitable[Data]]
    tools: Mapping[str, KnowledgeTool]


def declared(
    name: str, description: str, run: Running, required: Data | None = None, **optional: Any
) -> tuple[str, KnowledgeTool]:
    """Each parameter is a type, or a type and its default."""
    pairs = {key: each if isinstance(each, tuple) else (each, None) for key, each in optional.items()}
    parameters = [
        *(parameter_of(key, kind, required=True) for key, kind in (required or {}).items()),
        *(parameter_of(key, kind) for key, (kind, _) in pairs.items()),
    ]
    defaults = {key: default for key, (_, default) in pairs.items() if default is not None}
    listed = pb.Tool(name=name, description=description, parameters=parameters)
    return name, KnowledgeTool(listed, defaults, run)


def described(tool: pb.Tool, defaults: Mapping[str, Any] | None = None) -> Data:
    params = {
        each.name: {
            "type": each.type,
            "required": each.required,
            "description": each.description or _ABOUT.get(each.name, each.name),
            **({"default": defaults[each.name]} if defaults and each.name in defaults else {}),
            **({"enum": list(each.choices)} if each.choices else {}),
        }
        for each in tool.parameters
    }
    return {"name": tool.name, "description": tool.description, "params": params}


async def call_tool(
    channel: grpc.aio.Channel, name: str, arguments: Data, team_id: str = ""
) -> pb.ToolResult:
    request = pb.CallToolRequest(name=name, arguments=as_struct(arguments), wiki_team_id=team_id)
    result: pb.ToolResult = await ToolServiceStub(channel).CallTool(request)
    return result


def paging_of(result: pb.ToolResult) -> Data:
    return {"cut": True, "next_offset": result.next_offset} if result.cut else {}


def knowledge_id(prefix: str, our_id: str) -> str:
    return f"{prefix}-{our_id.partition('-')[2]}"
