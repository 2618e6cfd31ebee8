"""What every query has at hand, and how it turns a name into a symbol."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from teamlore.errors import TeamloreError, invalid, not_found
from teamlore.labels import counted, label_value
from teamlore.services.graph.choosing import choose
from teamlore.services.graph.graphs import View
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.queries.answers import (
    Answer,
    Entry,
    described,
    listed,
    one_line,
    to_symbol,
)
from teamlore.services.graph.queries.meaning import Meanings
from teamlore.services.graph.queries.nesting import Nesting
from teamlore.services.graph.queries.walking import EVERY_RELATION, MOST_EDGES, Walk
from teamlore.services.graph.queries.words import WordIndex
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_query_pb2 import CodeAnswer

LONGEST_QUERY = 2000
_SUGGESTIONS = 5


class AmbiguousError(Exception):
    """It ends a query early, with the choices as its answer."""

    def __init__(self, reply: CodeAnswer) -> None:
        self.reply = reply


@dataclass(frozen=True, slots=True)
class Query:
    view: View
    answer: Answer
    nesting: Nesting
    words: Callable[[Snapshot], Awaitable[WordIndex]]
    meanings: Meanings

    def walk(
        self,
        starts: Iterable[Symbol] = (),
        relations: frozenset[int] = EVERY_RELATION,
        most_edges: int = MOST_EDGES,
    ) -> Walk:
        return Walk(self.view, self.nesting, starts, relations, most_edges)

    async def subject(self, name: str) -> Symbol:
        """The one symbol that a name means."""
        snapshot = self.view.snapshot
        found, overrides = await choose(self.view, checked(name, "a symbol's name"))
        if not found:
            near = (await self.words(snapshot)).near(name)[:_SUGGESTIONS]
            advice = f"did you mean {', '.join(map(self._address, near))}?" if near else "try `graph search`"
            where = f"{self.view.row.name}, branch {label_value(self.view.row.branch)},"
            raise not_found(one_line(f"{where} has no symbol or file {label_value(name)}; {advice}"))
        if len(found) > 1:
            found += overrides
            self.answer.note(f"{label_value(name)} is ambiguous. Ask again with one of these {len(found):,}:")
            raise AmbiguousError(self.answer.finish(found, self._choice))
        self.answer.reply.subjects.append(to_symbol(found[0], signature=True))
        if overrides:
            those = f"{counted(len(overrides), 'override')}: {listed([each.address for each in overrides])}"
            self.answer.note(f"This is for the base method {found[0].name}, which has {those}")
        namesakes = snapshot.by_short_name.get(name.lower(), ())
        others = sum(not each.is_prototype for each in namesakes) - 1 - len(overrides)
        if name.isidentifier() and others > 0:
            self.answer.note(
                f"That is the closest match. Search lists {counted(others, 'other')} of that name."
            )
        return found[0]

    def note_if_cut(self, walk: Walk, advice: str = "") -> None:
        if walk.is_cut:
            self.answer.reply.partial = True
            self.answer.note(f"The search stopped at its limit, so there may be more. {advice}".strip())

    def _choice(self, symbol: Symbol) -> Entry:
        address = self._address(symbol)
        return Entry("choices", address, [f"- {address} ({described(symbol)})"])

    def _address(self, symbol: Symbol) -> str:
        """One that still names it after being shown."""
        is_plain = one_line(symbol.address) == symbol.address
        return symbol.address if is_plain else f"{symbol.path}:{symbol.start}"


def checked(text: str, what: str) -> str:
    if len(text) > LONGEST_QUERY:
        raise TeamloreError("TOO_LARGE", f"{what} may have {LONGEST_QUERY:,} characters")
    if not text.strip():
        raise invalid(f"give {what}")
    return text.strip()
