"""TencentDB's tools for a code graph."""

from collections.abc import Callable
from typing import Literal

import grpc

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
from teamlore.services.gateway.tools.graphs import every_branch
from teamlore.v1 import code_pb2 as pb
from teamlore.v1.graph_pb2 import GetCodeGraphRequest
from teamlore.v1.graph_pb2_grpc import GraphServiceStub

_STATUSES = {pb.SYNC_STATE_BUILDING: "processing", pb.SYNC_STATE_FAILED: "failed"}
_Kind = Literal["function", "method", "class", "interface", "type", "variable", "route", "component"]
_SYMBOL, _QUERY = {"symbol": str}, {"query": str}
_OURS = {"branch": str, **PAGING}


async def every_graph(channel: grpc.aio.Channel) -> list[Data]:
    return [_summary(graph) for graph in await every_branch(channel) if graph.default_branch]


async def _describe(channel: grpc.aio.Channel, graph_id: str) -> Data:
    return _summary(await _graph(channel, graph_id))


async def _get_info(channel: grpc.aio.Channel, graph_id: str, _params: Data) -> Data:
    graph = await _graph(channel, graph_id)
    return {
        "code_graph_id": knowledge_id("cg", graph.id),
        "repo_name": graph.name,
        "repo_url": graph.remote,
        "branch": graph.branch,
        "commit_hash": graph.commit,
        "status": _status(graph),
        "summary": None,
    }


async def _graph(channel: grpc.aio.Channel, graph_id: str) -> pb.CodeGraph:
    request = GetCodeGraphRequest(checkout=pb.Checkout(repository=graph_id))
    graph: pb.CodeGraph = await GraphServiceStub(channel).GetCodeGraph(request)
    return graph


def _summary(graph: pb.CodeGraph) -> Data:
    return {
        "knowledge_id": knowledge_id("cg", graph.id),
        "type": "code-graph",
        "name": graph.name,
        "summary": None,
        "status": _status(graph),
    }


def _status(graph: pb.CodeGraph) -> str:
    """Once a sync has finished, queries see it whatever becomes of the next."""
    return "ready" if graph.HasField("sync_time") else _STATUSES.get(graph.state, "pending")


def _as(name: str, translate: Callable[[Data], Data] = lambda _: {}) -> Running:
    """`translate` takes out the parameters that ours name otherwise, and gives ours."""

    async def run(channel: grpc.aio.Channel, graph_id: str, params: Data) -> Data:
        ours = translate(params)
        result = await call_tool(channel, name, {**params, **ours, "repository": graph_id})
        if result.not_ready:
            raise Refusal(0, "the code graph is not ready", {"text": "", "isError": False})
        return {"text": result.text, "isError": False, **paging_of(result)}

    return run


def _search(params: Data) -> Data:
    """Routes and components are indexed as the functions or classes that they are."""
    return {"kind": ""} if params.get("kind") in ("route", "component") else {}


def _node(params: Data) -> Data:
    file, line, symbol = params.pop("file", ""), params.pop("line", 0), params["symbol"]
    return {"symbol": f"{file}:{line or symbol}" if file else symbol, "source": params.pop("includeCode")}


def _files(params: Data) -> Data:
    folder, glob = params.pop("path", ""), params.pop("pattern", "")
    return {"folder": folder, "glob": glob, "flat": params.pop("format") == "flat"}


_TOOLS = [
    declared("get_info", "Get the code graph's record.", _get_info),
    declared(
        "search",
        "Find definitions by name, words or meaning.",
        _as("code_search", _search),
        _QUERY,
        kind=_Kind,
        limit=(int, 10),
        **_OURS,
    ),
    declared(
        "explore",
        "Get the source most relevant to a question, by file.",
        _as("code_explore", lambda params: {"max_files": params.pop("maxFiles")}),
        _QUERY,
        maxFiles=(int, 12),
        limit=int,
        **_OURS,
    ),
    declared("callers", "List what calls a symbol.", _as("code_callers"), _SYMBOL, limit=(int, 20), **_OURS),
    declared("callees", "List what a symbol calls.", _as("code_callees"), _SYMBOL, limit=(int, 20), **_OURS),
    declared(
        "impact", "List what a change can affect.", _as("code_impact"), _SYMBOL, depth=(int, 2), **_OURS
    ),
    declared(
        "node",
        "Describe one symbol.",
        _as("code_symbol", _node),
        _SYMBOL,
        includeCode=(bool, False),
        file=str,
        line=int,
        **_OURS,
    ),
    declared("status", "Say how large and how fresh the graph is.", _as("code_status"), branch=str),
    declared(
        "files",
        "List source files.",
        _as("code_files", _files),
        path=str,
        pattern=str,
        format=(Literal["tree", "flat", "grouped"], "tree"),
        **_OURS,
    ),
]
CODE_GRAPH = Knowledge(_describe, dict(_TOOLS))
