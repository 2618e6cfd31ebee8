"""Finds the runs of exchanges in which a person and a model work something out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import sort_of, without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work

_MOST_ROUNDS, _MOST_QUESTIONS, _LONGEST_RECAP = 30, 2, 12
_STEERING, _BRIEF = 6, 12  # words that mean something
_MOST_CHAT = 1 / 3  # of what the person says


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
                    if (each.line == first.line or each.label or each.lead)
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
        return bool(exchange.offers or discussion.rulings or exchange.picked)
    if not exchange.firm or cues.CHORE(exchange.firm[0]):
        return False
    if sort_of(exchange.firm[0]) and not any(map(cues.is_choice, exchange.offers)):
        if shared < 2 or (not discussion.rulings and all(map(sort_of, discussion.opening.firm))):
            return False  # it stands by itself
    if any(map(cues.QUESTION, exchange.offers)):
        return True
    if discussion.exchanges[-1].has_worked:
        return shared > 1 and bool(exchange.offers)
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
    return bool(exchange.said) and (is_related or bool(discussion.rulings and exchange.offers)) and (
        exchange.asks or not exchange.firm
    )


def _is_settled(discussion: Discussion) -> bool:
    rulings = discussion.rulings
    if not rulings or not any(is_about_work(s) for each in discussion.exchanges for s in each.said + each.before):
        return False
    if any(map(recap_in, discussion.rounds)):
        return True
    if any(map(_takes_advice, rulings)):
        return True
    points = [each for each in rulings if each.firm]
    if not points or _is_chat(discussion):
        return False
    if len(rulings) == 1 and len(points[0].firm) <= 2 and sort_of(points[0].firm[0]):
        return False  # it needs nothing from the discussion
    if any(map(sort_of, discussion.opening.firm)) and (points[0].reverses or _contradicts(points[0])):
        return True
    # Steering a piece of work is no decision. One has a reason, a value or the form of a rule.
    grounded = [each for each in points if any(_has_ground(sentence, each) for sentence in each.firm)]
    in_talk = [each for each in points if each.was_consulted and not (each.has_worked or each.assents)]
    if len(points) > 1:
        is_contested = any(each.reverses or (each.objects and each.before) for each in rulings)
        return len(in_talk) > 1 or bool(grounded and (is_contested or any(each.was_consulted for each in points)))
    point = points[0]
    if grounded:
        return point.was_consulted and (point.objects or point.is_restated)
    return bool(in_talk) and point.is_restated and sum(each.weight for each in point.firm) > _STEERING


def _contradicts(exchange: Exchange) -> bool:
    """One person another, with no model in between."""
    return exchange.objects and not exchange.before


def _is_chat(discussion: Discussion) -> bool:
    said = [without_opener(s) if each.reverses else s for each in discussion.rounds for s in each.said]
    loose = (cues.MUSING, cues.HEDGE, cues.COURTESY, cues.QUESTION)
    chat = sum(each.weight for each in said if any(cue(each) for cue in loose))
    most = _MOST_CHAT * sum(each.weight for each in said)
    if any(map(cues.MUSING, discussion.opening.said)):
        most /= 3
    return chat > max(most, _STEERING)


def _takes_advice(exchange: Exchange) -> bool:
    if exchange.objects or sum(each.weight for each in exchange.said) > _BRIEF:
        return False
    if exchange.picked:
        return any(map(cues.REASON, exchange.said)) or any(map(cues.OPTIONS, exchange.before))
    return exchange.adopts and any(cues.ADVICE(each) and each.weight >= 3 for each in exchange.offers)


def _has_ground(sentence: Sentence, exchange: Exchange) -> bool:
    if cues.REASON(sentence) or cues.CONSEQUENCE(sentence):
        return True
    if exchange.has_worked or (exchange.assents and not exchange.objects):
        return False
    return bool(sentence.numbers or sort_of(sentence) or cues.RULING(sentence))
