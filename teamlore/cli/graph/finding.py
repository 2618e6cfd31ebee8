"""Which graph and branch a command asks about."""

import functools
from typing import Any

import click

from teamlore.cli.options import Command, checkout_named
from teamlore.cli.session import Session, acting
from teamlore.client.checkouts import branch_of, repository_of
from teamlore.client.requests import Asking
from teamlore.errors import TeamloreError
from teamlore.v1.code_pb2 import Checkout
from teamlore.v1.graph_pb2 import GetCodeGraphRequest


def in_checkout(command: Command) -> Command:
    """Passes the Session, and the Checkout that the options or the current folder name."""

    @click.option(
        "--repo",
        "named",
        type=checkout_named,
        default="",
        metavar="R",
        help="The graph's name or remote, or . for this checkout. Default this checkout's, or the only one.",
    )
    @click.option(
        "--branch", default="", metavar="B", help="Default this checkout's, or else the graph's default."
    )
    @acting
    @functools.wraps(command)
    def run(session: Session, named: Checkout, branch: str, **values: Any) -> None:
        command(session, _indexed(session, named, branch), **values)

    return run


def for_review(session: Session, situation: Asking) -> Asking:
    """A diff or plan is about the checkout that it is given in, if that is indexed and no other is named."""
    repository = "" if situation.get("repository") else repository_of(".")
    if not (repository and _exists(session, repository, "")):
        return situation
    return {**situation, "repository": repository, "branch": situation.get("branch") or branch_of(".")}


def _indexed(session: Session, named: Checkout, branch: str) -> Checkout:
    """What the folder implies gives way if it is not indexed. What the user wrote never does."""
    repository = named.repository or repository_of(".")
    wanted = branch or (named.branch if named.repository else branch_of("."))
    if repository and wanted and _exists(session, repository, wanted):
        return Checkout(repository=repository, branch=wanted)
    is_known = named.repository or (repository and _exists(session, repository, ""))
    return Checkout(repository=repository if is_known else "", branch=branch)


def _exists(session: Session, repository: str, branch: str) -> bool:
    request = GetCodeGraphRequest(checkout=Checkout(repository=repository, branch=branch))
    try:
        session.client.graph.GetCodeGraph(request)
    except TeamloreError as error:
        if error.reason != "NOT_FOUND":
            raise
        return False
    return True
