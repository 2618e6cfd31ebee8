"""What a change can affect: of one symbol, or of a diff."""

import asyncio
from collections.abc import Sequence
from itertools import chain, zip_longest

from teamlore.code_files import language_of
from teamlore.diffs import changed_lines
from teamlore.errors import invalid
from teamlore.labels import label_value
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.queries.answers import (
    DOUBTS,
    VERBS,
    Entry,
    counted,
    described,
    to_hit,
    to_symbol,
)
from teamlore.services.graph.queries.diffs import path_in, touched_symbols
from teamlore.services.graph.queries.query import Query
from teamlore.services.graph.queries.walking import CERTAIN, GUESS, IMPORTS, MOST_EDGES, Reach
from teamlore.v1 import code_query_pb2 as pb

DEFAULT_DEPTH, MOST_DEPTH = 2, 10
FURTHER_FOR_TESTS = 4
# A walk reads some thirty times as many edges as its answer has room for.
EDGES_A_TOKEN = 0.6
_FILES_NAMED = 5

Request = pb.GetImpactRequest | pb.GetDiffImpactRequest


async def get_impact(query: Query, request: pb.GetImpactRequest) -> pb.CodeAnswer:
    subject = await query.subject(request.symbol)
    starts = list(query.nesting.with_members(subject))
    return await _impact(query, request, f"A change to {subject.address}", starts, ())


async def get_diff_impact(query: Query, request: pb.GetDiffImpactRequest) -> pb.CodeAnswer:
    snapshot = query.view.snapshot
    changes = await asyncio.to_thread(changed_lines, request.diff)
    changed = await touched_symbols(snapshot, changes)
    absent = [each.path for each in changes if language_of(each.path) and not path_in(snapshot, each)]
    if absent:
        names = ", ".join(map(label_value, absent[:_FILES_NAMED])) + ", …" * (len(absent) > _FILES_NAMED)
        query.answer.note(f"This graph lacks {counted(len(absent), 'source file')} of the diff: {names}")
    moved = [path for each in changes if each.old_path != each.new_path and (path := path_in(snapshot, each))]
    starts = {each.id: each for each in chain(changed, *(snapshot.outlines[path].symbols for path in moved))}
    what = f"The diff changes {counted(len(changed), 'symbol')}, and"
    return await _impact(query, request, what, list(starts.values()), changed)


async def _impact(
    query: Query, request: Request, what: str, starts: list[Symbol], changed: Sequence[Symbol]
) -> pb.CodeAnswer:
    if not 0 <= request.depth <= MOST_DEPTH:
        raise invalid(f"depth must be from 1 to {MOST_DEPTH}")
    depth = request.depth or DEFAULT_DEPTH
    most_edges = MOST_EDGES if request.tests_only else int(max(query.answer.budget, 3000) * EDGES_A_TOKEN)
    walk = query.walk(starts, most_edges=most_edges)
    code: dict[int, Reach] = {}
    tests = {each.id: Reach(each, frozenset()) for each in changed if each.is_test}
    test_depth = depth + FURTHER_FOR_TESTS * query.nesting.has_tests
    while walk.frontier and not walk.is_cut and (request.tests_only or walk.depth < test_depth):
        for reach in await walk.advance():
            if reach.symbol.is_test:
                tests[reach.symbol.id] = reach
            elif walk.depth <= depth:
                code[reach.symbol.id] = reach

    # What a test defines inside itself cannot be run, and has led on to that test.
    tests = {key: reach for key, reach in tests.items() if not reach.symbol.is_local}
    test_count = counted(len(tests), "test") + _in_files(tests)
    if request.tests_only:
        code, changed = {}, ()
        query.answer.note(f"{what} can affect {test_count}.")
    else:
        code_count = f"{counted(len(code), 'symbol')}{_in_files(code)} within {counted(depth, 'step')}"
        test_count += f" within {test_depth}" * query.nesting.has_tests
        query.answer.note(f"{what} can affect {code_count}, and {test_count}.")
    if walk.is_cut:
        lacking = "tests" if walk.depth > depth or request.tests_only else "symbols and tests"
        advice = "" if request.tests_only else "Ask with a larger budget, or for tests only."
        query.note_if_cut(walk, f"It lacks {lacking} from step {walk.depth} on. {advice}")

    # In turns, so that a cut leaves some of each.
    affected = sorted(code.values(), key=_usefulness)
    turns = zip_longest(changed, affected[::2], affected[1::2], sorted(tests.values(), key=_usefulness))
    return query.answer.finish([each for turn in turns for each in turn if each is not None], _entry)


def _in_files(reaches: dict[int, Reach]) -> str:
    return f" in {counted(len({each.symbol.path for each in reaches.values()}), 'file')}" * bool(reaches)


def _usefulness(reach: Reach) -> tuple[bool, bool, int, int, str, int]:
    only_imports = reach.edge is not None and reach.edge.relation == IMPORTS
    symbol = reach.symbol
    return reach.certainty == GUESS, only_imports, reach.depth, -reach.certainty, symbol.path, symbol.start


def _entry(found: Reach | Symbol) -> Entry:
    if isinstance(found, Symbol):
        return Entry("changed", to_symbol(found), [f"- {found.address} ({described(found)})"], "Changed")
    symbol, edge, toward = found.symbol, found.edge, found.toward
    if edge and toward:
        hit = to_hit(symbol, edge.relation, found.certainty, toward.symbol, [edge.line], found.depth)
        how = f"{VERBS[edge.relation]} {toward.symbol.name or toward.symbol.path} at line {edge.line}"
    else:
        hit, how = pb.CodeHit(symbol=to_symbol(symbol), certainty=CERTAIN), "is changed"
    line = f"- {symbol.address} {how}{DOUBTS[found.certainty]}"
    if symbol.is_test:
        return Entry("tests", hit, [line], "Tests", MOST_DEPTH + 1)
    return Entry("hits", hit, [line], f"Step {found.depth}", found.depth)
