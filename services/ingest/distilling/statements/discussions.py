"""Finds the runs of exchanges in which a person and a model work something out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import sort_of
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.sentences import terms_of

_MOST_ROUNDS, _MOST_QUESTIONS = 30, 2


@dataclass
class Discussion:
    opening: Exchange
    rounds: list[Exchange] = field(default_factory=list)
    rulings: list[Exchange] = field(default_factory=list)  # the rounds in which the person settles a point
    terms: set[str] = field(default_factory=set)

    @property
    def exchanges(self) -> list[Exchange]:
        return [self.opening, *self.rounds]

    def add(self, exchange: Exchange, *, rules: bool) -> None:
        self.rounds.append(exchange)
        self.rulings += [exchange] * rules
        self.terms |= terms_of(exchange.said) | terms_of(exchange.before)


def find_discussions(exchanges: Sequence[Exchange]) -> Iterator[Discussion]:
    """Not every one comes to a decision."""
    for discussion in _runs(exchanges):
        rounds = discussion.rounds
        while rounds and rounds[-1] not in discussion.rulings and not rounds[-1].recap:
            rounds.pop()
        yield discussion


def _runs(exchanges: Sequence[Exchange]) -> Iterator[Discussion]:
    current: Discussion | None = None
    for exchange in exchanges:
        if current and len(current.rounds) < _MOST_ROUNDS:
            is_summed_up = bool(current.exchanges[-1].recap)
            if _rules(exchange, current, is_summed_up):
                current.add(exchange, rules=True)
                continue
            if not is_summed_up and _goes_on(exchange, current):
                current.add(exchange, rules=False)
                continue
        if current:
            yield current
        current = Discussion(exchange, terms=set(terms_of(exchange.said)))
    if current:
        yield current


def _rules(exchange: Exchange, discussion: Discussion, is_summed_up: bool) -> bool:
    """Whether the person settles a point of this discussion, and does not ask or start on something else."""
    if not exchange.said:
        return False
    if exchange.reverses or exchange.objects:
        return True
    if exchange.asks and not exchange.adopts:
        return False
    shared = len(terms_of(exchange.said) & (discussion.terms | terms_of(exchange.before)))
    if cues.RECAP(exchange.said[0]):
        return shared > 1
    if is_summed_up:
        return (exchange.assents and (shared > 0 or not exchange.firm)) or shared >= 3
    if exchange.assents:
        return bool(exchange.offers or discussion.rulings or exchange.picked) or shared > 1
    if not exchange.firm or cues.CHORE(exchange.firm[0]):
        return False
    follows_a_statement = not discussion.rulings and all(map(sort_of, discussion.opening.firm))
    is_unasked = not any(map(cues.is_choice, exchange.offers))
    enough = 1 if discussion.rulings and exchange.was_consulted else 2
    if sort_of(exchange.firm[0]) and is_unasked and (shared < enough or follows_a_statement):
        return False  # it stands by itself
    if any(map(cues.QUESTION, exchange.offers)):
        return True
    if discussion.exchanges[-1].has_worked:
        return bool(exchange.offers) and (shared > 1 or any(map(cues.ADVICE, exchange.offers)))
    if exchange.offers and (discussion.rulings or exchange.is_restated):
        return True
    return shared > 0 and bool(exchange.before)


def _goes_on(exchange: Exchange, discussion: Discussion) -> bool:
    """Whether it is a question or a remark on the way."""
    latest = discussion.rounds[-_MOST_QUESTIONS:]
    if len(latest) == _MOST_QUESTIONS and not any(each in discussion.rulings for each in latest):
        return False
    terms = terms_of(exchange.said)
    shared = terms & (discussion.terms | terms_of(exchange.before))
    is_related = len(terms) < 3 or len(shared) >= len(terms) / 3
    return (
        bool(exchange.said)
        and (is_related or bool(discussion.rulings and exchange.offers))
        and (exchange.asks or not exchange.firm)
    )
