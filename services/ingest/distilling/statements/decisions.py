"""Writes one compact atom of what a discussion settled."""

from collections import Counter
from itertools import groupby, zip_longest

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.discussions import Discussion
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import (
    fitting,
    joined,
    laid_out,
    paths_in,
    quotes_of,
    reason_in,
    title_of,
)
from teamlore.services.ingest.distilling.statements.pieces import Outcome, Piece, Source, follow
from teamlore.services.ingest.distilling.statements.rejections import rejected_in, turned_down
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of, weight_of
from teamlore.services.ingest.distilling.statements.settling import is_settled
from teamlore.token_count import count_tokens
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION, Statement

# In tokens.
_ROOM = 210  # for the rule with its reasons
_LEAST_FOR_REASONS = 50  # beside a long recap
_ROOM_FOR_A_ROUND = 50  # where many rounds have no recap
_MOST = 400
_SHORT_REMARK = 5  # terms


def decision_of(discussion: Discussion) -> Finding | None:
    if not is_settled(discussion):
        return None
    outcome = follow(discussion)
    recap = fitting([piece.sentence for piece in outcome.pieces if piece.source is Source.RECAP], _MOST)
    rule = [*recap, *_beside_recap(outcome, recap)] if recap else _from_pieces(outcome.pieces)
    rejected = rejected_in(outcome, recap or rule)
    if weight_of(rule) < (1 if rejected else 2):
        return None
    reasons = [*map(reason_in, rule), *(each.shown for each in rule if cues.CONSEQUENCE(each))]
    opening = discussion.opening
    statement = Statement(
        type=STATEMENT_TYPE_DECISION,
        quotes=quotes_of(rule),
        reason=next(filter(None, reasons), ""),
        rejected=rejected,
        paths=paths_in([*opening.said, *rule, *opening.after]),
    )
    return Finding(
        laid_out(rule) + turned_down(rejected, is_chinese=any(each.is_chinese for each in rule)),
        statement,
        title=title_of(s for s in opening.said if not _is_used(s, [*rule, *outcome.withdrawn])),
        covers=_covered(discussion, outcome, rule),
        amends=any(map(cues.AMENDMENT, [*opening.said, *recap])),
    )


def _is_used(sentence: Sentence, parts: list[Sentence]) -> bool:
    return any(part.turn is sentence.turn and part.text in sentence.text for part in parts)


def _beside_recap(outcome: Outcome, recap: list[Sentence]) -> list[Sentence]:
    """What was said after it, and the person's reasons, which a recap tends to leave out."""
    pieces, terms = outcome.pieces, terms_of(recap)
    values = terms | terms_of(proposal for proposal, _ in outcome.refused)
    last = max(at for at, piece in enumerate(pieces) if piece.source is Source.RECAP)
    later = _from_pieces([each for each in pieces[last + 1 :] if not _only_agrees(each.exchange)], terms)

    def adds_to_it(piece: Piece) -> bool:
        sentence = piece.sentence
        if piece.source is not Source.RULING or len(terms_of(piece.exchange.firm) & terms) < 2:
            return False
        if sentence.numbers - values or len(sentence.terms - terms) < 2:
            return False  # a value that the recap lacks may have been given up
        return cues.is_reason(sentence) or len(sentence.terms & terms) >= min(2, sentence.weight / 5)

    earlier = [piece.sentence for piece in pieces[:last] if adds_to_it(piece)]
    ranked = sorted(earlier, key=lambda each: (not cues.is_reason(each), -len(each.terms & terms)))
    chosen = fitting(ranked, max(_ROOM - count_tokens(joined([*recap, *later])), _LEAST_FOR_REASONS))
    return [*later, *(each for each in earlier if each in chosen)]


def _only_agrees(exchange: Exchange) -> bool:
    return not exchange.firm or (exchange.adopts and len(exchange.firm) == 1 and not exchange.firm[0].numbers)


def _from_pieces(pieces: list[Piece], known: frozenset[str] = frozenset()) -> list[Sentence]:
    """The model's closing words, which name the subject, and every point that they lack."""
    rulings, accepted, restated = (
        [piece for piece in pieces if piece.source is source]
        for source in (Source.RULING, Source.ACCEPTED, Source.RESTATED)
    )
    closing = [piece for piece in restated if piece.exchange is restated[-1].exchange]
    rounds = len({piece.exchange for piece in rulings})
    chosen: set[Piece] = set()
    seen, room = set(known), min(max(_ROOM, _ROOM_FOR_A_ROUND * rounds), _MOST)
    for piece in dict.fromkeys([*closing, *_by_importance(rulings), *accepted, *restated]):
        sentence, is_ruling = piece.sentence, piece.source is Source.RULING
        is_new = len(sentence.terms - seen) >= len(sentence.terms) / (5 if is_ruling else 3)
        if (is_new or (is_ruling and sentence.numbers - seen)) and (
            size := count_tokens(sentence.shown)
        ) <= room:
            chosen.add(piece)
            seen |= sentence.terms
            room -= size
    # Closing words that touch every round are the rule, and lead.
    summed_up = terms_of(piece.sentence for piece in closing)
    leading = closing if all(terms_of(piece.exchange.said) & summed_up for piece in rulings) else []
    if leading:  # they say what a person's "A) it's when…" answered, which alone is a riddle
        chosen -= {piece for piece in rulings if piece.sentence.label.isalpha() and piece.exchange.offers}
    return [piece.sentence for piece in dict.fromkeys([*leading, *pieces]) if piece in chosen]


def _by_importance(rulings: list[Piece]) -> list[Piece]:
    """The best sentence of each round, then the second best. Words that recur mark the matter itself."""
    rounds = [list(pieces) for _, pieces in groupby(rulings, lambda piece: piece.exchange)]
    uses = Counter(
        term
        for first, *_ in rounds
        for term in terms_of(first.exchange.said) | terms_of(first.exchange.after)
    )

    def importance(piece: Piece) -> float:
        sentence = piece.sentence
        recurring = sum(uses[term] > 1 for term in sentence.terms)
        return recurring + 3 * cues.RULING(sentence) + bool(sentence.numbers) - len(sentence.terms) / 4

    ranked = [sorted(pieces, key=importance, reverse=True) for pieces in rounds]
    tiers = (sorted(filter(None, tier), key=importance, reverse=True) for tier in zip_longest(*ranked))
    return [piece for tier in tiers for piece in tier]


def _covered(discussion: Discussion, outcome: Outcome, rule: list[Sentence]) -> list[str]:
    """Not what the person said of other matters on the way, which is still to be found where it stands."""
    terms, quoted = terms_of(rule), {each.turn.id for each in rule}
    dropped = {each.turn.id for each in outcome.withdrawn}
    covered = []
    for exchange in discussion.exchanges:
        said = terms_of(exchange.said)
        is_aside = len(said) > _SHORT_REMARK and len(said & terms) < len(said) / 5
        if not is_aside or exchange is discussion.opening or exchange.turn.id in dropped:
            covered.append(exchange.turn.id)
        covered += (reply.id for reply in exchange.replies if reply.text and not reply.turn.tool_calls)
        covered += (offer.turn.id for offer in exchange.offers if exchange is not discussion.opening)
    return [each for each in dict.fromkeys(covered) if each not in quoted]
