"""Tells a decision from the steering of a piece of work, and from thinking aloud."""

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import sort_of, without_opener
from teamlore.services.ingest.distilling.statements.discussions import Discussion
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.reversals import unchanged_parts
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work

_STEERING, _BRIEF = 6, 12  # words that mean something
_MOST_CHAT = 1 / 3  # of what the person says


def is_settled(discussion: Discussion) -> bool:
    opening, rulings = discussion.opening, discussion.rulings
    if not rulings and not opening.recap:
        return False
    spoken = (words for each in discussion.exchanges for words in each.said + each.before)
    if not any(map(is_about_work, spoken)):
        return False
    if has_opening_recap(discussion) or any(map(_takes_advice, rulings)):
        return True
    if any(each.takes_a_value for each in rulings) or (rulings and any(e.recap for e in discussion.rounds)):
        return True
    points = [each for each in rulings if each.firm]
    if not points or _is_chat(discussion):
        return False
    first = points[0]
    if not first.has_worked and any(unchanged_parts(offer, first.firm) for offer in first.offers):
        return True  # one value of a proposal is changed, and the rest is taken
    if len(rulings) == 1 and len(first.firm) <= 2 and sort_of(first.firm[0]):
        # It needs nothing from the discussion, unless the rest of it gives a value.
        return first.was_consulted and first.is_restated and any(each.numbers for each in first.firm[1:])
    if any(map(cues.AGENDA, opening.said)) and any(each.is_restated for each in points):
        return True
    if any(map(sort_of, opening.firm)) and (first.reverses or (first.objects and not first.before)):
        return True  # one statement takes another's place
    grounded = [each for each in points if any(_has_ground(sentence, each) for sentence in each.firm)]
    overruling = [each for each in points if each.was_consulted and not (each.has_worked or each.assents)]
    if len(points) > 1:
        is_debated = any(each.reverses or each.objects or each.was_consulted for each in rulings)
        return len(overruling) > 1 or (bool(grounded) and is_debated)
    if grounded:
        return first.was_consulted and (first.objects or first.is_restated)
    is_talked_over = first.was_consulted and not first.has_worked and weight_of(first.firm) > _STEERING
    return is_talked_over and (first.is_restated or any(map(cues.AMENDMENT, opening.said)))


def has_opening_recap(discussion: Discussion) -> bool:
    """Whether the first exchange sums up a decision: the person's own, or one that they then accept."""
    opening = discussion.opening
    if not opening.recap or (opening.asks and not discussion.rulings):
        return False
    is_accepted = any(each.assents and each.said for each in discussion.rulings[:1])
    is_their_own = opening.recap[0].is_mostly_in(terms_of(opening.firm))
    return is_accepted or is_their_own or any(map(cues.AMENDMENT, opening.said))


def _is_chat(discussion: Discussion) -> bool:
    # "Hmm" before a change of mind is no musing.
    said = [without_opener(s) if each.reverses else s for each in discussion.rounds for s in each.said]
    loose = (cues.MUSING, cues.HEDGE, cues.COURTESY, cues.QUESTION)
    most = _MOST_CHAT * weight_of(said)
    if any(map(cues.MUSING, discussion.opening.said)):
        most /= 3
    return weight_of(each for each in said if any(cue(each) for cue in loose)) > max(most, _STEERING)


def _takes_advice(exchange: Exchange) -> bool:
    if exchange.objects or weight_of(exchange.said) > _BRIEF:
        return False
    if exchange.picked:
        return any(map(cues.REASON, exchange.said)) or any(map(cues.OPTIONS, exchange.before))
    return exchange.adopts and any(cues.ADVICE(each) and each.weight >= 3 for each in exchange.offers)


def _has_ground(sentence: Sentence, exchange: Exchange) -> bool:
    """A reason always is one. A value or the form of a rule is, unless it only directs the work at hand."""
    if cues.is_reason(sentence):
        return True
    refuses_advice = exchange.objects and any(map(cues.ADVICE, exchange.offers))
    if (exchange.has_worked and not refuses_advice) or (exchange.assents and not exchange.objects):
        return False
    return bool(sentence.numbers or sort_of(sentence) or cues.RULING(sentence))
