"""The MCP server, for a client that starts it as a program."""

import click

from teamlore.cli.session import Session, acting


@click.command()
@acting
def mcp(session: Session) -> None:
    """Serve the tools over MCP, on standard input and output.

    An MCP client starts this. Tools use the repository and branch of its working directory.
    """
    from teamlore.cli.mcp_caller import serve

    serve(session)


COMMANDS = [mcp]
