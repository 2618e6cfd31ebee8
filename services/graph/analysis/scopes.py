"""The scopes of one file, and the names that are bound in them."""

from bisect import bisect_right
from typing import Final, Generic, TypeVar

from msgspec import Struct
from tree_sitter import Node

from teamlore.services.graph.analysis.syntax import Match

T = TypeVar("T")

# Sorts of scope. Those up to OBJECT have members, and the rest have local variables.
MODULE: Final = 0
CLASS: Final = 1
OBJECT: Final = 2
FUNCTION: Final = 3
BLOCK: Final = 4


class Regions(Generic[T]):
    """Finds the innermost of some nested ranges. They are opened in order of their start."""

    def __init__(self, outermost: T) -> None:
        self.starts = [0]
        self.items = [outermost]
        self._open = [(1 << 62, outermost)]

    def open(self, start: int, end: int, item: T) -> None:
        self.advance(start)
        self._open.append((min(end, self._open[-1][0]), item))
        self.starts.append(max(start, self.starts[-1]))
        self.items.append(item)

    def advance(self, position: int) -> T:
        """Closes the ranges that end by `position`, and gives the one that is left."""
        stack = self._open
        while stack[-1][0] <= position:
            self.starts.append(stack.pop()[0])
            self.items.append(stack[-1][1])
        return stack[-1][1]

    def at(self, position: int) -> T:
        return self.items[bisect_right(self.starts, position) - 1]


class Source(Struct, gc=False):
    """A symbol, as the origin of edges."""

    id: int
    name: str
    body: int  # where it starts. What is called before that, it only refers to
    definer: "Source | None" = None  # of a local symbol: the code that runs its definition


class Scope(Struct, eq=False):
    sort: int
    parent: "Scope | None"
    match: Match | None = None
    name: str = ""  # dotted within the file
    kind: int = 0  # a SymbolKind
    id: int = 0
    flags: int = 0
    body: int = 0  # where it starts
    owner: Node | None = None  # the type of a method that is written outside it
    declared: Node | None = None  # the type of the variable that it took its name from
    receiver: str = ""  # the parameter that is `self`
    names: "dict[str, list[Binding]]" = {}
    settled: dict[str, int] = {}  # names that mean the same all through its body
    generics: dict[str, Match] = {}
    parameters: list[Match] = []
    results: list[Match] = []
    bases: list[Match] = []
    decorators: tuple[Match, ...] = ()

    def qualify(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def is_outer(self, name: str) -> bool:
        """Whether it is declared here as belonging to a scope further out."""
        return name in self.names and "outer" in self.names[name][0].match.pattern.settings

    def outside_blocks(self) -> "Scope":
        scope = self
        while scope.sort == BLOCK and scope.parent:
            scope = scope.parent
        return scope


class Binding(Struct, eq=False):
    """One place where a name is given a value."""

    match: Match
    scope: Scope  # where that is written
    start: int  # it holds from here
    steps: tuple[int | str | Node, ...] = ()  # the items and members that unpacking takes from the value
    defines: Scope | None = None
    position: int = -1  # of a parameter
    id: int = 0  # of a variable that is a symbol
    is_alias: bool = False
    expression: int = -1  # once it is known
    end: int = -1  # of the branch that it is in, once that is known
