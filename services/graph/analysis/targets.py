"""Looks at the two sides of an assignment before any name is resolved."""

from tree_sitter import Node

from teamlore.services.graph.analysis.syntax import Match, Syntax, children

Steps = tuple[int | str | Node, ...]  # a node names the type that the next steps are taken from
# A step to something that is not followed, such as the rest of a sequence.
UNFOLLOWED = "..."


def unpack(syntax: Syntax, target: Node, steps: Steps = ()) -> list[tuple[Node, Steps]]:
    """The places that a pattern assigns to, each with the way to its part of the value."""
    shape = syntax.shapes.get(target.id)
    if shape is None:
        return [(target, steps)] if target.named_child_count == 0 else []
    parts: list[tuple[Node, Steps]]
    match shape.pattern.role:
        case "expr.member":
            return [(target, steps)]
        case "expr.sequence":
            parts = [(child, (*steps, position)) for position, child in enumerate(children(target))]
        case "expr.fields":
            parts = [(child, (*steps, _key(syntax, child))) for child in children(target)]
        case "expr.pattern":
            parts = _pattern_parts(syntax, shape, steps)
        case "expr.same" | "expr.keyword":
            parts = [(shape.parts["value"][0], steps)]
        case "expr.spread":
            parts = [(shape.parts["value"][0], (*steps, UNFOLLOWED) if steps else steps)]
        case _:
            return []
    return [place for node, inner in parts for place in unpack(syntax, node, inner)]


def _pattern_parts(syntax: Syntax, pattern: Match, steps: Steps) -> list[tuple[Node, Steps]]:
    named, settings = pattern.part("type"), pattern.pattern.settings
    inner = [child for child in children(pattern.node) if child != named]
    if "step" in settings:
        return [(child, (*steps, *settings["step"].split())) for child in inner]
    steps = (named,) if named else steps
    if "keyed" in settings:
        return [(child, (*steps, _key(syntax, child))) for child in inner]
    parts: list[tuple[Node, Steps]] = []
    position, is_counted = 0, True
    for child in pattern.node.children:
        position += child.type == ","  # a placeholder need not be a named node
        is_counted &= syntax.role_of(child) != "expr.omitted"
        if child.is_named and not child.is_extra and child != named:
            parts.append((child, (*steps, position if is_counted else UNFOLLOWED)))
    return parts


def _key(syntax: Syntax, field: Node) -> str:
    shape = syntax.shapes.get(field.id)
    if shape and shape.pattern.role == "expr.keyword":
        return syntax.named(shape)
    return syntax.text(unwrapped(syntax, field))


def unwrapped(syntax: Syntax, node: Node) -> Node:
    """Without the brackets and the like around it."""
    while (shape := syntax.shapes.get(node.id)) and shape.pattern.role == "expr.same":
        node = shape.parts["value"][0]
    return node


def bare_value(syntax: Syntax, assignment: Match) -> Node | None:
    """What is assigned, without brackets or a cast. None if the variable gets something else."""
    value, settings = assignment.part("value"), assignment.pattern.settings
    if value is None or "through" in settings or "field" in settings:
        return None
    value = unwrapped(syntax, value)
    inner = syntax.shapes[value.id].part("value") if syntax.role_of(value) == "expr.cast" else None
    return unwrapped(syntax, inner) if inner else value


def is_imported(syntax: Syntax, value: Node, renames: bool) -> bool:
    """Whether it is a module or a member of one. With `renames`, any plain or dotted name will do."""
    while (shape := syntax.shapes.get(value.id)) and (
        shape.pattern.role == "expr.member" or "generic" in shape.pattern.settings
    ):
        value = shape.parts["object"][0]
    return syntax.role_of(value) == "expr.module" or (renames and value.type in syntax.language.names)
