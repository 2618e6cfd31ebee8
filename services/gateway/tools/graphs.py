"""Chooses the branch that a code tool asks, and the tools that are about whole graphs."""

from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from teamlore.errors import TeamloreError, not_found
from teamlore.fences import disarm
from teamlore.labels import counted, label_value
from teamlore.messages import word_for
from teamlore.quoting import note
from teamlore.services.gateway.tools.declaring import Context, tool
from teamlore.services.gateway.tools.results import listing, not_ready
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.code_pb2 import Checkout, CodeGraph, SyncState
from teamlore.v1.graph_pb2_grpc import GraphServiceStub
from teamlore.v1.tool_pb2 import ToolResult

_PAGE_SIZE = 1000
# The graph service advises people at a terminal.
_FOR_A_MODEL = {
    "with --repo": "as `repository`",
    "`graph search`": "code_search",
    "see `teamlore graph list` and `graph index`": "code_status lists them",
}

Asking = Callable[[Checkout, str], Awaitable[ToolResult]]


async def on_branch(context: Context, ask: Asking) -> ToolResult:
    """`ask` gets the branch, and a line to say first. Only what the caller named can be NOT_FOUND."""
    here = context.situation
    graph = await _graph(context, here.repository, here.branch)
    is_other = isinstance(graph, TeamloreError) and bool(here.branch) and "branch" not in context.named
    if is_other:
        graph = await _graph(context, here.repository, "")
    if isinstance(graph, TeamloreError):
        if context.named & {"repository", "branch"}:
            raise graph
        return not_ready("this repository has no code graph. code_status lists those that there are.")
    if not graph.HasField("sync_time"):
        why = f"failed: {graph.problem}" if graph.problem else "is still running."
        return not_ready(f"the first sync of {label_value(graph.name)} {why}")
    notice = note("Your branch is not indexed, so the default one answers.") * is_other
    return await ask(Checkout(repository=graph.id, branch=graph.branch), notice)


def for_a_model(message: str) -> str:
    for advice, instead in _FOR_A_MODEL.items():
        message = message.replace(advice, instead)
    return disarm(message)


async def _graph(context: Context, repository: str, branch: str) -> CodeGraph | TeamloreError:
    request = pb.GetCodeGraphRequest(checkout=Checkout(repository=repository, branch=branch))
    try:
        graph: CodeGraph = await GraphServiceStub(context.channel).GetCodeGraph(request)
    except TeamloreError as error:
        if error.reason != "NOT_FOUND":
            raise TeamloreError(error.reason, for_a_model(error.message), error.retry_seconds) from None
        return not_found(for_a_model(error.message))
    return graph


@tool("repository", "branch")
async def code_status(context: Context, offset: int = 0) -> ToolResult:
    """List the indexed repositories and branches, and how fresh each is."""
    if "repository" in context.named:
        branch = context.situation.branch if "branch" in context.named else ""
        graph = await _graph(context, context.situation.repository, branch)
        if isinstance(graph, TeamloreError):
            raise graph
        graphs = [graph]
    else:
        graphs = await every_branch(context.channel)
        if "branch" in context.named:
            graphs = [graph for graph in graphs if graph.branch == context.situation.branch]
    heading = note(
        "Indexed branches:" if graphs else "None is indexed. A person can run `teamlore graph index`."
    )
    result, _ = listing(context, graphs, _graph_entry, offset, heading)
    return result


@tool()
async def code_library_users(context: Context, library: str, offset: int = 0) -> ToolResult:
    """List the repositories that use a library, with versions."""
    request = pb.FindLibraryUsersRequest(library=library)
    pages = await _pages(GraphServiceStub(context.channel).FindLibraryUsers, request)
    users = [user for page in pages for user in page.users]
    heading = note(f"It is used by {counted(len(users), 'code graph')}.")
    result, _ = listing(context, users, _user_entry, offset, heading)
    return result


async def every_branch(channel: grpc.aio.Channel) -> list[CodeGraph]:
    pages = await _pages(GraphServiceStub(channel).ListCodeGraphs, pb.ListCodeGraphsRequest())
    return [graph for page in pages for graph in page.graphs]


async def _pages(method: Any, request: pb.ListCodeGraphsRequest | pb.FindLibraryUsersRequest) -> list[Any]:
    request.page_size = _PAGE_SIZE
    pages = [await method(request)]
    while pages[-1].next_page_token:
        request.page_token = pages[-1].next_page_token
        pages.append(await method(request))
    return pages


def _graph_entry(graph: CodeGraph) -> str:
    facts = [
        label_value(graph.name),
        label_value(graph.remote),
        f"branch {label_value(graph.branch)}{' (default)' * graph.default_branch}",
        f"at {label_value(graph.commit[:12])}" * bool(graph.commit),
        "with uncommitted changes" * graph.dirty,
        " ".join(filter(None, [word_for(SyncState, graph.state), label_value(graph.problem)])),
        f"synced {graph.sync_time.ToDatetime():%Y-%m-%d %H:%M} UTC" * graph.HasField("sync_time"),
        counted(graph.counts.files, "file"),
        counted(graph.counts.symbols, "symbol"),
        f"from {label_value(graph.owner)}",
        graph.id,
    ]
    return disarm(f"- {', '.join(filter(None, facts))}\n")


def _user_entry(user: pb.LibraryUser) -> str:
    lines = [f"- {label_value(user.name)}, branch {label_value(user.branch)}"]
    for use in user.uses:
        words = [
            label_value(each) for each in (use.library, use.version or use.wanted, "in", use.path) if each
        ]
        lines.append(f"  - {' '.join(words)}{', indirectly' * (not use.direct)}")
    if user.more:
        lines.append(f"  - and {user.more:,} more")
    return disarm("\n".join(lines)) + "\n"


TOOLS = [code_status, code_library_users]
