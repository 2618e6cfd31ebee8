"""The queries of a code graph as tools. The graph service words their answers, and fits them to a budget."""

from typing import Annotated, Any, Literal

from teamlore.errors import TeamloreError, invalid
from teamlore.fences import disarm
from teamlore.labels import label_value, visible
from teamlore.messages import enum_value
from teamlore.quoting import BYTES_A_TOKEN, fenced, fitting, note, shortened, size_of
from teamlore.services.gateway.tools.declaring import CHECKOUT, Context, tool
from teamlore.services.gateway.tools.graphs import for_a_model, on_branch
from teamlore.services.gateway.tools.results import room_in
from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.anchor_pb2 import WhyRequest
from teamlore.v1.anchor_pb2_grpc import AnchorServiceStub
from teamlore.v1.code_pb2 import Checkout, SymbolKind
from teamlore.v1.code_query_pb2_grpc import CodeQueryServiceStub
from teamlore.v1.tool_pb2 import ToolResult

_SOURCE_BUDGET = 6000
_SHORTEST_EDGE = 20  # bytes


@tool(*CHECKOUT)
async def code_search(
    context: Context,
    query: str,
    kind: Literal["", "module", "function", "method", "class", "interface", "type", "variable"] = "",
    limit: int = 0,
    offset: int = 0,
) -> ToolResult:
    """Find definitions by name, words or meaning."""
    request = pb.SearchCodeRequest(query=query, kind=enum_value(SymbolKind, kind))
    return await _ask(context, _queries(context).SearchCode, request, offset, limit)


@tool(*CHECKOUT, budget=_SOURCE_BUDGET)
async def code_explore(
    context: Context, query: str, max_files: int = 0, limit: int = 0, offset: int = 0
) -> ToolResult:
    """Get the source most relevant to a question, and how its parts call each other."""
    request = pb.ExploreCodeRequest(query=query, max_files=max_files)
    return await _ask(context, _queries(context).ExploreCode, request, offset, limit)


@tool(*CHECKOUT, budget=_SOURCE_BUDGET)
async def code_symbol(context: Context, symbol: str, source: bool = False, offset: int = 0) -> ToolResult:
    """Describe a symbol or file, such as Cart.total, cart.py:total or cart.py:12."""
    request = pb.GetSymbolRequest(symbol=symbol, source=source)
    return await _ask(context, _queries(context).GetSymbol, request, offset)


@tool(*CHECKOUT)
async def code_callers(
    context: Context, symbol: str, references: bool = False, limit: int = 0, offset: int = 0
) -> ToolResult:
    """List what calls a symbol. `references` adds other uses."""
    request = pb.ListCallersRequest(symbol=symbol, references=references)
    return await _ask(context, _queries(context).ListCallers, request, offset, limit)


@tool(*CHECKOUT)
async def code_callees(
    context: Context, symbol: str, references: bool = False, limit: int = 0, offset: int = 0
) -> ToolResult:
    """List what a symbol calls."""
    request = pb.ListCalleesRequest(symbol=symbol, references=references)
    return await _ask(context, _queries(context).ListCallees, request, offset, limit)


@tool(*CHECKOUT)
async def code_impact(
    context: Context,
    symbol: str = "",
    diff: Annotated[str, "Unified; instead of symbol"] = "",
    depth: int = 0,
    tests_only: bool = False,
    offset: int = 0,
) -> ToolResult:
    """List the code and tests that a change can affect."""
    if bool(symbol) == bool(diff):
        raise invalid("give code_impact either symbol or diff")
    if diff:
        of_diff = pb.GetDiffImpactRequest(diff=diff, depth=depth, tests_only=tests_only)
        return await _ask(context, _queries(context).GetDiffImpact, of_diff, offset)
    request = pb.GetImpactRequest(symbol=symbol, depth=depth, tests_only=tests_only)
    return await _ask(context, _queries(context).GetImpact, request, offset)


@tool(*CHECKOUT)
async def code_path(context: Context, start: str, end: str, offset: int = 0) -> ToolResult:
    """Find a chain of calls from one symbol to another."""
    return await _ask(
        context, _queries(context).FindCodePath, pb.FindCodePathRequest(start=start, end=end), offset
    )


@tool(*CHECKOUT)
async def code_files(
    context: Context, folder: str = "", glob: str = "", flat: bool = False, offset: int = 0
) -> ToolResult:
    """List source files as a tree."""
    request = pb.ListCodeFilesRequest(folder=folder, glob=glob, flat=flat)
    return await _ask(context, _queries(context).ListCodeFiles, request, offset)


@tool(*CHECKOUT)
async def code_why(context: Context, symbol: str, depth: int = 0) -> ToolResult:
    """Get the decisions and incidents behind a symbol or file. Use it before changing odd code."""
    return await _ask(context, AnchorServiceStub(context.channel).Why, WhyRequest(symbol=symbol, depth=depth))


@tool(*CHECKOUT)
async def code_edges(context: Context, page: str = "") -> ToolResult:
    """List every call in a repository. Rarely needed."""

    async def ask(checkout: Checkout, notice: str) -> ToolResult:
        room = room_in(context)
        request = pb.ListEdgesRequest(checkout=checkout, page_size=room // _SHORTEST_EDGE, page_token=page)
        reply = await _queries(context).ListEdges(request)
        where = f"{label_value(reply.graph.name)}, branch {label_value(reply.graph.branch)}"
        heading = shortened(notice + note(f"Calls in {where}"), room // 2)
        lines = fitting(map(_edge_line, reply.edges), room - size_of(heading))
        if len(lines) < len(reply.edges):  # only the service can name the place after the last that fits
            request.page_size = len(lines)
            reply = await _queries(context).ListEdges(request)
        ending = note(f"Cut. Ask with page {reply.next_page_token}") * bool(reply.next_page_token)
        return ToolResult(text=fenced(heading + "".join(lines) + ending), cut=bool(ending))

    return await on_branch(context, ask)


def _queries(context: Context) -> Any:
    return CodeQueryServiceStub(context.channel)


async def _ask(context: Context, method: Any, request: Any, offset: int = 0, limit: int = 0) -> ToolResult:
    async def ask(checkout: Checkout, notice: str) -> ToolResult:
        room = room_in(context) - size_of(notice)
        request.checkout.CopyFrom(checkout)
        if isinstance(request, WhyRequest):
            request.budget = room // BYTES_A_TOKEN
        else:
            request.size.CopyFrom(pb.AnswerSize(budget=room // BYTES_A_TOKEN, limit=limit, offset=offset))
        try:
            reply = await method(request)
        except TeamloreError as error:
            if error.reason != "NOT_FOUND":
                raise
            # The graph is there, so this is its answer: no such symbol, and which are near.
            return ToolResult(text=fenced(notice + shortened(note(for_a_model(error.message)), room)))
        result = ToolResult(text=fenced(f"{notice}{reply.text}\n"), cut=reply.cut)
        if isinstance(reply, pb.CodeAnswer):
            result.next_offset, result.total = reply.next_offset, reply.total
        return result

    return await on_branch(context, ask)


def _edge_line(edge: pb.CallEdge) -> str:
    caller = f"{edge.caller_file}:{edge.caller}".removesuffix(":")
    return disarm(" ".join(visible(f"- {caller} calls {edge.callee_file}:{edge.callee}").split())) + "\n"


TOOLS = [
    code_search,
    code_explore,
    code_symbol,
    code_callers,
    code_callees,
    code_impact,
    code_path,
    code_files,
    code_why,
    code_edges,
]
