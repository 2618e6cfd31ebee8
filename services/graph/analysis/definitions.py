"""Goes through a file once, in order, to find its scopes, bindings and symbols."""

from bisect import insort
from collections.abc import Callable
from operator import attrgetter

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
from teamlore.services.graph.analysis.targets import Steps, bare_value, is_imported, unpack, unwrapped
from teamlore.v1 import code_pb2 as code

_DEFINED = {
    "define.test": (FUNCTION, code.SYMBOL_KIND_FUNCTION),
    "define.function": (FUNCTION, code.SYMBOL_KIND_FUNCTION),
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
    "guard": facts.GUARD,
    "macro": facts.MACRO,
    "prototype": facts.PROTOTYPE,
    "internal": facts.INTERNAL,
    "virtual": facts.VIRTUAL,
    "conditional": facts.CONDITIONAL,
    "enum": facts.ENUM,
}
_LOCAL_KINDS = (code.SYMBOL_KIND_FUNCTION, code.SYMBOL_KIND_METHOD, code.SYMBOL_KIND_CLASS)
_END = 1 << 61


class Definitions:
    def __init__(self, path: str, syntax: Syntax) -> None:
        self.syntax = syntax
        self.symbols = Symbols(path, syntax)
        self.module = Scope(MODULE, None)
        self.scopes = Regions(self.module)
        self.by_node: dict[int, Scope] = {}
        self.all: list[Scope] = []
        self.locals: list[tuple[int, str, Scope]] = []  # symbols in functions, after their definer and name
        self.binders: set[int] = set()  # nodes that give a name and do not use one
        self.receivers: dict[int, Binding | Scope] = {}  # by node: what it is assigned to or returned from
        self.assigned_members: list[tuple[Match, Binding]] = []
        self.exports: list[tuple[str, Binding]] = []
        self._exported = {match.node.id for match in syntax.by_role.get("mark.exported", ())}
        self._inline = {match.node.id for match in syntax.by_role.get("mark.inline", ())}
        self.flags: dict[int, int] = {}  # by node
        for match in syntax.by_role.get("mark.flag", ()):
            self.flags[match.node.id] = (
                self.flags.get(match.node.id, 0) | _FLAGS[match.pattern.settings["flag"]]
            )
        self._decorators: list[Match] = []
        self._statement: Match | None = None  # the latest import that names its module
        self._targets: set[int] = set()  # of assignments that a pattern has already matched
        self._given: dict[int, tuple[str, Binding]] = {}  # names for anonymous definitions, by node
        self._keyed = {  # methods, by the node that they are in
            (match.node.parent, syntax.named(match))
            for match in syntax.by_role.get("define.function", ())
            if "key" in match.pattern.settings
        }
        self._sweep()

    def release(self) -> None:
        for scope in self.scopes.items:
            scope.names.clear()

    def _sweep(self) -> None:
        # Of those on one node, the outermost comes first.
        handlers: dict[str, Callable[[Match, Scope], None]] = {
            "scope.block": self._block,
            "bind.result": self._result,
            "bind.parameter": self._parameter,
            **dict.fromkeys(_DEFINED, self._define),
            "bind.decorator": self._decorator,
            "bind.generic": self._generic,
            "bind.base": self._base,
            "bind.import": self._import,
            "bind.export": self._export,
            "bind.variable": self._variable,
        }
        # `by_role` has the last pattern first.
        matches = [match for role in handlers for match in reversed(self.syntax.by_role.get(role, ()))]
        matches.sort(key=lambda match: (match.node.start_byte << 32) - match.node.end_byte)
        advance = self.scopes.advance
        for match in matches:
            handlers[match.pattern.role](match, advance(match.node.start_byte))
        advance(_END)
        self.symbols.sources.advance(_END)

    def _block(self, match: Match, scope: Scope) -> None:
        node = match.node
        # The body of a definition is not a further scope.
        if not (scope.match and scope.match.part("body") == node) and node.id not in self._inline:
            self.scopes.open(node.start_byte, node.end_byte, Scope(BLOCK, scope, match))

    def _define(self, match: Match, parent: Scope) -> None:
        node, role, body = match.node, match.pattern.role, match.part("body")
        if node.id in self.by_node or (role == "define.test" and not self.symbols.in_tests):
            return
        if node.id in self._inline:
            self._inline.add((body or node).id)
            return
        sort, kind = _DEFINED[role]
        if match.pattern.settings:
            parent = self._home(match, parent)
        scope = Scope(sort, parent, match, kind=kind, body=body.start_byte if body else 0)
        scope.flags = self.flags.get(node.id, 0)
        first = self._decorate(scope, node)
        name, is_expression = self.syntax.named(match), "expression" in match.pattern.settings
        if name_node := match.part("name"):
            self.binders.add(name_node.id)
        if role == "define.test":
            self.symbols.add_test(name, match.parts["call"][0], scope.body, self.syntax.named(match, "owner"))
            scope.owner = match.part("owner")
        elif node.id in self._given:
            self._adopt(scope, name, *self._given[node.id])
        elif "extends" in match.pattern.settings:
            self._extend(scope, name)
        elif name and not is_expression:
            self._name(scope, name, match, parent, first)
            if "key" in match.pattern.settings:
                name = self.syntax.key(match, name)
                scope.name = scope.name and parent.qualify(name)
            self._bind_definition(name, match, parent, scope)
        elif kind in _LOCAL_KINDS and (variable := self._local_variable(node)):
            self._adopt(scope, name, self.syntax.named(variable.match), variable)
        scope.name = scope.name or self.symbols.unnamed(node.start_byte)
        if name and is_expression and sort == FUNCTION:
            scope.names[name] = [Binding(match, scope, 0, defines=scope)]
        if result := match.part("result"):
            self.receivers[result.id] = scope
        self.by_node[node.id] = scope
        self.all.append(scope)
        self.scopes.open(node.start_byte, node.end_byte, scope)

    def _local_variable(self, value: Node) -> Binding | None:
        """The one that is declared with this value."""
        binding = self.receivers.get(value.id)
        if not isinstance(binding, Binding) or binding.scope.sort <= OBJECT:
            return None
        target = unwrapped(self.syntax, binding.match.parts["name"][0])
        return binding if target.id in self.binders else None

    def _home(self, match: Match, scope: Scope) -> Scope:
        """The scope that something belongs to, which need not be the one that it is written in."""
        if "global" in match.pattern.settings:
            return self.module
        while "outside" in match.pattern.settings and scope.sort != MODULE and scope.parent:
            scope = scope.parent
        return scope

    def _adopt(self, scope: Scope, own_name: str, name: str, binding: Binding) -> None:
        """Names an anonymous definition after the variable that holds it."""
        match = binding.match
        binding.defines, scope.declared = scope, match.part("type")
        if "extends" in match.pattern.settings:
            self._extend(scope, name)
        else:
            self._name(
                scope, name if "name" in match.parts else own_name or name, match, binding.scope, match.node
            )

    def _extend(self, scope: Scope, name: str) -> None:
        """It is no definition itself, but holds members for the one of that name."""
        scope.name, scope.kind, scope.id = name, 0, self.symbols.all[0].id

    def _name(self, scope: Scope, name: str, match: Match, parent: Scope, first: Node) -> None:
        """Only members have names that others can use, and a member is only a symbol if its owner is."""
        if parent.sort > OBJECT:
            self._add_local(scope, name, match, parent, first)
            return
        if owner := match.part("owner"):
            scope.owner = match.parts["owner"][-1]
            name = ".".join([*map(self.syntax.text, match.parts["owner"]), name])
        if scope.kind == code.SYMBOL_KIND_FUNCTION and (owner or parent.sort != MODULE):
            scope.kind = code.SYMBOL_KIND_METHOD
        scope.name = parent.qualify(name)
        if parent.id and facts.UNNAMED in parent.name:
            self._add_local(scope, name, match, parent, first)
        elif (parent.id or parent is self.module) and "hidden" not in match.pattern.settings:
            is_prototype = bool(scope.flags & facts.PROTOTYPE)
            scope.id = self.symbols.add(scope.name, scope.kind, first, match.node, scope.body, is_prototype)

    def _add_local(self, scope: Scope, name: str, match: Match, parent: Scope, first: Node) -> None:
        """Its symbol is named after the one around it. Its declaration has a name that no code can spell."""
        around = self.symbols.sources.advance(first.start_byte)
        definer = around if parent.sort > OBJECT else around.definer
        if not (definer and around.name and scope.body and scope.kind in _LOCAL_KINDS):
            return
        if "hidden" not in match.pattern.settings:
            scope.name = scope.name or self.symbols.unnamed(first.start_byte) + name
            scope.id = self.symbols.add(
                f"{around.name}.{name}", scope.kind, first, match.node, scope.body, definer=definer
            )
            self.locals.append((definer.id, name, scope))

    def _bind_definition(self, name: str, match: Match, parent: Scope, scope: Scope) -> None:
        if not scope.owner:
            start = 0 if self.syntax.language.hoists_definitions else match.node.start_byte
            binding = Binding(match, parent, start, defines=scope)
            insort(parent.names.setdefault(name, []), binding, key=attrgetter("start"))
            self._note_export(name, binding)

    def _decorator(self, match: Match, scope: Scope) -> None:
        self._decorators.append(match)

    def _decorate(self, scope: Scope, node: Node) -> Node:
        """Takes the waiting decorators, and gives the node that the definition starts with."""
        if not self._decorators or self._decorators[-1].node.end_byte > node.start_byte:
            return node
        for decorator in self._decorators:
            name = self.syntax.text(decorator.node).partition("(")[0]
            scope.flags |= _FLAGS.get(self.syntax.language.decorator_flag(name), 0)
        first = self._decorators[0].node
        scope.decorators, self._decorators = tuple(self._decorators), []
        return first

    def _generic(self, match: Match, scope: Scope) -> None:
        self.binders.add(match.parts["name"][0].id)
        scope.generics.setdefault(self.syntax.named(match), match)

    def _base(self, match: Match, scope: Scope) -> None:
        if "owner" in match.parts:
            bindings = self.module.names.get(self.syntax.named(match, "owner"), [])
            if scope is self.module and bindings and bindings[0].defines:
                bindings[0].defines.bases.append(match)
        elif scope.sort in (CLASS, OBJECT):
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
            scope.names[self.syntax.text(node)] = [Binding(match, scope, 0, steps, position=position)]

    def _is_receiver(self, scope: Scope) -> bool:
        return (
            self.syntax.language.explicit_self
            and scope.kind == code.SYMBOL_KIND_METHOD
            and not (scope.parameters or scope.receiver or scope.flags & facts.STATIC)
        )

    def _import(self, match: Match, scope: Scope) -> None:
        if "module" in match.parts:
            self._statement = match
        elif self._statement and match.node.end_byte <= self._statement.node.end_byte:
            match.parts["module"] = self._statement.parts["module"]
        else:
            return
        self.binders.update([node.id for part in ("name", "alias") for node in match.parts.get(part, ())])
        name = self.syntax.named(match, "alias") or self.syntax.key(match, self.syntax.named(match))
        binding = self._binding(match, scope)
        binding.is_alias = True
        if "exported" in match.pattern.settings:
            self.exports.append((name, binding))
        elif name:
            (self.module if name in (facts.WILDCARD, facts.PERHAPS) else scope).names.setdefault(
                name, []
            ).append(binding)

    def _export(self, match: Match, scope: Scope) -> None:
        if alias := match.part("alias"):
            self.binders.add(alias.id)
        name = self.syntax.named(match, "alias") or self.syntax.named(match, "value")
        if scope is self.module:
            self.exports.append((name, Binding(match, scope, 0, is_alias=True)))

    def _note_export(self, name: str, binding: Binding) -> None:
        settings = binding.match.pattern.settings
        if binding.scope is self.module and ("export" in settings or binding.match.node.id in self._exported):
            self.exports.append((settings.get("export") or name, binding))

    def _binding(self, match: Match, scope: Scope, steps: Steps = ()) -> Binding:
        last = match.parts.get("value") or match.parts.get("name")
        return Binding(match, scope, (last[0] if last else match.node).end_byte, steps)

    def _variable(self, match: Match, scope: Scope) -> None:
        settings, target = match.pattern.settings, match.part("name")
        key = (target or match.node).id
        if key in self._targets or ("outermost" in settings and scope is not self.module):
            return
        self._targets.add(key)
        if target is None:
            self._bind_variable(settings["name"], self._binding(match, scope))
            return
        value = match.part("value")
        for node, steps in unpack(self.syntax, target):
            binding = self._binding(match, scope, steps)
            if value and not steps and "through" not in settings:
                self.receivers.setdefault(unwrapped(self.syntax, value).id, binding)
            if shape := self.syntax.shapes.get(node.id):
                self.assigned_members.append((shape, binding))
                continue
            if node != value and "assign" not in settings:
                self.binders.add(node.id)
            self._bind_variable(self.syntax.text(node), binding)

    def _bind_variable(self, name: str, binding: Binding) -> None:
        match, scope = binding.match, binding.scope
        settings = match.pattern.settings
        if "hoist" in settings:
            scope = binding.scope = scope.outside_blocks()
        elif "global" in settings:
            scope = binding.scope = self.module
        elif "field" in settings:
            scope = binding.scope = scope.parent or scope
        elif "assign" in settings or scope.is_outer(name):
            while scope.parent and (
                name not in scope.names or scope.sort in (CLASS, OBJECT) or scope.is_outer(name)
            ):
                scope = scope.parent
            if name in scope.names:
                scope.names[name].append(binding)
            return
        if scope.sort > OBJECT:
            scope.names.setdefault(name, []).append(binding)
        else:
            self._bind_member(name, binding)

    def _bind_member(self, name: str, binding: Binding) -> None:
        match, scope = binding.match, binding.scope
        settings, owner = match.pattern.settings, self.syntax.named(match, "owner")
        value = bare_value(self.syntax, match)
        is_definition = value and not binding.steps and self.syntax.role_of(value) == "expr.definition"
        if self.syntax.language.static_types and "type" in match.parts:
            value = None  # it is a variable, whatever it starts with
        # A field leaves its symbol to a method of the same name.
        is_hidden = "hidden" in settings or (self._keyed and (match.node.parent, name) in self._keyed)
        renames = "export" in settings or "renames" in settings or scope.sort == OBJECT
        is_public = scope is self.module or (
            scope.id and scope.sort != OBJECT and facts.UNNAMED not in scope.name
        )
        self._note_export(name, binding)
        if value and is_definition and value.id not in self._given:
            self._given[value.id] = (name, binding)
        elif value and is_imported(self.syntax, value, renames):
            binding.is_alias = True
            if "export" in settings:  # which gives the file itself no new name
                return
        elif is_public and not owner and not is_hidden:
            node = match.node
            is_prototype = bool(self.flags.get(node.id, 0) & facts.PROTOTYPE)
            binding.id = self.symbols.add(
                scope.qualify(name), code.SYMBOL_KIND_VARIABLE, node, node, 0, is_prototype
            )
        scope.names.setdefault(f"{owner}.{name}" if owner else name, []).append(binding)
