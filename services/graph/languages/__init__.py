"""The languages that are analysed, each loaded when it is first met. README.md says how to add one."""

from functools import cache
from pkgutil import resolve_name

from tree_sitter import Language as Grammar

from teamlore.services.graph.languages.language import Language

# Where each is in this folder, and the function that gives its grammar.
LANGUAGES = {
    "python": ("python:PYTHON", "tree_sitter_python:language"),
    "typescript": ("ecmascript:TYPESCRIPT", "tree_sitter_typescript:language_typescript"),
    "tsx": ("ecmascript:TSX", "tree_sitter_typescript:language_tsx"),
    "javascript": ("ecmascript:JAVASCRIPT", "tree_sitter_javascript:language"),
    "go": ("go:GO", "tree_sitter_go:language"),
    "java": ("java:JAVA", "tree_sitter_java:language"),
    "rust": ("rust:RUST", "tree_sitter_rust:language"),
    "c": ("cpp:C", "tree_sitter_c:language"),
    "cpp": ("cpp:CPP", "tree_sitter_cpp:language"),
}


@cache
def language_named(name: str) -> Language | None:
    return resolve_name(f"{__name__}.{LANGUAGES[name][0]}") if name in LANGUAGES else None


@cache
def grammar(name: str) -> Grammar:
    return Grammar(resolve_name(LANGUAGES[name][1])())


__all__ = ["Language", "grammar", "language_named"]
