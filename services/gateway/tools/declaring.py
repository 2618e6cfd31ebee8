"""How a tool is declared: as a typed function, whose name, docstring and parameters a model is shown."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import grpc

from teamlore.errors import invalid
from teamlore.quoting import DEFAULT_BUDGET, LEAST_BUDGET, MOST_BUDGET
from teamlore.repositories import canonical_repository
from teamlore.services.gateway.tools.parameters import checked_arguments, parameter_of
from teamlore.v1 import tool_pb2 as pb
from teamlore.v1.retrieval_pb2 import Situation

# What a tool can take besides its function's own parameters. They arrive in the Context.
_SHARED = {
    "repository": parameter_of("repository", str),
    "branch": parameter_of("branch", str),
    "paths": parameter_of("paths", Annotated[list[str], "Files at hand"]),
    "budget": parameter_of("budget", int),
}
CHECKOUT = ("repository", "branch")
PLACE = (*CHECKOUT, "paths")


@dataclass(frozen=True, slots=True)
class Context:
    """One call of a tool."""

    channel: grpc.aio.Channel  # for typed stubs, whose calls are made as the caller
    situation: Situation
    named: frozenset[str] = field(default_factory=frozenset)  # the arguments that the caller gave
    budget: int = DEFAULT_BUDGET
    wiki_team: str = ""  # by name, if Wiki tools are to see only its pages


Function = Callable[..., Awaitable[pb.ToolResult]]


@dataclass(frozen=True, slots=True)
class Tool:
    listed: pb.Tool
    function: Function
    shared: tuple[str, ...]
    budget: int
    writes: bool

    async def run(
        self,
        arguments: Mapping[str, Any],
        channel: grpc.aio.Channel,
        situation: Situation,
        wiki_team: str = "",
    ) -> pb.ToolResult:
        own = checked_arguments(self.listed, arguments)
        named = frozenset(own)
        shared = {name: own.pop(name) for name in self.shared if name in own}
        budget = shared.pop("budget", 0) or self.budget
        if budget < LEAST_BUDGET:
            raise invalid(f"budget must be at least {LEAST_BUDGET} tokens")
        context = Context(channel, _moved(situation, shared), named, min(budget, MOST_BUDGET), wiki_team)
        return await self.function(context, **own)


def tool(*shared: str, budget: int = DEFAULT_BUDGET, writes: bool = False) -> Callable[[Function], Tool]:
    """Declares `async def name(context, parameter: Annotated[TYPE, "description"] = default)`.

    TYPE is `str`, `int`, `bool`, `list[str]` or a `Literal` of strings. `shared` names which of
    repository, branch and paths it takes. A tool that `writes` is offered by MCP alone.
    """
    taken = shared if writes else (*shared, "budget")

    def declare(function: Function) -> Tool:
        _, *own = inspect.signature(function).parameters.values()
        listed = pb.Tool(
            name=function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            parameters=[
                *(parameter_of(each.name, each.annotation, each.default is each.empty) for each in own),
                *(_SHARED[name] for name in taken),
            ],
        )
        return Tool(listed, function, taken, budget, writes)

    return declare


def _moved(situation: Situation, named: Mapping[str, Any]) -> Situation:
    """The branch and paths of one repository say nothing of another."""
    moved = Situation()
    moved.CopyFrom(situation)
    here, there = (canonical_repository(each) for each in (situation.repository, named.get("repository", "")))
    is_elsewhere = here and there and not f"/{here}".endswith(f"/{there}")
    for name in PLACE:
        if name in named or is_elsewhere:
            moved.ClearField(name)  # type: ignore[arg-type]
    moved.MergeFrom(Situation(**named))
    return moved
