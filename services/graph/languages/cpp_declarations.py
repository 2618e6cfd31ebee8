"""Reads the declarations of C and C++. A declarator nests inside out to any depth, which no query follows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from teamlore.services.graph.languages.cpp_preprocessor import TITLED_TESTS
from teamlore.services.graph.languages.language import Reader, Reading

Readings = Iterator[Reading]

_NAMED_TESTS = frozenset(
    b"TEST TEST_F TEST_P TYPED_TEST TYPED_TEST_P BOOST_AUTO_TEST_CASE START_TEST TEST_IMPL".split()
)
_TITLE = re.compile(rb'"(?:\\.|[^"\\])*"')
_STAR = re.compile(rb"\s*\*")
_RECORDS = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_BODIES = ("compound_statement", "try_statement", "default_method_clause")
_TEMPLATES = ("template_type", "template_function", "template_method")
_TYPE_NAMES = ("type_identifier", "qualified_identifier", "template_type")
_MAX_DEPTH = 32  # of a declarator, and of what is around a declaration


@dataclass
class _Declarator:
    type: Node | None  # of the variable, or of what the function returns
    name: Node | None = None
    owners: list[Node] = field(default_factory=list)
    function: Node | None = None  # its function declarator, unless it only points to a function
    value: Node | None = None
    is_direct: bool = True  # neither a pointer nor a reference
    pointers: list[Reading] = field(default_factory=list)


def _declarator(type_: Node | None, node: Node | None) -> _Declarator:
    found = _Declarator(None if type_ and type_.type == "placeholder_type_specifier" else type_)
    for _ in range(_MAX_DEPTH):
        if node is None or not node.type.endswith("_declarator") or node.type.startswith("structured"):
            break
        kind, inner = node.type.removeprefix("abstract_"), node.child_by_field_name("declarator")
        if kind == "init_declarator":
            found.value = node.child_by_field_name("value")
        elif kind == "function_declarator":
            found.function = node
        elif kind in ("pointer_declarator", "array_declarator"):
            if found.function:
                found.type = found.function = None
            elif found.type:
                found.pointers.append(
                    Reading("expr.sequence", node, {"value": [found.type]}, {"type": "$Pointer"})
                )
                found.type = node
            found.is_direct = False
        else:
            found.is_direct &= kind != "reference_declarator"
            inner = next(
                (each for each in node.named_children if not each.type.startswith(("ms_", "comm"))), None
            )
        node = inner
    found.owners, found.name = _path(node)
    return found


def _path(node: Node | None) -> tuple[list[Node], Node | None]:
    """The qualifiers and the last part of a name, without type arguments."""
    owners = []
    while node and (node.type == "qualified_identifier" or node.type in _TEMPLATES):
        if scope := node.child_by_field_name("scope"):
            owners.append(scope.child_by_field_name("name") or scope)
        node = node.child_by_field_name("name")
    return owners, node if node and not node.is_missing else None


def _parts(**nodes: Node | list[Node] | None) -> dict[str, list[Node]]:
    return {key: each if isinstance(each, list) else [each] for key, each in nodes.items() if each}


def _flags(node: Node, **flags: object) -> Readings:
    return (Reading("mark.flag", node, {}, {"flag": flag}) for flag, is_set in flags.items() if is_set)


def _has(node: Node, keyword: bytes) -> bool:
    kinds = ("storage_class_specifier", "virtual")
    return any(child.type in kinds and child.text == keyword for child in node.children[:8])


def _whole(node: Node) -> Node:
    """With its template parameters."""
    while (parent := node.parent) and parent.type == "template_declaration":
        node = parent
    return node


def _place(node: Node) -> str:
    """`function`, `class`, `friend`, `anonymous` for such a namespace, or else `file`."""
    for _ in range(_MAX_DEPTH):
        if (parent := node.parent) is None:
            break
        node, kind = parent, parent.type
        if kind in ("compound_statement", "field_declaration_list", "friend_declaration"):
            return {"co": "function", "fi": "class", "fr": "friend"}[kind[:2]]
        if kind == "namespace_definition" and not node.child_by_field_name("name"):
            return "anonymous"
    return "file"


def _function(node: Node, whole: Node, found: _Declarator, place: str, source: bytes) -> Readings:
    name, body = found.name, node.child_by_field_name("body")
    if name is None or (place == "friend" and not body):
        return
    settings, returned = {"outside": ""} if place == "friend" else {}, found.type
    extras = found.function.named_children if found.function else []
    spelled = b"".join(source[name.start_byte : name.end_byte].split()).decode(errors="replace")
    if name.type == "operator_cast":
        spelled = "operator " + spelled[8:].partition("(")[0].replace("::", " ")
    if spelled == "operator->" and found.pointers:  # the language goes on through the pointer
        returned = found.pointers[-1].parts["value"][0]
    for extra in extras:
        returned = extra.named_child(0) if extra.type == "trailing_return_type" else returned
    parameters = found.function.child_by_field_name("parameters") if found.function else None
    parts = _parts(type=returned, body=body, owner=found.owners)
    yield Reading("define.function", whole, parts, settings | {"name": spelled[:300]})
    yield Reading("use.label", name, {}, {})
    yield from _flags(
        whole,
        prototype=not any(child.type in _BODIES for child in node.children),
        conditional=place == "file" and not body and _is_conditional(node),
        internal=place == "anonymous" or (place == "file" and _has(node, b"static")),
        virtual=_has(node, b"virtual") or any(each.type == "virtual_specifier" for each in extras),
        property=spelled in ("operator->", "operator*") and parameters and not parameters.named_child_count,
    )


def _definition(node: Node, source: bytes) -> Readings:
    type_, body = node.child_by_field_name("type"), node.child_by_field_name("body")
    found, place = _declarator(type_, node.child_by_field_name("declarator")), _place(node)
    macro = found.name.text if found.name and not type_ and not found.owners and place != "class" else None
    parameters = found.function.child_by_field_name("parameters") if found.function else None
    if macro and parameters and body and (macro in TITLED_TESTS or macro.isupper()):
        yield from _test(node, body, macro, parameters, source)
    elif place != "function" and found.name and (found.function or found.name.type == "operator_cast"):
        yield from found.pointers
        yield from _function(node, _whole(node), found, place, source)
    elif type_ and body and found.name and type_.text in _NAMED_TESTS:  # as C's grammar reads `TEST(name) {}`
        yield Reading("define.test", node, _parts(body=body, call=node), {"name": _quoted(found.name)})


def _quoted(name: Node) -> str:
    return f'"{(name.text or b"").decode(errors="replace")}"'


def _test(node: Node, body: Node, macro: bytes, parameters: Node, source: bytes) -> Readings:
    names = [name for each in parameters.named_children if (name := each.child_by_field_name("type"))]
    if macro in TITLED_TESTS:
        title = _TITLE.search(source, *parameters.byte_range)
        spelled = title[0].decode(errors="replace") if title else ""
    elif names and (macro in _NAMED_TESTS or b"TEST" in macro):
        yield Reading("use.label", names[-1], {}, {})
        spelled = _quoted(names.pop())
    else:
        return
    yield Reading("define.test", node, _parts(body=body, call=node, owner=names[:1]), {"name": spelled})


def _declaration(node: Node, source: bytes) -> Readings:
    """Of variables, fields and prototypes."""
    type_, place = node.child_by_field_name("type"), _place(node)
    declarators = node.children_by_field_name("declarator")
    is_alone = len(declarators) == 1 and not (type_ and type_.child_by_field_name("body"))
    for declarator in declarators:
        found, whole = _declarator(type_, declarator), _whole(node) if is_alone else declarator
        yield from found.pointers
        is_function = found.function or (found.name and found.name.type == "operator_cast")
        if is_function and place != "function":
            is_macro = (
                not type_ and found.name and (found.name.text or b"").isupper() and found.name.byte_range
            )
            if not (is_macro and b"_" in source[slice(*is_macro)]):
                yield from _function(node, whole, found, place, source)
        elif found.name and not (place == "function" and _is_local_prototype(node, found)):
            value = found.value or node.child_by_field_name("value")
            yield Reading("bind.variable", whole, _parts(name=found.name, type=found.type, value=value), {})
            is_extern = place != "function" and _has(node, b"extern") and not value
            if place in ("file", "anonymous"):
                yield from _flags(
                    whole, prototype=is_extern, internal=place != "file" or _has(node, b"static")
                )
            is_made = value is None or value.type in ("argument_list", "initializer_list")
            if found.is_direct and is_made and not is_extern and node.type == "declaration":
                yield from _made(type_, source) if type_ and type_.type in _TYPE_NAMES else ()


def plain_declaration(node: Node, source: bytes) -> Readings:
    return (each for each in _declaration(node, source) if each.role != "expr.call")


def _is_local_prototype(node: Node, found: _Declarator) -> bool:
    """In a function, `Lock lock(mutex);` has the form of a prototype too, but is a variable."""
    is_primitive = found.type is not None and found.type.type == "primitive_type"
    return _has(node, b"extern") or bool(found.function and is_primitive)


def _made(node: Node, source: bytes) -> Readings:
    """A type that an expression makes an instance of."""
    if (name := _path(node)[1]) and not _STAR.match(source, node.end_byte):
        yield Reading("expr.call", node, {"function": [name]}, {"implied": ""})


def _parameter(node: Node, source: bytes) -> Readings:
    type_ = node.child_by_field_name("type")
    found = _declarator(type_, node.child_by_field_name("declarator"))
    yield from found.pointers
    around = node.parent.parent if node.parent else None
    if around is None or node.text == b"void":
        return
    if around.type in ("catch_clause", "template_declaration"):
        yield Reading("bind.variable", node, _parts(name=found.name, type=found.type), {"name": "_"})
    elif (holder := _holder(around)).type == "declaration" and _place(holder) == "function":
        # These are a constructor's arguments, in which `f(x)` is read as a type and a declarator.
        declarator = node.child_by_field_name("declarator")
        if type_ and declarator and (declarator.text or b"").startswith(b"("):
            yield Reading("expr.call", node, {"function": [type_]}, {})
    elif holder.type == "lambda_expression" or any(
        _declarator(None, each).function == around
        for each in holder.children_by_field_name("declarator")[:_MAX_DEPTH]
    ):
        settings = {"optional": ""} if node.type.startswith("optional") else {}
        settings |= {"variadic": "$Pointer", "type": "$Pointer"} if node.type.startswith("variadic") else {}
        yield Reading("bind.parameter", node, _parts(name=found.name, type=found.type), settings)
    elif found.name:  # of a function pointer
        yield Reading("use.label", found.name, {}, {})


def _holder(declarator: Node) -> Node:
    """The declaration that it is part of."""
    for _ in range(_MAX_DEPTH):
        if not declarator.type.endswith("_declarator") or declarator.parent is None:
            break
        declarator = declarator.parent
    return declarator


def _loop(node: Node, source: bytes) -> Readings:
    found = _declarator(
        node.child_by_field_name("type"), declarator := node.child_by_field_name("declarator")
    )
    yield from found.pointers
    if found.name and declarator:
        parts = _parts(name=found.name, type=found.type, value=node.child_by_field_name("right"))
        yield Reading("bind.variable", declarator, parts, {"through": "element"})


def _type(node: Node, source: bytes) -> Readings:
    """One that declares no name, as in a cast."""
    found = _declarator(node.child_by_field_name("type"), node.child_by_field_name("declarator"))
    yield from found.pointers
    if found.type and not found.function:
        yield Reading("expr.same", node, {"value": [found.type]}, {})


def _typedef(node: Node, source: bytes) -> Readings:
    type_, declarators = node.child_by_field_name("type"), node.children_by_field_name("declarator")
    record = _record_name(type_) if type_ and type_.type in _RECORDS else None
    is_alone = len(declarators) == 1 and not (type_ and type_.child_by_field_name("body"))
    for declarator in declarators:
        found = _declarator(type_, declarator)
        yield from found.pointers
        if found.name and record and record.text == found.name.text:
            yield Reading("use.label", found.name, {}, {})
        elif found.name:
            parts = _parts(name=found.name, type=None if found.function else found.type)
            yield Reading("define.type", node if is_alone else declarator, parts, {})


def _record_name(node: Node) -> Node | None:
    """Its own, or else the one that a typedef gives it."""
    parent = node.parent
    given = parent.child_by_field_name("declarator") if parent and parent.type == "type_definition" else None
    return node.child_by_field_name("name") or (given if given and not given.child_count else None)


def _record(node: Node, source: bytes) -> Readings:
    (owners, name), body, parent = _path(_record_name(node)), node.child_by_field_name("body"), node.parent
    is_used = parent is not None and parent.child_by_field_name("declarator") is not None
    is_typedef = parent is not None and parent.type == "type_definition"
    yield (
        Reading("expr.same", node, {"value": [name]}, {})
        if name
        else Reading("expr.definition", node, {}, {})
    )
    is_enum = node.type == "enum_specifier"
    if body is None:
        is_forward = (
            parent and not is_used and parent.type not in ("type_descriptor", "parameter_declaration")
        )
        if name and not owners and (is_forward or is_typedef):
            settings = {"name": _quoted(name)[1:-1], "hidden": ""} | ({"outside": ""} if is_typedef else {})
            yield Reading("define.class", name, {}, settings)
            yield from _flags(name, prototype=True)
        return
    is_defined = name is not None or (is_used and not is_enum)
    whole = parent if parent and is_typedef else _whole(node)
    if is_defined:
        whole = node if is_typedef and parent and (not name or _adds_names(parent, name)) else whole
        yield Reading("define.class", whole, _parts(name=name, body=body, owner=owners), {})
        yield from _flags(whole, enum=is_enum, internal=_place(node) == "anonymous")
    if is_enum:
        is_scoped = any(child.type in ("class", "struct") for child in node.children)
        for each in _enumerators(body):
            settings = {"field": ""} if is_defined and not is_scoped else {}
            yield Reading("bind.variable", each, _parts(name=each.child_by_field_name("name")), settings)


def _adds_names(typedef: Node, name: Node) -> bool:
    return any(each.text != name.text for each in typedef.children_by_field_name("declarator"))


def _enumerators(body: Node) -> Iterator[Node]:
    waiting = [body]
    while waiting:
        for child in waiting.pop().named_children:
            if child.type == "enumerator":
                yield child
            elif child.type.startswith("preproc"):
                waiting.append(child)


def _namespace(node: Node, source: bytes) -> Readings:
    name = node.child_by_field_name("name")
    if name and node.children[0].type != "inline":
        spelled = "".join(_quoted(name)[1:-1].replace("inline ", "").split()).replace("::", ".")[:300]
        yield Reading(
            "define.namespace", node, _parts(body=node.child_by_field_name("body")), {"name": spelled}
        )


def _using(node: Node, source: bytes) -> Readings:
    owners, name = _path(node.named_children[-1])
    if name is None:
        return
    spelled = "".join(_quoted(name)[1:-1].split())
    if any(child.type in ("namespace", "enum") for child in node.children):
        spelled = "+"
    elif owners and owners[-1].text == name.text:  # it inherits constructors
        return
    yield Reading("bind.variable", node, {"value": [name]}, {"name": spelled, "renames": "", "hidden": ""})


def _include(node: Node, source: bytes) -> Readings:
    path = node.child_by_field_name("path")
    if path and path.type in ("string_literal", "system_lib_string"):
        yield Reading(
            "bind.import", node, {"module": [path]}, {"alias": "*?" if _is_conditional(node) else "*"}
        )


def _is_conditional(node: Node) -> bool:
    """Whether it is in an `#if`, other than the guard of a header."""
    for _ in range(_MAX_DEPTH):
        if (parent := node.parent) is None:
            break
        node = parent
        if node.type.startswith(("preproc_if", "preproc_el")):
            start = (node.named_child(at) for at in range(min(node.named_child_count, 4)))
            test, first, *_rest = *[each for each in start if each and not each.is_extra], None, None
            guard = first.child_by_field_name("name") if first and first.type == "preproc_def" else None
            if not (guard and test and (guard.text or b"") in (test.text or b"")):
                return True
    return False


READERS: dict[str, Reader] = {
    "read.definition": _definition,
    "read.declaration": _declaration,
    "read.parameter": _parameter,
    "read.loop": _loop,
    "read.type": _type,
    "read.typedef": _typedef,
    "read.record": _record,
    "read.namespace": _namespace,
    "read.using": _using,
    "read.include": _include,
    "read.made": _made,
}
