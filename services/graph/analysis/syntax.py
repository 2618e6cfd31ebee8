"""Parses a file, and runs its language's query."""

import re
from itertools import repeat
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node, QueryCursor, Tree

from teamlore.services.graph.analysis.parsing import items_in, narrow, parse_part, pieces
from teamlore.services.graph.analysis.queries import Pattern, Patterns
from teamlore.services.graph.languages import Language

# Matching costs more for every level that is open, so code nested deeper than this is not read.
MAX_DEPTH = 250
MAX_CODE_DEPTH = 8  # each level of macros parses again what is inside it
MAX_NAME = 300  # bytes
_WORD = re.compile(rb"\b[A-Za-z_]")


class Match(Struct, gc=False):
    pattern: Pattern
    node: Node  # what the role captured
    parts: dict[str, list[Node]]
    expression: int = -1  # of a shape, once it is known

    def part(self, name: str) -> Node | None:
        return self.parts[name][0] if name in self.parts else None


class Syntax:
    """The matches of one file, sorted by what they are for."""

    def __init__(
        self, language: Language, patterns: Patterns, source: bytes, tree: Tree, parsed: bytes
    ) -> None:
        self.language = language
        self.source = source
        self.shapes: dict[int, Match] = {}  # of expressions, by node. The earliest pattern wins
        self.by_role: dict[str, list[Match]] = {}
        self.uses: dict[str, list[Node]] = {}
        self._roots: list[Node] = []  # a node's id is only its own while its tree lives
        self._patterns = patterns.all
        self._cursor = QueryCursor(patterns.query_for(source))
        self._cursor.set_max_start_depth(MAX_DEPTH)
        self._read(pieces(language.name, parsed, tree))
        if code := self.by_role.get("mark.code"):
            self._read_inside([match.node for match in code], parsed)
        self._read_code()

    def text(self, node: Node) -> str:
        start, end = node.byte_range
        return self.source[start : end if end - start < MAX_NAME else start + MAX_NAME].decode(
            "utf-8", "replace"
        )

    def named(self, match: Match, part: str = "name") -> str:
        """The text of a part, which a setting may stand in for."""
        nodes = match.parts.get(part)
        return self.text(nodes[0]) if nodes else match.pattern.settings.get(part, "")

    def key(self, match: Match, name: str) -> str:
        """What a name is looked up by, where a method and a variable may have the same one."""
        settings = match.pattern.settings
        return settings["key"].format(name) if "key" in settings else name

    def role_of(self, node: Node) -> str:
        shape = self.shapes.get(node.id)
        return shape.pattern.role if shape else ""

    def unquote(self, node: Node) -> Node | None:
        """Reads the content of a string as an expression, where it stands."""
        tree = parse_part(self.language.name, self.source, node.range)
        root = tree.root_node
        statement = root.named_child(0) if root.named_child_count == 1 and not root.has_error else None
        if statement is None or statement.named_child_count != 1:
            return None
        self._read([root])
        return statement.named_child(0)

    def _read_code(self) -> None:
        """Parses the tokens that may be code where they stand, and then those inside them."""
        done = 0
        for _ in range(MAX_CODE_DEPTH):
            waiting = self.by_role.get("expr.code", [])[done:]
            done += len(waiting)
            roots = []
            for match in waiting:
                if self.shapes[match.node.id] is not match:
                    continue
                if "items" in match.pattern.settings:
                    roots += items_in(self.language.name, self.source, match.node, MAX_CODE_DEPTH)
                else:
                    tree = parse_part(self.language.name, self.source, match.node.range)
                    roots += narrow(tree.root_node)
                    if whole := tree.root_node.descendant_for_byte_range(*match.node.byte_range):
                        match.parts["value"] = [whole]
            if not roots:
                return
            self._read(roots)

    def _read_inside(self, nodes: list[Node], parsed: bytes) -> None:
        """Text that the grammar left unread uses names and has variables, but defines no symbol."""
        counts = {role: len(matches) for role, matches in self.by_role.items()}
        name = self.language.name
        trees = [
            parse_part(name, parsed, node.range) for node in nodes if _WORD.search(parsed, *node.byte_range)
        ]
        self._read([root for tree in trees for root in narrow(tree.root_node)])
        for role, matches in self.by_role.items():
            if role.startswith("define.") or role in ("bind.generic", "bind.base", "bind.parameter"):
                del matches[counts.get(role, 0) :]
        for match in self.by_role.get("bind.variable", [])[counts.get("bind.variable", 0) :]:
            match.pattern = replace(match.pattern, settings={**match.pattern.settings, "hidden": ""})

    def _run_reader(self, pattern: Pattern, nodes: list[Node]) -> None:
        reader = self.language.readers[pattern.role]
        for role, node, parts, settings in (each for one in nodes for each in reader(one, self.source)):
            family = role.partition(".")[0]
            if family == "use":
                self.uses.setdefault(role, []).append(node)
                continue
            match = Match(Pattern(pattern.position, role, family, settings), node, parts)
            self.by_role.setdefault(role, []).append(match)
            if family == "expr" and "implied" not in settings:
                self.shapes[node.id] = match

    def _read(self, roots: list[Node]) -> None:
        self._roots += roots
        patterns = self._patterns
        found: list[list[dict[str, list[Node]]]] = [[] for _ in patterns]
        for root in roots:
            for position, parts in self._cursor.matches(root):
                found[position].append(parts)
        for pattern, group in zip(reversed(patterns), reversed(found), strict=True):
            if not group:
                continue
            role = pattern.role
            nodes = [parts[role][0] for parts in group]
            if pattern.family == "use":
                self.uses.setdefault(role, []).extend(nodes)
                continue
            if pattern.family == "read":
                self._run_reader(pattern, nodes)
                continue
            matches = list(map(Match, repeat(pattern), nodes, group))
            self.by_role.setdefault(role, []).extend(matches)
            if pattern.family == "expr":
                self.shapes.update(zip(map(attrgetter("id"), nodes), matches, strict=True))


def children(node: Node) -> list[Node]:
    """Without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra]
