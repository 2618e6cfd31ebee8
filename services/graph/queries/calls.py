"""A symbol's callers and callees."""

from collections import defaultdict
from typing import NamedTuple

from teamlore.labels import counted
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.queries.answers import DOUBTS, VERBS, Entry, at_lines, to_hit
from teamlore.services.graph.queries.query import Query
from teamlore.services.graph.queries.walking import CALLS, EVERY_RELATION, GUESS, OVERRIDES, certainty_of
from teamlore.v1 import code_pb2 as code
from teamlore.v1 import code_query_pb2 as pb

_CALLABLE = {code.SYMBOL_KIND_FUNCTION, code.SYMBOL_KIND_METHOD, code.SYMBOL_KIND_CLASS}
_USES = EVERY_RELATION - {OVERRIDES}


class _Use(NamedTuple):
    """Each line is shown as sure as it is, so one symbol can have several of these."""

    symbol: int
    via: int
    relation: int
    certainty: int


async def list_callers(query: Query, request: pb.ListCallersRequest) -> pb.CodeAnswer:
    subject = await query.subject(request.symbol)
    # A class is also called by way of its constructor, and a file is imported by way of its definitions.
    members = query.nesting.members(subject)
    parts = [each for each in members if each.id in query.nesting.constructors or not subject.name]
    walk = query.walk([subject, *parts], _USES)
    stand_ins = await walk.stand_ins(walk.frontier[:1])
    reaches = {reach.symbol.id: reach for reach in (*stand_ins, *walk.frontier)}
    symbols = query.view.snapshot.symbols
    uses = defaultdict(list)
    for edge in await walk.edges([each.symbol for each in reaches.values()], _USES, backwards=True):
        toward, source = reaches[edge.target], symbols[edge.source]
        is_inside = source.path == subject.path and not subject.name
        is_own_super_call = source.id == subject.id and toward.toward
        if edge.relation in toward.follows and not (is_inside or is_own_super_call):
            certainty = min(certainty_of(edge, source, toward), toward.certainty)
            uses[_Use(edge.source, edge.target, edge.relation, certainty)].append(edge.line)

    def line(use: _Use, lines: list[int]) -> str:
        via = symbols[use.via]
        what = VERBS[use.relation] + (f" {via.name}" if via.id != subject.id else "")
        return f"- {symbols[use.symbol].address} {what} at {at_lines(lines)}{DOUBTS[use.certainty]}"

    shown = _shown(query, subject, request.references, uses, "caller")
    shown.sort(
        key=lambda use: (symbols[use.symbol].is_test, *_surest_first(use), symbols[use.symbol].address)
    )
    query.note_if_cut(walk)
    return query.answer.finish(shown, lambda use: _entry(query, use, uses[use], line(use, sorted(uses[use]))))


async def list_callees(query: Query, request: pb.ListCalleesRequest) -> pb.CodeAnswer:
    subject = await query.subject(request.symbol)
    symbols = query.view.snapshot.symbols
    walk = query.walk()
    uses = defaultdict(list)
    for edge in await walk.edges(list(query.nesting.with_members(subject)), _USES):
        uses[_Use(edge.target, edge.source, edge.relation, edge.certainty)].append(edge.line)

    def line(use: _Use, lines: list[int]) -> str:
        via = symbols[use.via]
        what = f"{via.name} " * (via.id != subject.id) + VERBS[use.relation]
        return f"- {what} {symbols[use.symbol].address} at {at_lines(lines)}{DOUBTS[use.certainty]}"

    shown = _shown(query, subject, request.references, uses, "callee")
    shown.sort(key=lambda use: (use.certainty == GUESS, use.relation != CALLS, min(uses[use])))
    query.note_if_cut(walk)
    return query.answer.finish(shown, lambda use: _entry(query, use, uses[use], line(use, sorted(uses[use]))))


def _shown(
    query: Query, subject: Symbol, references: bool, uses: dict[_Use, list[int]], noun: str
) -> list[_Use]:
    takes_all = references or subject.kind not in _CALLABLE
    shown = [use for use in uses if takes_all or use.relation == CALLS]
    calls = len({use.symbol for use in shown if use.relation == CALLS})
    others = counted(sum(use.relation != CALLS for use in uses), "other use")
    more = f", and {others}" + ("" if takes_all else " (ask with references)")
    has_others = any(use.relation != CALLS for use in uses)
    query.answer.note(f"{subject.address}: {counted(calls, noun)}{more * has_others}.")
    return shown


def _surest_first(use: _Use) -> tuple[bool, int]:
    return use.relation != CALLS, -use.certainty


def _entry(query: Query, use: _Use, lines: list[int], text: str) -> Entry:
    symbols = query.view.snapshot.symbols
    hit = to_hit(symbols[use.symbol], use.relation, use.certainty, symbols[use.via], sorted(lines)[:100])
    return Entry("hits", hit, [text])
