"""A file's table of expressions, in which each stands once."""

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import UNKNOWN, Expression

# Bounds the work that any one expression can ask for.
MAX_HEIGHT = 120
MAX_ALTERNATIVES = 8


class Table:
    def __init__(self) -> None:
        self.rows: list[Expression] = [(UNKNOWN, UNKNOWN, "", ())]
        self._positions: dict[Expression, int] = {}
        self._heights = [0]

    def add(
        self, operation: int, operand: int = UNKNOWN, text: str = "", operands: tuple[int, ...] = ()
    ) -> int:
        row = (operation, operand, text, operands)
        position = self._positions.get(row)
        if position is None:
            heights = self._heights
            height = heights[operand]
            for other in operands:
                if heights[other] > height:
                    height = heights[other]
            if height >= MAX_HEIGHT:
                return UNKNOWN
            position = self._positions[row] = len(heights)
            self.rows.append(row)
            heights.append(height + 1)
        return position

    def on(self, operation: int, operand: int, text: str = "", operands: tuple[int, ...] = ()) -> int:
        """Nothing comes of an operand that is unknown, or is a type variable without a bound."""
        inner, bound, _, _ = self.rows[operand]
        if inner == UNKNOWN or (inner == facts.VARIABLE and not bound and operation != facts.CLASS_OF):
            return UNKNOWN
        return self.add(operation, operand, text, operands)

    def any_of(self, operation: int, operands: list[int]) -> int:
        known = alternatives(operands)
        if len(known) > 1 or (known and operation == facts.EITHER):
            return self.add(operation, UNKNOWN, "", known)
        return known[0] if known else UNKNOWN

    def through(self, value: int, paths: str) -> int:
        """Follows a path such as `items() first`, of calls and members. `|` parts paths to try in turn."""
        results = []
        for path in paths.split("|"):
            result = value
            for step in path.split():
                result = self.on(facts.MEMBER, result, step.removesuffix("()"))
                if step.endswith("()"):
                    result = self.on(facts.CALL, result)
            results.append(result)
        return self.any_of(facts.FIRST, results)


def alternatives(expressions: list[int]) -> tuple[int, ...]:
    if len(expressions) == 1:
        return (expressions[0],) if expressions[0] else ()
    return tuple(dict.fromkeys(filter(None, expressions)))[:MAX_ALTERNATIVES] if any(expressions) else ()
