"""`teamlore graph propose`."""

import textwrap

import click

from teamlore.cli.output import note, say
from teamlore.cli.session import Session, acting
from teamlore.v1.asset_pb2 import STATE_CANDIDATE
from teamlore.v1.code_context_pb2 import ProposeFromCodeRequest


@click.command()
@click.argument("name")
@acting
def propose(session: Session, name: str) -> None:
    """Propose the widely used components and repeated patterns of your graph NAME as memory, now."""
    reply = session.client.code_proposals.ProposeFromCode(ProposeFromCodeRequest(name=name))
    if session.printed_json(reply):
        return
    for proposal in reply.proposals:
        say(f"{proposal.id} · {'awaits review' if proposal.state == STATE_CANDIDATE else 'private to you'}")
        say(textwrap.indent(f"{proposal.text}\n{proposal.examples}", "  "))
    if not reply.proposals:
        note("There is nothing new to propose.")


COMMANDS = [propose]
