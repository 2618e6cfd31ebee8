"""Writes one compact atom of what a discussion settled."""

from collections import Counter

from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements import cues
from teamlore.services.ingest.distilling.statements.discussions import Discussion
from teamlore.services.ingest.distilling.statements.findings import joined, paths_in, quotes_of, reason_in, title_of
from teamlore.services.ingest.distilling.statements.pieces import Outcome, Piece, Source, follow
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.token_count import count_tokens
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION, Statement

# In tokens: the rule with its reasons, what a long recap leaves for reasons, and the options turned down.
_ROOM, _LEAST_FOR_REASONS, _ROOM_FOR_REJECTED = 210, 50, 50
_ROOM_WITHOUT_RECAP = 330


def decision_of(discussion: Discussion) -> Finding | None:
    outcome = follow(discussion)
    recap = [piece.sentence for piece in outcome.pieces if piece.source is Source.RECAP]
    rule = [*recap, *(_beside_recap(outcome, recap) if recap else _from_pieces(outcome))]
    if sum(each.weight for each in rule) < 3:
        return None
    rejected = _rejected(outcome, recap or rule)
    text, options = joined(rule), [each.shown.rstrip(".。") for each in rejected]
    if options:
        is_chinese = any(each.is_chinese for each in rule)
        marked = [f"“{each}”" if is_chinese else f'"{each}"' for each in options]
        text += f"\n已否决：{'；'.join(marked)}" if is_chinese else f"\nTurned down: {'; '.join(marked)}"
    reasons = [reason_in(each) for each in rule] + [each.shown for each in rule if cues.CONSEQUENCE(each)]
    opening, exchanges = discussion.opening, discussion.exchanges
    statement = Statement(
        type=STATEMENT_TYPE_DECISION,
        quotes=quotes_of([*rule, *rejected]),
        reason=next(filter(None, reasons), ""),
        rejected=options,
        paths=paths_in([*opening.said, *rule, *opening.after]),
    )
    quoted = {quote.source for quote in statement.quotes}
    turns = [turn for each in exchanges for turn in (each.turn, *each.replies) if turn.text]
    return Finding(
        text,
        statement,
        title=title_of(opening.said),
        covers=[turn.id for turn in turns if turn.id not in quoted],
        amends=any(map(cues.CHANGE, [*opening.said, *recap])),
    )


def _beside_recap(outcome: Outcome, recap: list[Sentence]) -> list[Sentence]:
    """What the person said after it, and their reasons, which a recap tends to leave out."""
    terms = terms_of(recap)
    last = max(at for at, piece in enumerate(outcome.pieces) if piece.source is Source.RECAP)
    later = _from_pieces(Outcome(outcome.pieces[last + 1 :]), terms)
    rulings = [piece for piece in outcome.pieces[:last] if piece.source is Source.RULING]
    shared = Counter[object]()
    for piece in rulings:
        shared[piece.exchange] += len(piece.sentence.terms & terms)
    earlier = [
        piece.sentence
        for piece in rulings
        if shared[piece.exchange] >= 2
        and piece.sentence.numbers <= terms
        and len(piece.sentence.terms - terms) >= 3
        and piece.sentence.terms & terms
    ]
    room = max(_ROOM - count_tokens(joined([*recap, *later])), _LEAST_FOR_REASONS)
    chosen = []
    for sentence in sorted(earlier, key=lambda each: not (cues.REASON(each) or cues.CONSEQUENCE(each))):
        if (size := count_tokens(sentence.shown)) <= room:
            chosen.append(sentence)
            room -= size
    return [*later, *(each for each in earlier if each in chosen)]


def _from_pieces(outcome: Outcome, known: frozenset[str] = frozenset()) -> list[Sentence]:
    """The fewest words that have every point. A word counts for more the more sides have used it."""
    pieces = outcome.pieces
    worth = Counter[str]()
    for source, weight in ((Source.RULING, 2), (Source.ACCEPTED, 1), (Source.RESTATED, 1)):
        worth.update(dict.fromkeys(terms_of(p.sentence for p in pieces if p.source is source) - known, weight))
    sizes = {piece: count_tokens(piece.sentence.shown) for piece in pieces}
    chosen: set[Piece] = set()
    room = _ROOM_WITHOUT_RECAP

    def gain(piece: Piece) -> float:
        return sum(worth[term] for term in piece.sentence.terms) / (sizes[piece] + 10)

    while fitting := [each for each in pieces if each not in chosen and sizes[each] <= room and _adds(each, worth)]:
        chosen.add(best := max(fitting, key=gain))
        room -= sizes[best]
        for term in best.sentence.terms:
            del worth[term]
        if best.source is Source.RESTATED and sum(sizes[each] for each in chosen) > _ROOM:
            pieces = [each for each in pieces if each.source is not Source.RESTATED or each in chosen]
    return [piece.sentence for piece in pieces if piece in chosen]


def _adds(piece: Piece, worth: Counter[str]) -> bool:
    new = [term for term in piece.sentence.terms if worth[term]]
    return len(new) >= (1 if piece.source is Source.RULING else 2) and len(new) >= len(piece.sentence.terms) / 4


def _rejected(outcome: Outcome, rule: list[Sentence]) -> list[Sentence]:
    """Of each proposal only the clause that the rule has least of, since the rest may have been taken."""
    terms, room, options = terms_of(rule), _ROOM_FOR_REJECTED, []
    for sentence in [*outcome.withdrawn, *outcome.refused]:
        option = sentence
        if option.terms - terms and (size := count_tokens(option.shown)) <= room:
            options.append(option)
            room -= size
    return options
