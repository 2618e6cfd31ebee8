"""The commands that ask a code graph questions."""

import functools
import json
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from teamlore.cli.options import choice_of, repository_name
from teamlore.cli.output import say
from teamlore.cli.session import Session, acting
from teamlore.client.checkouts import git, git_answer, repository_of
from teamlore.errors import TeamloreError, invalid
from teamlore.messages import enum_value
from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.code_pb2 import Checkout, SymbolKind
from teamlore.v1.graph_pb2 import GetCodeGraphRequest

Command = Callable[..., None]
_COUNT = click.IntRange(1, 10**9)
_GIT_DIFF = (
    "diff --no-ext-diff --no-textconv --no-relative --find-renames --src-prefix=a/ --dst-prefix=b/ HEAD --"
)


def in_checkout(command: Command) -> Command:
    """Passes the Session, and the Checkout that the options or the current folder name."""

    @click.option(
        "--repo",
        "repository",
        type=repository_name,
        default="",
        metavar="R",
        help="The graph's name or remote. Default this checkout's, or else the only one.",
    )
    @click.option(
        "--branch", default="", metavar="B", help="Default this checkout's, or else the graph's default."
    )
    @acting
    @functools.wraps(command)
    def run(session: Session, repository: str, branch: str, **values: Any) -> None:
        checkout = Checkout(repository=repository, branch=branch) if repository else _here(session, branch)
        command(session, checkout, **values)

    return run


def _here(session: Session, branch: str) -> Checkout:
    remote = repository_of(".")
    for each in dict.fromkeys([branch or git_answer(".", "branch", "--show-current"), ""]) if remote else ():
        try:
            session.client.graph.GetCodeGraph(
                GetCodeGraphRequest(checkout=Checkout(repository=remote, branch=each))
            )
        except TeamloreError as error:
            if error.reason != "NOT_FOUND":
                raise
        else:
            return Checkout(repository=remote, branch=branch or each)
    return Checkout(branch=branch)


def _query(method: str) -> Callable[[Callable[..., Any]], Command]:
    """Makes a command of a function that builds the method's request."""

    def decorate(build: Callable[..., Any]) -> Command:
        @in_checkout
        @click.option(
            "--budget", type=_COUNT, metavar="TOKENS", help="Default 3,000, and 6,000 where source is shown."
        )
        @click.option("--limit", type=_COUNT, metavar="N", help="At most this many entries.")
        @click.option("--offset", type=click.IntRange(0, 10**9), metavar="N", help="Go on after a cut.")
        @functools.wraps(build)
        def run(
            session: Session, checkout: Checkout, budget: int, limit: int, offset: int, **values: Any
        ) -> None:
            request = build(**values)
            request.checkout.CopyFrom(checkout)
            request.size.CopyFrom(pb.AnswerSize(budget=budget, limit=limit, offset=offset))
            answer = getattr(session.client.code, method)(request)
            session.report(answer, answer.text)
            if answer.choices:
                raise invalid(f"the name is ambiguous; use an address such as {answer.choices[0]}")

        return run

    return decorate


_words = click.argument("words", metavar="QUERY", nargs=-1, required=True)
_symbol = click.argument("symbol")
_references = click.option("--references", is_flag=True, help="Uses that are not calls too.")
_depth = click.option(
    "--depth", type=click.IntRange(1, 10), default=2, show_default=True, help="Steps to follow."
)
_tests = click.option("--tests", "tests_only", is_flag=True, help="Only the tests, however far away.")


@click.command()
@_query("SearchCode")
@_words
@click.option("--kind", type=choice_of(SymbolKind), help="Only symbols of this kind.")
def search(words: tuple[str, ...], kind: str | None) -> pb.SearchCodeRequest:
    """Find symbols by name, by words or by meaning."""
    return pb.SearchCodeRequest(query=" ".join(words), kind=enum_value(SymbolKind, kind))


@click.command()
@_query("ExploreCode")
@_words
@click.option("--max-files", type=_COUNT, metavar="N", help="Default 12.")
def explore(words: tuple[str, ...], max_files: int) -> pb.ExploreCodeRequest:
    """Show the source behind a question or some names."""
    return pb.ExploreCodeRequest(query=" ".join(words), max_files=max_files)


@click.command()
@_query("GetSymbol")
@_symbol
@click.option("--source", is_flag=True, help="Show its source too.")
def node(**fields: Any) -> pb.GetSymbolRequest:
    """Describe a symbol.

    Here and in the other commands, SYMBOL is written as total, Cart.total, shop.cart.Cart.total,
    cart.py:Cart.total, cart.py:12 or shop/cart.py.
    """
    return pb.GetSymbolRequest(**fields)


@click.command()
@_query("ListCallers")
@_symbol
@_references
def callers(**fields: Any) -> pb.ListCallersRequest:
    """List what calls a symbol."""
    return pb.ListCallersRequest(**fields)


@click.command()
@_query("ListCallees")
@_symbol
@_references
def callees(**fields: Any) -> pb.ListCalleesRequest:
    """List what a symbol calls."""
    return pb.ListCalleesRequest(**fields)


@click.command()
@_query("GetImpact")
@_symbol
@_depth
@_tests
def impact(**fields: Any) -> pb.GetImpactRequest:
    """List the code and tests that a change to a symbol can affect."""
    return pb.GetImpactRequest(**fields)


@click.command()
@_query("GetDiffImpact")
@click.argument("file", type=click.File("rb"), required=False)
@_depth
@_tests
def diff(file: BinaryIO | None, **fields: Any) -> pb.GetDiffImpactRequest:
    """List the code and tests that a diff can affect.

    A FILE of - is standard input. With none it is this checkout's `git diff HEAD`.
    """
    if not file and not git_answer(".", "rev-parse", "--verify", "HEAD"):
        raise invalid("this folder is not in a git checkout with a commit; give a diff as FILE or -")
    data = file.read() if file else git(".", *_GIT_DIFF.split())
    return pb.GetDiffImpactRequest(diff=data.decode(errors="replace"), **fields)


@click.command()
@_query("FindCodePath")
@click.argument("start")
@click.argument("end")
def path(**fields: Any) -> pb.FindCodePathRequest:
    """Show a chain of calls from one symbol to another."""
    return pb.FindCodePathRequest(**fields)


@click.command()
@_query("ListCodeFiles")
@click.argument("folder", default="")
@click.option("--glob", default="", metavar="GLOB", help="Only files that match, such as '*.{ts,tsx}'.")
@click.option("--flat", is_flag=True, help="A list of paths instead of a tree.")
def files(**fields: Any) -> pb.ListCodeFilesRequest:
    """List the source files."""
    return pb.ListCodeFilesRequest(**fields)


@click.command()
@in_checkout
def edges(session: Session, checkout: Checkout) -> None:
    """Print every resolved call, as JSON Lines."""
    names = pb.CallEdge.DESCRIPTOR.fields_by_name
    for page in session.client.pages(session.client.code.ListEdges, pb.ListEdgesRequest(checkout=checkout)):
        if page.edges:
            say("\n".join(json.dumps({name: getattr(edge, name) for name in names}) for edge in page.edges))


COMMANDS: list[click.Command] = [search, explore, node, callers, callees, impact, diff, path, files, edges]
