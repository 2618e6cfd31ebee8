"""Finds the stretches of code in which a test has proved something's type."""

from bisect import bisect_right
from operator import itemgetter

from tree_sitter import Node

from teamlore.services.graph.analysis.syntax import Match, Syntax, children
from teamlore.services.graph.analysis.targets import unwrapped

_START = itemgetter(0)
MAX_NESTED = 8
MAX_DEPTH = 8


class Narrowings:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        # By the text of what was tested: from where and to where, and the test.
        self.by_subject: dict[str, list[tuple[int, int, Match]]] = {}
        if "test.is" not in syntax.by_role:
            return
        roles = ("test.is", "test.not", "test.and", "test.or")
        self._tests = {match.node.id: match for role in roles for match in syntax.by_role.get(role, ())}
        for role, holds in (("test.and", True), ("test.or", False)):
            for match in syntax.by_role.get(role, ()):
                self._note(self._proved(match.parts["left"][0], holds), *match.parts["right"][0].byte_range)
        for match in syntax.by_role.get("flow.if", ()):
            self._branches(match)
        for stretches in self.by_subject.values():
            stretches.sort(key=_START)

    def at(self, subject: str, position: int, since: int) -> list[Match]:
        """The tests that hold there and were made since the last assignment, latest first."""
        stretches = self.by_subject[subject]
        count = bisect_right(stretches, position, key=_START)
        nearest = stretches[max(0, count - MAX_NESTED) : count][::-1]
        return [test for start, end, test in nearest if since <= start and position < end]

    def _branches(self, match: Match) -> None:
        node, test, then = match.node, match.parts["test"][0], match.part("then")
        if proved := self._proved(test, True):
            self._note(proved, *(then.byte_range if then else _after(node)))
        if then and (proved := self._proved(test, False)):
            self._note(proved, then.end_byte, _after(node)[1] if self._settles(then) else node.end_byte)

    def _settles(self, branch: Node) -> bool:
        """Whether the code after it can only be reached with the type that the test asked for."""
        last = children(branch)[-1:]
        return any(node.type in self._syntax.language.exits for node in (branch, *last))

    def _proved(self, node: Node, holds: bool, depth: int = MAX_DEPTH) -> list[Match]:
        test = self._tests.get(node.id) or self._tests.get(unwrapped(self._syntax, node).id)
        if test is None or not depth:
            return []
        role = test.pattern.role
        if role == "test.is":
            return [test] if holds else []
        if role == "test.not":
            return self._proved(test.parts["value"][0], not holds, depth - 1)
        if holds != (role == "test.and"):
            return []
        sides = (test.parts["left"][0], test.parts["right"][0])
        return [proved for side in sides for proved in self._proved(side, holds, depth - 1)]

    def _note(self, tests: list[Match], start: int, end: int) -> None:
        for test in tests:
            self.by_subject.setdefault(self._syntax.named(test), []).append((start, end, test))


def _after(statement: Node) -> tuple[int, int]:
    return statement.end_byte, (statement.parent or statement).end_byte
