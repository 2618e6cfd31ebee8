"""Gives a turn and its atom one place in a search, and what was replaced no place above its successor."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from teamlore.services.retrieval.layers.forms import in_brief
from teamlore.services.retrieval.layers.lineage import Lineage, successors_of
from teamlore.services.retrieval.layers.remainders import (
    Replaced,
    is_settled,
    quotes_of,
    remainder,
    replaced_in,
    replaced_rules,
)
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.query import Query
from teamlore.v1.asset_pb2 import KIND_TURN, STATE_SUPERSEDED, Asset


def folded(matches: Iterable[Match], lineage: Lineage, query: Query) -> Iterator[Match]:
    """Both are best first."""
    rules = replaced_rules(lineage)
    taken: set[str] = set()
    for match in matches:
        asset = match.asset
        if asset.id in taken:
            continue
        if asset.kind != KIND_TURN:
            later = map(in_brief, lineage.leads_to(asset)) if successors_of(asset) else ()
            shown = [*later, *([] if asset.state == STATE_SUPERSEDED else [match])]
        elif lineage.gives_atoms:
            shown = _for_turn(match, lineage, rules, query)
        else:
            shown = [_marked(match, lineage, rules)]
        for each in shown:
            if each.asset.id not in taken:
                taken |= {each.asset.id, *_said_by(each.asset, lineage)}
                yield each


def _for_turn(turn: Match, lineage: Lineage, rules: Sequence[Replaced], query: Query) -> list[Match]:
    """Its nearest atom, unless the query is about words of it that no atom has."""
    old = replaced_in(turn, lineage, rules) if rules else []
    if not (atoms := [*lineage.atoms_of(turn.asset), *old]):
        return [turn]
    nearest = max(atoms, key=lambda atom: query.weight_in(atom.text))
    is_call = turn.start >= len(turn.asset.text)
    rest = turn if is_call and not old else remainder(turn, atoms)
    if not rest or query.weight_in(rest.text) <= query.weight_in(nearest.text):
        return lineage.present(nearest.id)
    if old:
        return [*lineage.present(old[0].id), _marked(turn, lineage, rules)]
    return [turn if all(map(lineage.holds, atoms)) else rest]


def _marked(turn: Match, lineage: Lineage, rules: Sequence[Replaced]) -> Match:
    """For a request that wants the turn itself, whatever became of it."""
    if old := replaced_in(turn, lineage, rules) if rules else []:
        successor = lineage.successor(old[0])
        return replace(turn, is_replaced=True, settled_in=successor.id if successor else "")
    settling = [atom.id for atom in lineage.atoms_of(turn.asset) if is_settled(turn.asset, atom)]
    return replace(turn, settled_in=settling[0]) if settling else turn


def _said_by(asset: Asset, lineage: Lineage) -> Iterator[str]:
    """The ids of an atom's turns, or of the atoms that rest on this turn's words alone."""
    if asset.id in lineage.atoms:
        turns = (key for key in asset.provenance.derived_from if key not in asset.statement.context)
        yield from (key for key in turns if len(lineage.atom_ids.get(key, "?")) == 1)
    for atom in lineage.atoms_of(asset):
        if len(quotes_of(asset, [atom])) == len(atom.statement.quotes):
            yield atom.id
