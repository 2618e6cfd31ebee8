"""Turns syntax into expressions."""

import re
from collections.abc import Callable

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.facts import UNKNOWN
from teamlore.services.graph.analysis.names import Names
from teamlore.services.graph.analysis.scopes import MODULE, Scope
from teamlore.services.graph.analysis.syntax import Match, children
from teamlore.services.graph.analysis.table import MAX_ALTERNATIVES, Table

MAX_ARGUMENTS = 12
_TYPE_NAME = re.compile(r"[A-Z]+[a-z]")
Reader = Callable[[Node | None], int]


class Expressions:
    def __init__(self, definitions: Definitions) -> None:
        self.table = Table()
        self.names = Names(definitions, self)
        self.wanted: list[Scope] = []  # local and anonymous definitions that expressions name
        self._definitions = definitions
        self._syntax = definitions.syntax
        self._shapes = definitions.syntax.shapes
        self._language = definitions.syntax.language
        self._name_types = definitions.syntax.language.names
        self._source = definitions.syntax.source
        self._types: dict[int, int] = {}

    def value(self, node: Node | None) -> int:
        if node is None:
            return UNKNOWN
        if shape := self._shapes.get(node.id):
            if shape.expression < 0:
                shape.expression = _BUILDERS[shape.pattern.role](self, shape, self.value)
            return shape.expression
        if (kind := node.type) in self._name_types:
            start = node.start_byte
            return self.names.lookup(self._source[start : node.end_byte].decode("utf-8", "replace"), start)
        literal = self._language.literals.get(kind)
        return self.table.add(facts.BUILTIN, UNKNOWN, literal) if literal else UNKNOWN

    def type(self, node: Node | None) -> int:
        """An instance of the type that `node` spells."""
        if node is None:
            return UNKNOWN
        result = self._types.get(node.id)
        if result is None:
            result = self._types[node.id] = self._type(node)
        return result

    def _type(self, node: Node) -> int:
        shape = self._shapes.get(node.id)
        match shape.pattern.role if shape else "":
            case "expr.same" | "expr.union" | "expr.sequence" | "expr.class_of" | "expr.spread" if shape:
                return _BUILDERS[shape.pattern.role](self, shape, self.type)
            case "expr.index" if shape:
                return self.table.on(facts.INSTANCE, self._apply(shape, self.type))
            case "expr.typeof" | "expr.self" | "expr.lookup":
                return self.value(node)
            case "" if node.type in self._language.quoted_types:
                parts = node.named_children
                return self.type(self._syntax.unquote(parts[1])) if len(parts) == 3 else UNKNOWN
        value = self.value(node)
        is_instance = self.table.rows[value][0] in (facts.VARIABLE, facts.BUILTIN)
        return value if is_instance else self.table.on(facts.INSTANCE, value)

    def defined(self, scope: Scope) -> int:
        if facts.UNNAMED in scope.name:
            self.wanted.append(scope)
        return self.table.add(facts.NAME, UNKNOWN, scope.name)

    def imported(self, match: Match) -> int:
        is_nested = "nested" in match.pattern.settings
        module = self.value(match.part("module")) if is_nested else self._module(match, self.value)
        name = self._syntax.key(match, self._syntax.named(match))
        return self.table.on(facts.MEMBER, module, name) if name else module

    def arguments(self, match: Match) -> list[Node]:
        """They are either captured one by one, or the children of one node."""
        whole = match.part("arguments")
        if whole is None:
            return match.parts.get("argument", [])
        # Where that is the whole expression, its first child is what takes them.
        first = int(whole == match.node)
        if whole.named_child_count > MAX_ARGUMENTS:
            return [
                node
                for at in range(first, MAX_ARGUMENTS)
                if (node := whole.named_child(at)) and not node.is_extra
            ]
        return children(whole)[first:]

    def _member(self, match: Match, read: Reader) -> int:
        parts = match.parts
        owner = self.value(parts["object"][0])
        if not owner and not self.names.tested_members:
            return UNKNOWN
        name = self._syntax.text(parts["name"][0])
        member = self.table.on(facts.MEMBER, owner, name) if owner else UNKNOWN
        if name in self.names.tested_members:
            return self.names.narrowed(self._syntax.text(match.node), match.node.start_byte, member)
        return member

    def _method(self, match: Match, read: Reader) -> int:
        key, owner = self._syntax.key(match, self._syntax.named(match)), match.part("object")
        if owner:
            method = self.table.on(facts.MEMBER, self.value(owner), key)
        else:
            method = self.names.lookup(key, match.node.start_byte)
        if "arguments" not in match.parts:
            return method
        return self.table.on(
            facts.OVERLOAD, method, "", tuple([self.value(a) for a in self.arguments(match)])
        )

    def _call(self, match: Match, read: Reader) -> int:
        callee = self.value(match.part("function"))
        if not callee:
            return UNKNOWN
        if types := match.part("types"):
            callee = self.table.on(facts.APPLY, callee, "", tuple([self.type(t) for t in children(types)]))
        elif "type" in match.parts:
            callee = self.table.on(facts.APPLY, callee, "", (self.type(match.part("type")),))
        arguments = tuple([self.value(argument) for argument in self.arguments(match)])
        return self.table.on(
            facts.CALL, callee, facts.NEW if "new" in match.pattern.settings else "", arguments
        )

    def _keyword(self, match: Match, read: Reader) -> int:
        return self.table.add(facts.KEYWORD, self.value(match.part("value")), self._syntax.named(match))

    def _index(self, match: Match, read: Reader) -> int:
        if "generic" in match.pattern.settings:
            return self._apply(match, read)
        container = self.value(match.part("object"))
        if not container:
            return UNKNOWN
        keys = self.arguments(match)
        if len(keys) == 1 and keys[0].end_byte - keys[0].start_byte == 1:
            digit = self._syntax.text(keys[0])
            if digit.isdigit():
                return self.table.on(facts.ITEM, container, digit)
        return self.table.on(facts.INDEX, container, "", tuple([self._key(key) for key in keys]))

    def _key(self, node: Node) -> int:
        """Outside an annotation, a string is only taken for a type if it is spelled like one."""
        is_type = node.type in self._language.quoted_types and _TYPE_NAME.match(self._syntax.text(node), 1)
        return self.table.on(facts.CLASS_OF, self.type(node)) if is_type else self.value(node)

    def _apply(self, match: Match, read: Reader) -> int:
        generic = self.value(match.part("object"))
        return self.table.on(facts.APPLY, generic, "", tuple([self.type(t) for t in self.arguments(match)]))

    def _generic(self, match: Match, read: Reader) -> int:
        given = [node for node in self.arguments(match) if self._syntax.role_of(node) != "expr.omitted"]
        generic = self.value(match.part("object"))
        return self.table.on(facts.APPLY, generic, "", tuple([self.type(node) for node in given]))

    def _marked(self, match: Match, read: Reader) -> int:
        settings = match.pattern.settings
        name = self._syntax.text(match.part("name") or match.node)
        name = settings.get("before", "") + name + settings.get("after", "")
        if owner := match.part("object"):
            return self.table.on(facts.MEMBER, self.value(owner), name)
        return self.names.lookup(name, match.node.start_byte)

    def _namespace(self, match: Match, read: Reader) -> int:
        """The one around it, or with the setting `outer` the one around that or around its `object`."""
        scope = self._definitions.scopes.at(match.node.start_byte)
        while scope.parent and scope.sort != MODULE:
            scope = scope.parent
        inner = self.value(match.part("object")) if "object" in match.parts else self.defined(scope)
        return (
            self.table.on(facts.MEMBER, inner, facts.PARENT) if "outer" in match.pattern.settings else inner
        )

    def _lookup(self, match: Match, read: Reader) -> int:
        return self.table.on(facts.MEMBER, self.type(match.part("type")), self._syntax.named(match))

    def _sequence(self, match: Match, read: Reader) -> int:
        settings = match.pattern.settings
        nodes = match.parts.get("value") or children(match.node)
        if "each" in settings:
            nodes = [node for node in nodes for _ in node.children_by_field_name(settings["each"]) or [node]]
        items = [read(node) for node in nodes[:MAX_ALTERNATIVES]]
        if "alike" in settings and read == self.value:
            return self.table.add(
                facts.BUILTIN, UNKNOWN, settings["alike"], (self.table.any_of(facts.EITHER, items),)
            )
        return self.table.add(facts.BUILTIN, UNKNOWN, settings["type"], tuple(items))

    def _union(self, match: Match, read: Reader) -> int:
        options: list[int] = []
        for node in match.parts.get("value") or children(match.node):
            option = read(node)
            operation, _, _, inner = self.table.rows[option]
            options.extend(inner if operation in (facts.UNION, facts.EITHER) else [option])
        return self.table.any_of(facts.EITHER if read == self.value else facts.UNION, options)

    def _same(self, match: Match, read: Reader) -> int:
        return read(match.part("value"))

    def _spread(self, match: Match, read: Reader) -> int:
        return self.table.through(read(match.part("value")), self._language.element)

    def _await(self, match: Match, read: Reader) -> int:
        value = self.value(match.part("value"))
        is_module = self.table.rows[value][0] == facts.MODULE
        return value if is_module else self.table.on(facts.UNWRAP, value, match.pattern.settings["name"])

    def _cast(self, match: Match, read: Reader) -> int:
        return self.type(match.part("type"))

    def _typeof(self, match: Match, read: Reader) -> int:
        return self.value(match.part("value"))

    def _class_of(self, match: Match, read: Reader) -> int:
        return self.table.on(facts.CLASS_OF, read(match.part("value")))

    def _type_variable(self, match: Match, read: Reader) -> int:
        return self.table.add(facts.VARIABLE, self.type(match.part("type")), self._syntax.named(match))

    def _module(self, match: Match, read: Reader) -> int:
        return self.table.add(facts.MODULE, UNKNOWN, "".join(self._syntax.named(match, "module").split()))

    def _self(self, match: Match, read: Reader) -> int:
        return self.names.receiver(match.node.start_byte)

    def _super(self, match: Match, read: Reader) -> int:
        return self.table.on(facts.SUPER, self.names.receiver(match.node.start_byte))

    def _definition(self, match: Match, read: Reader) -> int:
        scope = self._definitions.by_node.get(match.node.id)
        return self.defined(scope) if scope else UNKNOWN

    def _opaque(self, match: Match, read: Reader) -> int:
        return UNKNOWN


_BUILDERS: dict[str, Callable[[Expressions, Match, Reader], int]] = {
    "expr.member": Expressions._member,
    "expr.method": Expressions._method,
    "expr.call": Expressions._call,
    "expr.keyword": Expressions._keyword,
    "expr.index": Expressions._index,
    "expr.apply": Expressions._generic,
    "expr.name": Expressions._marked,
    "expr.namespace": Expressions._namespace,
    "expr.code": Expressions._same,
    "expr.pattern": Expressions._opaque,
    "expr.omitted": Expressions._opaque,
    "expr.lookup": Expressions._lookup,
    "expr.sequence": Expressions._sequence,
    "expr.fields": Expressions._opaque,
    "expr.union": Expressions._union,
    "expr.same": Expressions._same,
    "expr.spread": Expressions._spread,
    "expr.await": Expressions._await,
    "expr.cast": Expressions._cast,
    "expr.typeof": Expressions._typeof,
    "expr.class_of": Expressions._class_of,
    "expr.variable": Expressions._type_variable,
    "expr.module": Expressions._module,
    "expr.self": Expressions._self,
    "expr.super": Expressions._super,
    "expr.definition": Expressions._definition,
    "expr.opaque": Expressions._opaque,
}
