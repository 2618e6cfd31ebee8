"""Tells the tests that can be run from the fixtures, helpers and variables around them."""

import re
from collections.abc import Iterator, Mapping

from teamlore.code_files import file_name, language_of
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import SYMBOL_KIND_CLASS, SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD

CONFTEST = "conftest.py"
_FUNCTIONS = (SYMBOL_KIND_FUNCTION, SYMBOL_KIND_METHOD)
_COLLECTED_FILE = re.compile(r"^test.*\.py$|_tests?\.py$|[._-](?:test|spec|cy)\.\w+$")
_COLLECTED_CLASS = re.compile(r"^Test|Tests?$|TestCase$")
_TITLED = re.compile(r"(?:it|test|describe|suite|context|specify) ?[.(]")


class Suites:
    def __init__(self, snapshot: Snapshot, owners: Mapping[int, Symbol]) -> None:
        self._owners = owners
        self.runnable: set[int] = set()  # tests, and the classes and files that hold them
        for path, outline in snapshot.outlines.items():
            if not outline.symbols[0].is_test:
                continue
            is_collected = bool(_COLLECTED_FILE.search(file_name(path)))
            is_python = language_of(path) == "python"
            for symbol in outline.symbols:
                if not is_python:
                    is_test = bool(_TITLED.match(symbol.signature)) if symbol.name else is_collected
                elif symbol.is_local:
                    continue
                else:
                    is_test = file_name(path) != CONFTEST and _is_python_test(symbol, is_collected)
                if is_test:
                    self.runnable.update(each.id for each in (symbol, *self._around(symbol)))

    def holder(self, symbol: Symbol) -> Symbol | None:
        """The innermost test, class of tests or file of tests that it is, or is in."""
        if symbol.id in self.runnable:
            return symbol
        return next((each for each in self._around(symbol) if each.id in self.runnable), None)

    def _around(self, symbol: Symbol) -> Iterator[Symbol]:
        while symbol.name:
            yield (symbol := self._owners[symbol.id])


def _is_python_test(symbol: Symbol, is_in_collected_file: bool) -> bool:
    """A method may be in any file, since a collected class can inherit it."""
    if symbol.kind in _FUNCTIONS:
        is_placed = is_in_collected_file or symbol.kind == SYMBOL_KIND_METHOD
        return is_placed and symbol.short_name.startswith("test")
    is_suite = symbol.kind == SYMBOL_KIND_CLASS and bool(_COLLECTED_CLASS.search(symbol.short_name))
    return is_in_collected_file and (is_suite or not symbol.name)
