"""Follows a discussion round by round, keeping the pieces that still stand and those that were turned down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from teamlore.services.ingest.distilling.statements import cues, forms
from teamlore.services.ingest.distilling.statements.claims import is_firm, sort_of, without_opener
from teamlore.services.ingest.distilling.statements.discussions import Discussion, recap_in
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_CONSTRAINT, STATEMENT_TYPE_DECISION

_SHORT_ANSWER = 4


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
    refused: list[Sentence] = field(default_factory=list)  # proposals
    withdrawn: list[Sentence] = field(default_factory=list)  # what stood for a while

    def add(self, sentences: Sequence[Sentence], source: Source, exchange: Exchange) -> None:
        self.pieces += (Piece(each, source, exchange) for each in sentences)


def follow(discussion: Discussion) -> Outcome:
    outcome, opening = Outcome(), discussion.opening
    if not any(map(cues.CHANGE, opening.said)):  # or else its rules are the old ones
        laid_down = (STATEMENT_TYPE_CONSTRAINT, STATEMENT_TYPE_DECISION)
        outcome.add([each for each in opening.firm if sort_of(each) in laid_down], Source.RULING, opening)
    for exchange, following in zip(discussion.rounds, [*discussion.rounds[1:], None], strict=False):
        if exchange in discussion.rulings:
            _take_ruling(outcome, exchange)
        if recap := recap_in(exchange):
            _take_recap(outcome, recap, exchange)
        elif exchange in discussion.rulings:
            outcome.add([*_restatement(exchange, following)], Source.RESTATED, exchange)
    return outcome


def on_topic(exchange: Exchange) -> list[Sentence]:
    return [each for each in exchange.firm if not any(cues.ASIDE(s) and each.text in s.text for s in exchange.said)]


def _take_ruling(outcome: Outcome, exchange: Exchange) -> None:
    ruling, offers = on_topic(exchange), [without_opener(each) for each in exchange.offers]
    if exchange.assents and not exchange.reverses:
        outcome.add(_accepted(exchange, offers), Source.ACCEPTED, exchange)
    if exchange.reverses or (exchange.objects and (exchange.assents or not offers)):
        _withdraw(outcome, exchange)
    else:
        _withdraw_other_values(outcome, ruling)
    if exchange.objects and not exchange.assents:
        outcome.refused += _refused(exchange, offers or [each for each in exchange.before if len(exchange.before) < 3])
    outcome.add(ruling, Source.RULING, exchange)


def _take_recap(outcome: Outcome, recap: list[Sentence], exchange: Exchange) -> None:
    terms, said = terms_of(recap), {each.text for each in recap}
    outcome.pieces = [
        piece
        for piece in outcome.pieces
        if not any(piece.sentence.text in text for text in said)
        and (piece.source is not Source.RECAP or len(piece.sentence.terms & terms) < len(piece.sentence.terms) / 2)
    ]
    outcome.add(recap, Source.RECAP, exchange)


def _accepted(exchange: Exchange, offers: list[Sentence]) -> list[Sentence]:
    proposals = [each for each in offers if cues.PROPOSAL(each) and not cues.RECALLED(each)]
    if advised := [each for each in proposals if cues.ADVICE(each)]:
        # Its reason often has a sentence of its own.
        start = next(at for at, each in enumerate(exchange.before) if advised[-1].text in each.text)
        reasons = [each for each in exchange.before[start + 1 : start + 2] if each.line == advised[-1].line]
        return [advised[-1], *filter(is_firm, reasons)]
    # "Yes" to a choice between two says nothing.
    return [each for each in proposals if not (cues.QUESTION(each) and cues.CHOICE(each))][-2:]


def _restatement(exchange: Exchange, following: Exchange | None) -> Iterator[Sentence]:
    """What a model adds of its own is a proposal, which the next round judges."""
    known = terms_of(exchange.said)
    context = known | terms_of(exchange.offers)
    for sentence in map(without_opener, exchange.after):
        if not is_firm(sentence) or cues.CONCESSION(sentence) or sentence.plain.endswith((":", "：")):
            continue
        if following and (following.objects or not following.assents):
            is_faithful = len(sentence.terms & context) >= len(sentence.terms) / 2
            if not is_faithful or cues.PROPOSAL(sentence) or not sentence.numbers <= known:
                continue
        if sentence.terms & (known or context) and sentence.weight >= 2 and not cues.ANNOUNCEMENT(sentence):
            yield sentence


def _withdraw(outcome: Outcome, exchange: Exchange) -> None:
    """Takes out the clauses that a change of mind is about, or else all that the round before it settled."""
    said = terms_of(exchange.firm)
    has_value = any(each.numbers for each in exchange.firm)
    words = {term for term in said | terms_of(exchange.after[:1]) if not term[0].isdigit()}
    clauses = [clause for piece in outcome.pieces for clause in piece.sentence.clauses()]
    if has_value and any(each.numbers for each in clauses):
        clauses = [each for each in clauses if each.numbers]
    best = max((len(each.terms & words) for each in clauses), default=0)
    if best:
        gone = [each for each in clauses if len(each.terms & words) > best / 2]
    else:
        latest = [piece.sentence.turn.id for piece in outcome.pieces if piece.exchange is outcome.pieces[-1].exchange]
        gone = [each for each in clauses if each.turn.id in latest]
    _take_out(outcome, gone, said)


def _withdraw_other_values(outcome: Outcome, ruling: list[Sentence]) -> None:
    """The same words with another number are a change of mind too."""
    new = [clause for sentence in ruling for clause in sentence.clauses() if clause.numbers]
    old = [clause for piece in outcome.pieces for clause in piece.sentence.clauses()] if new else []
    gone = [each for each in old if each.numbers and any(_differ_in_value(each, other) for other in new)]
    _take_out(outcome, gone, terms_of(ruling))


def _differ_in_value(one: Sentence, other: Sentence) -> bool:
    words, others = one.terms - one.numbers, other.terms - other.numbers
    return one.numbers.isdisjoint(other.numbers) and len(words & others) > 0.6 * max(len(words), len(others))


def _take_out(outcome: Outcome, gone: list[Sentence], kept_terms: frozenset[str]) -> None:
    """With them goes whatever repeats their values, and the reasons that were given for them."""
    if not gone:
        return
    texts = {each.text for each in gone}
    values = frozenset[str]().union(*(each.numbers for each in gone)) - kept_terms
    pieces, outcome.pieces = outcome.pieces, []
    for piece in pieces:
        clauses = piece.sentence.clauses()
        left = [each for each in clauses if each.text not in texts and not each.numbers & values]
        if len(left) == len(clauses):
            outcome.pieces.append(piece)
            continue
        if piece.source is not Source.RESTATED:
            outcome.withdrawn += [each for each in clauses if each.text in texts][:1]
        apart = [each for each in left if each.weight >= 2 and not (forms.DEPENDENT(each) or cues.REASON(each))]
        outcome.add(apart, piece.source, piece.exchange)


def _refused(exchange: Exchange, offers: list[Sentence]) -> list[Sentence]:
    """The clauses of a proposal that an objection is about."""
    objection = terms_of(exchange.firm)
    proposals = [each for each in offers if not (cues.QUESTION(each) and cues.CHOICE(each))]
    scored = [(len(each.terms & objection), at, each) for at, each in enumerate(proposals)]
    return [max(scored)[2]] if scored else []
