"""The symbols that a request names or touches, what is in and around them, and their callers."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row

from teamlore.db.anchors import anchored_to
from teamlore.diffs import FileChange
from teamlore.mentions import code_names
from teamlore.services.graph.anchors.catching_up import catch_up
from teamlore.services.graph.anchors.mentions import mentioned_symbols, read_overriding
from teamlore.services.graph.choosing import definitions_of
from teamlore.services.graph.graphs import Graphs, View
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.queries.answers import to_symbol
from teamlore.services.graph.queries.diffs import touched_symbols
from teamlore.services.graph.queries.nesting import Nesting
from teamlore.services.graph.queries.walking import CALLS, GUESS, IMPORTS, INHERITS, REFERENCES, Walk
from teamlore.v1 import code_context_pb2 as pb
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD

MOST_NAMED, MOST_CALLERS = 5, 8
MOST_ANCHORED = 5000
CATCH_UP_SECONDS = 0.8

_ONLY_CALLS = frozenset({CALLS})
_USES = frozenset({CALLS, INHERITS, REFERENCES})


class Surroundings:
    def __init__(self, graphs: Graphs, view: View, nesting: Nesting) -> None:
        self._graphs, self._view, self._nesting = graphs, view, nesting

    async def of(
        self, prompt: str, spec_parts: Sequence[str], changes: Sequence[FileChange]
    ) -> pb.CodeContext:
        snapshot, row = self._view.snapshot, self._view.row
        named = await self._named_in([prompt]) if prompt else []
        specified = await self._named_in(spec_parts) if spec_parts else []
        edited = await touched_symbols(snapshot, changes) if changes else []
        edited += await definitions_of(self._view, edited)
        if not (named or specified or edited):
            return pb.CodeContext()
        gone = {change.old_path for change in changes if change.old_path != change.new_path}
        whole = [*named, *specified, *(each for each in edited if not each.name and each.path in gone)]
        touched = [*specified, *edited]
        around = [
            *(member for each in whole for member in self._nesting.with_members(each)),
            *(owner for each in touched for owner in self._owners(each)),
        ]
        callers = await Walk(self._view, self._nesting, dict.fromkeys(touched), _ONLY_CALLS).advance()
        rings = [[*named, *touched], around, [each.symbol for each in callers if each.certainty > GUESS]]
        return pb.CodeContext(
            commit=row.commit,
            dirty=row.dirty,
            named=[await self._with_callers(each) for each in named[:MOST_NAMED]],
            named_count=len(named),
            anchors_behind=not await self._caught_up(),
            anchored=await self._graphs.database.read(_anchored, row, rings),
        )

    async def _caught_up(self) -> bool:
        """So that a note counts from the moment it is stored. After a large import the background has to."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CATCH_UP_SECONDS):
                await catch_up(self._graphs, self._view.row.graph_number, self._view.row.branch)
                return True
        return False

    async def _named_in(self, texts: Sequence[str]) -> list[Symbol]:
        snapshot = self._view.snapshot
        names = (name for text in texts for name in code_names(text))
        overriding = await read_overriding(self._view.copies, snapshot, names)
        found = (each for text in texts for each in mentioned_symbols(snapshot, text, overriding))
        return await asyncio.to_thread(lambda: list(dict.fromkeys(found)))

    def _owners(self, symbol: Symbol) -> Iterator[Symbol]:
        """Outwards, to its file."""
        while symbol.id in self._nesting.owners:
            yield (symbol := self._nesting.owners[symbol.id])

    async def _with_callers(self, symbol: Symbol) -> pb.NamedSymbol:
        """A file, type or constant is used in other ways too, and a file through all that it defines."""
        if symbol.kind in (SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD):
            walk = Walk(self._view, self._nesting, [symbol], _ONLY_CALLS)
        elif symbol.name:
            walk = Walk(self._view, self._nesting, [symbol], _USES)
        else:
            walk = Walk(self._view, self._nesting, self._nesting.with_members(symbol), _USES | {IMPORTS})
        callers = [(each.certainty, each.symbol, each.edge) for each in await walk.advance() if each.edge]
        callers.sort(key=lambda each: (-each[0], each[2].relation != CALLS, each[1].is_test, each[1].address))
        return pb.NamedSymbol(
            symbol=to_symbol(symbol, signature=True),
            callers=[_to_caller(*each) for each in callers[:MOST_CALLERS]],
            caller_count=len(callers),
            cut=walk.is_cut,
        )


def _to_caller(certainty: Any, caller: Symbol, edge: Any) -> pb.CodeCaller:
    return pb.CodeCaller(address=caller.address, line=edge.line, relation=edge.relation, certainty=certainty)


def _anchored(connection: Connection, branch: Row[Any], rings: list[list[Symbol]]) -> list[pb.AnchoredAsset]:
    """Ring by ring, of which the last is callers. Within one, symbols take turns, so that each is heard."""
    places: dict[int, tuple[int, int, Symbol]] = {}
    for ring, symbols in enumerate(rings):
        for symbol in symbols:
            places.setdefault(symbol.id, (ring, len(places), symbol))
    turns: Counter[int] = Counter()
    found = []
    for number, symbol_id in anchored_to(connection, branch.graph_number, branch.branch, places):
        ring, place, symbol = places[symbol_id]
        turns[symbol_id] += 1
        found.append((ring, turns[symbol_id], place, number, symbol.address))
    return [
        pb.AnchoredAsset(number=number, address=address, caller=ring == len(rings) - 1)
        for ring, _, _, number, address in sorted(found)[:MOST_ANCHORED]
    ]
