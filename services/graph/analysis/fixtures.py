"""Test fixtures: functions whose results a test runner passes to the parameters that have their names."""

from typing import TYPE_CHECKING

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.expressions import Expressions
from teamlore.services.graph.analysis.facts import UNKNOWN, Declaration, Site
from teamlore.services.graph.analysis.scopes import CLASS, FUNCTION, Scope
from teamlore.services.graph.analysis.syntax import Syntax
from teamlore.services.graph.analysis.values import Found
from teamlore.v1.code_pb2 import RELATION_REFERENCES, SYMBOL_KIND_VARIABLE

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.evaluation import Evaluator
    from teamlore.services.graph.analysis.index import Index, Unit


def read_fixtures(definitions: Definitions, expressions: Expressions) -> tuple[list[Declaration], list[Site]]:
    """Those that a file offers, and its requests. It gives parameters their values, so it runs first."""
    syntax, table, in_tests = definitions.syntax, expressions.table, definitions.symbols.in_tests
    declarations: list[Declaration] = []
    sites: list[Site] = []
    rules = syntax.language.fixtures
    if rules is None or not (in_tests or rules.word in syntax.source):
        return declarations, sites
    for scope in definitions.all:
        if scope.sort != FUNCTION or facts.UNNAMED in scope.name or not (scope.match and scope.parent):
            continue
        own_name, decorators = syntax.named(scope.match), _decorators(syntax, scope)
        if offered := rules.offered(own_name, decorators):
            given = table.on(facts.CALL, expressions.defined(scope))
            if any(result.pattern.settings for result in scope.results):  # it yields
                given = table.through(given, syntax.language.element)
            name = scope.parent.qualify(facts.FIXTURE_NAMED + offered)
            declarations.append(Declaration(name, SYMBOL_KIND_VARIABLE, scope.id, values=(given,)))
        elif not (in_tests and rules.is_test(own_name)):
            continue
        owners, outer = [], scope.parent
        while outer.sort == CLASS and outer.parent:
            owners.append(table.add(facts.SELF, expressions.defined(outer)))
            decorators += _decorators(syntax, outer)
            outer = outer.parent
        parameters = {
            name: bindings[0]
            for name, bindings in scope.names.items()
            if bindings[0].position >= 0
            and not ("value" in bindings[0].match.parts or "variadic" in bindings[0].match.pattern.settings)
        }
        for name in rules.requested(list(parameters), decorators):
            overriding = expressions.defined(scope) if name == offered else UNKNOWN
            fixture = table.any_of(facts.EITHER, [table.add(facts.FIXTURE, overriding, name, tuple(owners))])
            parameter = parameters.get(name)
            if parameter and "type" not in parameter.match.parts:
                parameter.expression = fixture
            line = (parameter.match if parameter else scope.match).node.start_point[0] + 1
            sites.append((scope.id, line, RELATION_REFERENCES, fixture))
    return declarations, sites


def _decorators(syntax: Syntax, scope: Scope) -> list[str]:
    return [
        syntax.source[each.node.start_byte : each.node.end_byte].decode(errors="replace")
        for each in scope.decorators
    ]


def find_fixture(index: "Index", evaluator: "Evaluator", unit: "Unit", expression: int) -> tuple[Found, ...]:
    """The nearest: in the classes around the request, in its file, or in the files that share theirs."""
    _, overriding, name, owners = unit.expressions[expression]
    own = {0, *[each.declaration.id for each in evaluator.found(unit, overriding)]}
    key = facts.FIXTURE_NAMED + name

    def others(found: tuple[Found, ...]) -> tuple[Found, ...]:
        return tuple([each for each in found if each.declaration.id not in own])

    for owner in owners:
        if found := others(evaluator.members_of(evaluator.values(unit, owner), key, unit)):
            return found
    rules = unit.language.fixtures
    for path in (unit.path, *(rules.shared_by(unit.path) if rules else ())):
        if not index.declared(path, ""):
            continue
        place = index.unit(path)
        if found := others(evaluator.modules.name(place, key)):
            return found
        for imported in others(evaluator.modules.name(place, name)):
            function = imported.declaration
            if offers := index.declared(function.path, facts.FIXTURE_NAMED + function.name):
                return (Found(offers[0]),)
    return ()
