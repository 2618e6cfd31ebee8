"""Writes a file's outline."""

import re
from bisect import bisect_left
from collections import Counter

from msgspec.structs import replace
from tree_sitter import Node

from teamlore.services.graph.analysis.facts import UNNAMED
from teamlore.services.graph.analysis.scopes import Regions, Source
from teamlore.services.graph.analysis.syntax import Syntax
from teamlore.services.graph.model import Symbol, symbol_id
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION, SYMBOL_KIND_MODULE

MAX_SIGNATURE = 200
MAX_DOC = 300
MAX_TITLE = 120
_COMMENT_MARKS = re.compile(r"^[ \t]*(?:/\*+!?|//+!?|#+:?|\*+(?!/))|\*/", re.MULTILINE)
_SPACE = re.compile(rb"\s*")


def file_symbol(path: str, source: bytes, doc: str, is_test: bool) -> Symbol:
    lines = source.count(b"\n") + (not source.endswith(b"\n"))
    return Symbol(symbol_id(path, ""), path, "", SYMBOL_KIND_MODULE, 1, lines, "", doc, is_test)


class Symbols:
    def __init__(self, path: str, syntax: Syntax) -> None:
        self._path = path
        self._source = syntax.source
        self.in_tests = syntax.language.is_test(path)
        # Docstrings, by where the body that they open starts.
        self._docs = {
            body.start_byte if (body := match.part("body")) else -1: match.node
            for match in reversed(syntax.by_role.get("mark.doc", ()))
        }
        self._comments = {  # by their last line. Some take in the end of that line
            node.end_point[0] - (not node.end_point[1]): node for node in syntax.uses.get("use.comment", ())
        }
        # Where each comment starts, by where the next thing does.
        self._comment_before = {
            space.end(): node.start_byte
            for node in self._comments.values()
            if (space := _SPACE.match(syntax.source, node.end_byte))
        }
        self._prefaces = {  # from the start of each to what follows it
            node.start_byte: space.end()
            for node in syntax.uses.get("use.preface", ())
            if (space := _SPACE.match(syntax.source, node.end_byte))
        }
        self._cases = sorted([node.start_byte for node in syntax.uses.get("use.case", ())])
        self.all = [file_symbol(path, syntax.source, self._doc(-1, 0), self.in_tests)]
        for node in syntax.uses.get("use.heading", [])[:1]:
            self.all[0] = replace(self.all[0], signature=self._line(*node.byte_range, MAX_SIGNATURE))
        self._unnamed: Counter[str] = Counter()
        self.sources = Regions(Source(self.all[0].id, "", 0))

    def add(
        self,
        name: str,
        kind: int,
        first: Node,
        node: Node,
        body: int,
        is_prototype: bool = False,
        definer: Source | None = None,
    ) -> int:
        """`first` is its first decorator or else `node`. Its signature ends where its `body` starts."""
        row = first.start_point[0]
        last_row, last_column = node.end_point
        start, end = node.start_byte, body
        while start in self._prefaces:
            start = self._prefaces[start]
        while end in self._comment_before:
            end = self._comment_before[end]
        signature = self._line(start, end if end > start else node.end_byte, MAX_SIGNATURE)
        symbol = Symbol(
            symbol_id(self._path, name),
            self._path,
            name,
            kind,
            row + 1,
            max(row + 1, last_row + (last_column > 0)),
            signature.rstrip(":;{ "),
            self._doc(body, row),
            self.in_tests,
            definer is not None,
            is_prototype,
            bisect_left(self._cases, first.start_byte) < bisect_left(self._cases, body),
        )
        self.all.append(symbol)
        self.sources.open(first.start_byte, node.end_byte, Source(symbol.id, name, body, definer))
        return symbol.id

    def add_test(self, title: str, call: Node, body: int, fixture: str = "") -> None:
        """It goes by its title, after those of the suites around it."""
        title = " ".join(title[1:-1].replace(".", " ").split())[:MAX_TITLE] or "test"
        suite = ".".join(filter(None, (self.sources.advance(call.start_byte).name, fixture)))
        self.add(f"{suite}.{title}" if suite else title, SYMBOL_KIND_FUNCTION, call, call, body)
        self.all[-1] = replace(self.all[-1], is_case=True)

    def unnamed(self, position: int) -> str:
        """A name for a local or anonymous definition, which edits to other symbols leave as it is."""
        around = self.sources.advance(position).name
        self._unnamed[around] += 1
        return f"{around}{UNNAMED}{self._unnamed[around]}"

    def _line(self, start: int, end: int, limit: int) -> str:
        text = self._source[start : min(end, start + 2 * limit)].decode("utf-8", "ignore")
        return " ".join(text.split())[:limit]

    def _doc(self, body: int, row: int) -> str:
        if docstring := self._docs.get(body):
            return self._line(docstring.start_byte, docstring.end_byte, MAX_DOC)
        start = end = 0
        while (comment := self._comments.pop(row - 1, None)) and self._starts_line(comment):
            start, end, row = comment.start_byte, end or comment.end_byte, comment.start_point[0]
        if not end:
            return ""
        text = self._source[start : min(end, start + 2 * MAX_DOC)].decode("utf-8", "ignore")
        return " ".join(_COMMENT_MARKS.sub("", text).split())[:MAX_DOC]

    def _starts_line(self, node: Node) -> bool:
        return not self._source[node.start_byte - node.start_point[1] : node.start_byte].strip()
