"""A chain from one symbol to another."""

from teamlore.errors import invalid
from teamlore.labels import counted
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.queries.answers import DOUBTS, VERBS, Entry, to_hit
from teamlore.services.graph.queries.query import Query
from teamlore.services.graph.queries.walking import (
    CALLS,
    CERTAIN,
    EVERY_RELATION,
    GUESS,
    OVERRIDES,
    Reach,
    Walk,
)
from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.code_pb2 import SYMBOL_KIND_METHOD


async def find_path(query: Query, request: pb.FindCodePathRequest) -> pb.CodeAnswer:
    """Any chain is better than one with a guess, and one of calls is better than a shorter one."""
    start, end = await query.subject(request.start), await query.subject(request.end)
    if start.id == end.id:
        raise invalid("both names mean the same symbol")
    best: tuple[Reach, Symbol] | None = None
    options = [(ends, uses) for ends in ((start, end), (end, start)) for uses in ({CALLS}, EVERY_RELATION)]
    for (first, last), relations in options:
        inside = {each.id for each in query.nesting.with_members(first)}
        # Where one holds the other, the chain must still run between them.
        targets = [each for each in query.nesting.with_members(last) if each.id not in inside] or [last]
        walk = query.walk(targets, frozenset(relations))
        found = await _nearest(walk, inside)
        if found and (not best or found.certainty > GUESS):
            best = found, first
        if best and (best[0].certainty > GUESS or len(relations) > 1):
            break
    if not best:
        query.answer.note(f"Nothing leads from {start.address} to {end.address}, or back.")
        query.note_if_cut(walk)
        return query.answer.finish([], _entry)

    reach, first = best
    if first is not start:
        query.answer.note(f"Nothing leads from {start.address} to {end.address}, but this leads back.")
    query.answer.note(
        f"From {reach.symbol.address} in {counted(reach.depth, 'step')}{DOUBTS[reach.certainty]}:"
    )
    links: list[tuple[Reach, int, int]] = []
    certainty: int = CERTAIN
    while reach.toward:
        certainty = min(certainty, reach.link_certainty)
        links.append((reach, certainty, len(links) + 1))
        reach = reach.toward
    return query.answer.finish(links, _entry)


async def _nearest(walk: Walk, wanted: set[int]) -> Reach | None:
    guessed = None
    while walk.frontier and not walk.is_cut:
        if found := next((each for each in await walk.advance() if each.symbol.id in wanted), None):
            if found.certainty > GUESS:
                return found
            guessed = guessed or found
    return guessed


def _entry(link: tuple[Reach, int, int]) -> Entry:
    reach, certainty, depth = link
    assert reach.toward
    symbol, edge = reach.toward.symbol, reach.edge
    if edge:
        relation, lines, how = (
            edge.relation,
            [edge.line],
            f"{VERBS[edge.relation]} {symbol.address} at line {edge.line}",
        )
    elif reach.symbol.kind == SYMBOL_KIND_METHOD:
        relation, lines, how = OVERRIDES, [], f"is overridden by {symbol.address}"
    else:
        relation, lines, how = CALLS, [], f"runs {symbol.address}"
    hit = to_hit(symbol, relation, certainty, reach.symbol, lines, depth)
    return Entry("hits", hit, [f"- {reach.symbol.name or reach.symbol.path} {how}{DOUBTS[certainty]}"])
