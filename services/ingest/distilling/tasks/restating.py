"""Whether a memory states what a person had to say. It goes by words, so that anyone can check it."""

import re
from typing import NamedTuple

from teamlore.services.ingest.distilling.tasks import prompts
from teamlore.services.ingest.distilling.tasks.complaints import without_complaint
from teamlore.terms import is_unspaced, telling_terms

_CLAUSE_END = re.compile(r"[,;:()—]|\s-\s|\b(?=(?:but|not|never|instead of|rather than)\b)|(?=而不是)")
_DENIAL = re.compile(r"\b(?:not|never|no|instead of|rather than|avoid|stop)\b|n't\b|不|别|禁止|勿")
# They say where a rule holds or how firmly, which people word freely.
_FRAMING = telling_terms(
    "repo repository project codebase team remember rule 项目 仓库 团队 这里 这边 一直 记住 而是 不别禁止勿"
)
_FEWEST_SHARED = 2  # words, or twice as many Chinese characters
_MOST_OF_IT = 0.8


class _Claim(NamedTuple):
    affirmed: frozenset[str]
    denied: frozenset[str]

    @property
    def words(self) -> frozenset[str]:
        return self.affirmed | self.denied


def stating_sentence(memory: str, said: str) -> str:
    """The sentence of the memory that does, if any."""
    claims = [_claim(each) for each in prompts.sentences(without_complaint(said)) if not each.endswith("?")]
    for sentence in prompts.sentences(memory):
        stated = _claim(prompts.plain(sentence))
        if any(_agree(claim, stated) for claim in claims):
            return sentence
    return ""


def _claim(sentence: str) -> _Claim:
    affirmed: set[str] = set()
    denied: set[str] = set()
    for clause in _CLAUSE_END.split(sentence):
        denial = _DENIAL.search(clause)
        at = denial.start() if denial else len(clause)
        affirmed |= _words(clause[:at])
        denied |= _words(clause[at:])
    # Both halves of "don't use A, use B" have the verb.
    return _Claim(frozenset(affirmed), frozenset(denied - affirmed))


def _words(text: str) -> set[str]:
    return {term for term in telling_terms(text) - _FRAMING if len(term) == 1 or not is_unspaced(term)}


def _agree(said: _Claim, stated: _Claim) -> bool:
    shared = said.words & stated.words
    if sum(0.5 if is_unspaced(word) else 1 for word in shared) < _FEWEST_SHARED:
        return False
    if said.affirmed & stated.denied or said.denied & stated.affirmed:
        return False
    # Where each has words of its own, one may have put Thursday in the place of Tuesday.
    ours, theirs = said.affirmed - stated.words, stated.affirmed - said.words
    is_all_denied = not said.affirmed and not said.denied <= stated.words
    if (ours and theirs) or is_all_denied:
        return False
    return not ours or len(shared) >= _MOST_OF_IT * min(len(said.words), len(stated.words)) >= len(ours) / 2
