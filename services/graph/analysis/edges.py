"""Turns one file's sites into edges."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.evaluation import Evaluator
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.items.evaluation import ItemEvaluator
from teamlore.services.graph.analysis.overriding import Overriding
from teamlore.services.graph.analysis.values import ANYTHING, ITSELF, SUPER
from teamlore.services.graph.model import Links, pack_edges, symbol_id
from teamlore.v1 import code_pb2 as code
from teamlore.v1.code_pb2 import (
    CERTAINTY_CERTAIN,
    CERTAINTY_GUESS,
    CERTAINTY_LIKELY,
    RELATION_CALLS,
    RELATION_IMPORTS,
    RELATION_OVERRIDES,
    RELATION_REFERENCES,
)

Targets = list[tuple[int, int]]  # symbols, each with a Certainty
_NOT_CALLED = (code.SYMBOL_KIND_MODULE, code.SYMBOL_KIND_INTERFACE, code.SYMBOL_KIND_TYPE)


class Edges:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._evaluator = Evaluator(index)
        self._overriding = Overriding(index, self._evaluator)
        self._evaluators = {False: self._evaluator, True: ItemEvaluator(index)}

    def of(self, path: str) -> Links:
        self._index.memory.begin()
        unit = self._index.unit(path)
        self._evaluator = self._evaluators[unit.language.paths]
        known: dict[tuple[int, int], Targets] = {}
        edges: dict[tuple[int, int, int, int], int] = {}
        references: dict[tuple[int, int], tuple[int, int]] = {}
        for source, line, relation, expression in self._sites(unit):
            targets = known.get((relation, expression))
            if targets is None:
                targets = known[relation, expression] = self._targets(unit, relation, expression)
            for target, certainty in targets:
                if relation == RELATION_REFERENCES:
                    best = references.get((source, target))
                    if source != target and (best is None or (-certainty, line) < best):
                        references[source, target] = (-certainty, line)
                elif (source != target or relation == RELATION_CALLS) and certainty > edges.get(
                    (source, target, line, relation), 0
                ):
                    edges[source, target, line, relation] = certainty
        rows = [(*edge, certainty) for edge, certainty in edges.items()]
        rows += [
            (*ends, line, RELATION_REFERENCES, -certainty) for ends, (certainty, line) in references.items()
        ]
        rows.sort()
        return Links(pack_edges(rows), self._index.memory.consulted())

    def _sites(self, unit: Unit) -> list[facts.Site]:
        """A conversion to a type is written like a call, but only refers to it."""
        sites = unit.sites()
        for at, (source, line, relation, used) in enumerate(sites if unit.language.static_types else ()):
            found = self._evaluator.found(unit, used) if relation == RELATION_CALLS else ()
            if found and found[0].declaration.kind in _NOT_CALLED:
                sites[at] = (source, line, RELATION_REFERENCES, used)
        return sites

    def _targets(self, unit: Unit, relation: int, expression: int) -> Targets:
        if relation == RELATION_OVERRIDES and unit.language.static_types:
            certainty = CERTAINTY_LIKELY if unit.language.structural else CERTAINTY_CERTAIN
            overridden = self._overriding.of(unit, unit.expressions[expression][2])
            return [(each.id, certainty) for each in overridden if each.id]
        found = self._evaluator.found(unit, expression)
        if not found and relation != RELATION_CALLS:
            return []
        if len(found) == 1 and (only := found[0].declaration).kind not in _NOT_CALLED:
            return [(only.id, CERTAINTY_CERTAIN if found[0].sure else CERTAINTY_LIKELY)] if only.id else []
        if relation == RELATION_CALLS:
            named = [
                (each.declaration, each.sure) for each in found if each.declaration.kind not in _NOT_CALLED
            ]
            if not named:
                named, own_class = self._called_values(unit, expression)
                if own_class and not named:  # or any class that extends it
                    return [(each.id, CERTAINTY_GUESS) for each in own_class if each.id]
            if not named:
                return [] if found else self._guess(unit, expression)
        elif relation == RELATION_OVERRIDES:
            named = [(each.declaration, each.sure) for each in found]
        else:
            # The import already says that the file uses a module.
            named = [
                (e.declaration, e.sure) for e in found if e.declaration.name or relation == RELATION_IMPORTS
            ]
        alone = len({(declaration.path, declaration.name) for declaration, _ in named}) == 1
        return [
            (each.id, CERTAINTY_CERTAIN if sure and alone else CERTAINTY_LIKELY)
            for each, sure in named
            if each.id
        ]

    def _called_values(
        self, unit: Unit, expression: int
    ) -> tuple[list[tuple[Declaration, bool]], list[Declaration]]:
        """For `super` and a module that stands for one function or class; then for a method's own class.

        What a parameter or the like holds is not known well enough. It is referred to where it is named.
        """
        called, own_class = [], []
        is_module = any(not each.declaration.name for each in self._evaluator.found(unit, expression))
        for value in self._evaluator.values(unit, expression):
            declaration = value.declaration
            if value.form == SUPER:
                called += [
                    (base.declaration, True)
                    for base in self._evaluator.classes.bases(declaration)[:1]
                    if base.declaration.kind != code.SYMBOL_KIND_INTERFACE
                ]
            elif value.form == ITSELF and declaration.kind not in _NOT_CALLED:
                if is_module:
                    called.append((declaration, value.sure and not value.variable))
                elif value.variable == facts.SELF_TYPE:
                    own_class.append(declaration)
        return called, own_class

    def _guess(self, unit: Unit, expression: int) -> Targets:
        """The only method of that name, if the receiver could be anything or is a mixin's `self`."""
        operation, receiver, name, _ = unit.expressions[expression]
        if operation == facts.CALLED:
            return self._guess(unit, receiver)
        if operation == facts.OVERLOAD:
            operation, receiver, key, _ = unit.expressions[receiver]
            name = key.removesuffix("()")
        if operation != facts.MEMBER or name in unit.language.common_methods:
            return []
        for value in self._evaluator.values(unit, receiver):
            if value.declaration is not ANYTHING and (
                value.variable != facts.SELF_TYPE or value.form == SUPER or unit.language.static_types
            ):
                return []
        methods = self._index.methods_named(unit.language.family, name)
        return [(symbol_id(*methods[0]), CERTAINTY_GUESS)] if len(methods) == 1 else []
