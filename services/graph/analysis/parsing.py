"""Parses a file, and saves what it can of one with errors."""

import re
from bisect import bisect_left
from itertools import pairwise

from tree_sitter import Node, Parser, Range, Tree

from teamlore.code_files import language_of
from teamlore.services.graph.languages import grammar, language_named

# A query takes time by the square of an error's children, so those of a wider one are read one by one.
MAX_ERROR_WIDTH = 500
# Something new starts at the margin, after a blank line or a closing brace.
_FRESH_START = re.compile(rb"(?:\n[ \t]*|\n\};?)\n(?=[A-Za-z_@/#])")


def parse(path: str, source: bytes) -> Tree:
    return Parser(grammar(language_of(path))).parse(source)


def readable(language: str, source: bytes) -> bytes:
    """What to parse in place of the source."""
    traits = language_named(language)
    return traits.readable(source) if traits and traits.readable else source


def parse_part(language: str, source: bytes, part: Range) -> Tree:
    """Its nodes have their positions in the whole source."""
    return Parser(grammar(language), included_ranges=[part]).parse(source)


def pieces(language: str, source: bytes, tree: Tree) -> list[Node]:
    """The nodes to read. One error can swallow the rest of a file, so that is also tried in parts."""
    roots = [tree.root_node]
    if not roots[0].has_error:
        return roots
    parts = [parse_part(language, source, part).root_node for part in _parts(source, roots[0])]
    if parts and _damage(parts) < _damage(roots):
        roots = parts
    return [node for root in roots for node in narrow(root)]


def items_in(language: str, source: bytes, tokens: Node, depth: int) -> list[Node]:
    """What is between some brackets, if it is sound code. Or else what is, between braces inside them."""
    if tokens.child_count < 3:
        return []
    first, last = tokens.children[0], tokens.children[-1]
    inside = Range(first.end_point, last.start_point, first.end_byte, last.start_byte)
    root = parse_part(language, source, inside).root_node
    if not root.has_error:
        return [root]
    inner = [child for child in tokens.named_children if depth and source[child.start_byte] == ord("{")]
    return [node for child in inner for node in items_in(language, source, child, depth - 1)]


def _parts(source: bytes, root: Node) -> list[Range]:
    """Cuts inside what has errors, but not inside a string or anything else that was understood."""
    cuts = [(0, 0)]
    for start in (match.end() for match in _FRESH_START.finditer(source)):
        around = root.descendant_for_byte_range(start - 1, start + 1)
        if around and around.has_error:
            cuts.append((start, cuts[-1][1] + source.count(b"\n", cuts[-1][0], start)))
    cuts.append((len(source), root.end_point[0] + 1))
    return [Range((top, 0), (bottom, 0), start, end) for (start, top), (end, bottom) in pairwise(cuts)]


def _errors(roots: list[Node]) -> list[Node]:
    errors, waiting = [], list(roots)
    while waiting:
        node = waiting.pop()
        if node.is_error:
            errors.append(node)
        waiting += [child for child in node.children if child.has_error]
    return errors


def _damage(roots: list[Node]) -> int:
    return sum(error.end_byte - error.start_byte for error in _errors(roots))


def narrow(root: Node) -> list[Node]:
    """The root, or else the largest nodes under it that hold no wide error."""
    wide = sorted(error.start_byte for error in _errors([root]) if error.child_count > MAX_ERROR_WIDTH)
    nodes, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node.has_error and bisect_left(wide, node.start_byte) < bisect_left(wide, node.end_byte):
            waiting += node.named_children
        else:
            nodes.append(node)
    return nodes
