"""Finds the methods that a method overrides or implements, where that depends on signatures."""

from bisect import bisect_left

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.calls import MAX_OVERLOADS
from teamlore.services.graph.analysis.evaluation import Evaluator
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.signatures import same_parameters, same_result
from teamlore.services.graph.analysis.values import INSTANCE, OUTSIDE, Value
from teamlore.v1.code_pb2 import SYMBOL_KIND_CLASS, SYMBOL_KIND_METHOD

# Of the types that have a method of one name, only so many of the nearest are compared.
MAX_INTERFACES = 64
MAX_WHOLES = 16


class Overriding:
    def __init__(self, index: Index, evaluator: Evaluator) -> None:
        self._index = index
        self._evaluator = evaluator
        self._classes = evaluator.classes
        self._recall = index.memory.recall

    def of(self, unit: Unit, method: str) -> list[Declaration]:
        owner, _, name = method.rpartition(".")
        overloads = self._index.declared(unit.path, method)[:MAX_OVERLOADS]
        find = self._implemented if unit.language.structural else self._inherited
        found: list[Declaration] = []
        for each in self._evaluator.modules.name(unit, owner) if name != unit.language.constructor else ():
            if not each.declaration.path:
                continue
            for own in overloads:
                found += find(each.declaration, name, own)
        return found

    def _inherited(self, owner: Declaration, name: str, own: Declaration) -> list[Declaration]:
        """The nearest by way of each base."""
        found: list[Declaration] = []
        for base in self._classes.bases(owner):
            line = (base, *self._classes.ancestors(base.declaration)) if base.declaration.path else ()
            found += [
                each
                for holder in [value.declaration for value in line if value.declaration.path]
                for each in self._classes.declarations(holder, f"{holder.name}.{name}")[:MAX_OVERLOADS]
                if not each.flags & facts.STATIC and same_parameters(self._index, own, each)
            ][:1]
        return found

    def _implemented(self, owner: Declaration, name: str, own: Declaration) -> list[Declaration]:
        return [
            wanted
            for interface in self._near(facts.REQUIRES, own, own.path, MAX_INTERFACES)
            for wanted in self._index.declared(interface.path, f"{interface.name}.{name}")
            if self._matches(own, wanted) and self._recall((owner, interface), self._serves, owner, interface)
        ]

    def _serves(self, owner: Declaration, interface: Declaration) -> tuple[Declaration, ...]:
        """The type that has all the interface's methods: this one, or one that it is a part of."""
        lacking = self._lacking(owner, interface)
        if lacking is None:
            return (owner,)
        for whole in self._near(facts.PROVIDES, lacking, owner.path, MAX_WHOLES):
            is_part = self._classes.as_ancestor(Value(INSTANCE, whole), owner)
            if is_part and self._lacking(whole, interface) is None:
                return (whole,)
        return ()

    def _lacking(self, owner: Declaration, interface: Declaration) -> Declaration | None:
        for wanted in self._recall((interface, facts.REQUIRES), self._required, interface, None):
            members = self._classes.member(Value(INSTANCE, owner), wanted.name.rpartition(".")[2])
            # A part from outside the repository may have a built-in interface's method.
            if not any(
                self._matches(each.declaration, wanted)
                or (each.declaration is OUTSIDE and not wanted.id and owner.kind == SYMBOL_KIND_CLASS)
                for each in members
            ):
                return wanted
        return None

    def _required(self, interface: Declaration, _: None) -> tuple[Declaration, ...]:
        """Its methods, and those of the interfaces in it."""
        required: list[Declaration] = []
        for holder in [interface, *[each.declaration for each in self._classes.ancestors(interface)]]:
            for listed in self._index.declared(holder.path, facts.REQUIRES + holder.name):
                rows = self._index.unit(holder.path).expressions
                for method in listed.values:
                    required += self._index.declared(holder.path, rows[method][2])
        return tuple(required)

    def _matches(self, own: Declaration, wanted: Declaration) -> bool:
        if own.kind != SYMBOL_KIND_METHOD:
            return False
        mine, theirs = self._index.unit(own.path), self._index.unit(wanted.path)
        return (
            (mine.space == theirs.space or not mine.language.is_private(own.name.rpartition(".")[2]))
            and same_parameters(self._index, own, wanted)
            and same_result(self._index, own, wanted)
        )

    def _near(self, prefix: str, method: Declaration, path: str, most: int) -> list[Declaration]:
        """The types with a method of that name and arity, in the files that sort nearest to a path."""
        key = f"{prefix}{method.name.rpartition('.')[2]} {len(method.parameters)}"
        paths = self._index.callers(key)
        start = max(0, min(bisect_left(paths, path) - most // 2, len(paths) - most))
        types: list[Declaration] = []
        for each in paths[start : start + most]:
            unit = self._index.unit(each)
            for owner in self._index.declared(each, key)[0].values[:most]:
                found = self._evaluator.modules.name(unit, unit.expressions[owner][2])
                types += [one.declaration for one in found if one.declaration.path]
        return types[: 4 * most]
