"""Compares signatures by how they spell their types, which also tells apart those from outside."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import Declaration, Expression
from teamlore.services.graph.analysis.index import Index

_Written = tuple[list[Expression], int]  # a file's table, and a place in it


def same_parameters(index: Index, one: Declaration, other: Declaration) -> bool:
    rows, others = index.unit(one.path).expressions, index.unit(other.path).expressions
    return len(one.parameters) == len(other.parameters) and all(
        mine.variadic == theirs.variadic and _alike((rows, mine.type), (others, theirs.type))
        for mine, theirs in zip(one.parameters, other.parameters, strict=True)
    )


def same_result(index: Index, one: Declaration, other: Declaration) -> bool:
    return bool(one.type) == bool(other.type) and _alike(
        (index.unit(one.path).expressions, one.type), (index.unit(other.path).expressions, other.type)
    )


def _alike(one: _Written, other: _Written) -> bool:
    (name, parts), (other_name, other_parts) = _spelling(*one), _spelling(*other)
    if not name or not other_name:
        return True
    pairs = zip(parts, other_parts, strict=False)
    return (name, len(parts)) == (other_name, len(other_parts)) and False not in [
        _alike((one[0], mine), (other[0], theirs)) for mine, theirs in pairs
    ]


def _spelling(rows: list[Expression], at: int) -> tuple[str, tuple[int, ...]]:
    """Its last name, and what it is a sequence of. A type variable or a type written in place has no name."""
    operation, operand, text, operands = rows[at]
    if operation in (facts.INSTANCE, facts.APPLY):
        return _spelling(rows, operand)
    if operation == facts.NEAREST:
        return _spelling(rows, operands[-1])
    if operation in (facts.NAME, facts.MEMBER, facts.BUILTIN) and facts.UNNAMED not in text:
        return text, operands
    return "", ()
