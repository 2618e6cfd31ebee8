"""What an expression may evaluate to."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import Declaration

MAX_VALUES = 8
MAX_NESTING = 4  # of type arguments, which keeps recursive types finite

# How a value stands to its declaration.
ITSELF: Final = 0  # the class, function or module
INSTANCE: Final = 1
SUPER: Final = 2  # an instance, seen past its own class


class Value(Struct, frozen=True, gc=False):
    form: int
    declaration: Declaration
    bindings: "Bindings" = ()  # of type variables
    variable: str = ""  # the type variable that it stands for. The rest then describes the bound
    sure: bool = True
    nesting: int = 0


Values = tuple[Value, ...]
Bindings = tuple[tuple[str, Values], ...]


class Found(Struct, frozen=True, gc=False):
    """A declaration that a name or member refers to."""

    declaration: Declaration
    sure: bool = True
    receiver: Value | None = None
    holder: Value | None = None  # the receiver's ancestor that declares it


# Something from outside the repository, and the bound of a type variable that has none.
OUTSIDE = Declaration("outside", 0)
ANYTHING = Declaration("anything", 0)
EXTERNAL = (Value(INSTANCE, OUTSIDE),)


def bound(value: Value, bindings: Bindings) -> Value:
    nesting = 1 + max([inner.nesting for _, values in bindings for inner in values], default=-1)
    if nesting > MAX_NESTING:
        bindings, nesting = (), 0
    return Value(value.form, value.declaration, bindings, value.variable, value.sure, nesting)


def in_form(value: Value, form: int) -> Value:
    return Value(form, value.declaration, value.bindings, value.variable, value.sure, value.nesting)


def inferred(values: Values) -> Values:
    return tuple(
        [
            Value(v.form, v.declaration, v.bindings, v.variable, False, v.nesting) if v.sure else v
            for v in values
        ]
    )


def merged(values: list[Value]) -> Values:
    return tuple(values) if len(values) < 2 else tuple(dict.fromkeys(values))[:MAX_VALUES]


def is_open(values: Iterable[Value]) -> bool:
    """Whether substitution could change them."""
    for value in values:
        if value.variable or value.bindings or facts.UNNAMED in value.declaration.name:
            return True
    return False


def substitute(values: Values, bindings: dict[str, Values]) -> Values:
    if not bindings or not is_open(values):
        return values
    results: list[Value] = []
    for value in values:
        if value.variable and (given := bindings.get(value.variable)):
            if value.form == ITSELF:
                given = tuple([in_form(each, ITSELF) for each in given])
            results += given if value.sure else inferred(given)
        elif facts.UNNAMED in value.declaration.name:
            # A type or function written in place sees the variables around it.
            own = {name: substitute(inner, bindings) for name, inner in value.bindings}
            results.append(bound(value, tuple({**bindings, **own}.items())))
        elif value.bindings:
            results.append(
                bound(value, tuple([(name, substitute(inner, bindings)) for name, inner in value.bindings]))
            )
        else:
            results.append(value)
    return merged(results)
