"""Reads one file."""

from contextlib import suppress

from msgspec import Raw
from msgspec.msgpack import encode

from teamlore.code_files import language_of
from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.declarations import Declarations
from teamlore.services.graph.analysis.definitions import Definitions
from teamlore.services.graph.analysis.expressions import Expressions
from teamlore.services.graph.analysis.facts import Body, Facts
from teamlore.services.graph.analysis.fixtures import read_fixtures
from teamlore.services.graph.analysis.interpreter import deep_recursion
from teamlore.services.graph.analysis.items.declarations import ItemDeclarations
from teamlore.services.graph.analysis.items.definitions import ItemDefinitions
from teamlore.services.graph.analysis.items.names import ItemNames
from teamlore.services.graph.analysis.items.sites import ItemSites
from teamlore.services.graph.analysis.parsing import parse, readable
from teamlore.services.graph.analysis.queries import patterns_for_stub, patterns_of
from teamlore.services.graph.analysis.sites import Sites, is_distinctive
from teamlore.services.graph.analysis.symbols import file_symbol
from teamlore.services.graph.analysis.syntax import Syntax
from teamlore.services.graph.languages import Language, language_named
from teamlore.services.graph.model import Outline, Symbol
from teamlore.v1.code_pb2 import SYMBOL_KIND_METHOD


def extract(path: str, source: str) -> tuple[Outline, bytes]:
    """The file's outline, and its facts for `link`. Code with errors yields what it can."""
    name, content = language_of(path), source.replace("\0", " ").encode(errors="replace")
    parsed = readable(name, content)
    tree = parse(path, parsed)
    symbols = [file_symbol(path, content, "", False)]
    found = Facts([], [], [], Raw(encode(Body([], []))), Raw(encode([])))
    if language := language_named(name):
        with deep_recursion(), suppress(RecursionError):
            symbols, found = _read(path, Syntax(language, patterns_of(language), content, tree, parsed))
    return Outline(name, tree.root_node.has_error, symbols), encode(found)


def extract_stub(language: Language) -> bytes:
    content = language.stub().encode()
    tree = parse(language.stub_path, content)
    patterns = patterns_for_stub(language, tree.root_node)
    with deep_recursion():
        return encode(_read("", Syntax(language, patterns, content, tree, content))[1])


def _readers(path: str, syntax: Syntax) -> tuple[Definitions, Expressions, Declarations, Sites]:
    if syntax.language.paths:
        items = ItemDefinitions(path, syntax)
        expressions = Expressions(items)
        expressions.names = ItemNames(items, expressions)
        return items, expressions, ItemDeclarations(items, expressions), ItemSites(items, expressions)
    definitions = Definitions(path, syntax)
    expressions = Expressions(definitions)
    return definitions, expressions, Declarations(definitions, expressions), Sites(definitions, expressions)


def _read(path: str, syntax: Syntax) -> tuple[list[Symbol], Facts]:
    definitions, expressions, declared, finder = _readers(path, syntax)
    fixtures, requests = read_fixtures(definitions, expressions)
    # Declarations bring the names in quoted types to light, and sites the local definitions that matter.
    declared.add_named()
    sites = finder.collect() + requests
    declarations = declared.finish(finder.telling) + fixtures
    rows, symbols = expressions.table.rows, definitions.symbols.all
    # Without their cycles these are freed at once, which costs far less than collecting them.
    definitions.release()
    del expressions.names
    callees = [each.name for each in declarations if each.name.startswith(facts.CALLS_TO)]
    imports = [text for operation, _, text, _ in rows if operation == facts.MODULE]
    methods = {
        symbol.name: None
        for symbol in symbols
        if symbol.kind == SYMBOL_KIND_METHOD
        and not (symbol.is_test or symbol.is_local)
        and is_distinctive(symbol.short_name)
    }
    return symbols, Facts(
        imports, list(methods), callees, Raw(encode(Body(rows, declarations))), Raw(encode(sites))
    )
