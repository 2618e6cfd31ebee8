"""Extracts and links a few inline files, for any language's tests."""

from textwrap import dedent

from teamlore.code_files import language_of
from teamlore.services.graph.analysis import extract, link
from teamlore.services.graph.model import unpack_edges
from teamlore.v1 import code_pb2 as code

_MARKS = {code.CERTAINTY_CERTAIN: "", code.CERTAINTY_LIKELY: " (likely)", code.CERTAINTY_GUESS: " (guess)"}


class Linked:
    """Edges read `source -> target`, then the certainty unless it is certain.

    A file goes by its path. A symbol goes by its dotted name, after `path:` if another file has it too.
    """

    def __init__(self, files):
        files = {path: dedent(text).lstrip("\n") for path, text in files.items()}
        extracted = {path: extract(path, text) for path, text in files.items() if language_of(path)}
        self.outlines = {path: outline for path, (outline, _) in extracted.items()}
        manifests = {path: text for path, text in files.items() if path not in extracted}
        links = link({path: facts for path, (_, facts) in extracted.items()}, manifests)
        self.edges = [edge for each in links.values() for edge in unpack_edges(each.edges)]
        symbols = {symbol.id: symbol for outline in self.outlines.values() for symbol in outline.symbols}
        names = [symbol.name for symbol in symbols.values()]
        self._labels = {
            key: symbol.name if symbol.name and names.count(symbol.name) == 1 else symbol.address
            for key, symbol in symbols.items()
        }
        assert all(edge.source in symbols and edge.target in symbols for edge in self.edges)
        self.calls = self._of(code.RELATION_CALLS)
        self.imports = self._of(code.RELATION_IMPORTS)
        self.inherits = self._of(code.RELATION_INHERITS)
        self.references = self._of(code.RELATION_REFERENCES)
        self.overrides = self._of(code.RELATION_OVERRIDES)

    def _of(self, relation):
        return {
            f"{self._labels[edge.source]} -> {self._labels[edge.target]}{_MARKS[edge.certainty]}"
            for edge in self.edges
            if edge.relation == relation
        }

    def called_by(self, caller):
        return {call.partition(" -> ")[2] for call in self.calls if call.startswith(f"{caller} -> ")}

    def kinds(self, path):
        """The file's definitions, as in `{"Cart": "class"}`."""
        return {
            symbol.name: code.SymbolKind.Name(symbol.kind).removeprefix("SYMBOL_KIND_").lower()
            for symbol in self.outlines[path].symbols[1:]
        }
