"""Finds, through the index, the few passages that a statement could disagree with."""

from dataclasses import replace
from typing import NamedTuple

from teamlore.claims.reading import Claim
from teamlore.claims.tokens import FLAG
from teamlore.services.retrieval.index.base import Filter, SearchIndex
from teamlore.terms import is_minor, is_unspaced, terms
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_SKILL, KIND_WIKI

# Pages are searched apart, because short notes would always outscore them.
PASSAGES_BY_KINDS = {frozenset([KIND_ATOM]): 8, frozenset([KIND_SKILL, KIND_WIKI]): 4}
KINDS = frozenset().union(*PASSAGES_BY_KINDS)
MOST_TERMS = 12


class Neighbour(NamedTuple):
    version_id: int
    start: int
    end: int


async def neighbours(index: SearchIndex, text: str, claim: Claim, where: Filter) -> list[Neighbour]:
    weights = dict.fromkeys(_subject_terms(text, claim)[:MOST_TERMS], 1.0)
    found: list[Neighbour] = []
    for kinds, limit in PASSAGES_BY_KINDS.items():
        rows = (await index.by_keywords(weights, replace(where, kinds=kinds), limit)).rows
        found += map(Neighbour, *(rows[name].tolist() for name in Neighbour._fields))
    return found


def _subject_terms(text: str, claim: Claim) -> list[str]:
    """Without the values, which would find those that agree."""
    statement = list(text[claim.start : claim.end])
    for token in (each for sort, of_sort in claim.values.items() if sort != FLAG for each in of_sort):
        statement[token.start - claim.start : token.end - claim.start] = " " * (token.end - token.start)
    found = terms("".join(statement))
    return [term for term in found if not is_minor(term) and not (is_unspaced(term) and len(term) == 1)]
