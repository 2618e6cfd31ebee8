"""What a turn still has to say once its atoms are given, and whether it would mislead beside them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from teamlore.services.retrieval.discussions import announces, proposes, sentences_of
from teamlore.services.retrieval.layers.lineage import Lineage
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.stating import is_question
from teamlore.terms import telling_terms
from teamlore.v1.asset_pb2 import STATE_SUPERSEDED, TURN_ROLE_USER, Asset

_GAP = "[…]"
CODE_BLOCK = re.compile(r"```[^`]*+```")
_HEADING = re.compile(r"#{1,6} .*|.*[:：]\**")
_LEAST_NEW = 0.5  # of a sentence's words. With fewer it rewords its atom, or is what that one corrected
# Of a replaced rule's words, what a turn needs to be about it: in the rule's own conversation, and elsewhere.
_FEWEST_SHARED, _RESTATED = 2, 0.75


class Replaced(NamedTuple):
    atom: Asset
    words: frozenset[str]
    thread_id: int
    until: int  # when its successor was said, or else when it was


def replaced_rules(lineage: Lineage) -> list[Replaced]:
    rules = []
    for atom in lineage.replaced():
        successor, place = lineage.successor(atom), lineage.places.get(atom.id)
        until = said_at(successor) if successor else said_at(atom) + 1
        rules.append(Replaced(atom, telling_terms(atom.text), place.thread_id if place else 0, until))
    return rules


def replaced_in(turn: Match, lineage: Lineage, rules: Sequence[Replaced]) -> list[Asset]:
    """The superseded atoms whose rule it gives. No distiller links every turn that mentions a rule."""
    atoms = lineage.atoms_of(turn.asset)
    if linked := [atom for atom in atoms if atom.state == STATE_SUPERSEDED]:
        return linked
    words, thread_id = telling_terms(turn.text), lineage.places[turn.asset.id].thread_id

    def is_given(rule: Replaced) -> bool:
        shared = len(words & rule.words)
        is_beside = thread_id == rule.thread_id
        return shared >= _FEWEST_SHARED and (is_beside or shared >= _RESTATED * len(rule.words))

    successors = {rule.atom.successor for rule in rules}
    if not successors.isdisjoint(atom.id for atom in atoms):
        return []  # it is part of the change
    return [rule.atom for rule in rules if said_at(turn.asset) < rule.until and is_given(rule)]


def is_settled(turn: Asset, atom: Asset) -> bool:
    """Whether the atom stands for all of it, as for a proposal that was turned down."""
    sources, statement = [quote.source for quote in atom.statement.quotes], atom.statement
    is_overruled = statement.rejected and turn.turn.role != TURN_ROLE_USER and sources[-1:] != [turn.id]
    return turn.id in atom.provenance.derived_from and bool(turn.id not in sources or is_overruled)


def quotes_of(turn: Asset, atoms: Iterable[Asset]) -> list[str]:
    return [quote.text for atom in atoms for quote in atom.statement.quotes if quote.source == turn.id]


def remainder(turn: Match, atoms: Sequence[Asset]) -> Match | None:
    """Its sentences that none of its atoms has."""
    if not atoms:
        return turn
    asset, quotes = turn.asset, quotes_of(turn.asset, atoms)
    is_call = turn.start >= len(asset.text)
    if is_call or all(is_settled(asset, atom) for atom in atoms):
        return None
    said = words_of([*quotes, *(text for atom in atoms for text in (atom.text, *atom.statement.rejected))])

    def is_left(sentence: str) -> bool:
        words = telling_terms(sentence)
        is_aside = is_question(sentence) or (
            asset.turn.role != TURN_ROLE_USER and (announces(sentence) or proposes(sentence))
        )
        return len(words - said) > _LEAST_NEW * len(words) and not (is_aside or _HEADING.fullmatch(sentence))

    parts: list[str] = []
    for sentence in filter(None, map(str.strip, sentences_of(CODE_BLOCK.sub("\n", turn.text)))):
        part = sentence if is_left(sentence) else _GAP
        if parts[-1:] != [part]:
            parts.append(part)
    return replace(turn, text=" ".join(parts), is_abridged=True) if set(parts) - {_GAP} else None


def words_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset[str]().union(*map(telling_terms, texts))


def said_at(asset: Asset) -> int:
    return asset.provenance.said_time.ToMicroseconds()
