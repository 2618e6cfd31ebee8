"""Finds the few things in a repository that a newcomer should reuse or imitate."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from teamlore.services.graph.model import Edge, Symbol, unpack_edges
from teamlore.v1 import code_pb2 as pb

MOST_COMPONENTS, MOST_FAMILIES, MOST_RUNS = 3, 2, 1

_FEWEST_FILES, _FEWEST_FOLDERS = 6, 3  # that call a component
_FEWEST_LINES = 6  # a shorter definition is a trivial helper
_UNDOCUMENTED = 0.25  # of its worth, since a note could say little but its name
_FEWEST_SUBCLASSES, _SHARE_OF_SUBCLASSES, _MOST_METHODS = 5, 0.7, 4
_RUN_LENGTH, _FEWEST_RUNNERS, _FEWEST_RUN_FILES = 3, 5, 3


class Component(NamedTuple):
    symbol: Symbol
    sites: list[Symbol]  # one caller from each file


class Family(NamedTuple):
    base: Symbol
    subclasses: int
    methods: list[str]
    sites: list[Symbol]  # the subclasses that define all the methods


class Run(NamedTuple):
    calls: tuple[Symbol, ...]
    sites: list[Symbol]


Finding = Component | Family | Run


def findings_in(symbols: Mapping[int, Symbol], packed_edges: Iterable[bytes]) -> list[Finding]:
    """The same for the same code. Tests and guessed edges count for nothing."""
    by_relation = defaultdict(list)
    for packed in packed_edges:
        for edge in unpack_edges(packed):
            if edge.certainty > pb.CERTAINTY_GUESS and not (
                symbols[edge.source].is_test or symbols[edge.target].is_test
            ):
                by_relation[edge.relation].append(edge)
    calls = by_relation[pb.RELATION_CALLS]
    return [
        *islice(_components(symbols, calls), MOST_COMPONENTS),
        *islice(_families(symbols, by_relation[pb.RELATION_INHERITS]), MOST_FAMILIES),
        *islice(_runs(symbols, calls), MOST_RUNS),
    ]


def folder_of(symbol: Symbol) -> str:
    return symbol.path.rpartition("/")[0]


def _components(symbols: Mapping[int, Symbol], calls: Sequence[Edge]) -> Iterator[Component]:
    callers: defaultdict[int, dict[str, Symbol]] = defaultdict(dict)
    for edge in calls:
        source = symbols[edge.source]
        if source.path != symbols[edge.target].path:
            callers[edge.target].setdefault(source.path, source)
    scored = []
    for target, by_file in callers.items():
        symbol, folders = symbols[target], len(set(map(folder_of, by_file.values())))
        if len(by_file) >= _FEWEST_FILES and folders >= _FEWEST_FOLDERS and _is_substantial(symbol):
            worth = len(by_file) * folders * (1 if symbol.doc else _UNDOCUMENTED)
            scored.append((-worth, symbol.address, Component(symbol, [*by_file.values()])))
    return (component for *_, component in sorted(scored))


def _is_substantial(symbol: Symbol) -> bool:
    return (
        symbol.kind in (pb.SYMBOL_KIND_FUNCTION, pb.SYMBOL_KIND_CLASS)
        and not symbol.short_name.startswith("_")
        and symbol.end - symbol.start + 1 >= _FEWEST_LINES
    )


def _families(symbols: Mapping[int, Symbol], inheritance: Sequence[Edge]) -> Iterator[Family]:
    methods = defaultdict(list)
    for symbol in symbols.values():
        if symbol.kind == pb.SYMBOL_KIND_METHOD and not _is_special(symbol):
            methods[symbol.path, symbol.name.rpartition(".")[0]].append(symbol.short_name)
    subclasses: defaultdict[int, dict[Symbol, list[str]]] = defaultdict(dict)
    for edge in inheritance:
        subclass = symbols[edge.source]
        subclasses[edge.target][subclass] = methods[subclass.path, subclass.name]
    scored = []
    for base, defined in subclasses.items():
        if family := _family(symbols[base], defined):
            worth = len(family.sites) * _files(family.sites) * len(family.methods)
            scored.append((-worth, family.base.address, family))
    return (family for *_, family in sorted(scored))


def _family(base: Symbol, defined: Mapping[Symbol, list[str]]) -> Family | None:
    """Takes the commonest methods for as long as most subclasses define them all."""
    needed = max(_FEWEST_SUBCLASSES, _SHARE_OF_SUBCLASSES * len(defined))
    shared, sites = [], list(defined)
    for name, _ in Counter(name for names in defined.values() for name in names).most_common(_MOST_METHODS):
        if len(having := [each for each in sites if name in defined[each]]) >= needed:
            shared.append(name)
            sites = having
    return Family(base, len(defined), shared, sites) if shared else None


def _is_special(method: Symbol) -> bool:
    """Constructors and the like, which a class has whatever it extends."""
    *_, owner, name = f".{method.name}".split(".")
    return name.startswith("__") or name in ("constructor", owner, f"~{owner}")


def _runs(symbols: Mapping[int, Symbol], calls: Sequence[Edge]) -> Iterator[Run]:
    made: defaultdict[int, dict[int, int]] = defaultdict(dict)  # each callee's first line, by caller
    for edge in sorted(calls, key=lambda edge: edge.line):
        if symbols[edge.source].kind in (pb.SYMBOL_KIND_FUNCTION, pb.SYMBOL_KIND_METHOD):
            made[edge.source].setdefault(edge.target, edge.line)
    runners = defaultdict(list)
    for source, lines in made.items():
        targets = list(lines)
        for run in zip(*(targets[skipped:] for skipped in range(_RUN_LENGTH)), strict=False):
            if len({lines[target] for target in run}) == _RUN_LENGTH:  # within a line the order is unknown
                runners[run].append(symbols[source])
    runs = (
        Run(tuple(symbols[target] for target in run), sites)
        for run, sites in runners.items()
        if len(sites) >= _FEWEST_RUNNERS and _files(sites) >= _FEWEST_RUN_FILES
    )
    return iter(sorted(runs, key=lambda run: (-len(run.sites), [each.address for each in run.calls])))


def _files(sites: Collection[Symbol]) -> int:
    return len({each.path for each in sites})
