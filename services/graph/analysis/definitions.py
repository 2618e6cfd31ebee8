"""Goes through a file once, in order, to find its scopes, bindings and symbols."""

from collections.abc import Callable

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.scopes import (
    BLOCK,
    CLASS,
    FUNCTION,
    MODULE,
    OBJECT,
    Binding,
    Regions,
    Scope,
)
from teamlore.services.graph.analysis.symbols import Symbols
from teamlore.services.graph.analysis.syntax import Match, Syntax
from teamlore.services.graph.analysis.targets import is_imported, unpack, unwrapped
from teamlore.v1 import code_pb2 as code

_DEFINED = {
    "define.function": (FUNCTION, code.SYMBOL_KIND_FUNCTION),
    "define.test": (FUNCTION, code.SYMBOL_KIND_FUNCTION),
    "define.class": (CLASS, code.SYMBOL_KIND_CLASS),
    "define.interface": (CLASS, code.SYMBOL_KIND_INTERFACE),
    "define.record": (CLASS, code.SYMBOL_KIND_TYPE),
    "define.type": (FUNCTION, code.SYMBOL_KIND_TYPE),
    "define.object": (OBJECT, code.SYMBOL_KIND_VARIABLE),
    "define.namespace": (MODULE, code.SYMBOL_KIND_MODULE),
}
_FLAGS = {
    "property": facts.PROPERTY,
    "static": facts.STATIC,
    "class": facts.CLASS_METHOD,
    "setter": facts.SETTER,
}
_END = 1 << 61


class Definitions:
    def __init__(self, path: str, syntax: Syntax) -> None:
        self.syntax = syntax
        self.symbols = Symbols(path, syntax)
        self.module = Scope(MODULE, None)
        self.scopes = Regions(self.module)
        self.by_node: dict[int, Scope] = {}
        self.all: list[Scope] = []
        self.binders: set[int] = set()  # nodes that give a name and do not use one
        self.receivers: dict[int, Binding | Scope] = {}  # by node: what it is assigned to or returned from
        self.assigned_members: list[tuple[Match, Binding]] = []
        self.exports: list[tuple[str, Binding]] = []
        self._branches = Regions(_END)
        self._exported = {match.node.id for match in syntax.by_role.get("mark.exported", ())}
        self._inline = {match.node.id for match in syntax.by_role.get("mark.inline", ())}
        self._marks = {
            m.node.id: _FLAGS[m.pattern.settings["flag"]] for m in syntax.by_role.get("mark.flag", ())
        }
        self._decorators: list[Match] = []
        self._last_name = 0  # where the name of the latest definition starts
        self._given: dict[int, tuple[str, Binding]] = {}  # names for anonymous definitions, by node
        self._sweep()

    def _sweep(self) -> None:
        # Of those on one node, the outermost comes first.
        handlers: dict[str, Callable[[Match, Scope], None]] = {
            "scope.branch": self._branch,
            "scope.block": self._block,
            "bind.result": self._result,
            **dict.fromkeys(_DEFINED, self._define),
            "bind.decorator": self._decorator,
            "bind.generic": self._generic,
            "bind.base": self._base,
            "bind.parameter": self._parameter,
            "bind.import": self._import,
            "bind.export": self._export,
            "bind.variable": self._variable,
        }
        events = [
            (match.node.start_byte, -match.node.end_byte, rank, match.pattern.position, count, handle, match)
            for rank, (role, handle) in enumerate(handlers.items())
            for count, match in enumerate(self.syntax.by_role.get(role, ()))
        ]
        events.sort()
        advance = self.scopes.advance
        for start, _, _, _, _, handle, match in events:
            handle(match, advance(start))
        advance(_END)
        self.symbols.sources.advance(_END)

    def _branch(self, match: Match, scope: Scope) -> None:
        self._branches.open(match.node.start_byte, match.node.end_byte, match.node.end_byte)

    def _block(self, match: Match, scope: Scope) -> None:
        node = match.node
        # The body of a definition is not a further scope.
        if node.start_byte != scope.body and node.id not in self._inline:
            self._branch(match, scope)
            self.scopes.open(node.start_byte, node.end_byte, Scope(BLOCK, scope, match))

    def _define(self, match: Match, parent: Scope) -> None:
        node, role = match.node, match.pattern.role
        if node.id in self.by_node or node.id in self._inline:
            return
        if role == "define.test" and not self.symbols.in_tests:
            return
        sort, kind = _DEFINED[role]
        body = match.part("body")
        scope = Scope(sort, parent, match, kind=kind, body=body.start_byte if body else 0)
        scope.flags = self._marks.get(node.id, 0)
        first = self._decorate(scope, node)
        name = self.syntax.named(match)
        if name_node := match.part("name"):
            self.binders.add(name_node.id)
            self._last_name = name_node.start_byte
        source = self.symbols.sources.advance(first.start_byte)
        if role == "define.test":
            title = " ".join(name.replace(".", " ").replace(facts.UNNAMED, " ").split())[:120] or "test"
            scope.name = f"{source.name}.{title}" if source.name else title
            scope.id = self.symbols.add(scope.name, kind, node, match.part("call") or node, scope.body)
        elif given := self._given.get(node.id):
            name, binding = given
            self._name(scope, name, binding.match, binding.scope, binding.match.node)
            binding.defines, scope.declared = scope, binding.match.part("type")
        elif name and "expression" not in match.pattern.settings:
            self._name(scope, name, match, parent, first)
            self._bind_definition(name, match, parent, scope)
        if not scope.name:
            source.unnamed += 1
            scope.name = f"{source.name}{facts.UNNAMED}{source.unnamed}"
        if name_node and "expression" in match.pattern.settings and sort == FUNCTION:
            scope.names[self.syntax.text(name_node)] = [Binding(match, scope, 0, _END, defines=scope)]
        self.by_node[node.id] = scope
        self.all.append(scope)
        self.scopes.open(node.start_byte, node.end_byte, scope)

    def _name(self, scope: Scope, name: str, match: Match, parent: Scope, first: Node) -> None:
        """Only members have names that others can use, and only the members of a symbol are symbols."""
        if parent.sort > OBJECT:
            return
        if owner := match.part("owner"):
            scope.owner = owner
            name = f"{self.syntax.text(owner)}.{name}"
        if scope.kind == code.SYMBOL_KIND_FUNCTION and (owner or parent.sort != MODULE):
            scope.kind = code.SYMBOL_KIND_METHOD
        scope.name = parent.qualify(name)
        if (parent.id or parent is self.module) and "hidden" not in match.pattern.settings:
            scope.id = self.symbols.add(scope.name, scope.kind, first, match.node, scope.body)

    def _bind_definition(self, name: str, match: Match, parent: Scope, scope: Scope) -> None:
        if not scope.owner:
            start = 0 if self.syntax.language.hoists_definitions else match.node.start_byte
            until = self._branches.advance(match.node.start_byte)
            binding = Binding(match, parent, start, until, defines=scope)
            parent.names.setdefault(name, []).insert(len(parent.names[name]) if start else 0, binding)
            self._note_export(name, binding)

    def _decorator(self, match: Match, scope: Scope) -> None:
        # Some grammars put it inside the definition, and some before.
        if match.node.start_byte > self._last_name:
            self._decorators.append(match)

    def _decorate(self, scope: Scope, node: Node) -> Node:
        """Takes the waiting decorators, and gives the node that the definition starts with."""
        if not self._decorators or self._decorators[-1].node.end_byte > node.start_byte:
            return node
        for decorator in self._decorators:
            name = self.syntax.text(decorator.node).partition("(")[0]
            scope.flags |= _FLAGS.get(self.syntax.language.decorator_flag(name), 0)
        first = self._decorators[0].node
        self._decorators = []
        return first

    def _generic(self, match: Match, scope: Scope) -> None:
        self.binders.add(match.parts["name"][0].id)
        scope.generics.setdefault(self.syntax.named(match), match)

    def _base(self, match: Match, scope: Scope) -> None:
        if scope.sort in (CLASS, OBJECT):
            scope.bases.append(match)

    def _result(self, match: Match, scope: Scope) -> None:
        function = scope.outside_blocks()
        function.results.append(match)
        if not match.pattern.settings and (value := match.part("value")):
            self.receivers[value.id] = function

    def _parameter(self, match: Match, scope: Scope) -> None:
        if scope.sort != FUNCTION or (scope.parameters and scope.parameters[-1].node == match.node):
            return
        target = match.part("name") or match.node
        if self._is_receiver(scope):
            scope.receiver, position = self.syntax.text(target), -1
        else:
            position = len(scope.parameters)
            scope.parameters.append(match)
        for node, steps in unpack(self.syntax, target):
            self.binders.add(node.id)
            scope.names[self.syntax.text(node)] = [Binding(match, scope, 0, _END, steps, position=position)]

    def _is_receiver(self, scope: Scope) -> bool:
        return (
            self.syntax.language.explicit_self
            and scope.kind == code.SYMBOL_KIND_METHOD
            and not (scope.parameters or scope.receiver or scope.flags & facts.STATIC)
        )

    def _import(self, match: Match, scope: Scope) -> None:
        self.binders.update([node.id for part in ("name", "alias") for node in match.parts.get(part, ())])
        name = self.syntax.named(match, "alias") or self.syntax.named(match)
        binding = self._binding(match, scope)
        binding.is_alias = True
        if "exported" in match.pattern.settings:
            self.exports.append((name, binding))
        elif name:
            (self.module if name == facts.WILDCARD else scope).names.setdefault(name, []).append(binding)

    def _export(self, match: Match, scope: Scope) -> None:
        if alias := match.part("alias"):
            self.binders.add(alias.id)
        name = self.syntax.named(match, "alias") or self.syntax.named(match, "value")
        if scope is self.module:
            self.exports.append((name, self._binding(match, scope)))

    def _note_export(self, name: str, binding: Binding) -> None:
        settings = binding.match.pattern.settings
        if binding.scope is self.module and ("export" in settings or binding.match.node.id in self._exported):
            self.exports.append((settings.get("export") or name, binding))

    def _binding(self, match: Match, scope: Scope, steps: tuple[int | str, ...] = ()) -> Binding:
        start = (match.part("value") or match.part("name") or match.node).end_byte
        return Binding(match, scope, start, self._branches.advance(match.node.start_byte), steps)

    def _variable(self, match: Match, scope: Scope) -> None:
        settings, target = match.pattern.settings, match.part("name")
        if (target or match.node).id in self.binders or (
            "outermost" in settings and scope is not self.module
        ):
            return
        self.binders.add((target or match.node).id)
        if target is None:
            self._bind_variable(settings["name"], self._binding(match, scope))
            return
        self._last_name = target.start_byte
        for node, steps in unpack(self.syntax, target):
            binding = self._binding(match, scope, steps)
            shape = self.syntax.shapes.get(node.id)
            if shape and shape.pattern.role == "expr.member":
                self.assigned_members.append((shape, binding))
            elif not shape:
                self.binders.add(node.id)
                self._bind_variable(self.syntax.text(node), binding)

    def _bind_variable(self, name: str, binding: Binding) -> None:
        match, scope = binding.match, binding.scope
        settings = match.pattern.settings
        if "hoist" in settings:
            scope = scope.outside_blocks()
        elif "field" in settings:
            scope = binding.scope = scope.parent or scope
        elif "assign" in settings:
            while name not in scope.names and scope.parent:
                scope = scope.parent
            if name not in scope.names:
                return
        if not match.part("owner"):
            scope.names.setdefault(name, []).append(binding)
        value = match.part("value")
        value = unwrapped(self.syntax, value) if value and not binding.steps else value
        whole = value is not None and not binding.steps and "through" not in settings
        if value and whole:
            self.receivers[value.id] = binding
        if scope.sort > OBJECT or scope is not binding.scope or "assign" in settings:
            return
        self._note_export(name, binding)
        if value and whole and self.syntax.role_of(value) == "expr.definition" and "field" not in settings:
            self._given[value.id] = (name, binding)
        elif value and is_imported(self.syntax, value, renames="export" in settings or scope.sort == OBJECT):
            binding.is_alias = True
        elif self._is_symbol(match, scope):
            name = scope.qualify(name)
            binding.id = self.symbols.add(name, code.SYMBOL_KIND_VARIABLE, match.node, match.node, 0)

    def _is_symbol(self, match: Match, scope: Scope) -> bool:
        return (
            (scope is self.module or (scope.id != 0 and scope.sort != OBJECT))
            and "hidden" not in match.pattern.settings
            and not match.part("owner")
        )
