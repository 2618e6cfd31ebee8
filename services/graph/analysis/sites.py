"""Finds the places where a file uses a definition."""

from bisect import bisect_right

from tree_sitter import Node

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.expressions import Expressions
from teamlore.services.graph.analysis.facts import UNKNOWN, Site
from teamlore.services.graph.analysis.scopes import OBJECT, Scope
from teamlore.services.graph.analysis.syntax import Match
from teamlore.services.graph.analysis.table import MAX_ALTERNATIVES
from teamlore.services.graph.analysis.targets import unwrapped
from teamlore.v1 import code_pb2 as code

_NAMING = frozenset({facts.NAME, facts.MEMBER, facts.FIRST, facts.NEAREST, facts.SCOPED})
_MEMBERS = ("expr.member", "expr.method")


class Sites:
    def __init__(self, definitions: Definitions, expressions: Expressions) -> None:
        self._definitions = definitions
        self._expressions = expressions
        self._syntax = definitions.syntax
        self._table = expressions.table
        self._sources = definitions.symbols.sources
        self._all: list[Site] = []
        self.telling: dict[str, list[Node]] = {}  # calls whose arguments may have a known type, by callee
        # Nodes that are more than a reference, or less.
        self._taken = {node.id for node in self._syntax.uses.get("use.label", ())}

    def collect(self) -> list[Site]:
        self._imports()
        for scope in self._definitions.all:
            if scope.sort != OBJECT and scope.bases:
                self._inheritance(scope)
            if self._syntax.language.is_header and scope.id:
                self._counterparts(scope)
        if self._syntax.language.static_types:
            self._methods()
        self._calls()
        self._references()
        if self._definitions.locals:
            self._local_definitions()
        return list(dict.fromkeys(self._all))

    def _local_definitions(self) -> None:
        """Code is likely to use what it defines, even if it never names it: a decorator may register it."""
        used = {(source, expression) for source, _, _, expression in self._all}
        for definer, _, scope in self._definitions.locals:
            defined = self._expressions.defined(scope)
            if scope.match and (definer, defined) not in used:
                line = scope.match.node.start_point[0] + 1
                likely = self._table.any_of(facts.EITHER, [defined])
                self._all.append((definer, line, code.RELATION_REFERENCES, likely))

    def _imports(self) -> None:
        file = self._definitions.symbols.all[0].id
        for role in ("bind.import", "expr.module"):
            for match in self._syntax.by_role.get(role, ()):
                if "module" not in match.parts:
                    continue
                imported = self._expressions.imported(match)
                operation, module, _, _ = self._table.rows[imported]
                line = match.parts["module"][0].start_point[0] + 1
                self._all.append((file, line, code.RELATION_IMPORTS, imported))
                if operation == facts.MEMBER:
                    self._all.append((file, line, code.RELATION_IMPORTS, module))

    def _inheritance(self, scope: Scope) -> None:
        for base in scope.bases[:MAX_ALTERNATIVES] if scope.id and scope.kind else ():
            if "hidden" in base.pattern.settings:
                continue
            node = unwrapped(self._syntax, base.part("value") or base.node)
            shape = self._syntax.shapes.get(node.id)
            named = shape.parts["object"][0] if shape and shape.pattern.role == "expr.index" else node
            self._taken.add(named.id)
            parent = self._expressions.value(named)
            self._all.append((scope.id, node.start_point[0] + 1, code.RELATION_INHERITS, parent))
            if self._syntax.language.static_types or self._syntax.language.is_header:
                continue
            instance = self._table.on(facts.INSTANCE, parent)
            for name, bindings in scope.names.items():
                method = bindings[-1].defines
                if (
                    method
                    and method.id
                    and method.kind == code.SYMBOL_KIND_METHOD
                    and name != self._syntax.language.constructor
                ):
                    line = bindings[-1].match.node.start_point[0] + 1
                    replaced = self._table.on(facts.MEMBER, instance, name)
                    self._all.append((method.id, line, code.RELATION_OVERRIDES, replaced))

    def _methods(self) -> None:
        """What each overrides depends on its signature, so the site names the method itself."""
        for scope in self._definitions.all:
            if scope.id and scope.match and scope.kind == code.SYMBOL_KIND_METHOD:
                inherits = scope.parent and scope.parent.bases and not self._syntax.language.structural
                if scope.owner or (inherits and not scope.flags & facts.STATIC):
                    line = scope.match.node.start_point[0] + 1
                    self._all.append(
                        (scope.id, line, code.RELATION_OVERRIDES, self._expressions.defined(scope))
                    )

    def _counterparts(self, scope: Scope) -> None:
        """A function depends on its prototypes, and a method overrides wherever it is written."""
        if scope.match is None or scope.kind not in (code.SYMBOL_KIND_FUNCTION, code.SYMBOL_KIND_METHOD):
            return
        line = scope.match.node.start_point[0] + 1
        if not scope.flags & facts.PROTOTYPE:
            prototypes = self._table.add(facts.DECLARING, UNKNOWN, scope.name)
            self._all.append((scope.id, line, code.RELATION_REFERENCES, prototypes))
        if scope.owner or (scope.parent and scope.parent.bases):
            receiver = self._expressions.names.receiver(scope.match.node.end_byte - 1)
            replaced = self._table.on(facts.OVERRIDDEN, receiver, scope.name.rpartition(".")[2])
            self._all.append((scope.id, line, code.RELATION_OVERRIDES, replaced))

    def _overload(self, call: Match, callee: int) -> int:
        arguments = tuple([self._expressions.value(each) for each in self._expressions.arguments(call)])
        how = facts.NEW if "implied" in call.pattern.settings else ""
        return self._table.on(facts.CALLED, callee, how, arguments)

    def _calls(self) -> None:
        shapes, value, source_at = self._syntax.shapes, self._expressions.value, self._sources.at
        rows, infers = (
            self._table.rows,
            self._syntax.language.infers_fields and not self._definitions.symbols.in_tests,
        )
        telling = {node.id for node in self._syntax.uses.get("use.telling", ())}
        has_headers = self._syntax.language.is_header is not None
        for match in self._syntax.by_role.get("expr.call", ()):
            node = match.parts["function"][0]
            shape = shapes.get(node.id)
            if shape and shape.pattern.role == "expr.same":
                node = unwrapped(self._syntax, node)
                shape = shapes.get(node.id)
            if not (has_headers and "implied" in match.pattern.settings):
                self._taken.add(node.id)
            callee = value(node)
            if not callee and shape and shape.pattern.role in _MEMBERS:
                name = self._syntax.named(shape)
                callee = self._table.add(facts.MEMBER, UNKNOWN, name) if is_distinctive(name) else UNKNOWN
            if callee and (shape or not self._is_variable(node, callee)):
                at = node.start_byte
                source = source_at(at)
                # Decorators and default values run when it is defined, not when it is called.
                while at < source.body and source.definer and not has_headers:
                    source = source.definer
                relation = (
                    code.RELATION_CALLS if at >= source.body or has_headers else code.RELATION_REFERENCES
                )
                if has_headers:
                    callee = self._overload(match, callee)
                self._all.append((source.id, node.end_point[0] + 1, relation, callee))
                name = rows[callee][2]
                if infers and (
                    name[:1].isupper() or (telling and match.parts.get("arguments", [node])[0].id in telling)
                ):
                    self.telling.setdefault(name, []).append(match.node)

    def _is_variable(self, name: Node, callee: int) -> bool:
        """Whether it is a local variable. What that holds is referred to where it is assigned."""
        operation, operand, text, _ = self._table.rows[callee]
        if operation in (facts.NAME, facts.SCOPED) or (
            operation == facts.MEMBER and self._table.rows[operand][0] != facts.MODULE
        ):
            return not text.endswith(self._syntax.text(name))
        return operation == facts.EITHER

    def _references(self) -> None:
        """One for each thing that a symbol names, at its first line."""
        nodes = [match.node for role in _MEMBERS for match in self._syntax.by_role.get(role, ())]
        nodes += self._names()
        value, rows, taken = self._expressions.value, self._table.rows, self._taken
        starts, sources = self._sources.starts, self._sources.items
        first: dict[tuple[int, int], Node] = {}
        for node in nodes:
            if node.id not in taken and rows[used := value(node)][0] in _NAMING:
                at = node.start_byte
                key = (sources[bisect_right(starts, at) - 1].id, used)
                if key not in first or at < first[key].start_byte:
                    first[key] = node
        self._all += [
            (source, node.end_point[0] + 1, code.RELATION_REFERENCES, used)
            for (source, used), node in first.items()
        ]

    def _names(self) -> list[Node]:
        """Leaves out most local variables before the cost of looking them up."""
        definitions, language, source = self._definitions, self._syntax.language, self._syntax.source
        nodes = self._syntax.uses.get("use.name", [])
        if not (language.space_of or language.implicit_self or facts.WILDCARD in definitions.module.names):
            names = {
                name
                for scope in (definitions.module, *definitions.all)
                if scope.sort < OBJECT
                for name in scope.names
            }
            for match in self._syntax.by_role.get("bind.import", ()):
                names.add(self._syntax.named(match, "alias") or self._syntax.named(match))
            names.update([name for _, name, _ in definitions.locals])
            spelled = {name.encode() for name in names}
            nodes = [node for node in nodes if source[node.start_byte : node.end_byte] in spelled]
        return [node for node in nodes if node.id not in definitions.binders]


def is_distinctive(name: str) -> bool:
    """Whether a method's name is enough to guess by: it has two words or more."""
    core = name.strip("_")
    return not name.startswith("__") and ("_" in core or not (core[1:].islower() or core.isupper()))
