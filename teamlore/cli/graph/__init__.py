"""`teamlore graph`, and `teamlore why`."""

import click

from teamlore.cli.graph import indexing, proposing, queries, why


@click.group()
def graph() -> None:
    """Index a repository's code, and ask what calls what."""


for command in (*indexing.COMMANDS, *queries.COMMANDS, *proposing.COMMANDS):
    graph.add_command(command)

COMMANDS: list[click.Command] = [graph, *why.COMMANDS]
