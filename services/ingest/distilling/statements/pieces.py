"""Follows a discussion round by round, keeping what still stands and what was turned down."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import zip_longest

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import is_firm, sort_of, without_opener
from teamlore.services.ingest.distilling.statements.discussions import Discussion
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.forms import DEPENDENT
from teamlore.services.ingest.distilling.statements.recaps import LONG_REPLY, wordings_in
from teamlore.services.ingest.distilling.statements.reversals import (
    given_other_values,
    has_value,
    is_revived,
    taken_back,
    taken_back_in_passing,
    unchanged_parts,
    without,
)
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.services.ingest.distilling.statements.settling import has_opening_recap
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_CONSTRAINT, STATEMENT_TYPE_DECISION

_SHORT_ANSWER = 4  # words that mean something
_SHORT_REPLY = 2  # sentences


class Source(Enum):
    RULING = auto()  # the person's own words
    ACCEPTED = auto()  # the model's proposal, or the question that a short ruling answers
    RESTATED = auto()  # the model's wording of a ruling
    RECAP = auto()


@dataclass(frozen=True)
class Piece:
    sentence: Sentence
    source: Source
    exchange: Exchange


@dataclass
class Outcome:
    pieces: list[Piece] = field(default_factory=list)
    refused: list[tuple[Sentence, Exchange]] = field(default_factory=list)  # proposals and their answers
    withdrawn: list[Sentence] = field(default_factory=list)  # what stood for a while

    @property
    def standing(self) -> list[Sentence]:
        return [piece.sentence for piece in self.pieces]

    def add(self, sentences: Sequence[Sentence], source: Source, exchange: Exchange) -> None:
        self.pieces += (Piece(each, source, exchange) for each in sentences)

    def forgive(self, terms: frozenset[str]) -> None:
        """A change of mind may go back to what had been turned down."""
        self.withdrawn = [each for each in self.withdrawn if not is_revived(each, terms)]
        self.refused = [each for each in self.refused if not is_revived(each[0], terms)]

    def take_out(self, gone: list[Sentence], ruling: list[Sentence]) -> None:
        """With those clauses goes whatever repeats their values."""
        if not gone:
            return
        values = frozenset[str]().union(*(each.numbers for each in gone)) - terms_of(ruling)
        pieces, self.pieces = self.pieces, []
        for piece in pieces:
            left, removed = without(piece.sentence, gone, values)
            self.add(left, piece.source, piece.exchange)
            if piece.source is not Source.RESTATED:
                self.withdrawn += removed[:1]


def follow(discussion: Discussion) -> Outcome:
    outcome, opening = Outcome(), discussion.opening
    if not any(map(cues.AMENDMENT, opening.said)):  # or else its rules are the old ones
        outcome.add(_laid_down(discussion), Source.RULING, opening)
    if has_opening_recap(discussion):
        _take_recap(outcome, opening)
    for exchange, following in zip_longest(discussion.rounds, discussion.rounds[1:]):
        if exchange in discussion.rulings:
            _take_ruling(outcome, exchange)
        if exchange.recap:
            _take_recap(outcome, exchange)
        elif exchange in discussion.rulings and _can_be_trusted(exchange, following):
            agreed = terms_of([*opening.said, *exchange.offers, *outcome.standing])
            may_add = not following or following.assents
            wordings = wordings_in(exchange.after, exchange.said, agreed, may_add=may_add)
            outcome.add(wordings, Source.RESTATED, exchange)
    return outcome


def _can_be_trusted(exchange: Exchange, following: Exchange | None) -> bool:
    """Whether the model's reply to a ruling tells what was settled."""
    if _is_aside(exchange) or (following and following.objects and not following.reverses):
        return False
    return bool(_on_topic(exchange)) or len(exchange.after) <= LONG_REPLY


def _laid_down(discussion: Discussion) -> list[Sentence]:
    """Facts that come with a problem describe it, and may be just what is then changed."""
    opening = discussion.opening
    sorts = [*map(sort_of, opening.firm)]
    is_a_problem = not all(sorts) or any(each.was_consulted for each in discussion.rulings[:1])
    wanted = [STATEMENT_TYPE_CONSTRAINT, STATEMENT_TYPE_DECISION] if is_a_problem else sorts
    return [each for each, sort in zip(opening.firm, sorts, strict=True) if sort in wanted]


def _is_aside(exchange: Exchange) -> bool:
    """Whether the model has strayed from the matter."""
    return any(map(cues.ASIDE, exchange.before[-3:]))


def _on_topic(exchange: Exchange) -> list[Sentence]:
    asides = [each.text for each in exchange.said if cues.ASIDE(each)]
    ruling = [each for each in exchange.firm if not any(each.text in aside for aside in asides)]
    return [each for each in ruling if not cues.CHORE(each)]


def _take_ruling(outcome: Outcome, exchange: Exchange) -> None:
    ruling, standing = _on_topic(exchange), outcome.standing
    if _is_aside(exchange):
        settled = terms_of(standing)
        outcome.add(
            [each for each in ruling if 3 * len(each.terms & settled) > len(each.terms)],
            Source.RULING,
            exchange,
        )
        return
    proposals = [each for each in map(without_opener, exchange.offers) if not cues.is_choice(each)]
    if not exchange.offers and exchange.objects:
        proposals = [
            each for each in exchange.before if len(exchange.before) <= _SHORT_REPLY and each.weight > 2
        ]
    # A model that says back what the person laid down proposes nothing.
    proposals = [each for each in proposals if not _repeats(each, outcome)]
    if _is_change_of_mind(exchange, proposals, outcome):
        gone = taken_back(exchange, standing)
        outcome.forgive(terms_of(ruling) - terms_of(gone))
        outcome.take_out(gone, ruling)
    elif exchange.assents:
        accepted = _accepted(exchange, proposals)
        is_open = not ruling and any(map(cues.QUESTION, accepted[-1:]))  # it needs its "yes"
        outcome.add([*accepted, *exchange.said[:is_open]], Source.ACCEPTED, exchange)
        if exchange.objects:  # "Yes, but"
            outcome.take_out(taken_back(exchange, accepted), ruling)
    elif exchange.objects or _has_other_value(ruling, proposals):
        for proposal in _refused(exchange, proposals):
            outcome.refused.append((proposal, exchange))
            unchanged = unchanged_parts(proposal, ruling) if len(ruling) == 1 or not exchange.objects else []
            if unchanged or not exchange.objects:
                outcome.add(unchanged or _without_values(proposal), Source.ACCEPTED, exchange)
    elif ruling and _needs_its_question(ruling[0]) and not exchange.is_restated:
        outcome.add([*filter(cues.QUESTION, exchange.offers)][-1:], Source.ACCEPTED, exchange)
    if exchange.objects or not exchange.assents:
        outcome.take_out(taken_back_in_passing(exchange, standing), ruling)
        outcome.take_out(given_other_values(ruling, standing), ruling)
    outcome.add(ruling, Source.RULING, exchange)


def _repeats(proposal: Sentence, outcome: Outcome) -> bool:
    said = terms_of(piece.sentence for piece in outcome.pieces if piece.source is Source.RULING)
    return bool(proposal.numbers) and proposal.numbers <= said and proposal.is_mostly_in(said)


def _without_values(proposal: Sentence) -> list[Sentence]:
    """Whoever changes only a value takes the rest."""
    parts = proposal.thoughts()
    return [each for each in parts if len(parts) > 1 and not each.numbers and each.weight >= 1]


def _needs_its_question(answer: Sentence) -> bool:
    return answer.weight < _SHORT_ANSWER or DEPENDENT(answer)


def _has_other_value(ruling: list[Sentence], proposals: list[Sentence]) -> bool:
    """Its first sentence may name the proposed value, to say what is wrong with it."""
    values = [each.numbers for each in proposals if each.numbers and not cues.QUESTION(each)]
    return has_value(ruling) and any(each.isdisjoint(terms_of(ruling[1:] or ruling)) for each in values)


def _is_change_of_mind(exchange: Exchange, proposals: list[Sentence], outcome: Outcome) -> bool:
    """Whether a "no" is meant for what had been settled, and not for the model's latest idea."""
    if not outcome.pieces:
        return False
    is_summed_up = outcome.pieces[-1].source is Source.RECAP
    if not exchange.reverses:
        return exchange.objects and (is_summed_up or not exchange.before)
    said, settled = terms_of(exchange.firm), terms_of(outcome.standing)
    ideas = [each for each in proposals if len(each.terms - settled) > len(each.terms) / 2]
    return not ideas or len(said & settled) > len(said & terms_of(ideas))


def _take_recap(outcome: Outcome, exchange: Exchange) -> None:
    """It takes the place of an earlier recap of the same points."""
    recap, terms = exchange.recap, terms_of(exchange.recap)
    outcome.pieces = [
        piece
        for piece in outcome.pieces
        if not any(piece.sentence.text in each.text for each in recap)
        and (piece.source is not Source.RECAP or not piece.sentence.is_mostly_in(terms))
    ]
    outcome.add(recap, Source.RECAP, exchange)


def _accepted(exchange: Exchange, proposals: list[Sentence]) -> list[Sentence]:
    if exchange.picked:
        return exchange.picked
    if advised := [each for each in proposals if cues.ADVICE(each)]:
        # Its reason often has a sentence of its own.
        start = next(at for at, each in enumerate(exchange.before) if advised[-1].text in each.text)
        reasons = [each for each in exchange.before[start + 1 : start + 2] if each.line == advised[-1].line]
        return [advised[-1], *filter(is_firm, reasons)]
    if len(exchange.before) <= _SHORT_REPLY:  # all of it is agreed to, however it was put
        told = (each for each in exchange.before if each not in exchange.offers)
        proposals = [*(s for s in map(without_opener, told) if is_firm(s) and s.weight > 3), *proposals]
    if len(exchange.before) > LONG_REPLY:  # it reports on work, and only its end waits for an answer
        last_line = exchange.before[-1].line
        proposals = [each for each in proposals if each.line == last_line and cues.PROPOSAL(each)]
    return [each for each in proposals if not cues.CHORE(each)][-2:]


def _refused(exchange: Exchange, proposals: list[Sentence]) -> list[Sentence]:
    objection = terms_of(exchange.firm)
    ranked = sorted(
        proposals,
        key=lambda each: (bool(each.numbers) == has_value(exchange.firm), len(each.terms & objection)),
    )
    return ranked[-1:]
