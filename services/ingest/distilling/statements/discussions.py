"""Finds the runs of exchanges in which a person and a model work something out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from teamlore.services.ingest.distilling.statements import cues
from teamlore.services.ingest.distilling.statements.claims import is_firm, sort_of, without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work

_MOST_ROUNDS, _MOST_QUESTIONS, _LONGEST_RECAP = 30, 2, 12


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


def recap_in(exchange: Exchange) -> list[Sentence]:
    """Where either side sums up what was settled. The person's word comes first."""
    for words in (exchange.said, exchange.after):
        for index in reversed(range(len(words))):
            first = words[index]
            opens_section = not index or words[index - 1].lead != first.lead
            is_headed = opens_section and first.lead and cues.RECAP.find(f"{first.lead.strip('*')}:")
            if is_headed or (cues.RECAP(first) and not cues.RECALLED(first)):
                if index and cues.RECAP(words[index - 1]) and words[index - 1].text == first.lead:
                    continue
                rest = (each for each in words[index : index + _LONGEST_RECAP] if each.turn is first.turn)
                recap = [
                    each
                    for each in rest
                    if (each.line == first.line or each.is_item or each.lead)
                    and not (cues.QUESTION(each) or cues.COURTESY(each) or cues.RECALLED(each))
                    and (each is first or not cues.ANNOUNCEMENT(each))
                ]
                if sum(each.weight for each in recap) >= 4:
                    return recap
    return []


def find_discussions(exchanges: Sequence[Exchange]) -> Iterator[Discussion]:
    """Only those that came to a decision."""
    for discussion in _runs(exchanges):
        while discussion.rounds and discussion.rounds[-1] not in discussion.rulings:
            if recap_in(discussion.rounds[-1]):
                break
            discussion.rounds.pop()
        if _is_settled(discussion):
            yield discussion


def _runs(exchanges: Sequence[Exchange]) -> Iterator[Discussion]:
    current: Discussion | None = None
    for exchange in exchanges:
        if current and len(current.rounds) < _MOST_ROUNDS:
            is_summed_up = bool(current.rounds and recap_in(current.rounds[-1]))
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
        return bool(exchange.offers or discussion.rulings)
    if not exchange.firm:
        return False
    if any(sort_of(each) for each in exchange.firm[:1]) and shared < 2:
        return False  # it stands by itself
    if any(map(cues.QUESTION, exchange.offers)):
        return True
    is_talk = not any(reply.turn.tool_calls for reply in discussion.exchanges[-1].replies)
    return shared > (0 if is_talk else 1) and bool(exchange.offers or (discussion.rulings and is_talk))


def _goes_on(exchange: Exchange, discussion: Discussion) -> bool:
    """Whether it is a question or a remark on the way."""
    latest = discussion.rounds[-_MOST_QUESTIONS:]
    if len(latest) == _MOST_QUESTIONS and not any(each in discussion.rulings for each in latest):
        return False
    terms = terms_of(exchange.said)
    shared = terms & (discussion.terms | terms_of(exchange.before))
    is_related = len(terms) < 3 or len(shared) >= len(terms) / 3
    return bool(exchange.said) and (is_related or bool(discussion.rulings and exchange.offers)) and (
        exchange.asks or not exchange.firm
    )


def _is_settled(discussion: Discussion) -> bool:
    rulings = discussion.rulings
    if not rulings or not any(is_about_work(s) for each in discussion.exchanges for s in each.said + each.before):
        return False
    if any(map(recap_in, discussion.rounds)):
        return True
    if any(each.adopts and not each.objects and _was_advised(each) for each in rulings):
        return True
    points = [each for each in rulings if each.firm]
    if not points or sum(each.asks for each in discussion.rounds) > len(points):
        return False
    # Steering a piece of work is no decision. One has a reason or a value, or is laid down as a rule.
    grounds = sum(any(map(_has_ground, each.firm)) for each in points)
    is_contested = any(each.objects or each.reverses for each in rulings)
    if len(points) == 1:
        return bool(grounds and is_contested and points[0].offers)
    return grounds >= (1 if is_contested else 2) and any(each.offers or each.reverses for each in points)


def _was_advised(exchange: Exchange) -> bool:
    is_brief = sum(each.weight for each in exchange.said) <= 12
    return is_brief and any(cues.ADVICE(each) and each.weight >= 3 for each in exchange.offers)


def _has_ground(sentence: Sentence) -> bool:
    return bool(sentence.numbers or cues.REASON(sentence) or cues.CONSEQUENCE(sentence) or sort_of(sentence))
