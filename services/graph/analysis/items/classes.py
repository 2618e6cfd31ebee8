"""Finds a type's members in its blocks, wherever they are, and in the interfaces that they implement."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.classes import MAX_ANCESTORS, Classes
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import TOP_LEVEL, Unit
from teamlore.services.graph.analysis.items.marks import BLOCKS, FAR_BLOCKS
from teamlore.services.graph.analysis.modules import MAX_DEFINITIONS
from teamlore.services.graph.analysis.values import INSTANCE, Found, Value, Values
from teamlore.v1.code_pb2 import SYMBOL_KIND_TYPE, SYMBOL_KIND_VARIABLE

_Place = tuple[str, str]  # a path and a name, which definitions under different conditions share


class ItemClasses(Classes):
    def _own_or_inherited(self, owner: Declaration, name: str) -> tuple[Found, ...]:
        if own := self._own(Value(INSTANCE, owner), name):
            return own
        inherited = [found for ancestor in self.ancestors(owner) for found in self._own(ancestor, name)]
        if owner.kind == SYMBOL_KIND_VARIABLE:  # a variant, whose first ancestor is its type
            inherited = [each for each in inherited if each.holder == inherited[0].holder]
        # Which of two interfaces is meant depends on what is imported, and the stub's are the less likely.
        return tuple([each for each in inherited if each.declaration.id] or inherited[:1])

    def _own(self, holder: Value, name: str) -> tuple[Found, ...]:
        owner, declared = holder.declaration, self._index.declared
        near = declared(owner.path, f"{owner.name}.{name}")
        # Methods of one name are one symbol, but each block means its own type by a name.
        near = near[: MAX_DEFINITIONS if near and near[0].kind == SYMBOL_KIND_TYPE else 1]
        self._index.memory.consult(TOP_LEVEL, name)
        far = [
            each
            for members in self._recall((owner, FAR_BLOCKS), self._far_members, owner, MAX_DEFINITIONS)
            for place in members.get(name, ())
            for each in declared(*place)[:1]
        ]
        # A built-in type has methods that the stub leaves out, and a block may be for some of its uses only.
        members = near if near and not owner.id else dict.fromkeys([*near, *far])
        sure = bool(near or owner.id) and len(members) == 1
        return tuple([Found(each, sure, None, holder) for each in members][:MAX_DEFINITIONS])

    def bases(self, owner: Declaration) -> Values:
        parts = [
            *self._index.declared(owner.path, owner.name)[:MAX_DEFINITIONS],
            *self._index.declared(owner.path, owner.name + BLOCKS),
            *self._far_blocks(owner),
        ]
        bases = {
            value.declaration: Value(INSTANCE, value.declaration, value.bindings)
            for part in parts
            for base in part.bases
            for value in self._evaluator.declared(self._index.unit(part.path), base)
            if value.declaration.path and value.declaration is not owner
        }
        return tuple(bases.values())[:MAX_ANCESTORS]

    def generics(self, owner: Declaration) -> tuple[str, ...]:
        return owner.generics

    def _far_members(self, owner: Declaration, most: int) -> tuple[dict[str, list[_Place]]]:
        members: dict[str, list[_Place]] = {}
        for path, block in dict.fromkeys([(each.path, each.generics[0]) for each in self._far_blocks(owner)]):
            for name in self._index.unit(path).members.get(block, ()):
                if len(places := members.setdefault(name, [])) < most:
                    places.append((path, f"{block}.{name}"))
        return (members,)

    def _far_blocks(self, owner: Declaration) -> list[Declaration]:
        if facts.UNNAMED in owner.name:
            return []
        name = FAR_BLOCKS + owner.name.rpartition(".")[2]
        by_type = self._recall(name, self._blocks_by_type, self._index.unit(owner.path), name)
        return by_type[0].get((owner.path, owner.name), []) if by_type else []

    def _blocks_by_type(self, asker: Unit, name: str) -> tuple[dict[_Place, list[Declaration]]]:
        blocks: dict[_Place, list[Declaration]] = {}
        for path in self._index.callers(name):
            for block in self._index.declared(path, name):
                for value in self._evaluator.declared(self._index.unit(path), block.type):
                    if not value.variable and (value.declaration.id or self._is_for_own_interface(block)):
                        blocks.setdefault((value.declaration.path, value.declaration.name), []).append(block)
        return (blocks,)

    def _is_for_own_interface(self, block: Declaration) -> bool:
        """A built-in type has many blocks for a standard interface, so a call seldom means this one."""
        unit = self._index.unit(block.path)
        bases = [value for base in block.bases for value in self._evaluator.declared(unit, base)]
        return any(base.declaration.id for base in bases)
