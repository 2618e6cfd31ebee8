"""Finds names where files see one another by including headers, and a linker joins them.

A name means what the file, or one that it includes, declares in the nearest scope around the use. If that is
a prototype, it stands for its definition, wherever that is.
"""

from typing import TYPE_CHECKING

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.calls import FUNCTIONS
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.includes import (
    MAX_OVERLOADS,
    is_definition,
    is_header,
    joined,
    nearest,
    outer_name,
)
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.values import INSTANCE, ITSELF, OUTSIDE, Found, Value, inferred
from teamlore.v1 import code_pb2 as code

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.evaluation import Evaluator

MAX_USED = 16  # namespaces that one scope uses
ROOT = "::"
_NAMESPACE, _CLASS, _METHOD = code.SYMBOL_KIND_MODULE, code.SYMBOL_KIND_CLASS, code.SYMBOL_KIND_METHOD
_TYPES = (_CLASS, code.SYMBOL_KIND_TYPE)
_OUTSIDE = (Found(OUTSIDE),)
Founds = tuple[Found, ...]


class Headers:
    def __init__(self, index: Index, evaluator: "Evaluator") -> None:
        self._index = index
        self._evaluator = evaluator
        self._includes = evaluator.includes
        self._recall = index.memory.recall
        self._namespaces: dict[str, Declaration] = {}

    def found(self, unit: Unit, expression: int) -> Founds:
        operation, operand, text, operands = unit.expressions[expression]
        if operation == facts.SCOPED:
            return self._scoped(unit, text, operands)
        if operation == facts.CALLED:
            return self._called(unit, operand, text, operands)
        return (
            self._declaring(unit, text)
            if operation == facts.DECLARING
            else self._overridden(unit, operand, text)
        )

    # Scopes

    def _scoped(self, unit: Unit, text: str, receivers: tuple[int, ...]) -> Founds:
        """What a plain name means. `text` has the namespace around it, a space, and the name."""
        around, _, name = text.rpartition(" ")
        if name == ROOT:
            return self._namespace(unit, ROOT)
        scopes = []
        for receiver in receivers:
            if unit.expressions[receiver][0] != facts.SELF:  # a function's own `using namespace`
                scopes += [each.declaration.name for each in self._evaluator.found(unit, receiver)]
                continue
            for value in self._evaluator.values(unit, receiver):
                if found := self._in_type(unit, value, name):
                    return found
                scopes += _outwards(value.declaration.name)[:-1]
        return self._recall(
            (unit, name, around, *scopes), self._in_scopes, unit, (name, *scopes, *_outwards(around))
        )

    def _in_type(self, unit: Unit, value: Value, name: str) -> Founds:
        """Or in the types around it."""
        owner = value.declaration
        while owner.kind == _CLASS:
            found = [
                each
                for each in self._evaluator.classes.member(value, name)
                if each.declaration is not OUTSIDE
            ]
            for each in found:
                if each.holder and each.holder.declaration.name.rpartition(".")[2] == name:
                    return (Found(each.holder.declaration),)  # the type, and not its constructor
            outer = self._includes.visible(unit, outer_name(owner.name)) if "." in owner.name else []
            classes = [each for each in outer if each.kind == _CLASS and is_definition(each)]
            if found or not classes:
                return tuple(found)
            owner = classes[0]
            value = Value(INSTANCE, owner)
        return ()

    def _in_scopes(self, unit: Unit, question: tuple[str, ...]) -> Founds:
        name, *scopes = question
        for scope in scopes:
            if found := self._in_namespace(unit, scope, name):
                return found
        return self._unseen(unit, [joined(scope, name) for scope in scopes])

    def member(self, namespace: Declaration, name: str, unit: Unit) -> Founds:
        scope = "" if namespace.name == ROOT else namespace.name
        return self._in_namespace(unit, scope, name) or self._unseen(unit, [joined(scope, name)])

    def _in_namespace(self, unit: Unit, scope: str, name: str) -> Founds:
        used = self._recall((unit, scope, facts.USING), self._used, unit, scope)
        found: list[Found] = []
        for each in (scope, *used):
            found += self._recall((unit, joined(each, name), "seen"), self._seen, unit, joined(each, name))
        return tuple(dict.fromkeys(found))

    def _seen(self, unit: Unit, name: str) -> Founds:
        declarations = self._includes.visible(unit, name)
        if any(each.kind == _NAMESPACE for each in declarations):
            return self._namespace(unit, name)
        found = self._evaluator.modules.followed(tuple(self._includes.linked(unit, declarations)))
        if all(self._is_optional(unit, each) for each in declarations):
            return tuple([Found(each.declaration, False) for each in found])
        return found

    def _is_optional(self, unit: Unit, declaration: Declaration) -> bool:
        """A function that only some builds see often stands in for the system's own."""
        if declaration.kind not in FUNCTIONS or declaration.path == unit.path or not declaration.id:
            return False
        return (
            bool(declaration.flags & facts.CONDITIONAL) or not self._includes.included(unit)[declaration.path]
        )

    def _unseen(self, unit: Unit, names: list[str]) -> Founds:
        """A header may count on what its includer has included, and a type may be named early."""
        for name in names if unit.space is not None else ():
            rivals = self._includes.rivals(unit, name)
            if any(each.kind == _NAMESPACE for each in rivals):
                return self._namespace(unit, name)
            # A short name that a source file does not see is more likely from a system header.
            is_telling = "." in name or "_" in name.strip("_") or not name.islower()
            rivals = [
                each
                for each in rivals
                if (is_telling or (each.kind in _TYPES and is_header(unit, unit.path)))
                and (is_header(unit, unit.path) or not each.flags & facts.INTERNAL)
                and (
                    each.kind not in _TYPES or is_header(unit, each.path) or unit.path in self._seen_by(each)
                )
                and (unit.language.is_test(unit.path) or not unit.language.is_test(each.path))
            ]
            if found := self._evaluator.modules.followed(tuple(nearest(unit, rivals))):
                return tuple([Found(each.declaration, False) for each in found])
        return _OUTSIDE

    def _seen_by(self, declaration: Declaration) -> dict[str, bool]:
        return self._includes.included(self._index.unit(declaration.path))

    def _namespace(self, unit: Unit, name: str) -> Founds:
        """It is spread over files, and no symbol stands for it."""
        if name not in self._namespaces:
            path = unit.language.stub_path
            self._namespaces[name] = Declaration(name, _NAMESPACE, flags=facts.NAMESPACE, path=path)
        return (Found(self._namespaces[name]),)

    def _used(self, unit: Unit, scope: str) -> tuple[str, ...]:
        """The namespaces whose names a scope takes in. They go by their spelling, which avoids a cycle."""
        used = [scope]
        for user in used:
            for directive in self._includes.visible(unit, joined(user, facts.USING))[:MAX_USED]:
                spelled = _spelled(self._index.unit(directive.path), directive.values[0])
                for name in [joined(outer, spelled) for outer in (*_outwards(user), *used)]:
                    if self._includes.visible(unit, name):
                        used += [name] if name not in used and len(used) <= MAX_USED else []
                        break
        return tuple(used[1:])

    # Calls and overrides

    def _called(self, unit: Unit, callee: int, how: str, arguments: tuple[int, ...]) -> Founds:
        """The overloads that take the arguments, or the class that is constructed."""
        evaluator = self._evaluator
        found = evaluator.found(unit, callee)
        if found == _OUTSIDE and arguments and unit.expressions[callee][0] == facts.SCOPED:
            found = self._beside_arguments(unit, unit.expressions[callee][2].rpartition(" ")[2], arguments)
        functions = [each for each in found if each.declaration.kind in FUNCTIONS]
        if how == facts.NEW or (not functions and any(each.declaration.kind in _TYPES for each in found)):
            types = evaluator.values_of(tuple([each for each in found if each.declaration.kind in _TYPES]))
            made = [each for each in evaluator.instances(types) if _is_class(each.declaration)]
            # Initialising a field constructs its class, unless it is a reference, which is not recorded.
            fields = tuple([each for each in found if each.declaration.kind == code.SYMBOL_KIND_VARIABLE])
            made += [each for each in inferred(evaluator.values_of(fields)) if _is_class(each.declaration)]
            return tuple([Found(each.declaration, each.sure) for each in made]) or _OUTSIDE
        if len(functions) > 1:
            fitting = [each for each in functions if self._takes(unit, each.declaration, arguments)]
            return tuple(fitting or functions)
        return tuple(functions) or found

    def _takes(self, unit: Unit, function: Declaration, arguments: tuple[int, ...]) -> bool:
        """Default arguments are written on the prototype."""
        own = [each for each in self._index.declared(function.path, function.name) if is_definition(each)]
        return any(
            self._evaluator.calls.fits(unit, each, arguments)
            for each in (function, *own[:MAX_OVERLOADS], *self._prototypes(function))
            if each.kind in FUNCTIONS
        )

    def _beside_arguments(self, unit: Unit, name: str, arguments: tuple[int, ...]) -> Founds:
        """A function is also looked for in the namespaces of its arguments' types."""
        for argument in arguments:
            for value in self._evaluator.values(unit, argument):
                scope = outer_name(value.declaration.name)
                if value.declaration.id and scope and (found := self._in_namespace(unit, scope, name)):
                    return tuple([Found(each.declaration, each.sure and value.sure) for each in found])
        return _OUTSIDE

    def _prototypes(self, definition: Declaration) -> list[Declaration]:
        """Those that its file sees, of the overloads that it defines."""
        unit = self._index.unit(definition.path)
        names = [definition.name]
        if definition.kind == _METHOD:
            used = self._recall((unit, "", facts.USING), self._used, unit, "")
            names += [joined(scope, definition.name) for scope in used]
        seen = [each for name in names for each in self._includes.visible(unit, name)][:MAX_OVERLOADS]
        defined = list(filter(is_definition, seen))
        return [
            each
            for each in seen
            if each.flags & facts.PROTOTYPE
            and any(one.path == unit.path for one in self._includes.defining(defined, each))
        ]

    def _declaring(self, unit: Unit, name: str) -> Founds:
        """The prototypes of what the unit defines under a name."""
        own = self._index.declared(unit.path, name)[:1]
        return tuple([Found(each) for definition in own for each in self._prototypes(definition)])

    def _overridden(self, unit: Unit, receiver: int, name: str) -> Founds:
        """The virtual methods of that name in the bases of a class."""
        classes, found = self._evaluator.classes, []
        for value in self._evaluator.values(unit, receiver):
            for base in classes.bases(value.declaration) if value.form != ITSELF else ():
                line = [base, *classes.ancestors(base.declaration)] if base.declaration.path else []
                if any(
                    each.flags & facts.VIRTUAL
                    for owner in (ancestor.declaration for ancestor in line)
                    for each in self._index.declared(owner.path, f"{owner.name}.{name}")
                ):
                    found += classes.member(base, name)
        return tuple(found)


def _is_class(declaration: Declaration) -> bool:
    return declaration.kind == _CLASS and not declaration.flags & facts.ENUM


def _spelled(unit: Unit, expression: int) -> str:
    operation, operand, text, _ = unit.expressions[expression]
    name = text.rpartition(" ")[2]
    return joined(_spelled(unit, operand), name) if operation == facts.MEMBER else name.removeprefix(ROOT)


def _outwards(scope: str) -> list[str]:
    """It and the scopes around it, down to the file's."""
    scopes = [scope]
    while scopes[-1]:
        scopes.append(outer_name(scopes[-1]))
    return scopes
