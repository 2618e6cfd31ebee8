"""The commands that ask a code graph questions."""

import functools
import json
import os
import select
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import click

from teamlore.cli.graph.finding import in_checkout
from teamlore.cli.options import Command, choice_of
from teamlore.cli.output import note, say
from teamlore.cli.session import Session
from teamlore.client.checkouts import git_answer, uncommitted_diff
from teamlore.errors import invalid
from teamlore.messages import enum_value
from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.code_pb2 import Checkout, SymbolKind

PIPE_WAIT_SECONDS = 2
_COUNT = click.IntRange(1, 10**9)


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

    A FILE of - is standard input. With none it is what is piped in, or else this checkout's `git diff HEAD`.
    """
    data = file.read() if file else _piped() or _uncommitted()
    return pb.GetDiffImpactRequest(diff=data.decode(errors="replace"), **fields)


def _piped() -> bytes:
    """An agent or a CI job may hand down a pipe that nothing ever writes to or closes."""
    if not sys.stdin or stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode):  # a terminal, or /dev/null
        return b""
    is_ready = select.select([sys.stdin], [], [], PIPE_WAIT_SECONDS)[0]
    if not (data := sys.stdin.buffer.read() if is_ready else b""):
        cause = "is empty" if is_ready else f"gave nothing in {PIPE_WAIT_SECONDS} seconds"
        note(f"Standard input {cause}, so this is for `git diff HEAD`. A FILE of - reads only the input.")
    return data


def _uncommitted() -> bytes:
    if not git_answer(".", "rev-parse", "--verify", "HEAD"):
        raise invalid("this folder is not in a git checkout with a commit; give a diff as FILE or -")
    return uncommitted_diff(".")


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
def files(folder: str, **fields: Any) -> pb.ListCodeFilesRequest:
    """List the source files."""
    if folder.startswith("/") and Path(folder).is_dir():
        root = git_answer(folder, "rev-parse", "--show-toplevel") or Path.cwd()
        if (place := Path(folder).resolve()).is_relative_to(root):
            folder = str(place.relative_to(root))
    return pb.ListCodeFilesRequest(folder=folder, **fields)


@click.command()
@in_checkout
def edges(session: Session, checkout: Checkout) -> None:
    """Print every resolved call, as JSON Lines."""
    names = pb.CallEdge.DESCRIPTOR.fields_by_name
    for page in session.client.pages(session.client.code.ListEdges, pb.ListEdgesRequest(checkout=checkout)):
        if page.edges:
            say("\n".join(json.dumps({name: getattr(edge, name) for name in names}) for edge in page.edges))


COMMANDS: list[click.Command] = [search, explore, node, callers, callees, impact, diff, path, files, edges]
