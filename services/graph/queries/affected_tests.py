"""Turns the test code that a walk reached into tests that can be run."""

from collections.abc import Iterable

from msgspec.structs import replace

from teamlore.code_files import file_name
from teamlore.services.graph.model import Edge
from teamlore.services.graph.queries.suites import CONFTEST, Suites
from teamlore.services.graph.queries.walking import GUESS, IMPORTS, LIKELY, REFERENCES, Reach
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION


def tests_to_run(suites: Suites, reached: Iterable[Reach], starts: Iterable[Reach]) -> list[Reach]:
    """Direct ones first. `starts` count only as fixtures."""
    found = list(reached)
    found += _through_fixtures(suites, [*starts, *found])
    tests: dict[int, Reach] = {}
    files: dict[str, Reach] = {}
    for reach in sorted(found, key=_directness):
        if not (holder := suites.holder(reach.symbol)):
            continue
        is_itself = holder.id == reach.symbol.id
        test = reach if is_itself else replace(reach, symbol=holder)
        if holder.name or (is_itself and not only_imports(reach)):
            tests.setdefault(holder.id, test)
        else:
            files.setdefault(holder.path, test)
    # An import or a helper stands for its file only if none of the file's tests is seen to use it.
    covered = {each.symbol.path for each in tests.values()}
    alone = (each for path, each in files.items() if path not in covered)
    return sorted([*tests.values(), *alone], key=_directness)


def unrequested_fixtures(suites: Suites, reached: Iterable[Reach]) -> list[str]:
    """The files of those that no test names, though pytest may run them for every test."""
    symbols = (each.symbol for each in reached if each.symbol.path.endswith(CONFTEST))
    return sorted(
        {
            each.path
            for each in symbols
            if file_name(each.path) == CONFTEST
            and each.kind == SYMBOL_KIND_FUNCTION
            and each.id not in suites.fixture_users
        }
    )


def only_imports(reach: Reach) -> bool:
    return reach.edge is not None and reach.edge.relation == IMPORTS


def _through_fixtures(suites: Suites, reaches: list[Reach]) -> list[Reach]:
    found = []
    seen: set[int] = set()
    waiting = sorted((each for each in reaches if each.symbol.id in suites.fixture_users), key=_directness)
    for fixture in waiting:  # it grows, since a fixture may take another
        if fixture.symbol.id in seen:
            continue
        seen.add(fixture.symbol.id)
        for user in suites.fixture_users.get(fixture.symbol.id, ()):
            edge = Edge(user.id, fixture.symbol.id, user.start, REFERENCES, LIKELY)
            certainty = min(fixture.certainty, LIKELY)
            found.append(Reach(user, frozenset(), fixture.depth + 1, certainty, fixture, edge, LIKELY))
            waiting.append(found[-1])
    return found


def _directness(reach: Reach) -> tuple[bool, bool, bool, int, int, str, int]:
    depth, certainty, symbol = reach.depth, reach.certainty, reach.symbol
    return only_imports(reach), depth > 1, certainty == GUESS, depth, -certainty, symbol.path, symbol.start
