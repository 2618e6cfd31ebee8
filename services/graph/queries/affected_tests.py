"""Turns the test code that a walk reached into tests that can be run."""

from collections.abc import Iterable

from msgspec.structs import replace

from teamlore.code_files import file_name
from teamlore.services.graph.graphs import View
from teamlore.services.graph.queries.suites import CONFTEST, Suites
from teamlore.services.graph.queries.walking import CALLS, GUESS, IMPORTS, MOST_EDGES, REFERENCES, Reach
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION, SYMBOL_KIND_MODULE


def tests_to_run(suites: Suites, reached: Iterable[Reach]) -> list[Reach]:
    """Direct ones first."""
    tests: dict[int, Reach] = {}
    files: dict[str, Reach] = {}
    for reach in sorted(reached, key=_directness):
        if not (holder := suites.holder(reach.symbol)):
            continue
        is_itself = holder.id == reach.symbol.id
        test = reach if is_itself else replace(reach, symbol=holder)
        if holder.kind != SYMBOL_KIND_MODULE or (is_itself and not only_imports(reach)):
            tests.setdefault(holder.id, test)
        else:
            files.setdefault(holder.path, test)
    # An import or a helper stands for its file only if none of the file's tests is seen to use it.
    covered = {each.symbol.path for each in tests.values()}
    alone = (each for path, each in files.items() if path not in covered)
    return sorted([*tests.values(), *alone], key=_directness)


async def unrequested_fixtures(view: View, reached: Iterable[Reach]) -> list[str]:
    """The files of those that nothing uses, though pytest may run them for every test."""
    paths = {
        symbol.id: symbol.path
        for symbol in (each.symbol for each in reached)
        if symbol.kind == SYMBOL_KIND_FUNCTION and file_name(symbol.path) == CONFTEST and not symbol.is_local
    }
    if not paths:
        return []
    uses = await view.step(set(paths), [CALLS, REFERENCES], backwards=True, limit=MOST_EDGES)
    return sorted({paths[each] for each in paths.keys() - {edge.target for edge in uses.edges}})


def only_imports(reach: Reach) -> bool:
    return reach.edge is not None and reach.edge.relation == IMPORTS


def _directness(reach: Reach) -> tuple[bool, bool, bool, int, int, str, int]:
    depth, certainty, symbol = reach.depth, reach.certainty, reach.symbol
    return only_imports(reach), depth > 1, certainty == GUESS, depth, -certainty, symbol.path, symbol.start
