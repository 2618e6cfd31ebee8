"""One symbol: how it is declared, what it holds, what it derives from and its source."""

from collections.abc import Callable
from functools import partial

from teamlore.services.graph.model import Edge, Symbol
from teamlore.services.graph.queries.answers import (
    DOUBTS,
    VERBS,
    Entry,
    clipped,
    described,
    numbered,
    to_hit,
    to_symbol,
)
from teamlore.services.graph.queries.query import Query
from teamlore.services.graph.queries.walking import INHERITS, OVERRIDES
from teamlore.v1 import code_query_pb2 as pb


async def get_symbol(query: Query, request: pb.GetSymbolRequest) -> pb.CodeAnswer:
    subject, answer = await query.subject(request.symbol), query.answer
    symbols = query.view.snapshot.symbols
    answer.note(f"{subject.address} ({described(subject)})")
    answer.reply.doc = clipped(subject.doc, max(answer.room // 2, 1))
    for text in filter(None, (clipped(subject.signature), answer.reply.doc)):
        answer.quote(text)

    def related(field: str, edge: Edge) -> Entry:
        verb, doubt = VERBS[edge.relation], DOUBTS[edge.certainty]
        other = symbols[edge.target if field == "hits" else edge.source]
        hit = to_hit(other, edge.relation, edge.certainty, subject, [edge.line])
        heading = f"It {verb}" if field == "hits" else f"What {verb} it"
        return Entry(field, hit, [f"- {other.address}{doubt}"], heading)

    walk = query.walk()
    bases = await walk.edges([subject], [INHERITS, OVERRIDES])
    derived = await walk.edges([subject], [INHERITS, OVERRIDES], backwards=True)
    derived.sort(key=lambda edge: (symbols[edge.source].is_test, symbols[edge.source].address))
    lines = (await source_lines(query, [subject]))[subject.id] if request.source else []
    entries: list[Callable[[], Entry]] = [
        *(partial(related, "hits", edge) for edge in bases),
        *(partial(_source_line, number, text) for number, text in enumerate(lines, subject.start)),
        *(partial(_member, member) for member in query.nesting.members(subject)),
        *(partial(related, "derived", edge) for edge in derived),
    ]
    return answer.finish(entries, lambda entry: entry())


async def source_lines(query: Query, symbols: list[Symbol]) -> dict[int, list[str]]:
    sources = await query.view.snapshot.sources({symbol.path for symbol in symbols})
    lines = {path: source.removesuffix("\n").split("\n") for path, source in sources.items()}
    return {symbol.id: lines[symbol.path][symbol.start - 1 : symbol.end] for symbol in symbols}


def _source_line(number: int, text: str) -> Entry:
    text = clipped(text)
    return Entry("source", pb.SourceLine(number=number, text=text), [numbered(number, text)], "Source")


def _member(member: Symbol) -> Entry:
    line = f"- {member.name} ({described(member)}) {clipped(member.signature, 160)}"
    return Entry("members", to_symbol(member, signature=True), [line.rstrip()], "Members")
