"""Which symbols are members of which."""

from collections import defaultdict
from collections.abc import Iterator

from teamlore.code_files import language_of
from teamlore.services.graph.model import CONSTRUCTORS, Symbol
from teamlore.services.graph.queries.suites import Suites
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import (
    SYMBOL_KIND_CLASS,
    SYMBOL_KIND_INTERFACE,
    SYMBOL_KIND_METHOD,
    SYMBOL_KIND_TYPE,
)

TYPES = frozenset({SYMBOL_KIND_CLASS, SYMBOL_KIND_INTERFACE, SYMBOL_KIND_TYPE})


class Nesting:
    def __init__(self, snapshot: Snapshot) -> None:
        self.owners: dict[int, Symbol] = {}
        self._members: dict[int, list[Symbol]] = defaultdict(list)
        self.constructors: set[int] = set()
        self.with_constructors: set[int] = set()
        self.has_tests = any(symbol.is_test for symbol in snapshot.symbols.values())
        by_short_name = snapshot.by_short_name  # built here, so that no request builds it on the event loop
        for outline in snapshot.outlines.values():
            named = {symbol.name: symbol for symbol in outline.symbols}
            for symbol in named.values():
                if not symbol.name:
                    continue
                outer = symbol.name.rpartition(".")[0]
                owner = named.get(outer) or _type_elsewhere(
                    symbol, outer, by_short_name.get(outer.rpartition(".")[2].lower(), [])
                )
                self.owners[symbol.id] = owner = owner or named[""]
                self._members[owner.id].append(symbol)
                if symbol.kind == SYMBOL_KIND_METHOD and symbol.short_name in (
                    *CONSTRUCTORS,
                    owner.short_name,
                ):
                    self.constructors.add(symbol.id)
                    self.with_constructors.add(owner.id)
        self.suites = Suites(snapshot, self.owners)

    def members(self, symbol: Symbol) -> list[Symbol]:
        return self._members.get(symbol.id, [])

    def with_members(self, symbol: Symbol) -> Iterator[Symbol]:
        """At any depth."""
        waiting = [symbol]
        while waiting:
            yield (each := waiting.pop())
            waiting += reversed(self.members(each))


def _type_elsewhere(method: Symbol, name: str, alike: list[Symbol]) -> Symbol | None:
    """Go, Rust and C++ may define a method in another file than its type."""
    if (language := language_of(method.path)) not in ("go", "rust", "cpp"):
        return None
    types = [
        each
        for each in alike
        if each.kind in TYPES and f".{each.name}".endswith(f".{name}") and language_of(each.path) == language
    ]
    types = [each for each in types if each.name == name] or types  # the rest is for `using namespace`
    folder = method.path.rpartition("/")[0]
    nearest = [each for each in types if each.path.rpartition("/")[0] == folder] or types
    return nearest[0] if len(nearest) == 1 else None
