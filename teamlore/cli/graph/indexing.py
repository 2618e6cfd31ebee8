"""The commands that put repositories in code graphs, and say how they stand."""

import re
from pathlib import Path

import click
from google.protobuf.empty_pb2 import Empty

from teamlore.cli.graph.finding import in_checkout
from teamlore.cli.options import access_options
from teamlore.cli.output import note, say, table, when
from teamlore.cli.session import Session, acting
from teamlore.client.code import Indexing
from teamlore.labels import counted
from teamlore.messages import word_for
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.asset_pb2 import Access
from teamlore.v1.code_pb2 import Checkout, CodeGraph, SyncState

PROBLEMS_SHOWN = 30
_URL = re.compile(r"[^/]+:.")  # as git tells one from a path


@click.command()
@click.argument("source", metavar="PATH_OR_URL")
@click.option("--name", required=True, help="What to call the graph. Use it again to sync.")
@click.option(
    "--branch", default="", metavar="B", help="Default the one that is checked out, or a URL's default."
)
@access_options
@click.option("--rebuild", is_flag=True, help="Analyse every file afresh.")
@click.option("--default", is_flag=True, help="Make this the branch that answers when none is named.")
@click.option("--no-wait", is_flag=True, help="For a URL, return while the server is still fetching.")
@acting
def index(
    session: Session,
    source: str,
    name: str,
    branch: str,
    access: Access,
    rebuild: bool,
    default: bool,
    no_wait: bool,
) -> None:
    """Index a folder or a git URL, or bring its graph up to date."""
    options = Indexing(branch=branch, visibility=access, rebuild=rebuild, default=default)
    if _URL.match(source) and not Path(source).is_dir():
        sync = session.client.fetch_code(source, name, wait=not no_wait, **options)
        if no_wait:
            session.report(sync, f"The server will fetch {sync.graph.name}. See `teamlore graph list`.")
            return
    else:
        sync = session.client.index_code(source, name, **options)
    if not session.printed_json(sync):
        _print_sync(sync)


@click.command()
@in_checkout
def status(session: Session, checkout: Checkout) -> None:
    """Say how one branch of a graph stands."""
    graph = session.client.graph.GetCodeGraph(pb.GetCodeGraphRequest(checkout=checkout))
    if session.printed_json(graph):
        return
    languages = sorted(graph.counts.languages.items(), key=lambda each: (-each[1], each[0]))
    facts = {
        "graph": f"{graph.name} ({graph.id})",
        "remote": graph.remote,
        "owner": f"{graph.owner} in {graph.team}",
        "branch": _branch(graph),
        "commit": _commit(graph),
        "state": ": ".join(filter(None, [word_for(SyncState, graph.state), graph.problem])),
        "synced": _synced(graph),
        "holds": _size(graph) if graph.counts.files else "",
        "languages": ", ".join(f"{language} {files:,}" for language, files in languages),
    }
    for label, fact in facts.items():
        if fact:
            say(f"{label:10} {fact}")


@click.command("list")
@acting
def list_graphs(session: Session) -> None:
    """List the graphs that you may read, and their branches."""
    reply = session.all_pages(session.client.graph.ListCodeGraphs, pb.ListCodeGraphsRequest())
    if not session.printed_json(reply):
        table(
            ("NAME", "BRANCH", "COMMIT", "STATE", "FILES", "SYNCED", "OWNER", "ID"),
            [
                (
                    each.name,
                    _branch(each),
                    _commit(each),
                    word_for(SyncState, each.state),
                    f"{each.counts.files:,}",
                    _synced(each),
                    each.owner,
                    each.id,
                )
                for each in reply.graphs
            ],
        )


@click.command("drop-branch")
@click.argument("branch")
@click.option("--repo", "--name", "name", required=True, metavar="NAME", help="Your graph's name.")
@acting
def drop_branch(session: Session, branch: str, name: str) -> None:
    """Forget one branch of your graph."""
    session.client.graph.DeleteCodeBranch(pb.DeleteCodeBranchRequest(name=name, branch=branch))
    session.report(Empty(), f"Dropped {branch} from {name}.")


@click.command()
@click.argument("library")
@click.option("--branch", default="", metavar="B", help="Default each graph's default branch.")
@acting
def uses(session: Session, library: str, branch: str) -> None:
    """Say which repositories use a library, and at which version."""
    request = pb.FindLibraryUsersRequest(library=library, branch=branch)
    reply = session.all_pages(session.client.graph.FindLibraryUsers, request)
    if session.printed_json(reply):
        return
    rows = [
        (
            user.name,
            user.branch,
            use.library,
            use.version or "?",
            use.wanted if use.direct else "(indirect)",
            use.path,
        )
        for user in reply.users
        for use in user.uses
    ]
    table(("REPOSITORY", "BRANCH", "LIBRARY", "VERSION", "WANTED", "IN"), rows)
    for user in reply.users:
        if user.more:
            note(f"… and {user.more:,} more in {user.name}.")


def _print_sync(sync: pb.CodeSync) -> None:
    graph, shown = sync.graph, sync.problems[:PROBLEMS_SHOWN]
    for problem in shown:
        note(problem)
    if more := max(sync.skipped, len(sync.problems)) - len(shown):
        note(f"… and {more:,} more.")
    at = f" at {_commit(graph)}" if graph.commit else ""
    say(f"Indexed {graph.branch} of {graph.name}{at}: {_size(graph)}.")
    say(f"{sync.changed:,} changed, {sync.removed:,} removed, {sync.skipped:,} skipped.")
    if graph.counts.files_with_errors:
        say("`teamlore graph files` names what was parsed in part.")
    if sync.redactions:
        say(f"Removed {counted(sync.redactions, 'secret')}.")
    if sync.flagged:
        say(f"Marked {counted(sync.flagged, 'asset')} whose code changed.")


def _size(graph: CodeGraph) -> str:
    counts = graph.counts
    in_part = f" ({counts.files_with_errors:,} parsed in part)" if counts.files_with_errors else ""
    found = f"{counted(counts.symbols, 'symbol')}, {counted(counts.edges, 'edge')}"
    return f"{counted(counts.files, 'file')}{in_part}, {found}"


def _branch(graph: CodeGraph) -> str:
    return graph.branch + " (default)" * graph.default_branch


def _commit(graph: CodeGraph) -> str:
    return graph.commit[:10] + " with changes" * graph.dirty if graph.commit else ""


def _synced(graph: CodeGraph) -> str:
    return when(graph.sync_time) if graph.HasField("sync_time") else ""


COMMANDS: list[click.Command] = [index, status, list_graphs, drop_branch, uses]
