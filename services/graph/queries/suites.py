"""Tells the tests that can be run from the fixtures, helpers and variables around them."""

import re
from collections.abc import Iterator, Mapping

from teamlore.code_files import file_name, language_of
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import SYMBOL_KIND_CLASS, SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD

CONFTEST = "conftest.py"
_FUNCTIONS = (SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD)
_WITH_MAIN = ("c", "cpp", "java", "rust")
_COLLECTED_FILE = re.compile(r"^test.*\.py$|_tests?\.py$|[._-](?:test|spec|cy)\.\w+$")
_COLLECTED_CLASS = re.compile(r"^Test|Tests?$|TestCase$")


class Suites:
    def __init__(self, snapshot: Snapshot, owners: Mapping[int, Symbol]) -> None:
        self._owners = owners
        self.runnable: set[int] = set()  # tests, and the classes and files that hold them
        for path, outline in snapshot.outlines.items():
            tests = [each for each in outline.symbols if each.is_test and not each.is_local]
            if not tests or file_name(path) == CONFTEST:
                continue
            is_collected = bool(_COLLECTED_FILE.search(file_name(path)))
            is_test = _is_python_test if language_of(path) == "python" else _is_test
            for symbol in tests:
                if is_test(symbol, is_collected):
                    self.runnable.update(each.id for each in (symbol, *self._around(symbol)))

    def holder(self, symbol: Symbol) -> Symbol | None:
        """The innermost test, class of tests or file of tests that it is, or is in."""
        if symbol.id in self.runnable:
            return symbol
        return next((each for each in self._around(symbol) if each.id in self.runnable), None)

    def _around(self, symbol: Symbol) -> Iterator[Symbol]:
        while symbol.name:
            yield (symbol := self._owners[symbol.id])


def _is_test(symbol: Symbol, is_in_collected_file: bool) -> bool:
    """Without a framework, a test is a program of its own."""
    if not symbol.name:
        return is_in_collected_file
    return symbol.is_case or (symbol.short_name == "main" and language_of(symbol.path) in _WITH_MAIN)


def _is_python_test(symbol: Symbol, is_in_collected_file: bool) -> bool:
    """A method may be in any file, since a collected class can inherit it."""
    if symbol.kind in _FUNCTIONS:
        is_placed = is_in_collected_file or symbol.kind == SYMBOL_KIND_METHOD
        return is_placed and symbol.short_name.startswith("test")
    is_suite = symbol.kind == SYMBOL_KIND_CLASS and bool(_COLLECTED_CLASS.search(symbol.short_name))
    return is_in_collected_file and (is_suite or not symbol.name)
