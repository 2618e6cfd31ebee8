"""Parses a file, and runs its language's query."""

import re
from functools import cache

from msgspec import Struct
from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser, Query, QueryCursor, Range, Tree

from teamlore.code_files import language_of
from teamlore.services.graph.languages import GRAMMARS, Language

# Matching costs more for every level that is open, so code nested deeper than this is not read.
MAX_DEPTH = 250
_ROLE = re.compile(r"@(\w+\.\w+)")
_COMMENT = re.compile(r"^\s*;.*", re.MULTILINE)


class Pattern(Struct, frozen=True, gc=False):
    position: int
    role: str  # its one dotted capture, such as `define.function`
    family: str  # `define`
    settings: dict[str, str]


class Match(Struct, gc=False):
    pattern: Pattern
    node: Node  # what the role captured
    parts: dict[str, list[Node]]

    def part(self, name: str) -> Node | None:
        nodes = self.parts.get(name)
        return nodes[0] if nodes else None


@cache
def _grammar(name: str) -> Grammar:
    return Grammar(GRAMMARS[name]())


@cache
def _query(language: Language) -> tuple[Query, list[Pattern]]:
    source = _COMMENT.sub("", language.query())
    query = Query(_grammar(language.name), source)
    patterns = []
    for position in range(query.pattern_count):
        text = source.encode()[query.start_byte_for_pattern(position) : query.end_byte_for_pattern(position)]
        (role,) = set(_ROLE.findall(text.decode()))
        settings = {key: value or "" for key, value in query.pattern_settings(position).items()}
        patterns.append(Pattern(position, role, role.partition(".")[0], settings))
    return query, patterns


def parse(path: str, source: bytes) -> Tree:
    return Parser(_grammar(language_of(path))).parse(source)


class Syntax:
    """The matches of one file, sorted by what they are for."""

    def __init__(self, language: Language, source: bytes, tree: Tree) -> None:
        self.language = language
        self.source = source
        self.shapes: dict[int, Match] = {}  # of expressions, by node. The earliest pattern wins
        self.by_role: dict[str, list[Match]] = {}
        self.uses: dict[str, list[Node]] = {}
        self._trees = [tree]  # a node's id is only its own while its tree lives
        self._read(tree.root_node)

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def named(self, match: Match, part: str = "name") -> str:
        """The text of a part, which a setting may stand in for."""
        nodes = match.parts.get(part)
        return self.text(nodes[0]) if nodes else match.pattern.settings.get(part, "")

    def role_of(self, node: Node) -> str:
        shape = self.shapes.get(node.id)
        return shape.pattern.role if shape else ""

    def unquote(self, node: Node) -> Node | None:
        """Reads the content of a string as an expression, where it stands."""
        span = Range(node.start_point, node.end_point, node.start_byte, node.end_byte)
        tree = Parser(_grammar(self.language.name), included_ranges=[span]).parse(self.source)
        root = tree.root_node
        statement = root.named_child(0) if root.named_child_count == 1 and not root.has_error else None
        if statement is None or statement.named_child_count != 1:
            return None
        self._trees.append(tree)
        self._read(root)
        return statement.named_child(0)

    def _read(self, root: Node) -> None:
        query, patterns = _query(self.language)
        cursor = QueryCursor(query)
        cursor.set_max_start_depth(MAX_DEPTH)
        found: list[list[dict[str, list[Node]]]] = [[] for _ in patterns]
        for position, parts in cursor.matches(root):
            found[position].append(parts)
        for pattern, group in zip(reversed(patterns), reversed(found), strict=True):
            if not group:
                continue
            role = pattern.role
            if pattern.family == "use":
                self.uses.setdefault(role, []).extend([parts[role][0] for parts in group])
                continue
            matches = [Match(pattern, parts[role][0], parts) for parts in group]
            self.by_role.setdefault(role, []).extend(matches)
            if pattern.family == "expr":
                self.shapes.update({match.node.id: match for match in matches})


def children(node: Node) -> list[Node]:
    """Without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra]
