"""Chooses among the symbols that one name fits. Only the async functions read edges."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from teamlore.code_files import MAX_PATH_LENGTH
from teamlore.services.graph.graphs import View
from teamlore.services.graph.model import Edge, Symbol
from teamlore.services.graph.naming import symbols_named
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import RELATION_OVERRIDES, RELATION_REFERENCES, SYMBOL_KIND_METHOD

_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs")
_OUTPUT = frozenset({"dist", "build", "out"})
# Many projects write their code in these, so they count only beside a `src`.
_OUTPUT_BESIDE_SOURCE = re.compile(r"(?:^|(?<=/))(?:lib|es|esm|cjs|umd|bundles)/")
_ABSOLUTE = re.compile(r"(?:file:|[A-Za-z]:|~)?/")
_MOST_METHODS, _MOST_EDGES = 1000, 100_000


class Choice(NamedTuple):
    symbols: list[Symbol]  # more than one means that the name is ambiguous
    overrides: list[Symbol]  # of those. The name fits them too


async def choose(view: View, name: str) -> Choice:
    """A base method stands for its overrides, and a prototype for what defines it."""
    found = best_named(view.snapshot, name)
    if len(found) == 1:
        found = await definitions_of(view, found) or found
    methods = {each.id for each in found if each.kind == SYMBOL_KIND_METHOD}
    if not 1 < len(methods) <= _MOST_METHODS:
        return Choice(found, [])
    step = await view.step(methods, [RELATION_OVERRIDES], backwards=False, limit=_MOST_EDGES)
    return by_family(found, step.edges)


async def definitions_of(view: View, symbols: Iterable[Symbol]) -> list[Symbol]:
    """Of the prototypes among them. Calls and anchors go to the definition, which refers to its prototype."""
    if not (prototypes := {each.id: each for each in symbols if each.is_prototype}):
        return []
    step = await view.step(prototypes, [RELATION_REFERENCES], backwards=True, limit=_MOST_EDGES)
    users = ((view.snapshot.symbols[edge.source], prototypes[edge.target]) for edge in step.edges)
    return list(dict.fromkeys(user for user, prototype in users if user.short_name == prototype.short_name))


def by_family(symbols: Sequence[Symbol], overriding: Iterable[Edge]) -> Choice:
    ids = {each.id for each in symbols}
    overrides = {edge.source for edge in overriding if edge.target in ids}
    bases = [each for each in symbols if each.id not in overrides]
    if not bases:  # broken code can inherit in a circle
        return Choice(list(symbols), [])
    return Choice(bases, [each for each in symbols if each.id in overrides])


def best_named(snapshot: Snapshot, name: str) -> list[Symbol]:
    """As `symbols_named`, but product code wins over tests, and source over what was built from it."""
    found = symbols_named(snapshot, from_root(snapshot, name))
    # A function wins over a method of its name, but not from a test or a bundle.
    bare = name.strip().removesuffix("()")
    namesakes = [each for each in snapshot.by_short_name.get(bare.lower(), ()) if each.short_name == bare]
    namesakes = [each for each in namesakes if not each.is_local]
    best = preferred(list(dict.fromkeys([*found, *namesakes])))
    named = {each.id for each in found}
    return [each for each in best if each.id in named] or best


def from_root(snapshot: Snapshot, name: str) -> str:
    """An absolute path, with whatever follows it, loses the folders above the repository."""
    path = name.strip().replace("\\", "/")
    for slash in re.finditer("/", path[: 2 * MAX_PATH_LENGTH]) if _ABSOLUTE.match(path) else ():
        rest = path[slash.end() :]
        if rest.partition(":")[0].partition("#")[0] in snapshot.outlines:
            return rest
    return name


def preferred(symbols: Sequence[Symbol]) -> list[Symbol]:
    """Those of the best standing, in order."""
    built = built_among({each.path for each in symbols})
    best = min((standing(each, built) for each in symbols), default=None)
    return [each for each in symbols if standing(each, built) == best]


def standing(symbol: Symbol, built: Collection[str]) -> tuple[bool, bool]:
    """Less is better."""
    return symbol.is_test, symbol.path in built


def built_among(paths: Collection[str]) -> set[str]:
    """Build output, and files that only declare."""
    with_source = {path[: f"/{path}".index("/src/")] for path in paths if "/src/" in f"/{path}"}
    return {path for path in paths if path.endswith(_DECLARATIONS) or _is_output(path, with_source)}


def _is_output(path: str, with_source: Collection[str]) -> bool:
    folders = path.split("/")[:-1]
    if not path.endswith(_SCRIPTS):  # deeper down, `build` is mostly a package that someone wrote
        return not _OUTPUT.isdisjoint(folders[:1]) or "/build/lib/" in path
    outside_source = folders[: folders.index("src")] if "src" in folders else folders
    return not _OUTPUT.isdisjoint(outside_source) or any(
        path[: each.start()] in with_source for each in _OUTPUT_BESIDE_SOURCE.finditer(path)
    )
