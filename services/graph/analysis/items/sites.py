"""Finds the uses that imports by path and blocks of methods make."""

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.expressions import Expressions
from teamlore.services.graph.analysis.items.definitions import ItemDefinitions
from teamlore.services.graph.analysis.items.marks import MACRO
from teamlore.services.graph.analysis.scopes import Binding, Scope
from teamlore.services.graph.analysis.sites import Sites
from teamlore.v1 import code_pb2 as code


class ItemSites(Sites):
    def __init__(self, definitions: ItemDefinitions, expressions: Expressions) -> None:
        super().__init__(definitions, expressions)
        self._items = definitions

    def _imports(self) -> None:
        rows = self._table.rows
        for match in self._syntax.by_role.get("bind.import", ()):
            imported = self._expressions.names.assigned(Binding(match, self._items.module, 0))
            operation, module, name, _ = rows[imported]
            targets = [imported]
            if operation == facts.MEMBER and name != facts.PARENT:
                targets += [module, self._table.on(facts.MEMBER, module, name + MACRO)]
            source, line = self._sources.at(match.node.start_byte).id, match.node.start_point[0] + 1
            self._all += [(source, line, code.RELATION_IMPORTS, target) for target in targets]

    def _inheritance(self, scope: Scope) -> None:
        if scope not in self._items.blocks:
            # A method that an interface repeats replaces nothing.
            self._inherits(scope, scope)
        elif scope.id:
            if beside := self._items.type_beside(scope):
                self._inherits(beside, scope)
            interface = self._expressions.type(scope.bases[0].node)
            for name, bindings in scope.names.items():
                replaced = self._table.on(facts.MEMBER, interface, name)
                self._all += [
                    (method.id, each.match.node.start_point[0] + 1, code.RELATION_OVERRIDES, replaced)
                    for each in bindings
                    if (method := each.defines) and method.id
                ]

    def _inherits(self, heir: Scope, scope: Scope) -> None:
        for node in [base.node for base in scope.bases if heir.id]:
            shape = self._syntax.shapes.get(node.id)
            named = (shape and shape.pattern.role == "expr.apply" and shape.part("object")) or node
            self._taken.add(named.id)
            base = self._expressions.value(named)
            self._all.append((heir.id, node.start_point[0] + 1, code.RELATION_INHERITS, base))

    def _references(self) -> None:
        in_import = self._items.statements.at
        members = [match.node for match in self._syntax.by_role.get("expr.member", ())]
        self._taken.update([node.id for node in members + self._names() if in_import(node.start_byte)])
        # The file does not depend on its own type for giving it methods.
        blocks = [block for block in self._items.blocks if self._items.type_beside(block)]
        self._taken.update([self._items.named_part(self._items.blocks[block]).id for block in blocks])
        super()._references()

    def _names(self) -> list[Node]:
        return [node for node in self._syntax.uses.get("use.name", ()) if node.id not in self._items.binders]
