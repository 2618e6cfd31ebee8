"""The read-only tools, as a model sees them."""

import click

from teamlore.cli.session import Session, acting
from teamlore.client.working_place import situate
from teamlore.v1.tool_pb2 import CallToolRequest, ListToolsRequest, Tool


@click.command()
@click.argument("name", required=False)
@click.argument("pairs", nargs=-1, metavar="[ARGUMENT=VALUE]...")
@acting
def tools(session: Session, name: str | None, pairs: tuple[str, ...]) -> None:
    """List the read-only tools that models are given, or call one."""
    if not name:
        listed = session.client.tools.ListTools(ListToolsRequest())
        session.report(listed, "\n".join(map(_described, listed.tools)))
        return
    given: dict[str, list[str]] = {}
    for argument, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.UsageError(f"write {argument!r} as ARGUMENT=VALUE")
        given.setdefault(argument, []).append(value)
    arguments = {argument: values if values[1:] else values[0] for argument, values in given.items()}
    request = CallToolRequest(name=name, situation=situate(arguments))
    request.arguments.update(arguments)
    result = session.client.tools.CallTool(request)
    session.report(result, result.text)


def _described(tool: Tool) -> str:
    parameters = ", ".join(each.name + "?" * (not each.required) for each in tool.parameters)
    return f"{tool.name}({parameters})\n    {tool.description}"


COMMANDS = [tools]
