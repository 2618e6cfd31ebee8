"""A syntax tree as a list of tokens, which is the same however the code is formatted.

Brackets and separators are left out, and each node is opened and closed instead. So redundant parentheses
change nothing, while precedence and Python's indentation still count.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from tree_sitter import Node

STRUCTURE = "\0"  # starts each token that only opens or closes a node


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IGNORED = words(
    """( ) { } , ; comment line_comment block_comment html_comment line_continuation empty_statement
    import_statement import_from_statement future_import_statement import_declaration use_declaration
    preproc_include package_clause package_declaration"""
) | {"\n"}
_GROUPING = words(
    """parenthesized_expression parenthesized_type argument_list arguments formal_parameters
    required_parameter inferred_parameters case_pattern block statement_block compound_statement"""
)
_TUPLES = words("tuple expression_list pattern_list tuple_pattern")
# With one member and no comma these are only a way of writing that member.
_LISTS = _TUPLES | {"union_type", "intersection_type"}
# Go may put declarations in a group, and what each declares says which sort it is.
_GROUPS = words("const_declaration type_declaration var_declaration var_spec_list")
_LOOPS = words("for_statement for_clause")  # where a semicolon says which part is which
# Rust reads these as statements once a formatter puts braces around them.
_BLOCK_LIKE = words(
    "if_expression match_expression for_expression while_expression loop_expression unsafe_block"
)
_REPEATS = words("array_expression token_tree")  # `[0; 3]` is not `[0, 3]`
_NUMBERS = words("integer float number number_literal")
_FREE_TEXT = words("jsx_text preproc_arg preproc_directive")
_STRINGS = words("string concatenated_string")
_ESCAPE = re.compile(r"\\(?:x..|u.{4}|U.{8}|.)", re.DOTALL)


def tokens_of(nodes: Sequence[Node], without: Collection[int] = ()) -> list[str]:
    """`without` has the ids of nodes to leave out."""
    tokens: list[str] = []
    waiting: list[Node | str] = [*reversed(nodes)]  # a stack, as code can nest deeper than Python recurses
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            tokens.append(node)
        elif (kind := node.type) not in _IGNORED and not (without and node.id in without):
            if node.child_count and kind != "format_specifier":
                waiting += reversed(_parts(node, kind))
            elif token := _leaf(node, kind):
                tokens.append(token)
    return tokens


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _leaf(node: Node, kind: str) -> str:
    text = text_of(node)
    if kind in _NUMBERS and node.is_named:
        text = text.lower().replace("_", "")
        with suppress(ValueError):  # hexadecimal, or with a suffix
            number = float(text)
            return text if text.isdecimal() else str(number).removesuffix(".0" if kind == "number" else "")
    is_free = kind in _FREE_TEXT or kind.startswith("#")
    return "".join(text.replace("\\\n", "").split()) if is_free else text


def _parts(node: Node, kind: str) -> list[Node | str]:
    children = node.children
    if kind in _GROUPING:
        return [*children]
    if kind in _GROUPS:
        return [*node.named_children]
    if kind == "parameter_list" and node.parent and node == node.parent.child_by_field_name("result"):
        results = node.named_children
        if len(results) == 1 and results[0].child_count == 1:  # Go's `(int)`
            return [*results[0].children]
    if kind in _STRINGS:
        return _string(node)
    if kind == "string_literal" and children[0].type == '"':
        return ['"' + _value(text_of(node)[1:-1], "")]
    if kind == "expression_statement" and len(children) == 1 and children[0].type in _STRINGS:
        return (
            [] if children[0].children[0].type in ("string_start", "string") else [*children]
        )  # a docstring
    if kind == "expression_statement" and len(children) == 1 and children[0].type in _BLOCK_LIKE:
        return [*children]
    if kind in _REPEATS and any(each.type == ";" for each in children):
        return [STRUCTURE + kind, *(";" if each.type == ";" else each for each in children), STRUCTURE]
    if kind == "jsx_expression" and text_of(node) in ('{" "}', "{' '}"):
        return []
    if kind in _LISTS:
        members = [each for each in node.named_children if not each.is_extra]
        if len(members) == 1 and all(each.type != "," for each in children):
            return [*members]
    if kind == "type":  # the Python grammar reads an annotation in two ways, by whether it is in parentheses
        return [STRUCTURE + kind, *_flattened(node), STRUCTURE]
    if kind in _LOOPS or (kind == "subscript" and len(node.children_by_field_name("subscript")) == 1):
        return [STRUCTURE + kind, *(each.type if each.type in ";," else each for each in children), STRUCTURE]
    return [STRUCTURE + ("tuple" if kind in _TUPLES else kind), *children, STRUCTURE]


def _flattened(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.child_count and node.type not in _STRINGS:
            waiting += reversed(node.children)
        else:
            yield node


def _string(node: Node) -> list[Node | str]:
    """Its value, whatever the quotes and however it is split."""
    parent = node.parent
    if parent and parent.type in ("block", "module") and node.children[0].type in ("string_start", "string"):
        return []  # a docstring
    parts: list[Node | str] = []
    text: list[str] = []
    prefix = ""
    for string in node.named_children if node.type == "concatenated_string" else [node]:
        for piece in string.named_children if string.type == "string" else [string]:
            if piece.type == "string_start":
                prefix = text_of(piece).lower()
            elif piece.type == "interpolation":
                parts += ['"' + "".join(text), piece]
                text = []
            elif piece.type == "string_literal":
                text.append(_value(text_of(piece).removeprefix('"')[:-1], ""))
            elif piece.type != "string_end" and not piece.is_extra:
                text.append(_value(text_of(piece), prefix))
    is_a_key = parent and node in (parent.child_by_field_name("key"), parent.child_by_field_name("name"))
    return [*parts, ("" if is_a_key and not prefix else 'b"' if "b" in prefix else '"') + "".join(text)]


def _value(text: str, prefix: str) -> str:
    if "f" in prefix:
        text = text.replace("{{", "{").replace("}}", "}")
    return text.replace("\\", "\\\\") if "r" in prefix else _ESCAPE.sub(_unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    return {"'": "'", '"': '"', "\n": ""}.get(escape[0][1], escape[0][:2] + escape[0][2:].lower())
