"""The traits of JavaScript and TypeScript."""

import re
from dataclasses import replace

from tree_sitter import Node

from teamlore.services.graph.languages.ecmascript_imports import read_imports
from teamlore.services.graph.languages.language import Language

_TEST = re.compile(r"(?:^|/)(?:__tests__|tests?|spec|e2e)/|[._-](?:test|spec|cy)\.\w+$|(?:^|/)test\.\w+$")


def _is_branch(node: Node) -> bool:
    if node.type == "expression_statement":
        return (parent := node.parent) is not None and parent.type == "if_statement"
    return node.type in ("statement_block", "else_clause", "switch_case")


TYPESCRIPT = Language(
    name="typescript",
    family="typescript",
    queries=("ecmascript.scm", "typescript.scm", "type_assertion.scm"),
    stub_path="\0lib.ts",
    imports=read_imports,
    is_test=lambda path: bool(_TEST.search(path)),
    names=frozenset({"identifier", "type_identifier", "shorthand_property_identifier"}),
    literals={"string": "String", "template_string": "String", "regex": "RegExp"},
    exits=frozenset({"return_statement", "throw_statement", "continue_statement", "break_statement"}),
    is_branch=_is_branch,
    constructor="constructor",
    call_member="()",
    index_member="[]",
    element="$element",
    common_methods=frozenset(
        """
        addEventListener addListener appendChild charAt charCodeAt codePointAt createElement dispatchEvent
        endsWith findIndex findLast flatMap forEach getAttribute getBoundingClientRect getElementById getItem
        getTime hasAttribute hasOwnProperty indexOf insertBefore isArray lastIndexOf localeCompare matchAll
        padEnd padStart postMessage preventDefault querySelector querySelectorAll readFile reduceRight
        removeAllListeners removeAttribute removeChild removeEventListener removeItem removeListener
        replaceAll setAttribute setHeader setItem setState setTimeout startsWith stopPropagation toFixed
        toISOString toJSON toLocaleString toLowerCase toString toUpperCase trimEnd trimStart valueOf writeFile
        """.split()  # noqa: SIM905 (a list would take a line a word)
    ),
    explicit_exports=True,
)
TSX = replace(TYPESCRIPT, name="tsx", queries=("ecmascript.scm", "typescript.scm", "jsx.scm"))
JAVASCRIPT = replace(
    TYPESCRIPT,
    name="javascript",
    queries=("ecmascript.scm", "javascript.scm", "jsx.scm"),
    forwarders=frozenset({"call", "apply"}),
    assignments_narrow=True,
    infers_fields=True,
)
