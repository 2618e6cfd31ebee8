"""Writes down the blocks of methods and the macros too, where other files can find them."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.declarations import Declarations
from teamlore.services.graph.analysis.expressions import Expressions
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.items.definitions import ItemDefinitions
from teamlore.services.graph.analysis.items.marks import BLOCKS, FAR_BLOCKS, MACROS
from teamlore.services.graph.analysis.scopes import Scope
from teamlore.services.graph.analysis.table import alternatives
from teamlore.v1.code_pb2 import SYMBOL_KIND_TYPE


class ItemDeclarations(Declarations):
    def __init__(self, definitions: ItemDefinitions, expressions: Expressions) -> None:
        super().__init__(definitions, expressions)
        self._items = definitions

    def add_named(self) -> None:
        super().add_named()
        for scope in self._items.all:
            if scope.id and scope.flags & facts.MACRO:
                defined = self._expressions.defined(scope)
                self._all.append(Declaration(MACROS + scope.name.rpartition(".")[2], 0, values=(defined,)))
            elif scope.id and scope in self._items.blocks:
                bases = alternatives([self._implemented(scope)])
                beside = self._items.type_beside(scope)
                if beside and beside.kind != SYMBOL_KIND_TYPE:
                    self._all.append(Declaration(scope.name + BLOCKS, 0, bases=bases))
                else:
                    own = self._names.receiver(scope.body)
                    name = FAR_BLOCKS + self._items.proper_name(scope)
                    self._all.append(Declaration(name, 0, type=own, generics=(scope.name,), bases=bases))

    def _implemented(self, block: Scope) -> int:
        """An interface that is given no type arguments takes the types that the block declares."""
        if not block.bases:
            return facts.UNKNOWN
        interface = self._expressions.value(block.bases[0].node)
        types = [
            self._expressions.type(bindings[0].match.part("type"))
            for bindings in block.names.values()
            if bindings[0].match.pattern.role == "define.type"
        ]
        if types and self._table.rows[interface][0] != facts.APPLY:
            interface = self._table.on(facts.APPLY, interface, "", tuple(types))
        return self._table.on(facts.INSTANCE, interface)
