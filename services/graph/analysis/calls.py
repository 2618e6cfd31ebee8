"""Works out what a call gives, and what it expects."""

from typing import TYPE_CHECKING

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.expressions import MAX_ARGUMENTS
from teamlore.services.graph.analysis.facts import Declaration, Parameter
from teamlore.services.graph.analysis.index import Index, Unit
from teamlore.services.graph.analysis.signatures import same_parameters
from teamlore.services.graph.analysis.values import (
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

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.evaluation import Evaluator

FUNCTIONS = (code.SYMBOL_KIND_FUNCTION, code.SYMBOL_KIND_METHOD)
MAX_OVERLOADS = 32
MAX_CALLERS = 8  # files
Arguments = tuple[int, ...]


class Calls:
    def __init__(self, index: Index, evaluator: "Evaluator") -> None:
        self._index = index
        self._evaluator = evaluator
        self._classes = evaluator.classes

    def result(self, unit: Unit, callees: Values, arguments: Arguments = (), new: bool = False) -> Values:
        results: list[Value] = []
        for callee in callees:
            declaration = callee.declaration
            if declaration is OUTSIDE:
                results += EXTERNAL
            elif unit.language.static_types and callee.form == ITSELF and declaration.kind not in FUNCTIONS:
                is_class = declaration.kind == code.SYMBOL_KIND_CLASS
                results += (
                    self._evaluator.instances((callee,))
                    if not is_class
                    else (self._instance(unit, callee, arguments),)
                )
            elif callee.form == ITSELF and (
                declaration.kind == code.SYMBOL_KIND_CLASS
                or (new and declaration.kind in FUNCTIONS and not declaration.type)
                or callee.variable
            ):
                results += inferred((self._instance(unit, callee, arguments),))
            else:
                for function in self._functions(unit, callee, new):
                    results += self._returned(unit, function, arguments)
        return merged(results)

    def _functions(self, unit: Unit, callee: Value, new: bool = False) -> list[Value]:
        """Those whose parameters take the arguments."""
        declaration, language = callee.declaration, unit.language
        if declaration.kind in FUNCTIONS and (callee.form == ITSELF or facts.UNNAMED in declaration.name):
            return [callee]
        if not declaration.path:
            return []
        if callee.form == SUPER or (callee.form == ITSELF and declaration.kind == code.SYMBOL_KIND_CLASS):
            name = language.constructor
        else:
            name = facts.NEW if new else language.call_member
        members = self._evaluator.values_of(self._evaluator.members_of((callee,), name, unit))
        return [member for member in members if member.declaration.kind in FUNCTIONS]

    def _instance(self, unit: Unit, created: Value, arguments: Arguments) -> Value:
        instance = in_form(created, INSTANCE)
        if not arguments or created.bindings or not (generics := self._classes.generics(created.declaration)):
            return instance
        for constructor in self._functions(unit, created)[:1]:
            signature = self._overload(unit, constructor.declaration, arguments)
            bindings = self._inferred(unit, constructor, signature, arguments, True)
            return bound(instance, tuple([(name, bindings[name]) for name in generics if name in bindings]))
        return instance

    def _returned(self, unit: Unit, function: Value, arguments: Arguments) -> Values:
        signature = self._overload(unit, function.declaration, arguments)
        if signature.flags & facts.GUARD:
            return ()
        results = self._evaluator.held(signature)
        if is_open(results):
            results = substitute(results, self._inferred(unit, function, signature, arguments, True))
        return results if function.sure else inferred(results)

    def guarded(self, unit: Unit, callees: Values) -> Values:
        results: list[Value] = []
        for callee in callees:
            for guard in self._functions(unit, callee):
                if guard.declaration.flags & facts.GUARD:
                    results += substitute(self._evaluator.held(guard.declaration), dict(guard.bindings))
        return merged([value for value in results if value.declaration.path])

    def expected(self, unit: Unit, callees: Values, arguments: Arguments, new: bool, slot: str) -> Values:
        """The type of the parameter that takes the argument at a position or keyword."""
        results: list[Value] = []
        for callee in callees:
            if callee.declaration is OUTSIDE:
                results += EXTERNAL
            for function in self._functions(unit, callee, new):
                signature = self._overload(unit, function.declaration, arguments)
                if parameter := _taking(signature, slot):
                    types = self._type(signature, parameter)
                    types = substitute(types, self._inferred(unit, function, signature, arguments, False))
                    results += types if function.sure else inferred(types)
        return merged(results)

    def parameter(self, unit: Unit, callables: Values, position: str) -> Values:
        results: list[Value] = []
        for value in callables:
            if value.declaration is OUTSIDE:
                results += EXTERNAL
            # A stub's callable type lists its parameters in one sequence.
            for sequence in dict(value.bindings).get("Parameters", ()):
                results += dict(sequence.bindings).get(position, ())
            for function in self._functions(unit, value):
                if parameter := _taking(function.declaration, position):
                    types = substitute(self._type(function.declaration, parameter), dict(function.bindings))
                    results += types if value.sure else inferred(types)
        return merged(results)

    def passed(self, unit: Unit, function: str, slots: list[str]) -> Values:
        """The instances that callers give to a function, or to the class that it constructs."""
        function = function.removesuffix(f".{unit.language.constructor}")
        name = facts.CALLS_TO + function.rpartition(".")[2]
        results: list[Value] = []
        for path in self._index.callers(name)[:MAX_CALLERS]:
            caller = self._index.unit(path)
            for call in self._index.declared(path, name)[0].values:
                operation, callee, _, arguments = caller.expressions[call]
                given = [each for slot, each in _slots(caller, arguments) if slot in slots and each]
                targets = (
                    self._evaluator.declared(caller, callee) if given and operation == facts.CALL else ()
                )
                if any(
                    (each.declaration.path, each.declaration.name) == (unit.path, function)
                    for each in targets
                ):
                    results += self._evaluator.declared(caller, given[0])
        # The caller's own type variables mean nothing here.
        return merged(
            [Value(v.form, v.declaration) for v in results if v.declaration.id and v.form == INSTANCE]
        )

    def _type(self, signature: Declaration, parameter: Parameter) -> Values:
        return (
            self._evaluator.declared(self._index.unit(signature.path), parameter.type)
            if parameter.type
            else ()
        )

    def chosen(self, unit: Unit, found: Found, arguments: Arguments) -> Found:
        """Of the overloads that a type declares or inherits, the one that takes the arguments best."""
        receiver, name = found.receiver, found.declaration.name.rpartition(".")[2]
        if receiver is None or not found.declaration.id:
            return found
        holders = self._classes.ancestors(receiver.declaration)
        if receiver.form != SUPER:
            holders = (Value(INSTANCE, receiver.declaration), *holders)
        options = [
            (holder, each)
            for holder in holders
            if holder.declaration.path
            for each in self._classes.declarations(holder.declaration, f"{holder.declaration.name}.{name}")[
                : 4 * MAX_OVERLOADS
            ]
            if _takes(each, len(arguments))
        ][:MAX_OVERLOADS]
        if not options:
            return Found(OUTSIDE)
        fitting = [option for option in options if self.fits(unit, option[1], arguments)]
        scores = [self._exact(unit, each, arguments) for _, each in fitting or options]
        most = max(scores)
        best = [option for option, score in zip(fitting or options, scores, strict=True) if score == most]
        holder, method = best[0]
        # A type's overloads are one symbol, so only another type's can make it the wrong one.
        own = [each for other, each in best if other is holder]
        is_sure = all(any(same_parameters(self._index, each, mine) for mine in own) for _, each in best)
        if not fitting and any(each.declaration is OUTSIDE for each in holders):
            is_sure = False
        return Found(method, found.sure and is_sure, receiver, holder)

    def _exact(self, unit: Unit, signature: Declaration, arguments: Arguments) -> int:
        """How many arguments have the very type of their parameter."""
        count = 0
        for parameter, argument in zip(signature.parameters, arguments, strict=False):
            wanted = [each.declaration for each in self._type(signature, parameter) if each.declaration.path]
            given = self._evaluator.values(unit, argument)
            count += any(each.declaration in wanted for each in given)
        return count

    def _overload(self, unit: Unit, function: Declaration, arguments: Arguments) -> Declaration:
        """The first that the arguments fit."""
        signatures = self._classes.declarations(function, function.name)
        if len(signatures) > 1:
            for signature in signatures[:MAX_OVERLOADS]:
                if signature.kind in FUNCTIONS and self.fits(unit, signature, arguments):
                    return signature
        return function

    def fits(self, unit: Unit, signature: Declaration, arguments: Arguments) -> bool:
        if len(arguments) < len([parameter for parameter in signature.parameters if not parameter.optional]):
            return False
        for parameter, argument in self._paired(unit, signature, arguments):
            if parameter is None:
                return False
            given, wanted = self._evaluator.values(unit, argument), self._type(signature, parameter)
            if (
                given
                and wanted
                and True not in [self._may_be(unit, value, type_) for value in given for type_ in wanted]
            ):
                return False
        return True

    def _may_be(self, unit: Unit, value: Value, wanted: Value) -> bool:
        have, want = value.declaration, wanted.declaration
        if not have.path or not want.path:
            return True
        if have.kind in FUNCTIONS:
            return bool(self._functions(unit, wanted)) or (
                wanted.variable != "" and want.kind != code.SYMBOL_KIND_CLASS
            )
        if unit.language.static_types and have.kind != code.SYMBOL_KIND_VARIABLE:
            # What it has from outside the repository may lead to a built-in type.
            is_open_ended = not want.id and OUTSIDE in [e.declaration for e in self._classes.ancestors(have)]
            return is_open_ended or self._classes.as_ancestor(value, want) is not None
        if want.kind in FUNCTIONS:
            return bool(self._functions(unit, value))
        if have.kind == want.kind == code.SYMBOL_KIND_CLASS:
            return value.form != wanted.form or self._classes.as_ancestor(value, want) is not None
        return want.kind != code.SYMBOL_KIND_CLASS or have.kind != code.SYMBOL_KIND_VARIABLE

    def _paired(
        self, unit: Unit, signature: Declaration, arguments: Arguments
    ) -> list[tuple[Parameter | None, int]]:
        return [(_taking(signature, slot), argument) for slot, argument in _slots(unit, arguments)]

    def _inferred(
        self, unit: Unit, function: Value, signature: Declaration, arguments: Arguments, callbacks: bool
    ) -> dict[str, Values]:
        """The function's bindings, and those that the arguments imply."""
        known = dict(function.bindings)
        implied: dict[str, Values] = {}
        for parameter, argument in self._paired(unit, signature, arguments):
            if parameter and argument and is_open(wanted := self._type(signature, parameter)):
                given = self._evaluator.values(unit, argument)
                if not callbacks:  # whose own parameters are what is being asked for
                    given = tuple([value for value in given if value.declaration.kind not in FUNCTIONS])
                self._unify(unit, wanted, given, implied, 3)
        return implied | known

    def _unify(
        self, unit: Unit, wanted: Values, given: Values, implied: dict[str, Values], depth: int
    ) -> None:
        if not given or not depth:
            return
        before = len(implied)
        for type_ in wanted:
            if not type_.variable and is_open((type_,)):
                for value in given:
                    self._unify_parts(unit, type_, value, implied, depth - 1)
        for type_ in wanted if len(implied) == before else ():
            if type_.variable and type_.variable != facts.SELF_TYPE:
                values = given if type_.form == INSTANCE else self._evaluator.instances(given)
                implied.setdefault(type_.variable, values)

    def _unify_parts(
        self, unit: Unit, type_: Value, value: Value, implied: dict[str, Values], depth: int
    ) -> None:
        if value.form == ITSELF and value.declaration.path:
            if self._functions(unit, type_) and is_open(results := self.result(unit, (type_,))):
                self._unify(unit, results, self.result(unit, (value,)), implied, depth)
        elif same := self._classes.as_ancestor(value, type_.declaration):
            arguments = dict(same.bindings)
            for name, inner in type_.bindings:
                self._unify(unit, inner, arguments.get(name, ()), implied, depth)


def _slots(unit: Unit, arguments: Arguments) -> list[tuple[str, int]]:
    """Each argument after its position or keyword."""
    slots = []
    for position, argument in enumerate(arguments):
        operation, value, keyword, _ = unit.expressions[argument]
        slots.append((keyword, value) if operation == facts.KEYWORD else (str(position), argument))
    return slots


def _takes(signature: Declaration, count: int) -> bool:
    """Whether it can be called with so many arguments. Those past MAX_ARGUMENTS are not kept."""
    parameters = signature.parameters
    if count >= MAX_ARGUMENTS and len(parameters) > count:
        return True
    return len(parameters) == count or (count >= len(parameters) - 1 >= 0 and parameters[-1].variadic)


def _taking(signature: Declaration, slot: str) -> Parameter | None:
    """The parameter for a position or a keyword."""
    position = int(slot) if slot.isdecimal() else -1
    for count, parameter in enumerate(signature.parameters):
        if count == position or parameter.name == slot or (parameter.variadic and count < position):
            return parameter
    last = signature.parameters[-1] if signature.parameters else None
    return last if last and last.variadic else None
