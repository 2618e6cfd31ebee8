"""Writes down what a file declares, for itself and other files to look up."""

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.expressions import Expressions
from teamlore.services.graph.analysis.facts import UNKNOWN, Declaration, Parameter
from teamlore.services.graph.analysis.scopes import FUNCTION, MODULE, OBJECT, Binding, Scope
from teamlore.services.graph.analysis.syntax import Match
from teamlore.services.graph.analysis.table import MAX_ALTERNATIVES, alternatives
from teamlore.v1.code_pb2 import (
    SYMBOL_KIND_METHOD,
    SYMBOL_KIND_MODULE,
    SYMBOL_KIND_TYPE,
    SYMBOL_KIND_VARIABLE,
)

MAX_CALLS = 4  # of one callee in one file
_PLAIN = (UNKNOWN, facts.BUILTIN)


class Declarations:
    def __init__(self, definitions: Definitions, expressions: Expressions) -> None:
        self._definitions = definitions
        self._expressions = expressions
        self._syntax = definitions.syntax
        self._names = expressions.names
        self._table = expressions.table
        self._all: list[Declaration] = []
        self._wrappers = {m.node.id: m.pattern.settings for m in self._syntax.by_role.get("mark.wrapped", ())}
        self._done: set[Scope] = set()

    def add_named(self) -> None:
        definitions = self._definitions
        self._all.append(Declaration("", SYMBOL_KIND_MODULE, definitions.symbols.all[0].id))
        self._members(definitions.module)
        for scope in definitions.all:
            if facts.UNNAMED not in scope.name:
                self._definition(scope)
        for name, binding in definitions.exports:
            self._export(name, binding)
        self._assigned_fields()
        if self._syntax.language.structural:
            self._method_sets()

    def finish(self, calls: dict[str, list[Node]]) -> list[Declaration]:
        rows = self._table.rows
        for name, nodes in calls.items():
            values = [self._expressions.value(node) for node in nodes[:MAX_CALLS]]
            if telling := alternatives(
                [call for call in values if any(rows[each][0] not in _PLAIN for each in rows[call][3])]
            ):
                self._all.append(Declaration(facts.CALLS_TO + name, 0, values=telling))
        while self._expressions.wanted:
            self._definition(self._expressions.wanted.pop())
        owners = {declaration.name.rpartition(".")[0] for declaration in self._all}
        for declaration in self._all:
            if declaration.name in owners:
                declaration.flags |= facts.HAS_MEMBERS
        return self._all

    def _definition(self, scope: Scope) -> None:
        match = scope.match
        if scope in self._done or match is None:
            return
        self._done.add(scope)
        declaration = Declaration(
            scope.name, scope.kind, scope.id, scope.flags, generics=tuple(scope.generics)
        )
        if scope.kind:
            self._all.append(declaration)
        read = self._expressions.value if scope.sort == OBJECT else self._expressions.type
        declaration.bases = alternatives([read(base.part("value") or base.node) for base in scope.bases])
        if scope.sort != FUNCTION or scope.bases:
            declaration.flags |= facts.HAS_MEMBERS
        if scope.sort != FUNCTION:
            declaration.type = self._expressions.type(scope.declared) if scope.sort == OBJECT else UNKNOWN
            self._members(scope)
            if scope.sort == MODULE:
                self._outer_namespaces(scope)
        elif scope.kind == SYMBOL_KIND_TYPE:
            aliased = self._expressions.type(match.part("type"))
            operation, _, _, options = self._table.rows[aliased]
            declaration.values = options if operation == facts.UNION else alternatives([aliased])
        else:
            self._function(declaration, scope, match)

    def _outer_namespaces(self, scope: Scope) -> None:
        """Opening `a.b` at once opens `a` too."""
        name = scope.name
        while (
            self._syntax.language.is_header
            and scope.parent
            and len(name := name.rpartition(".")[0]) > len(scope.parent.name)
        ):
            self._all.append(Declaration(name, SYMBOL_KIND_MODULE))

    def _function(self, declaration: Declaration, scope: Scope, match: Match) -> None:
        returned = match.part("type")
        if "alias" in match.pattern.settings and scope.parent:
            self._alias(
                scope.parent.qualify(match.pattern.settings["alias"]), self._expressions.defined(scope)
            )
        # Parameters tell overloads apart and type arguments. Without types they do neither.
        if returned or any("type" in parameter.parts for parameter in scope.parameters):
            declaration.parameters = tuple([self._parameter(parameter) for parameter in scope.parameters])
        for receiver in scope.names.get("this", ()):  # last, where no argument is taken for it
            declaration.parameters += (Parameter("this", self._names.held(receiver), True, False),)
        declaration.type = self._expressions.type(returned)
        if returned is None:
            declaration.values = self._results(scope, match)
            return
        declaration.flags |= self._definitions.flags.get(returned.id, 0)
        own = scope.names[scope.receiver][0].match.part("type") if scope.receiver in scope.names else None
        if own and self._syntax.text(returned) in self._syntax.text(own):  # as in `(self: T) -> T`
            declaration.type = self._names.receiver(scope.body)

    def _parameter(self, match: Match) -> Parameter:
        settings = match.pattern.settings
        declared = self._expressions.type(match.part("type"))
        variadic = "variadic" in settings
        if variadic and "type" not in settings:  # it is declared as the whole sequence
            declared = self._table.through(declared, self._syntax.language.element)
        name = self._syntax.text(match.part("name") or match.node)[:80]
        return Parameter(
            name, declared, variadic or "optional" in settings or "value" in match.parts, variadic
        )

    def _results(self, scope: Scope, match: Match) -> tuple[int, ...]:
        results = [self._expressions.value(node) for node in match.parts.get("result", ())]
        for result in scope.results[: 2 * MAX_ALTERNATIVES]:
            value = self._expressions.value(result.part("value"))
            if container := result.pattern.settings.get("type"):
                value = self._table.add(facts.BUILTIN, UNKNOWN, container, (value,))
            results.append(value)
        if wrapper := self._wrappers.get(match.node.id):
            inner = [self._table.on(facts.UNWRAP, result, wrapper["name"]) for result in results]
            results = [
                self._table.add(
                    facts.BUILTIN, UNKNOWN, wrapper["type"], (self._table.any_of(facts.EITHER, inner),)
                )
            ]
        return alternatives(results)

    def _members(self, scope: Scope) -> None:
        for name, bindings in scope.names.items():
            variables = []
            for binding in bindings:
                if binding.defines:
                    self._definition(binding.defines)
                elif binding.is_alias:
                    self._alias(scope.qualify(name), self._names.assigned(binding))
                else:
                    variables.append(binding)
            if variables:
                self._variable(scope.qualify(name), variables, 0)

    def _alias(self, name: str, value: int) -> None:
        self._all.append(Declaration(name, facts.ALIAS, values=(value,)))

    def _variable(self, name: str, bindings: list[Binding], flags: int) -> None:
        bindings = bindings[: 2 * MAX_ALTERNATIVES]
        declared = alternatives(
            [self._names.declared(each) for each in bindings if "type" in each.match.parts]
        )
        assigned = [self._names.assigned(binding) for binding in bindings]
        if flags & facts.ASSIGNED and self._syntax.language.infers_fields:
            assigned += [self._passed(binding) for binding in bindings]
        values = alternatives(assigned)
        symbol = max([binding.id for binding in bindings])
        marked = 0
        if self._syntax.language.is_header:
            marked = min([self._definitions.flags.get(each.match.node.id, 0) for each in bindings])
        self._all.append(
            Declaration(
                name,
                SYMBOL_KIND_VARIABLE,
                symbol,
                marked if declared else flags | marked,
                declared[0] if declared else UNKNOWN,
                values,
            )
        )

    def _passed(self, field: Binding) -> int:
        """What callers give for the parameter that a field is assigned, if it has no type."""
        function, value = field.scope.outside_blocks(), field.match.part("value")
        if value is None or not function.id or field.steps or value.type not in self._syntax.language.names:
            return UNKNOWN
        name = self._syntax.text(value)
        source = function.names[name][0] if name in function.names else None
        if source is None or source.position < 0 or source.steps or "type" in source.match.parts:
            return UNKNOWN
        return self._table.add(facts.PASSED, self._expressions.defined(function), f"{source.position} {name}")

    def _export(self, name: str, binding: Binding) -> None:
        if binding.is_alias:
            value = self._names.assigned(binding)
        else:
            local = self._syntax.named(binding.match) if "export" in binding.match.pattern.settings else name
            value = self._table.add(facts.NAME, UNKNOWN, binding.defines.name if binding.defines else local)
        self._alias(name if name == facts.WILDCARD else facts.EXPORTED + name, value)

    def _method_sets(self) -> None:
        """Lets a type be found by the name of one of its methods, and lists those of an interface."""
        owners: dict[str, list[int]] = {}
        for scope in self._definitions.all:
            if scope.id and scope.kind == SYMBOL_KIND_METHOD:
                owner, _, name = scope.name.rpartition(".")
                key = f"{facts.PROVIDES if scope.owner else facts.REQUIRES}{name} {len(scope.parameters)}"
                owners.setdefault(key, []).append(self._table.add(facts.NAME, UNKNOWN, owner))
                if not scope.owner:
                    owners.setdefault(facts.REQUIRES + owner, []).append(self._expressions.defined(scope))
        self._all += [Declaration(key, 0, values=tuple(values)) for key, values in owners.items()]

    def _assigned_fields(self) -> None:
        """Those that methods make with `self.name = value`."""
        rows = self._table.rows
        fields: dict[str, list[Binding]] = {}
        for member, binding in self._definitions.assigned_members:
            row = rows[self._expressions.value(member.part("object"))]
            if row[0] == facts.CLASS_OF:
                row = rows[row[1]]
            if row[0] == facts.SELF and rows[row[1]][0] == facts.NAME:
                fields.setdefault(f"{rows[row[1]][2]}.{self._syntax.named(member)}", []).append(binding)
        for name, bindings in fields.items():
            self._variable(name, bindings, facts.ASSIGNED)
