"""Finds where someone says again what was settled: in a recap, or in a model's own wording of a ruling."""

from collections.abc import Sequence

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import is_firm, without_opener
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of, weight_of

LONG_REPLY = 8  # sentences; such a reply reports on work
_LONGEST_RECAP, _MOST_WORDINGS, _MOST_READ = 12, 3, 40
_LEAST_WORDS = 4
_READ_BACK = cues.Cue("^so, ^that makes, ^也就是")  # it may work a value out: "Double it." "So 14 days."


def recap_in(words: Sequence[Sentence]) -> list[Sentence]:
    """The last one, with the rest of its paragraph or its list."""
    for index in reversed(range(len(words))):
        if cues.RECAP(words[index]) or _is_under_heading(words, index):
            recap = [each for each in words[index : index + _LONGEST_RECAP] if _belongs(each, words[index])]
            if weight_of(recap) >= _LEAST_WORDS:
                return recap
    return []


def wordings_in(
    reply: Sequence[Sentence], ruling: Sequence[Sentence], agreed: frozenset[str], *, may_add: bool
) -> list[Sentence]:
    """The reply's best few. `agreed` has the terms so far; `may_add` says that nobody took issue with it."""
    said = terms_of(ruling)
    is_read_back = bool(reply) and _READ_BACK(reply[0])

    def is_wording(sentence: Sentence) -> bool:
        is_narration = cues.ANNOUNCEMENT(sentence) and len(reply) > LONG_REPLY
        if is_narration or sentence.weight < 2 or sentence.label.isalpha() or sentence.introduces:
            return False
        if not is_firm(sentence) or cues.CONCESSION(sentence) or cues.ASIDE(sentence):
            return False
        if may_add or (is_read_back and sentence.text in reply[0].text and not cues.PROPOSAL(sentence)):
            return bool(sentence.terms & said) or len(sentence.terms & agreed) > 1
        is_faithful = sentence.is_mostly_in(agreed) and sentence.numbers <= agreed
        return is_faithful and bool(sentence.terms & said) and not cues.PROPOSAL(sentence)

    def merit(sentence: Sentence) -> float:
        values = bool(sentence.numbers & said) - len(sentence.numbers - agreed)
        form = 2 * cues.RULING(sentence) - cues.PROPOSAL(sentence) - 3 * sentence.label.isdigit()
        return len(sentence.terms & agreed) / 4 + values + form

    wordings = [*filter(is_wording, map(without_opener, reply[:_MOST_READ]))]
    best = sorted(wordings, key=merit)[-_MOST_WORDINGS:]
    return [each for each in wordings if each in best]


def _is_under_heading(words: Sequence[Sentence], index: int) -> bool:
    lead = words[index].lead
    if not lead or (index and lead in (words[index - 1].lead, words[index - 1].text)):
        return False
    return bool(cues.RECAP.find(f"{lead.strip('*')}:"))


def _belongs(sentence: Sentence, first: Sentence) -> bool:
    if sentence.turn is not first.turn or not (
        sentence.line == first.line or sentence.label or sentence.lead
    ):
        return False
    if cues.QUESTION(sentence) or cues.RECALLED(sentence):
        return False
    return sentence is first or not (cues.COURTESY(sentence) or cues.ANNOUNCEMENT(sentence))
