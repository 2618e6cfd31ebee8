"""Tells redaction which parts of a source file are text: all that the parser did not understand as code."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from teamlore.redaction import Span
from teamlore.services.graph.analysis import parse

# What a byte can be. An edge opens or closes a string or comment, and stays even where code is in doubt.
_CODE, _TEXT, _EDGE = b"c", b"t", b"e"

# Kinds of node, of all the grammars together.
_QUOTED = {
    *("string", "string_literal", "interpreted_string_literal", "char_literal"),
    *("template_string", "template_literal_type"),
}
_COMMENTS = {"comment", "line_comment", "block_comment"}
_PLAIN = {
    *("jsx_text", "html_character_reference", "html_comment", "regex_pattern", "format_specifier"),
    *("character_literal", "rune_literal", "system_lib_string", "preproc_arg", "hash_bang_line", "shebang"),
}
_INTERPOLATIONS = {"interpolation", "format_expression", "template_substitution", "template_type"}
_MACROS = {"preproc_def", "preproc_function_def"}
_CONDITIONALS = {"preproc_if", "preproc_elif"}

_COMMENT_SIGN = re.compile(rb"//[/!]?|/\*|#")
_QUOTED_TYPE = re.compile(rb"""(["'])(?:[a-z_]++\.)*+[A-Z][A-Za-z.\[\]|, ]*+\1""")
_NEVER = re.compile(rb"[( ]*+(?:0|false)\b")
_OPENING = re.compile(rb"""["`]|'''|/\*""")


def passages_in(path: str, text: str) -> list[Span]:
    """In order, and counted in characters, where the parser counts bytes."""
    source = text.encode(errors="replace")
    passages, position, characters = [], 0, 0
    for run in re.finditer(_TEXT + b"+", _Reading(path, source).roles):
        start = characters + len(source[position : run.start()].decode())
        position, characters = run.end(), start + len(source[run.start() : run.end()].decode())
        passages.append((start, characters))
    return passages


class _Reading:
    """`roles` says what each byte of the source is."""

    def __init__(self, path: str, source: bytes, in_macro: bool = False) -> None:
        self._path, self._source, self._in_macro = path, source, in_macro
        self._doubted: list[Span] = []
        self.roles = bytearray(_CODE * len(source))
        root = parse(path, source).root_node
        waiting = [root]
        while waiting:
            waiting += self._read(waiting.pop())
        if root.has_error:
            self._doubt_what_is_left_open()
        for start, end in self._doubted_lines():
            self.roles[start:end] = self.roles[start:end].replace(_CODE, _TEXT)

    def _read(self, node: Node) -> list[Node]:
        """Marks the node's own bytes, and returns the nodes in it that are still to be read."""
        kind, (start, end), children = node.type, node.byte_range, node.children
        if node.is_error or (node.has_error and not any(child.has_error for child in children)):
            self._doubted.append((start, end))
        if not node.is_named:
            return []
        if kind in _QUOTED and children:
            return self._read_string(node, children[0].end_byte, children[-1].start_byte)
        if kind in _QUOTED or kind in _PLAIN:
            return self._read_string(node, start, end)
        if kind == "raw_string_literal":
            inside = next((child for child in children if child.type.endswith("content")), node)
            return self._read_string(node, *inside.byte_range)
        if kind in _COMMENTS:
            self._read_comment(start, end)
            return []
        if kind == "type" and _QUOTED_TYPE.fullmatch(self._source, start, end):  # `password: "SecretStr"`
            self._mark(start, end, _EDGE)
            return []
        if kind in _MACROS and not self._in_macro and (body := node.child_by_field_name("value")):
            self._read_macro(*body.byte_range)
            return [child for child in children if child != body]
        if kind in _CONDITIONALS:
            self._doubt_if_switched_off(node)
        return children

    def _read_string(self, node: Node, start: int, end: int) -> list[Node]:
        if node.has_error:  # Its quotes may not be quotes, so they count as left open.
            self._doubted.append(node.byte_range)
        else:
            self._mark(node.start_byte, start, _EDGE)
            self._mark(end, node.end_byte, _EDGE)
        holes = [child for child in node.children if child.type in _INTERPOLATIONS]
        for hole in holes:
            self._mark(start, hole.start_byte, _TEXT)
            start = hole.end_byte
        self._mark(start, end, _TEXT)
        return holes

    def _read_comment(self, start: int, end: int) -> None:
        sign = _COMMENT_SIGN.match(self._source, start, end)
        self._mark(sign.end() if sign else start, end, _TEXT)
        if sign and sign[0] == b"/*" and self._source.endswith(b"*/", start, end):
            self._mark(start, sign.end(), _EDGE)
            self._mark(end - 2, end, _EDGE)

    def _read_macro(self, start: int, end: int) -> None:
        """The C grammars leave a macro's body unread, so it is parsed as a statement of its own."""
        body = _Reading(self._path, self._source[start:end] + b"\n;", in_macro=True)
        self.roles[start:end] = body.roles[: end - start]

    def _doubt_if_switched_off(self, node: Node) -> None:
        """`#if 0` is a way to write a comment."""
        condition, otherwise = node.child_by_field_name("condition"), node.child_by_field_name("alternative")
        if condition and _NEVER.match(self._source, *condition.byte_range):
            self._doubted.append((node.start_byte, otherwise.start_byte if otherwise else node.end_byte))

    def _doubt_what_is_left_open(self) -> None:
        """After a quote that opens no string, the parser may take any string for code."""
        for opening in _OPENING.finditer(self._source):
            if self.roles.startswith(_CODE, opening.start()):
                self._doubted.append((opening.start(), len(self._source)))
                return

    def _doubted_lines(self) -> Iterator[Span]:
        """Whole lines, because the parser gets past an error by making code of the words around it."""
        done = 0
        for start, end in sorted(self._doubted):
            if end >= done:
                first = max(done, self._source.rfind(b"\n", done, start) + 1)
                done = self._source.find(b"\n", end) + 1 or len(self._source)
                yield first, done

    def _mark(self, start: int, end: int, role: bytes) -> None:
        self.roles[start:end] = role * (end - start)
