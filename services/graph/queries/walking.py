"""Follows edges back from some symbols to all that depend on them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from teamlore.code_files import language_of
from teamlore.services.graph.graphs import View
from teamlore.services.graph.model import Edge, Symbol
from teamlore.services.graph.queries.nesting import Nesting
from teamlore.v1 import code_pb2 as code

CALLS, IMPORTS, INHERITS = code.RELATION_CALLS, code.RELATION_IMPORTS, code.RELATION_INHERITS
REFERENCES, OVERRIDES = code.RELATION_REFERENCES, code.RELATION_OVERRIDES
GUESS, LIKELY, CERTAIN = code.CERTAINTY_GUESS, code.CERTAINTY_LIKELY, code.CERTAINTY_CERTAIN
EVERY_RELATION = frozenset({CALLS, IMPORTS, INHERITS, REFERENCES, OVERRIDES})
_NOTHING = frozenset[int]()
_CLASS, _METHOD = code.SYMBOL_KIND_CLASS, code.SYMBOL_KIND_METHOD
# Python's special methods, and the destructors and operators of C++.
_CALLED_UNSEEN = re.compile(r"__$|\.(?:~|operator\W)")

# A store chooses what to leave out of a step that is cut. So steps are small and their limit is high, and a
# walk stops between them, where it is the same on every store.
SYMBOLS_A_STEP = 100
EDGES_A_STEP = 100_000
MOST_EDGES = 500_000


class Reach(Struct, gc=False):
    """A symbol, and the chain that leads from it to a start."""

    symbol: Symbol
    follows: frozenset[int]  # the relations by which others depend on it
    depth: int = 0
    certainty: int = CERTAIN  # of the weakest link
    toward: "Reach | None" = None
    edge: Edge | None = None  # to `toward`. A start has none, and nor has a stand-in
    link_certainty: int = CERTAIN


class Walk:
    """Breadth first. A symbol is reached again only by a surer chain."""

    def __init__(
        self,
        view: View,
        nesting: Nesting,
        starts: Iterable[Symbol] = (),
        relations: frozenset[int] = EVERY_RELATION,
        most_edges: int = MOST_EDGES,
    ) -> None:
        self.view, self._nesting, self._relations = view, nesting, relations
        # Imports and overrides are tied to how a start is declared, and not to what it goes on to do.
        self._onward = {each: relations - {IMPORTS, OVERRIDES} for each in relations}
        self._onward[OVERRIDES] = relations - {IMPORTS}
        self._edges_left = most_edges
        self.is_cut = False
        self.depth = 0
        self.frontier = [Reach(symbol, relations) for symbol in starts]
        self._surest: dict[int, int] = {reach.symbol.id: CERTAIN for reach in self.frontier}
        self._surest_stand_ins: dict[int, int] = {}

    async def edges(
        self, symbols: Sequence[Symbol], relations: Collection[int], *, backwards: bool = False
    ) -> list[Edge]:
        edges: list[Edge] = []
        for start in range(0, len(symbols), SYMBOLS_A_STEP):
            ids = {symbol.id for symbol in symbols[start : start + SYMBOLS_A_STEP]}
            step = await self.view.step(ids, relations, backwards=backwards, limit=EDGES_A_STEP)
            self.is_cut |= step.is_cut
            edges += step.edges
        self._edges_left -= len(edges)
        return edges

    async def advance(self) -> list[Reach]:
        """What is one step further away, surest first."""
        reached: dict[int, Reach] = {}
        self.depth += 1
        waiting = [reach for reach in self.frontier if reach.follows]
        for start in range(0, len(waiting), SYMBOLS_A_STEP):
            if self._edges_left <= 0 and self.depth > 1:  # the first step is always whole
                self.is_cut = True
                break
            if start:
                await asyncio.sleep(0)  # the SQL store answers from memory, and so never gives way
            some = waiting[start : start + SYMBOLS_A_STEP]
            await self._reach_users([*some, *await self.stand_ins(some)], reached)
        self.frontier = sorted(reached.values(), key=lambda reach: -reach.certainty)
        return self.frontier

    async def stand_ins(self, reaches: list[Reach]) -> list[Reach]:
        """What callers name to run these: the methods that they override and the classes that they make."""
        found: list[Reach] = []
        while reaches:
            methods, classes = {}, {}
            options: list[tuple[Symbol, Reach, int]] = []
            for reach in reaches:
                symbol = reach.symbol
                if symbol.kind == _METHOD:
                    if symbol.id in self._nesting.constructors:
                        options.append((self._nesting.owners[symbol.id], reach, CERTAIN))
                        continue
                    methods[symbol.id] = reach
                    if not reach.toward and _CALLED_UNSEEN.search(symbol.name):
                        options.append((self._nesting.owners[symbol.id], reach, LIKELY))
                elif reach.toward and not reach.edge:
                    classes[symbol.id] = reach
            symbols = self.view.snapshot.symbols
            for edge in await self.edges([each.symbol for each in methods.values()], [OVERRIDES]):
                options.append((symbols[edge.target], methods[edge.source], min(edge.certainty, LIKELY)))
            for edge in await self.edges(
                [each.symbol for each in classes.values()], [INHERITS], backwards=True
            ):
                if self._runs_base_constructor(symbols[edge.source]):
                    options.append((symbols[edge.source], classes[edge.target], edge.certainty))
            reaches = [each for option in options if (each := self._stand_in(*option))]
            found += reaches
        return found

    def _stand_in(self, symbol: Symbol, toward: Reach, link_certainty: int) -> Reach | None:
        certainty = min(link_certainty, toward.certainty)
        if not symbol.name or certainty <= self._surest_stand_ins.get(symbol.id, 0):
            return None
        self._surest_stand_ins[symbol.id] = certainty
        uses = {CALLS, REFERENCES} if symbol.kind == _METHOD else {CALLS}
        return Reach(symbol, self._relations & uses, toward.depth, certainty, toward, None, link_certainty)

    def _runs_base_constructor(self, subclass: Symbol) -> bool:
        """Without a call that the graph would hold."""
        return subclass.id not in self._nesting.with_constructors or language_of(subclass.path) in (
            "java",
            "cpp",
        )

    async def _reach_users(self, reaches: list[Reach], reached: dict[int, Reach]) -> None:
        by_id = defaultdict(list)
        for reach in reaches:
            by_id[reach.symbol.id].append(reach)
        relations = frozenset[int]().union(*(reach.follows for reach in reaches))
        symbols, surest, owners = self.view.snapshot.symbols, self._surest, self._nesting.owners
        for edge in await self.edges([each[0].symbol for each in by_id.values()], relations, backwards=True):
            source, target, _, relation, link = edge
            if (known := surest.get(source, 0)) >= link:
                continue
            symbol = symbols[source]
            if symbol.kind == _CLASS and owners.get(target) == symbol:
                continue  # `save.alters_data = True` does not make every user of the class depend on `save`
            for toward in by_id[target]:
                if toward.certainty <= known or relation not in toward.follows:
                    continue
                link = edge.certainty if toward.edge else certainty_of(edge, symbol, toward)
                if link > known:
                    follows = self._onward[relation] if symbol.name else _NOTHING
                    surest[source] = known = min(link, toward.certainty)
                    reached[source] = Reach(symbol, follows, self.depth, known, toward, edge, link)


def certainty_of(edge: Edge, source: Symbol, toward: Reach) -> int:
    """A method that calls an overridden one of its own name mostly calls `super`, which runs no override."""
    if toward.edge or not toward.toward or source.kind != _METHOD:
        return edge.certainty
    if language_of(source.path) == "go":  # which has no `super`
        return edge.certainty
    return GUESS if source.short_name == toward.symbol.short_name else edge.certainty
