"""`teamlore why`."""

import click

from teamlore.cli.options import repository_name
from teamlore.cli.session import Session, acting
from teamlore.v1.anchor_pb2 import WhyRequest
from teamlore.v1.code_pb2 import Checkout


@click.command()
@click.argument("symbol")
@click.option(
    "--repo",
    type=repository_name,
    default="",
    metavar="R",
    help="A graph's name, a remote, or . for this checkout.",
)
@click.option("--branch", default="", metavar="B", help="Default the graph's default branch.")
@click.option(
    "--depth", type=click.IntRange(1, 6), default=3, show_default=True, help="How many links to follow."
)
@click.option(
    "--budget", type=click.IntRange(200, 100_000), default=3000, show_default=True, help="In tokens."
)
@acting
def why(session: Session, symbol: str, repo: str, branch: str, depth: int, budget: int) -> None:
    """Show the decisions, incidents and rules behind a symbol or file."""
    request = WhyRequest(
        checkout=Checkout(repository=repo, branch=branch), symbol=symbol, depth=depth, budget=budget
    )
    reply = session.client.anchors.Why(request)
    session.report(reply, reply.text)


COMMANDS: list[click.Command] = [why]
