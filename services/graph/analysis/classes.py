"""Finds the ancestors and members of a type."""

from itertools import zip_longest
from typing import TYPE_CHECKING

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.values import (
    INSTANCE,
    ITSELF,
    OUTSIDE,
    SUPER,
    Found,
    Value,
    Values,
    bound,
    in_form,
    merged,
    substitute,
)

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.evaluation import Evaluator

MAX_ANCESTORS = 48
# A stub's type parameter of this name takes all the arguments, and each is bound to its position too.
VARIADIC = "Items"


class Classes:
    def __init__(self, index: Index, evaluator: "Evaluator") -> None:
        self._index = index
        self._evaluator = evaluator
        self._recall = index.memory.recall

    def member(self, receiver: Value, name: str) -> list[Found]:
        owner = receiver.declaration
        if receiver.form == SUPER:
            found = self._recall((owner, name, SUPER), self._inherited, owner, name)
        else:
            found = self._recall((owner, name), self._own_or_inherited, owner, name)
        return [Found(each.declaration, receiver.sure and each.sure, receiver, each.holder) for each in found]

    def _own_or_inherited(self, owner: Declaration, name: str) -> tuple[Found, ...]:
        itself = Value(INSTANCE, owner)
        # Its bases may name its own members, as in `Shape extends Base<Shape.Builder>`.
        if self._index.unit(owner.path).language.static_types:
            return self._first((itself,), name) or self._inherited(owner, name)
        return self._first((itself, *self.ancestors(owner)), name)

    def _inherited(self, owner: Declaration, name: str) -> tuple[Found, ...]:
        return self._first(self.ancestors(owner), name)

    def _first(self, holders: Values, name: str) -> tuple[Found, ...]:
        """A field that methods assign to hides nothing, and yields to a declaration that has a type."""
        assigned: list[Found] = []
        for holder in holders:
            owner = holder.declaration
            if owner is OUTSIDE:
                continue
            declarations = self.declarations(owner, f"{owner.name}.{name}")
            if not declarations:
                continue
            proper, is_typed = [], False
            for declaration in declarations:
                if declaration.flags & facts.ASSIGNED:
                    assigned.append(Found(declaration, True, None, holder))
                else:
                    proper.append(declaration)
                    is_typed = is_typed or bool(declaration.type)
            if proper:
                found = [
                    Found(each.declaration, each.sure, None, holder)
                    for each in self._evaluator.modules.followed(tuple(proper))
                ]
                return tuple(found if is_typed else found + assigned)
        if not assigned and any(holder.declaration is OUTSIDE for holder in holders):
            return (Found(OUTSIDE),)
        return tuple(assigned)

    def declarations(self, beside: Declaration, name: str) -> tuple[Declaration, ...]:
        """Those of a dotted name in the space of another declaration, or else in its file."""
        index = self._index
        unit = index.unit(beside.path)
        if unit.language.is_header:
            return self._evaluator.includes.members(beside, name)
        return (unit.space is not None and index.shared(unit, name)) or index.declared(beside.path, name)

    def ancestors(self, owner: Declaration) -> Values:
        """In the order that members are looked up, with type arguments in terms of the owner's variables."""
        return self._recall((owner, SUPER), self._ancestors, owner, MAX_ANCESTORS)

    def bases(self, owner: Declaration) -> Values:
        bases: list[Value] = []
        for part in self.declarations(owner, owner.name)[:8]:  # an interface may be declared in parts
            unit = self._index.unit(part.path)
            for base in part.bases:
                values = self._evaluator.declared(unit, base)
                bases += [v for v in values if v.declaration is OUTSIDE or v.declaration.path]
        return tuple([base for base in bases if base.declaration is not owner and base.form == INSTANCE])

    def _ancestors(self, owner: Declaration, most: int) -> Values:
        bases = self._index.memory.current.result = self.bases(owner)
        lines = []
        for base in bases:
            further = () if base.declaration is OUTSIDE else self.ancestors(base.declaration)
            bindings = dict(base.bindings)
            lines.append([base, *[v for ancestor in further for v in substitute((ancestor,), bindings)]])
        if len(lines) > 1 and self._index.unit(owner.path).language.structural:  # the shallowest comes first
            lines = [
                list({each.declaration: each for row in zip_longest(*lines) for each in row if each}.values())
            ]
        ordered = lines[0] if len(lines) == 1 else _linearised(lines)
        return tuple([ancestor for ancestor in ordered if ancestor.declaration is not owner][:most])

    def as_ancestor(self, value: Value, ancestor: Declaration) -> Value | None:
        if value.declaration is ancestor:
            return value
        for candidate in self.ancestors(value.declaration) if value.declaration.path else ():
            if candidate.declaration is ancestor:
                return substitute((candidate,), dict(value.bindings))[0]
        return None

    def bindings(self, found: Found) -> dict[str, Values]:
        """What the type variables in a member's declaration stand for."""
        receiver, holder = found.receiver, found.holder
        if receiver is None or holder is None:
            return {}
        bindings = dict(receiver.bindings)
        if holder.declaration is not receiver.declaration:
            bindings = {name: substitute(values, bindings) for name, values in holder.bindings}
        bindings[facts.SELF_TYPE] = (receiver if receiver.form == INSTANCE else in_form(receiver, INSTANCE),)
        return bindings

    def applied(self, generic: Value, arguments: list[Values]) -> Value:
        names = self.generics(generic.declaration)
        if names == (VARIADIC,):
            pairs = [(VARIADIC, merged([value for values in arguments for value in values]))]
            pairs += [(str(position), values) for position, values in enumerate(arguments)]
        else:
            pairs = list(zip(names, arguments, strict=False))
        return bound(generic, tuple({**dict(generic.bindings), **dict(pairs)}.items())) if pairs else generic

    def generics(self, owner: Declaration) -> tuple[str, ...]:
        if owner.generics or not owner.bases:
            return owner.generics
        return self._recall((owner, ITSELF), self._implied_generics, self._index.unit(owner.path), owner)

    def _implied_generics(self, unit: Unit, owner: Declaration) -> tuple[str, ...]:
        """A class that lists none has the variables that it hands to its bases. The last base rules."""
        rows = unit.expressions
        names: list[str] = []
        for base in reversed(owner.bases):
            operation, _, _, arguments = rows[rows[base][1]]
            for argument in arguments if operation == facts.APPLY else ():
                if rows[rows[argument][1]][0] in (facts.NAME, facts.MEMBER):
                    names += [
                        value.variable for value in self._evaluator.declared(unit, argument) if value.variable
                    ]
        return tuple(dict.fromkeys(names))


def _linearised(lines: list[list[Value]]) -> list[Value]:
    """C3: a class comes before its bases, which keep their order. Where that cannot be, the first goes on."""
    outside = [value for line in lines for value in line if value.declaration is OUTSIDE][:1]
    lines = [[value for value in line if value.declaration is not OUTSIDE] for line in lines]
    ordered: list[Value] = []
    while (lines := [line for line in lines if line]) and len(ordered) < MAX_ANCESTORS:
        waiting = {value.declaration for line in lines for value in line[1:]}
        head = next((line[0] for line in lines if line[0].declaration not in waiting), lines[0][0])
        ordered.append(head)
        lines = [[value for value in line if value.declaration is not head.declaration] for line in lines]
    return ordered + outside
