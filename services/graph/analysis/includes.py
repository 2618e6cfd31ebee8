"""Says which declarations a file sees through its includes, and which definitions they stand for."""

from typing import TYPE_CHECKING

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.calls import FUNCTIONS
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import Index, Unit, folders_of
from teamlore.v1 import code_pb2 as code

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.evaluation import Evaluator

MAX_INCLUDED = 1000  # files that one file sees, nearest first
MAX_RIVALS = 16  # files that declare one name
MAX_OVERLOADS = 32
_CLASS, _METHOD = code.SYMBOL_KIND_CLASS, code.SYMBOL_KIND_METHOD


class Includes:
    def __init__(self, index: Index, evaluator: "Evaluator") -> None:
        self._index = index
        self._evaluator = evaluator
        self._recall = index.memory.recall

    # What a file sees

    def included(self, unit: Unit) -> dict[str, bool]:
        """Itself too. Each path says whether every build includes it."""
        return self._recall((unit, "included"), self._closure, unit, MAX_INCLUDED)[0]

    def _closure(self, unit: Unit, most: int) -> tuple[dict[str, bool]]:
        seen = {unit.path: True}
        for ways in ((facts.WILDCARD,), (facts.WILDCARD, facts.PERHAPS)):
            waiting = list(seen)
            for path in waiting:
                for way in ways:
                    for other in self._recall((path, way, "includes"), self._includes, path, way):
                        if other not in seen and len(seen) < most:
                            seen[other] = facts.PERHAPS not in ways
                            waiting.append(other)
        return (seen,)

    def _includes(self, path: str, name: str) -> tuple[str, ...]:
        unit, modules = self._index.unit(path), self._evaluator.modules
        specifiers = [unit.expressions[each.values[0]][2] for each in self._index.declared(path, name)]
        found = [modules.imported(unit, specifier)[0].declaration for specifier in specifiers]
        return tuple([each.path for each in found if each.id and each.path in self._index.stored])

    def visible(self, unit: Unit, name: str) -> list[Declaration]:
        stub = self._index.unit(unit.language.stub_path)
        paths = self._index.declaring(unit, name) if unit is not stub else {}
        found: list[Declaration] = []
        if paths:
            included = self.included(unit)
            fewer, more = (paths, included) if len(paths) < len(included) else (included, paths)
            for path in sorted([path for path in fewer if path in more])[:MAX_RIVALS]:
                found += paths[path]
        return found or list(stub.declarations.get(name, ()))

    # From a prototype to its definition

    def rivals(self, unit: Unit, name: str) -> list[Declaration]:
        """The definitions that other files can link to. Of very many, those near the unit."""
        (near,) = self._recall((name, "rivals"), self._by_folder, unit, name)
        paths = near.get("", [])
        for folder in folders_of(unit.path):
            paths = near.get(folder, paths) if len(paths) > MAX_RIVALS else paths
        declaring = self._index.declaring(unit, name)
        return [each for path in paths[:MAX_RIVALS] for each in declaring[path] if is_definition(each)]

    def _by_folder(self, unit: Unit, name: str) -> tuple[dict[str, list[str]]]:
        near: dict[str, list[str]] = {}
        for path, declarations in self._index.declaring(unit, name).items():
            is_own = any(each.flags & facts.INTERNAL for each in declarations) and not is_header(unit, path)
            if not is_own and any(map(is_definition, declarations)):
                for folder in ("", *folders_of(path)):
                    near.setdefault(folder, []).append(path)
        return (near,)

    def _definitions(self, prototype: Declaration, name: str) -> tuple[Declaration, ...]:
        """Those whose files include it, if any do."""
        unit = self._index.unit(prototype.path)
        if unit.space is None or prototype.flags & facts.INTERNAL:
            return ()
        rivals = [
            each
            for each in self.rivals(unit, name)
            if (each.kind in FUNCTIONS and prototype.kind in FUNCTIONS) or each.kind == prototype.kind
            if not each.flags & facts.INTERNAL or each.kind == _CLASS
        ]
        informed = [each for each in rivals if self.sees(each, prototype)]
        # After `using namespace`, a method is defined without the start of its name.
        while not informed and prototype.kind == _METHOD and name.count(".") > 1:
            name = name.partition(".")[2]
            informed = [each for each in self.rivals(unit, name) if self.sees(each, prototype)]
        return tuple(informed or ([] if prototype.kind == _METHOD else rivals))

    def sees(self, declaration: Declaration, other: Declaration) -> bool:
        return other.path in self.included(self._index.unit(declaration.path))

    def linked(self, unit: Unit, declarations: list[Declaration]) -> list[Declaration]:
        """With definitions in place of prototypes."""
        results = [each for each in declarations if not each.flags & facts.PROTOTYPE]
        at_hand = list(filter(is_definition, results))[:MAX_OVERLOADS]
        for prototype in [each for each in declarations if each.flags & facts.PROTOTYPE][:MAX_OVERLOADS]:
            if not any(self._is_alike(each, prototype) for each in at_hand):
                found = self._recall((prototype, "definitions"), self._definitions, prototype, prototype.name)
                fitting = self.defining([*at_hand, *found], prototype)
                if not fitting and not prototype.parameters and prototype.kind != _METHOD:
                    fitting = list(found)  # in C, empty brackets say nothing of the parameters
                results += (
                    [each for each in fitting if each in at_hand] or nearest(unit, fitting) or [prototype]
                )
        return list(dict.fromkeys(results))

    def defining(self, definitions: list[Declaration], prototype: Declaration) -> list[Declaration]:
        """Those that spell their parameters' types as it does, or else those that have as many."""
        fitting = [each for each in definitions if _defines(each, prototype)]
        return [each for each in fitting if self._is_alike(each, prototype)] or fitting

    def _is_alike(self, definition: Declaration, prototype: Declaration) -> bool:
        first, second = [
            [_type_name(self._index.unit(each.path), parameter.type) for parameter in each.parameters]
            for each in (definition, prototype)
        ]
        return _defines(definition, prototype) and all(map(str.__eq__, first, second))

    def members(self, owner: Declaration, name: str) -> tuple[Declaration, ...]:
        """Those of a dotted name in a type, or beside the owner if it is the owner's own."""
        declared = self._index.declared(owner.path, name)
        if name == owner.name:
            return declared
        if not declared and owner.flags & facts.ENUM:  # whose constants may belong to the scope around it
            return self._index.declared(owner.path, joined(outer_name(owner.name), name.rpartition(".")[2]))
        return tuple(self.linked(self._index.unit(owner.path), list(declared)))


def is_header(unit: Unit, path: str) -> bool:
    return unit.language.is_header is not None and unit.language.is_header(path)


def is_definition(declaration: Declaration) -> bool:
    return not declaration.flags & facts.PROTOTYPE and declaration.kind != facts.ALIAS


def _defines(definition: Declaration, prototype: Declaration) -> bool:
    if prototype.kind not in FUNCTIONS:
        return definition.kind == prototype.kind
    counts = [len([each for each in d.parameters if not each.variadic]) for d in (definition, prototype)]
    return definition.kind in FUNCTIONS and counts[0] == counts[1]


def nearest(unit: Unit, rivals: list[Declaration]) -> list[Declaration]:
    """Several programs may define one name. A test's stand-in does not count for other code."""
    if not unit.language.is_test(unit.path):
        rivals = [each for each in rivals if not unit.language.is_test(each.path)] or rivals
    for folder in reversed(folders_of(unit.path)):
        if near := [each for each in rivals if each.path.startswith(folder)]:
            return near
    return rivals


def _type_name(unit: Unit, expression: int) -> str:
    """Without its qualifiers."""
    operation, operand, text, operands = unit.expressions[expression]
    if operation in (facts.INSTANCE, facts.APPLY):
        return _type_name(unit, operand)
    inner = _type_name(unit, operands[0]) if operation == facts.BUILTIN and operands else ""
    return text.rpartition(" ")[2] + inner


def joined(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def outer_name(name: str) -> str:
    return name.rpartition(".")[0]
