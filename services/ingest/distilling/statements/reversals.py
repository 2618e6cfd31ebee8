"""Which of the things that were settled a change of mind is about."""

import re
from collections.abc import Sequence
from itertools import groupby

from teamlore import cues
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.words import stem

_SAME_WORDS = 0.6
_UNIT = re.compile(r"\d++(?:[.,:]\d++)*+ ?([a-z]++|[%\u4e00-\u9fff]|)")


def has_value(sentences: Sequence[Sentence]) -> bool:
    return any(each.numbers for each in sentences)


def taken_back(exchange: Exchange, standing: Sequence[Sentence]) -> list[Sentence]:
    """The clauses that it has most in common with, or else the latest. A number replaces a number."""
    clauses = _clauses(standing)
    if has_value(exchange.firm) and has_value(clauses):
        clauses = [each for each in clauses if each.numbers]
    words = terms_of([*exchange.firm, *exchange.after[:1]])
    if best := max((len(each.terms & words) for each in clauses), default=0):
        return [each for each in clauses if len(each.terms & words) > best / 2]
    latest = {each.turn.id for each in clauses[-1:]} | {each.turn.id for each in exchange.before}
    gone = [each for each in clauses if each.turn.id in latest]
    return [each for each in clauses if each in gone or each.terms & terms_of(gone)]


def taken_back_in_passing(exchange: Exchange, standing: Sequence[Sentence]) -> list[Sentence]:
    """By a new value after the answer to something else: "Six digits. Wait, make the daily cap 8"."""
    new = [each for each in _clauses([*filter(cues.REVERSAL, exchange.said[1:])]) if each.numbers]
    words, said = terms_of(new[:1]), terms_of(exchange.said)
    return [each for each in _clauses(standing) if each.numbers - said and each.terms & words - each.numbers]


def given_other_values(ruling: Sequence[Sentence], standing: Sequence[Sentence]) -> list[Sentence]:
    """The same words with another number are a change of mind too."""
    new = [each for each in _clauses(ruling) if each.numbers]
    old = [each for each in _clauses(standing) if each.numbers] if new else []
    said = terms_of(ruling)
    return [
        each
        for each in old
        if each.numbers.isdisjoint(said) and any(_are_alike(each, other) for other in new)
    ]


def unchanged_parts(proposal: Sentence, ruling: Sequence[Sentence]) -> list[Sentence]:
    """Of a proposal with several values, the rest, if it is plain which one the ruling changes."""
    parts, said = _clauses([proposal]), terms_of(ruling)
    units = {unit for each in ruling for unit in _units(each)}
    valued = [each for each in parts if each.numbers]
    changed = [each for each in valued if _units(each) & units or len(each.terms & said) > 1]
    changed = changed or [each for each in valued if each.terms & said]
    is_plain = len(valued) > len(changed) == 1 and has_value(ruling)
    return without(proposal, changed, frozenset())[0] if is_plain else []


def _units(sentence: Sentence) -> set[str]:
    """What follows each of its numbers, or "" for a bare one."""
    return {stem(unit) for unit in _UNIT.findall(sentence.text.lower())}


def is_revived(option: Sentence, terms: frozenset[str]) -> bool:
    return bool((option.numbers or option.terms) & terms)


def without(
    sentence: Sentence, gone: Sequence[Sentence], values: frozenset[str]
) -> tuple[list[Sentence], list[Sentence]]:
    """What is left of it, and what was removed. A reason goes with the clause that it was given for."""
    texts = {each.text for each in gone}
    spans = sentence.clauses()
    is_gone: list[bool] = []
    for clause in (sentence.part(*span) for span in spans):
        leans_back = forms.DEPENDENT(clause) or cues.is_reason(clause)
        is_gone.append(
            clause.text in texts or bool(clause.numbers & values) or (leans_back and is_gone[-1:] == [True])
        )
    if not any(is_gone):
        return [sentence], []
    left, removed = list[Sentence](), list[Sentence]()
    for goes, pairs in groupby(zip(is_gone, spans, strict=True), lambda pair: pair[0]):
        run = [span for _, span in pairs]
        part = sentence.part(run[0][0], run[-1][1])
        if goes or part.weight >= 2 or (part.numbers and part.weight > 1):
            (removed if goes else left).append(part)
    return left, removed


def _clauses(sentences: Sequence[Sentence]) -> list[Sentence]:
    return [sentence.part(*span) for sentence in sentences for span in sentence.clauses()]


def _are_alike(one: Sentence, other: Sentence) -> bool:
    words, others = one.terms - one.numbers, other.terms - other.numbers
    return len(words & others) > _SAME_WORDS * max(len(words), len(others), 2)
