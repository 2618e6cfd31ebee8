"""`teamlore why`."""

import click

from teamlore.cli.graph.finding import in_checkout
from teamlore.cli.session import Session
from teamlore.v1.anchor_pb2 import WhyRequest
from teamlore.v1.code_pb2 import Checkout


@click.command()
@in_checkout
@click.argument("symbol")
@click.option(
    "--depth", type=click.IntRange(1, 6), default=3, show_default=True, help="How many links to follow."
)
@click.option(
    "--budget", type=click.IntRange(200, 100_000), default=3000, show_default=True, help="In tokens."
)
def why(session: Session, checkout: Checkout, symbol: str, depth: int, budget: int) -> None:
    """Show the decisions, incidents and rules behind a symbol or file."""
    request = WhyRequest(checkout=checkout, symbol=symbol, depth=depth, budget=budget)
    reply = session.client.anchors.Why(request)
    session.report(reply, reply.text)


COMMANDS: list[click.Command] = [why]
