"""Some files of one snapshot, which are parsed only as far as a comparison needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tree_sitter import Node, Tree

from teamlore import ids
from teamlore.code_files import language_of
from teamlore.services.graph import analysis
from teamlore.services.graph.anchors.tokens import text_of, tokens_of, words
from teamlore.services.graph.model import Symbol, symbol_id
from teamlore.v1.code_pb2 import SYMBOL_KIND_VARIABLE

# Each file's source and symbols, by path.
Files = Mapping[str, tuple[str, Sequence[Symbol]]]

_NAMING_FIELDS = ("name", "declarator", "left", "property", "key", "pattern")
_WRAPPERS = words(
    """decorated_definition export_statement lexical_declaration variable_declaration expression_statement
    assignment template_declaration type_declaration const_declaration var_declaration ambient_declaration"""
)
_DECORATORS = ("decorator", "attribute_item")


class Code:
    def __init__(self, files: Files) -> None:
        self._sources = {path: source.replace("\r\n", "\n") for path, (source, _) in files.items()}
        self._definitions: dict[int, list[Symbol]] = defaultdict(list)  # overloads share an id
        for _, symbols in files.values():
            for symbol in symbols:
                self._definitions[symbol.id].append(symbol)
        self.symbols = {key: alike[-1] for key, alike in self._definitions.items()}
        self._lines: dict[str, list[str]] = {}
        self._trees: dict[str, Tree] = {}
        self._blanked: dict[str, list[str]] = {}  # by line, what the parser was not shown
        self._implied: dict[str, dict[int, list[str]]] = {}
        self._tokens: dict[int, list[str]] = {}

    def container(self, symbol: Symbol) -> Symbol | None:
        """The class or function around it, or else its file."""
        name = symbol.name
        while name:
            name = name.rpartition(".")[0]
            if found := self.symbols.get(symbol_id(symbol.path, name)):
                return found
        return None

    @cached_property
    def members(self) -> Mapping[int, list[Symbol]]:
        found = defaultdict(list)
        for symbol in self.symbols.values():
            if container := self.container(symbol):
                found[container.id].append(symbol)
        return found

    def text(self, symbol: Symbol) -> str:
        if not symbol.name:
            return self._sources[symbol.path]
        if symbol.path not in self._lines:
            self._lines[symbol.path] = self._sources[symbol.path].split("\n")
        lines = self._lines[symbol.path]
        written = ["\n".join(lines[each.start - 1 : each.end]) for each in self._definitions[symbol.id]]
        return "\n".join(written + self._unwritten(symbol))

    def own_lines(self, symbol: Symbol) -> list[str]:
        """Without those that lie wholly inside a member."""
        inner = {row for each in self.members[symbol.id] for row in range(each.start + 1, each.end)}
        return [
            line for row, line in enumerate(self.text(symbol).split("\n"), symbol.start) if row not in inner
        ]

    def tokens(self, symbol: Symbol) -> list[str]:
        if symbol.id not in self._tokens:
            self._tokens[symbol.id] = tokens = tokens_of(self._nodes(symbol)) + self._unwritten(symbol)
            lines = self._blanked.get(symbol.path, [])
            if blanked := "".join(
                line for each in self._definitions[symbol.id] for line in lines[each.start - 1 : each.end]
            ):
                tokens.append(blanked)
        return self._tokens[symbol.id]

    def own_tokens(self, symbol: Symbol) -> list[str]:
        """Without those of its members."""
        inner = {node.id for member in self.members[symbol.id] for node in self._nodes(member)}
        return tokens_of(self._nodes(symbol), inner)

    def nameless_tokens(self, symbol: Symbol) -> list[str]:
        """The same after a rename, also if it calls itself."""
        name = symbol.short_name
        return ["" if token == name else token for token in self.tokens(symbol)]

    def fingerprint(self, symbol: Symbol) -> int:
        return ids.derived_number("\1".join(self.nameless_tokens(symbol)))

    def _unwritten(self, symbol: Symbol) -> list[str]:
        if symbol.kind != SYMBOL_KIND_VARIABLE or not symbol.path.endswith(".go"):
            return []
        if symbol.path not in self._implied:
            self._implied[symbol.path] = dict(_implied(self._root(symbol.path)))
        return self._implied[symbol.path].get(symbol.start, [])

    def _root(self, path: str) -> Node:
        if path not in self._trees:
            source = self._sources[path].encode()
            parsed = analysis.readable(language_of(path), source)
            self._trees[path] = analysis.parse(path, parsed)
            if parsed != source:
                self._blanked[path] = list(map(_left_out, source.split(b"\n"), parsed.split(b"\n")))
        return self._trees[path].root_node

    def _nodes(self, symbol: Symbol) -> list[Node]:
        root = self._root(symbol.path)
        if not symbol.name:
            return root.children
        return [node for each in self._definitions[symbol.id] for node in _definition(root, each)]


def _implied(root: Node) -> Iterator[tuple[int, list[str]]]:
    """By line. A Go constant without a value repeats the last one, and `iota` is its place in its group."""
    for group in (each for each in root.named_children if each.type == "const_declaration"):
        written: list[str] = []
        for place, constant in enumerate(each for each in group.named_children if not each.is_extra):
            if value := constant.child_by_field_name("value"):
                written = tokens_of([*constant.children_by_field_name("type"), value])
            counted = [str(place)] if place and "iota" in written else []
            yield constant.start_point.row + 1, counted if value else written + counted


def _left_out(line: bytes, parsed: bytes) -> str:
    pairs = zip(line, parsed, strict=True) if line != parsed else ()
    return "".join(bytes(own for own, shown in pairs if own != shown).decode(errors="replace").split())


def _definition(root: Node, symbol: Symbol) -> list[Node]:
    """A symbol has only its lines, which it may share with its neighbours."""
    on_its_lines = list(_starting_on(root, symbol.start - 1, symbol.end - 1))
    waiting, name = on_its_lines[::-1], symbol.short_name
    while waiting:
        node = waiting.pop()
        if node.start_point.row >= symbol.end:
            continue
        if _declares(node, name):
            return _with_trimmings(node)
        waiting += reversed(node.named_children)
    return on_its_lines


def _starting_on(root: Node, first: int, last: int) -> Iterator[Node]:
    """The outermost nodes that start on these rows."""
    waiting = [root]
    while waiting:
        cursor = waiting.pop().walk()
        has_one = cursor.goto_first_child_for_point((first, 0)) is not None
        while has_one and (node := cursor.node) and node.start_point.row <= last:
            if node.start_point.row >= first:
                yield node
            else:
                waiting.append(node)
            has_one = cursor.goto_next_sibling()


def _declares(node: Node, name: str) -> bool:
    inner = node
    while part := _naming_part(inner):
        inner = part
    return inner != node and text_of(inner).strip("'\"") == name


def _naming_part(node: Node) -> Node | None:
    if node.type in ("reference_declarator", "parenthesized_declarator"):  # which have no fields
        return node.named_child(0)
    return next(filter(None, map(node.child_by_field_name, _NAMING_FIELDS)), None)


def _with_trimmings(node: Node) -> list[Node]:
    """Its decorators, and words such as `export` and `const`."""
    while (parent := node.parent) and parent.type in _WRAPPERS:
        # The count spares listing a long group once for each of its members.
        if parent.named_child_count > 50 or sum(each.type == node.type for each in parent.named_children) > 1:
            break
        node = parent
    nodes = [node]
    while (before := nodes[-1].prev_named_sibling) and (before.type in _DECORATORS or before.is_extra):
        nodes.append(before)
    return nodes[::-1]
