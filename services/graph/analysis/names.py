"""Says what a name stands for at one place in a file, by the rules of scope."""

from bisect import bisect_right
from operator import attrgetter
from typing import TYPE_CHECKING

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.facts import UNKNOWN
from teamlore.services.graph.analysis.narrowing import Narrowings
from teamlore.services.graph.analysis.scopes import BLOCK, CLASS, FUNCTION, MODULE, OBJECT, Binding, Scope
from teamlore.services.graph.analysis.syntax import Match, children
from teamlore.services.graph.analysis.table import MAX_ALTERNATIVES
from teamlore.services.graph.analysis.targets import UNFOLLOWED
from teamlore.v1.code_pb2 import SYMBOL_KIND_METHOD

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.expressions import Expressions

_START = attrgetter("start")
_ALWAYS = -1


class Names:
    def __init__(self, definitions: Definitions, expressions: "Expressions") -> None:
        self._definitions = definitions
        self._expressions = expressions
        self._table = expressions.table
        self._syntax = definitions.syntax
        self._language = definitions.syntax.language
        self._scope_at = definitions.scopes.at
        self._bounds: dict[int, int] = {}
        self._narrowings = Narrowings(definitions.syntax)
        self._tested = self._narrowings.by_subject
        self.tested_members = {subject.rpartition(".")[2] for subject in self._tested if "." in subject}

    def lookup(self, name: str, at: int) -> int:
        scope = self._scope_at(at)
        plain, since = scope.settled.get(name) if at >= scope.body else None, 0
        if plain is None or name in self._tested:
            plain, since = self._bound(name, at, scope)
            if since == _ALWAYS and at >= scope.body and scope.sort != CLASS:
                scope.settled[name] = plain
            if name in self._tested:
                return self.narrowed(name, at, plain, since)
        return plain

    def _bound(self, name: str, at: int, scope: Scope | None) -> tuple[int, int]:
        """The expression, and where the name was last assigned if that matters."""
        if self._language.is_header:
            return self._scoped(name, at, scope), 0
        later = False  # whether this code runs after the scope's own has
        since = _ALWAYS
        classes: list[Scope] = []
        while scope:
            if scope.generics and name in scope.generics:
                return self._generic(name, scope.generics[name]), 0
            bindings, sort = scope.names.get(name), scope.sort
            if sort >= FUNCTION:
                if at >= scope.body or not self._language.explicit_self:
                    if bindings and (local := self._local(bindings, at, later)):
                        return local
                    since = 0 if bindings else since
                    later = later or sort == FUNCTION
                if scope.owner and self._language.implicit_self and at >= scope.body:
                    classes.append(scope)
            elif sort == CLASS and self._language.implicit_self:
                # A class's bases are named from outside it.
                if at >= scope.body or not scope.bases or at < scope.bases[0].node.start_byte:
                    classes.append(scope)
                    if bindings:
                        break
            elif bindings and (
                sort == MODULE or (self._language.explicit_self and not later and bindings[0].start <= at)
            ):
                name = scope.qualify(name)
                break
            scope = scope.parent
        outer = self._table.add(facts.NAME, UNKNOWN, name)
        if classes:
            members = [self._table.on(facts.MEMBER, self._self(inner), name) for inner in classes]
            return self._table.any_of(facts.NEAREST, [*members[: MAX_ALTERNATIVES - 1], outer]), since
        return outer, since

    def _scoped(self, name: str, at: int, scope: Scope | None) -> int:
        """Where namespaces are open, only linking can tell which of those around it has the name."""
        around: list[int] = []
        while scope and scope.sort != MODULE:
            if name in scope.generics:
                return self._generic(name, scope.generics[name])
            if scope.sort >= FUNCTION:
                bindings = scope.names.get(name, [])
                if count := bisect_right(bindings, at, key=_START):
                    binding = bindings[count - 1]
                    is_qualifier = self._syntax.source.startswith(b"::", at + len(name))
                    if not is_qualifier or binding.defines or "renames" in binding.match.pattern.settings:
                        return self.held(binding)
                directives = scope.names.get(facts.USING, [])[:MAX_ALTERNATIVES]
                around += [self.held(each) for each in directives if each.start <= at]
                if scope.owner and at > scope.owner.end_byte:
                    around.append(self._self(scope))
            elif scope.body and at >= scope.body:
                around.append(self._table.add(facts.SELF, self._expressions.defined(scope)))
            scope = scope.parent
        text = f"{scope.name if scope else ''} {name}"
        return self._table.add(facts.SCOPED, UNKNOWN, text, tuple(filter(None, around)))

    def _local(self, bindings: list[Binding], at: int, later: bool) -> tuple[int, int] | None:
        """None if the name belongs to an outer scope after all."""
        if self._language.static_types:
            return self._declared_before(bindings, at)
        first = bindings[0]
        if "outer" in first.match.pattern.settings:
            return None
        if first.start > at and first.scope.sort == BLOCK and not later:
            value = first.match.part("value")
            if value and value.start_byte <= at:  # as in `for item in item`
                return None
        if len(bindings) == 1:
            only = self.held(first)
            return only, _ALWAYS if first.scope.sort != BLOCK and (only or first.start <= at) else 0
        count = bisect_right(bindings, at, key=_START)
        since = bindings[count - 1].start if count else 0
        declared = self.declared(first)
        if declared and not self._language.assignments_narrow:
            return declared, since
        reaching = []
        for binding in bindings[max(0, count - MAX_ALTERNATIVES) : count][::-1]:
            reaching.append(binding)
            if binding is first or at < self._end_of_branch(binding):
                break
        if later or not count:
            reaching += bindings[count : count + MAX_ALTERNATIVES]
        held = [self.held(binding) for binding in reaching]
        latest = held[0] if len(held) == 1 else self._table.any_of(facts.EITHER, held)
        return self._table.any_of(facts.FIRST, [latest, declared]), since

    def _declared_before(self, bindings: list[Binding], at: int) -> tuple[int, int] | None:
        """A name does not hold in a signature or in its own type, as in `url url.URL`."""
        count, scope = bisect_right(bindings, at, key=_START), bindings[0].scope
        if not count or (scope.sort == FUNCTION and not 0 < scope.body <= at):
            return None
        latest = bindings[count - 1]
        if written := latest.match.part("type"):
            return (self.held(latest), latest.start) if latest.defines or at >= written.end_byte else None
        return self.declared(bindings[0]) or self.held(latest), latest.start

    def _end_of_branch(self, binding: Binding) -> int:
        """Up to there, it hides the assignments before it."""
        if binding.end < 0:
            node: Node | None = binding.match.node
            while node and not self._language.is_branch(node):
                node = node.parent
            binding.end = node.end_byte if node else 0
        return binding.end

    def narrowed(self, subject: str, at: int, plain: int, since: int = 0) -> int:
        tests = self._narrowings.at(subject, at, since) if subject in self._tested else []
        return self._table.any_of(facts.FIRST, [*[self._proven(test) for test in tests], plain])

    def _proven(self, match: Match) -> int:
        if guard := match.part("function"):
            return self._table.on(facts.GUARDED, self._expressions.value(guard))
        return self._one_of(match.parts["type"][0])

    def _one_of(self, node: Node) -> int:
        """An instance of a class, or of any in a sequence of classes."""
        options = children(node) if self._syntax.role_of(node) == "expr.sequence" else [node]
        return self._table.any_of(facts.UNION, [self._expressions.type(option) for option in options])

    def _generic(self, name: str, match: Match) -> int:
        key = match.node.id
        if key not in self._bounds:
            self._bounds[key] = UNKNOWN  # a bound may mention its own variable
            self._bounds[key] = self._expressions.type(match.part("type"))
        return self._table.add(facts.VARIABLE, self._bounds[key], name)

    def held(self, binding: Binding) -> int:
        if binding.expression < 0:
            binding.expression = UNKNOWN  # an assignment in a loop may depend on itself
            declared = self.declared(binding) if "type" in binding.match.parts else UNKNOWN
            binding.expression = declared or self.assigned(binding)
        return binding.expression

    def declared(self, binding: Binding) -> int:
        match = binding.match
        node = match.part("type")
        if node is None or binding.defines:
            return UNKNOWN
        if binding.position < 0 and match.pattern.role == "bind.parameter":
            return self._own_parameter(binding.scope)
        settings = match.pattern.settings
        declared = self._one_of(node) if "one-of" in settings else self._expressions.type(node)
        if container := settings.get("type"):
            declared = self._table.add(facts.BUILTIN, UNKNOWN, container, (declared,))
        return self._unpacked(declared, binding)

    def assigned(self, binding: Binding) -> int:
        match = binding.match
        if binding.defines:
            return self._expressions.defined(binding.defines)
        if match.pattern.role == "bind.import":
            return self._expressions.imported(match)
        value = self._expressions.value(match.part("value"))
        if match.pattern.role == "bind.parameter":
            value = self._parameter(binding, value)
        elif through := match.pattern.settings.get("through"):
            value = self._table.through(value, self._language.element if through == "element" else through)
        return self._unpacked(value, binding)

    def _unpacked(self, value: int, binding: Binding) -> int:
        for step in binding.steps:
            if step == UNFOLLOWED:
                return UNKNOWN
            value = self._table.on(facts.ITEM if isinstance(step, int) else facts.MEMBER, value, str(step))
        return value

    def _parameter(self, binding: Binding, default: int) -> int:
        """What a parameter with no declared type holds."""
        function = binding.scope
        if binding.position < 0:
            return self._own_parameter(function)
        if "variadic" in binding.match.pattern.settings:
            return self._table.add(facts.BUILTIN, UNKNOWN, binding.match.pattern.settings["variadic"])
        is_written_in_place = function.match and (
            function.match.node.id in self._syntax.shapes
            or (function.parent and function.parent.sort == OBJECT)
        )
        if not (default or is_written_in_place):
            return UNKNOWN
        expected = self._expected(function.match.node) if function.match and is_written_in_place else UNKNOWN
        given = self._table.on(facts.PARAMETER, expected, str(binding.position))
        return self._table.any_of(facts.FIRST, [given, self._table.any_of(facts.EITHER, [default])])

    def _own_parameter(self, method: Scope) -> int:
        instance = self._self(method)
        is_class = method.flags & facts.CLASS_METHOD or method.name.endswith(self._language.class_methods)
        return self._table.on(facts.CLASS_OF, instance) if is_class else instance

    def receiver(self, at: int) -> int:
        """What `this` is."""
        scope = self._scope_at(at)
        while scope.parent and scope.sort != CLASS:
            is_function = scope.sort == FUNCTION and scope.match is not None
            if is_function and scope.match and "closure" not in scope.match.pattern.settings:
                if explicit := scope.names.get("this"):
                    return self.held(explicit[0])
                if scope.owner:
                    break
                if (
                    not _is_public(scope)
                    and not self._language.explicit_self
                    and scope.kind != SYMBOL_KIND_METHOD
                ):
                    return self._table.on(facts.PARAMETER, self._expected(scope.match.node), "this")
                if not self._language.explicit_self or scope.kind == SYMBOL_KIND_METHOD:
                    break
            scope = scope.parent
        instance = self._self(scope)
        return self._table.on(facts.CLASS_OF, instance) if scope.flags & facts.STATIC else instance

    def _self(self, scope: Scope) -> int:
        """The receiver in a class or in one of its methods. A plain function may be a constructor."""
        if scope.owner:
            return self._table.on(facts.SELF, self._expressions.value(scope.owner))
        if scope.sort == FUNCTION and scope.parent and scope.parent.sort in (CLASS, OBJECT):
            scope = scope.parent
        if scope.sort == MODULE or (scope.sort == FUNCTION and not _is_public(scope)):
            return UNKNOWN
        if scope.sort == OBJECT:
            return self._expressions.defined(scope)
        return self._table.add(facts.SELF, self._expressions.defined(scope))

    def _expected(self, node: Node) -> int:
        """The type that the surrounding code expects of a function or object that is written in place."""
        table, shapes = self._table, self._syntax.shapes
        own = self._definitions.by_node.get(node.id)
        if own and own.match and own.parent and own.parent.sort == OBJECT and node.id not in shapes:
            return self._expected_member(own.parent, self._syntax.named(own.match))
        keyword = ""
        while True:
            receiver = self._definitions.receivers.get(node.id)
            if isinstance(receiver, Scope):
                return self._expected_result(receiver)
            if receiver and receiver.scope.sort == OBJECT:
                return self._expected_member(receiver.scope, self._syntax.named(receiver.match))
            if receiver:
                return self._expected_variable(receiver)
            parent = node.parent
            shape = shapes.get(parent.id) if parent else None
            if parent is None or shape is None:
                break
            if shape.pattern.role == "expr.cast":
                return self._expressions.value(parent)
            if shape.pattern.role == "expr.keyword":
                keyword = self._syntax.named(shape)
            elif shape.pattern.role not in ("expr.same", "expr.union"):
                return UNKNOWN
            node = parent
        call = shapes.get(parent.parent.id) if parent and parent.parent else None
        if (
            call is None
            or call.pattern.role != "expr.call"
            or node not in (given := self._expressions.arguments(call))
        ):
            return UNKNOWN
        return table.on(facts.EXPECTED, self._expressions.value(call.node), keyword or str(given.index(node)))

    def _expected_variable(self, binding: Binding) -> int:
        if "assign" not in binding.match.pattern.settings:
            return self._expressions.type(binding.match.part("type"))
        target = binding.match.parts["name"][0]
        if target.id in self._syntax.shapes:
            return self._expressions.value(target)
        return self._bound(self._syntax.text(target), target.start_byte, binding.scope)[0]

    def _expected_member(self, owner: Scope, name: str) -> int:
        return (
            self._table.on(facts.MEMBER, self._expected(owner.match.node), name) if owner.match else UNKNOWN
        )

    def _expected_result(self, function: Scope) -> int:
        if function.match is None:
            return UNKNOWN
        declared = self._expressions.type(function.match.part("type"))
        return declared or self._table.on(facts.CALL, self._expected(function.match.node))


def _is_public(scope: Scope) -> bool:
    return bool(scope.id) and facts.UNNAMED not in scope.name
