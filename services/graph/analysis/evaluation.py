"""Evaluates a file's expressions against the whole repository."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.calls import FUNCTIONS, Calls
from teamlore.services.graph.analysis.classes import Classes
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.fixtures import find_fixture
from teamlore.services.graph.analysis.headers import Headers
from teamlore.services.graph.analysis.includes import Includes
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.modules import Modules
from teamlore.services.graph.analysis.values import (
    ANYTHING,
    EXTERNAL,
    INSTANCE,
    ITSELF,
    OUTSIDE,
    SUPER,
    Found,
    Value,
    Values,
    bound,
    in_form,
    inferred,
    is_open,
    merged,
    substitute,
)
from teamlore.v1 import code_pb2 as code

TYPES = (code.SYMBOL_KIND_CLASS, code.SYMBOL_KIND_INTERFACE, code.SYMBOL_KIND_TYPE)
_SEE_TYPE_ARGUMENTS = (*FUNCTIONS, code.SYMBOL_KIND_TYPE)
MAX_FOUND = 8


class Evaluator:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._memory = index.memory
        self.modules = Modules(index, self)
        self.classes = Classes(index, self)
        self.calls = Calls(index, self)
        self.includes = Includes(index, self)
        self.headers = Headers(index, self)

    def found(self, unit: Unit, expression: int) -> tuple[Found, ...]:
        """The declarations that an expression names. Nothing, unless it is a name of some sort."""
        evaluated = self._memory.evaluated
        result: tuple[Found, ...] | None = evaluated.get(-expression)
        if result is not None:
            return result
        operation, operand, text, operands = unit.expressions[expression]
        if operation == facts.MEMBER:
            result = self.members_of(self.values(unit, operand), text, unit)
        elif operation == facts.NAME:
            result = self.modules.name(unit, text)
        elif operation == facts.MODULE:
            result = self.modules.imported(unit, text)
        elif operation == facts.NEAREST:
            result = self._nearest(unit, operands)
        elif operation == facts.OVERLOAD:
            result = tuple([self.calls.chosen(unit, each, operands) for each in self.found(unit, operand)])
        elif operation == facts.EITHER:
            options = [each for option in operands for each in self.found(unit, option)]
            result = tuple(
                [Found(each.declaration, False, each.receiver, each.holder) for each in options][:MAX_FOUND]
            )
        elif operation == facts.FIXTURE:
            result = find_fixture(self._index, self, unit, expression)
        elif operation >= facts.SCOPED:
            result = self.headers.found(unit, expression)
        else:
            result = ()
            for option in operands if operation == facts.FIRST else ():
                if result := self.found(unit, option):
                    break
        evaluated[-expression] = result
        return result

    def _nearest(self, unit: Unit, options: tuple[int, ...]) -> tuple[Found, ...]:
        """A base from outside the repository may have a method of the name, but seldom anything else."""
        passed: tuple[Found, ...] = ()
        for option in options:
            found = self.found(unit, option)
            if found and found[0].declaration is not OUTSIDE:
                if passed and found[0].declaration.kind in FUNCTIONS:
                    return tuple(
                        [Found(each.declaration, False, each.receiver, each.holder) for each in found]
                    )
                return found
            passed = passed or found
        return passed

    def members_of(self, owners: Values, name: str, asker: Unit) -> tuple[Found, ...]:
        found: list[Found] = []
        for owner in owners:
            declaration = owner.declaration
            if declaration is OUTSIDE:
                found.append(Found(OUTSIDE))
            elif not declaration.name:
                found += self.modules.member(declaration, name, asker)
            elif declaration.flags & facts.NAMESPACE:
                found += self.headers.member(declaration, name, asker)
            elif declaration is not ANYTHING:
                members = self.classes.member(owner, name)
                if members:
                    found += members
                elif declaration.kind in FUNCTIONS and name in asker.language.forwarders:
                    found.append(Found(declaration, owner.sure))
                elif declaration.kind == code.SYMBOL_KIND_TYPE and asker.language.is_header:
                    aliased = [
                        each for each in self.instances((owner,)) if each.declaration.kind != declaration.kind
                    ]
                    found += self.members_of(tuple(aliased), name, asker)
                elif declaration.path == asker.language.stub_path:
                    found.append(Found(OUTSIDE))
        return tuple(found[:MAX_FOUND])

    def values_of(self, found: tuple[Found, ...]) -> Values:
        results: list[Value] = []
        for each in found:
            declaration = each.declaration
            if declaration is OUTSIDE:
                results += EXTERNAL
            elif declaration.kind == code.SYMBOL_KIND_VARIABLE or declaration.flags & facts.PROPERTY:
                values = self.held(declaration)
                if each.receiver and is_open(values):
                    values = substitute(values, self.classes.bindings(each))
                results += values if each.sure else inferred(values)
            else:
                value = Value(ITSELF, declaration, (), "", each.sure)
                if each.receiver and declaration.kind in _SEE_TYPE_ARGUMENTS:
                    value = bound(value, tuple(self.classes.bindings(each).items()))
                results.append(value)
                if not declaration.name and self._index.is_unit(declaration.path):
                    results += self._in_place_of(declaration)
        return merged(results)

    def _in_place_of(self, module: Declaration) -> Values:
        unit = self._index.unit(module.path)
        if not unit.language.explicit_exports:
            return ()
        return self._memory.recall((module, ITSELF), self._whole_module, module, unit)

    def _whole_module(self, module: Declaration, unit: Unit) -> Values:
        return self.values_of(self.modules.member(module, facts.WHOLE_MODULE, unit))

    def held(self, declaration: Declaration) -> Values:
        """What a variable holds, a function returns, or a type alias stands for."""
        if not (declaration.type or declaration.values or declaration.flags & facts.HAS_MEMBERS):
            return ()
        return self._memory.recall(declaration, self._held, self._index.unit(declaration.path), declaration)

    def _held(self, unit: Unit, declaration: Declaration) -> Values:
        entry = self._memory.current
        if declaration.type and (declared := self.values(unit, declaration.type)):
            return declared
        is_variable = declaration.kind == code.SYMBOL_KIND_VARIABLE
        if is_variable and declaration.flags & facts.HAS_MEMBERS:
            entry.result = (Value(INSTANCE, declaration),)
        # One assignment at the top of a file only gives something another name.
        renames = is_variable and len(declaration.values) == 1 and "." not in declaration.name
        for expression in declaration.values:
            values = self.values(unit, expression)
            exact = renames or declaration.kind == code.SYMBOL_KIND_TYPE
            entry.result = merged([*entry.result, *(values if exact else inferred(values))])
        return entry.result

    def declared(self, unit: Unit, expression: int) -> Values:
        """Evaluates part of a declaration, which may be in any file."""
        return self._memory.recall((unit, expression), self.values, unit, expression)

    def values(self, unit: Unit, expression: int) -> Values:
        if not expression:
            return ()
        evaluated = self._memory.evaluated
        result: Values | None = evaluated.get(expression)
        if result is None:
            result = evaluated[expression] = self._evaluate(unit, expression)
        return result

    def _evaluate(self, unit: Unit, expression: int) -> Values:
        operation, operand, text, operands = unit.expressions[expression]
        if operation <= facts.MEMBER:
            return self.values_of(self.found(unit, expression))
        if operation == facts.EXPECTED:
            called, callee, new, arguments = unit.expressions[operand]
            callees = self.values(unit, callee) if called == facts.CALL else ()
            return self.calls.expected(unit, callees, arguments, new == facts.NEW, text)
        if operation == facts.PASSED:
            return self.calls.passed(unit, unit.expressions[operand][2], text.split())
        inner = self.values(unit, operand)
        match operation:
            case facts.CALL:
                return self.calls.result(unit, inner, operands, text == facts.NEW)
            case facts.INSTANCE:
                return self.instances(inner)
            case facts.SELF:
                owners = [
                    v
                    for v in inner
                    if v.declaration.path and (v.form == ITSELF or v.declaration.kind not in TYPES)
                ]
                return tuple(
                    [Value(INSTANCE, owner.declaration, (), facts.SELF_TYPE) for owner in owners[-1:]]
                )
            case facts.SUPER:
                return tuple([in_form(value, SUPER) for value in inner])
            case facts.CLASS_OF:
                return tuple([in_form(value, ITSELF) for value in inner if value.form == INSTANCE])
            case facts.BUILTIN:
                return self._builtin(unit, text, operands)
            case facts.EITHER:
                return inferred(merged([value for option in operands for value in self.values(unit, option)]))
            case facts.UNION:
                return merged([value for option in operands for value in self.values(unit, option)])
            case facts.FIRST:
                return self._first(unit, operands)
            case facts.INDEX | facts.ITEM:
                return merged(
                    [item for value in inner for item in self._indexed(unit, value, text, operands)]
                )
            case facts.APPLY:
                types = [self.values(unit, argument) for argument in operands]
                return tuple([self.classes.applied(value, types) for value in inner])
            case facts.VARIABLE:
                bounds = [value for value in inner if value.declaration.path] or [Value(INSTANCE, ANYTHING)]
                return tuple(
                    [Value(v.form, v.declaration, v.bindings, text, v.sure, v.nesting) for v in bounds]
                )
            case facts.UNWRAP:
                return merged([result for value in inner for result in self._unwrapped(unit, value, text)])
            case facts.PARAMETER:
                return self.calls.parameter(unit, inner, text)
            case facts.FIXTURE | facts.NEAREST | facts.OVERLOAD | facts.SCOPED:
                return self.values_of(self.found(unit, expression))
            case facts.GUARDED:
                return self.calls.guarded(unit, inner)
        return ()

    def _first(self, unit: Unit, options: tuple[int, ...]) -> Values:
        vague: Values = ()
        for option in options:
            values = self.values(unit, option)
            if any(value.declaration.path for value in values):
                return values
            vague = vague or values
        return vague

    def _builtin(self, unit: Unit, name: str, arguments: tuple[int, ...]) -> Values:
        types = [
            found.declaration for found in self.modules.builtin(unit, name) if found.declaration.kind in TYPES
        ]
        if not types:
            return EXTERNAL
        instance = Value(INSTANCE, types[0])
        return (
            self.classes.applied(instance, [self.values(unit, each) for each in arguments])
            if arguments
            else instance,
        )

    def _indexed(self, unit: Unit, value: Value, position: str, keys: tuple[int, ...]) -> Values:
        if value.form == ITSELF and value.declaration.kind in TYPES:
            return (self.classes.applied(value, [self.instances(self.values(unit, key)) for key in keys]),)
        for name, items in value.bindings:
            if name.removeprefix("$") == position:
                return items if value.sure else inferred(items)
        getters = self.values_of(self.members_of((value,), unit.language.index_member, unit))
        return self.calls.result(unit, getters, keys)

    def _unwrapped(self, unit: Unit, value: Value, name: str) -> Values:
        found = self.members_of((value,), name, unit)
        return self.values_of(found) if found and found[0].declaration is not OUTSIDE else (value,)

    def instances(self, types: Values) -> Values:
        results: list[Value] = []
        for value in types:
            declaration = value.declaration
            kind, has_members = declaration.kind, declaration.flags & facts.HAS_MEMBERS
            is_signature = kind in FUNCTIONS and facts.UNNAMED in declaration.name
            if declaration is OUTSIDE or (value.variable and value.form == INSTANCE):
                results.append(value)
            elif kind == code.SYMBOL_KIND_TYPE and not has_members:
                results += self._aliased(value)
            elif is_signature or (
                value.form == ITSELF and kind != code.SYMBOL_KIND_MODULE and (has_members or value.variable)
            ):
                results.append(in_form(value, INSTANCE))
        return merged(results)

    def _aliased(self, alias: Value) -> Values:
        """A type parameter that was given no argument stands for nothing."""
        types = self.held(alias.declaration)
        if alias.bindings:
            return substitute(types, dict(alias.bindings))
        unset = alias.declaration.generics
        return tuple(
            [each for each in types if each.declaration is not ANYTHING or each.variable not in unset]
        )
