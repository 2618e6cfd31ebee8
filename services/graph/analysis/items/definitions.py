"""Finds a file's items, fields, imports and blocks of methods."""

import re
from bisect import insort
from collections import defaultdict
from operator import attrgetter

from msgspec.structs import replace
from tree_sitter import Node

from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.items.marks import FIELD
from teamlore.services.graph.analysis.scopes import BLOCK, CLASS, MODULE, OBJECT, Binding, Regions, Scope
from teamlore.services.graph.analysis.syntax import Match, Syntax

# What may part a decorator from what it decorates.
_GAP = re.compile(rb"(?:\s++|//[^\n]*+|/\*(?>.*?\*/))*+", re.DOTALL)
_INNER_PART = {"expr.same": "value", "expr.apply": "object", "expr.member": "name"}


class ItemDefinitions(Definitions):
    def __init__(self, path: str, syntax: Syntax) -> None:
        self.blocks: dict[Scope, Node] = {}  # with the type that each is for
        self.bounds: dict[tuple[Scope, str], list[Node]] = defaultdict(list)
        self.specifiers: dict[int, str] = {}  # of the modules that are declared without a body, by node
        self.prefixes: Regions[Node | None] = Regions(None)
        self.statements = Regions(0)  # that import, by node

        self._test_end = len(syntax.source) if "mark.test" in syntax.by_role else 0
        super().__init__(path, syntax)
        for match in sorted(syntax.by_role.get("mark.prefix", ()), key=lambda each: each.node.start_byte):
            self.prefixes.open(*match.node.byte_range, match.parts["value"][0])
        for node in sorted(syntax.uses.get("use.import", ()), key=attrgetter("start_byte")):
            self.statements.open(*node.byte_range, node.id)
        self.prefixes.advance(len(syntax.source))
        self.statements.advance(len(syntax.source))

    def type_beside(self, block: Scope) -> Scope | None:
        """The type that a block is for, if it is defined in the same module."""
        names = block.parent.names if block.parent else {}
        bindings = names.get(self.syntax.text(self.named_part(self.blocks[block], "expr.member")), [])
        return bindings[0].defines if bindings else None

    def _block(self, match: Match, scope: Scope) -> None:
        if last := match.part("until"):
            self.scopes.open(match.node.start_byte, last.end_byte, Scope(BLOCK, scope, match))
        else:
            super()._block(match, scope)

    def _decorator(self, match: Match, scope: Scope) -> None:
        waiting = self._decorators
        if waiting and waiting[-1].node != match.node and not self._adjoins(match.node):
            waiting.clear()
        waiting.append(match)

    def _adjoins(self, node: Node) -> bool:
        end = self._decorators[-1].node.end_byte
        gap = _GAP.match(self.syntax.source, end, node.start_byte)
        return gap is not None and gap.end() == node.start_byte

    def _take_decorators(self, node: Node) -> list[Match]:
        """Those of a statement, or of anything else that took none, are dropped."""
        own = self._decorators if self._decorators and self._adjoins(node) else []
        self._decorators = []
        if any("test" in each.pattern.settings for each in own):
            self._test_end = max(self._test_end, node.end_byte)
        return own

    def _decorate(self, scope: Scope, node: Node) -> Node:
        own = self._take_decorators(node)
        return own[0].node if own else node

    def _mark_test(self, count: int, node: Node) -> None:
        """The symbol that was added after the first `count`, if any was."""
        symbols = self.symbols.all
        if len(symbols) > count and node.start_byte < self._test_end:
            symbols[-1] = replace(symbols[-1], is_test=True)

    def _define(self, match: Match, parent: Scope) -> None:
        count = len(self.symbols.all)
        super()._define(match, parent)
        self._mark_test(count, match.node)
        scope, extended = self.by_node.get(match.node.id), match.part("for")
        if scope and extended:
            self.blocks[scope] = extended
            scope.kind = 0
            if parent.sort == MODULE and (parent.id or parent is self.module):
                self._extend(scope, parent.qualify(self._short_name(extended)))

    def proper_name(self, block: Scope) -> str:
        """The short name of a block's type, past an alias that the same module gives it."""
        name = block.name.rpartition(".")[2]
        for binding in block.parent.names.get(name, ()) if block.parent else ():
            match = binding.match
            if aliased := match.part("type" if match.pattern.role == "define.type" else "value"):
                return self._short_name(aliased)
        return name

    def _short_name(self, type_: Node) -> str:
        node = self.named_part(type_)
        shape = self.syntax.shapes.get(node.id)
        built_in = shape and shape.pattern.settings.get("type")
        return built_in or re.split(r"\W", self.syntax.text(node))[0] or "_"

    def named_part(self, type_: Node, stop: str = "") -> Node:
        """Without what is around its name, except for a node that has the role `stop`."""
        while (role := self.syntax.role_of(type_)) in _INNER_PART and role != stop:
            type_ = self.syntax.shapes[type_.id].parts[_INNER_PART[role]][0]
        return type_

    def _generic(self, match: Match, scope: Scope) -> None:
        super()._generic(match, scope)
        self.bounds[scope, self.syntax.named(match)] += match.parts.get("type", ())

    def _parameter(self, match: Match, scope: Scope) -> None:
        if "name" in match.parts:
            super()._parameter(match, scope)
        elif not (scope.parameters and scope.parameters[-1].node == match.node):
            scope.parameters.append(match)

    def _import(self, match: Match, scope: Scope) -> None:
        decorators = self._take_decorators(match.node)
        if "inner" in match.pattern.settings:
            given = [self.syntax.named(each, "module") for each in decorators if "module" in each.parts]
            around = scope.name.replace(".", "/") if scope.sort == MODULE else ""
            self.specifiers[match.node.id] = (
                f"{around}/{given[0] if given else self.syntax.named(match, 'module')}"
            )
        bindings = scope.names.setdefault(self.syntax.named(match, "alias"), [])
        insort(bindings, Binding(match, scope, 0, is_alias=True), key=attrgetter("start"))

    def _variable(self, match: Match, scope: Scope) -> None:
        if "member" not in match.pattern.settings:
            count = len(self.symbols.all)
            self._take_decorators(match.node)
            super()._variable(match, scope)
            self._mark_test(count, match.node)
        elif scope.sort in (CLASS, OBJECT):
            name = self.syntax.named(match) or str(len(scope.names))
            scope.names.setdefault(FIELD + name, []).append(Binding(match, scope, 0))
