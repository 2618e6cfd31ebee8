"""Says what a name stands for, where a variable hides the one before it and a module sees only its own."""

from bisect import bisect_right
from operator import attrgetter
from typing import TYPE_CHECKING

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import UNKNOWN
from teamlore.services.graph.analysis.items.definitions import ItemDefinitions
from teamlore.services.graph.analysis.items.marks import FIELD, MACRO, QUALIFIER
from teamlore.services.graph.analysis.names import Names
from teamlore.services.graph.analysis.scopes import CLASS, FUNCTION, MODULE, Binding, Scope
from teamlore.services.graph.analysis.syntax import Match
from teamlore.services.graph.analysis.table import MAX_ALTERNATIVES
from teamlore.services.graph.analysis.targets import UNFOLLOWED

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.expressions import Expressions


class ItemNames(Names):
    def __init__(self, definitions: ItemDefinitions, expressions: "Expressions") -> None:
        super().__init__(definitions, expressions)
        self._items = definitions
        self._variables: dict[tuple[Scope, str], int] = {}

    def lookup(self, name: str, at: int) -> int:
        plain = name.rstrip(QUALIFIER + MACRO)
        if prefix := self._items.prefixes.at(at):
            return self._table.on(facts.MEMBER, self._expressions.value(prefix), plain)
        scope = self._scope_at(at)
        if plain == facts.SELF_TYPE:
            return self._own_type(scope)
        options: list[int] = []
        while scope.parent and scope.sort != MODULE:
            if plain in scope.generics:
                return self._type_variable(scope, plain)
            if scope.sort >= FUNCTION:
                if binding := self._latest(scope.names.get(plain, []), name[len(plain) :], at):
                    return self.held(binding)
                options += [
                    self._table.on(facts.MEMBER, self.held(wildcard), plain)
                    for wildcard in scope.names.get(facts.WILDCARD, [])[:MAX_ALTERNATIVES]
                    if not self._is_inside(wildcard, at)
                ]
            scope = scope.parent
        self._expressions.defined(scope)
        outer = self._table.add(facts.NAME, UNKNOWN, scope.qualify(name))
        return self._table.any_of(facts.FIRST, [*options[: MAX_ALTERNATIVES - 1], outer])

    def _latest(self, bindings: list[Binding], mark: str, at: int) -> Binding | None:
        """Items hold from the start of their block, and only they can have a marked name."""
        count = bisect_right(bindings, 0 if mark else at, key=attrgetter("start"))
        for binding in bindings[max(0, count - MAX_ALTERNATIVES) : count][::-1]:
            if binding.is_alias:
                fits = not self._is_inside(binding, at)
            elif defined := binding.defines:
                is_macro = bool(defined.flags & facts.MACRO)
                fits = is_macro == (mark == MACRO)
            else:
                fits = not mark
            if fits:
                return binding
        return None

    def _is_inside(self, imported: Binding, at: int) -> bool:
        """Whether that place is in the statement that makes the import."""
        statements = self._items.statements
        return statements.at(at) == statements.at(imported.match.node.start_byte) != 0

    def _type_variable(self, scope: Scope, name: str) -> int:
        if (scope, name) not in self._variables:
            # A bound may mention its own variable, and an inner item may add to the bounds.
            self._variables[scope, name] = self._table.add(facts.VARIABLE, UNKNOWN, name)
            nodes = [
                *self._items.bounds[scope, name],
                *self._items.bounds.get((scope.parent or scope, name), ()),
            ]
            bounds = self._table.any_of(facts.UNION, [self._expressions.type(node) for node in nodes])
            self._variables[scope, name] = self._table.add(facts.VARIABLE, bounds, name)
        return self._variables[scope, name]

    def _own_type(self, scope: Scope) -> int:
        while scope.parent and scope.sort != CLASS:
            scope = scope.parent
        if (extended := self._items.blocks.get(scope)) is None:
            return self._self(scope)
        del self._items.blocks[scope]  # the type may mention itself
        own = self._expressions.value(extended)
        self._items.blocks[scope] = extended
        return own

    def receiver(self, at: int) -> int:
        own = self._own_type(self._scope_at(at))
        is_instance = self._table.rows[own][0] in (facts.SELF, facts.VARIABLE, facts.BUILTIN)
        return own if is_instance else self._table.on(facts.INSTANCE, own)

    def assigned(self, binding: Binding) -> int:
        if binding.match.pattern.role == "bind.import":
            return self.imported(binding.match)
        return super().assigned(binding)

    def imported(self, match: Match) -> int:
        if specifier := self._items.specifiers.get(match.node.id):
            return self._table.add(facts.MODULE, UNKNOWN, specifier)
        path = match.part("value")
        return self._expressions.value(path) if path else self._expressions.imported(match)

    def _unpacked(self, value: int, binding: Binding) -> int:
        for step in binding.steps:
            if isinstance(step, Node):  # the pattern names its own type
                value = self._expressions.value(step)
            elif step == UNFOLLOWED:
                value = UNKNOWN
            else:
                value = self._table.on(facts.MEMBER, value, f"{FIELD}{step}")
        return value
