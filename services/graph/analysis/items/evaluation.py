"""Evaluates expressions in which every value has one type, and a member may be behind a pointer."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.calls import Arguments, Calls
from teamlore.services.graph.analysis.evaluation import MAX_FOUND, TYPES, Evaluator
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.items.classes import ItemClasses
from teamlore.services.graph.analysis.items.marks import MACRO
from teamlore.services.graph.analysis.items.modules import ItemModules
from teamlore.services.graph.analysis.values import (
    ANYTHING,
    EXTERNAL,
    INSTANCE,
    ITSELF,
    OUTSIDE,
    Found,
    Value,
    Values,
    inferred,
    merged,
)
from teamlore.v1 import code_pb2 as code

MAX_POINTERS = 4
# The stub's interface with the members that most types have, though no block gives them.
COMMON = "Common"


class ItemCalls(Calls):
    def result(self, unit: Unit, callees: Values, arguments: Arguments = (), new: bool = False) -> Values:
        results: list[Value] = []
        for callee in callees:
            declaration = callee.declaration
            if declaration.kind in TYPES and callee.form == ITSELF:
                results += self._evaluator.instances((callee,))
            elif declaration.kind == code.SYMBOL_KIND_VARIABLE:  # a variant
                results.append(callee)
            elif declaration.kind == code.SYMBOL_KIND_MODULE:
                results += () if declaration.id else EXTERNAL
            else:
                results += super().result(unit, (callee,), arguments, new)
        return merged(results)


class ItemEvaluator(Evaluator):
    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.modules = ItemModules(index, self)
        self.classes = ItemClasses(index, self)
        self.calls = ItemCalls(index, self)

    def found(self, unit: Unit, expression: int) -> tuple[Found, ...]:
        operation, operand, _, operands = unit.expressions[expression]
        if operation == facts.APPLY:
            return self.found(unit, operand)
        if operation != facts.FIRST:
            return super().found(unit, expression)
        # A wildcard from outside the repository may have any name, so it hides none.
        for option in operands:
            if inside := [each for each in self.found(unit, option) if each.declaration.id]:
                return tuple(inside)
        return ()

    def _first(self, unit: Unit, options: tuple[int, ...]) -> Values:
        known = [values for option in options if (values := self.values(unit, option))]
        inside = [v for v in known if v[0].declaration.path and v[0].declaration.name]
        return (inside or known or [()])[0]

    def members_of(self, owners: Values, name: str, asker: Unit) -> tuple[Found, ...]:
        found: list[Found] = []
        for owner in owners:
            if owner.declaration.kind == code.SYMBOL_KIND_MODULE:
                found += self.modules.member(owner.declaration, name, asker)
            elif not name.endswith(MACRO):
                found += self._member(owner, name, asker, MAX_POINTERS)
        # Of several bounds, one has it.
        inside = [each for each in found if each.declaration.id]
        return tuple((inside or [each for each in found if each.declaration.path] or found)[:MAX_FOUND])

    def _member(self, owner: Value, name: str, asker: Unit, pointers: int) -> list[Found]:
        declaration = owner.declaration
        if declaration is OUTSIDE:
            return [Found(OUTSIDE)]
        if declaration is not ANYTHING and (own := self.classes.member(owner, name)):
            return own
        if declaration.kind == code.SYMBOL_KIND_TYPE:
            return [
                e
                for value in self._aliased(owner)
                if pointers
                for e in self._member(value, name, asker, pointers - 1)
            ]
        for common in self.modules.builtin(asker, COMMON):
            holder = Value(INSTANCE, common.declaration)
            if members := self.classes.member(holder, name):
                return [Found(members[0].declaration, owner.sure, owner, holder)]
        if declaration is ANYTHING:
            return []
        targets = self._behind(owner, asker) if pointers else None
        if targets is None:
            return [] if declaration.id else [Found(OUTSIDE)]
        return [each for target in targets for each in self._member(target, name, asker, pointers - 1)]

    def _behind(self, value: Value, asker: Unit) -> Values | None:
        """What a pointer leads to. None if it is no pointer."""
        followers = self.classes.member(value, asker.language.pointer_member)
        return self.calls.result(asker, self.values_of(tuple(followers))) if followers else None

    def instances(self, types: Values) -> Values:
        results: list[Value] = []
        for value in types:
            if value.declaration.kind == code.SYMBOL_KIND_TYPE:  # though blocks may give it members
                results += self._aliased(value) if value.sure else inferred(self._aliased(value))
            else:
                results += super().instances((value,))
        return merged(results)
