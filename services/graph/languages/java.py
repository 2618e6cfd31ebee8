"""Java's import rules and traits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from teamlore.services.graph.languages.language import Language, Layout, folder_of, nearest

_STUB = "\0lang.java"
_SOURCE_SET = re.compile(r"(?<![^/])src/\w+/java/$")
_TEST = re.compile(
    r"(?:^|/)(?:tests?|javatests|src/(?:it|test\w+|\w+Test))/|(?:Tests?|TestCase|[a-z\d]IT)\.java$"
)


@dataclass(frozen=True)
class JavaImports:
    """A package is the folders whose files declare it, wherever those are."""

    folders: dict[str, list[str]]  # by package
    packages: dict[str, str]  # by folder

    def resolve(self, specifier: str, importer: str, layout: Layout) -> str | None:
        package = _declared(specifier) or specifier
        if package in self.folders:
            return nearest(self.folders[package], importer)
        return _STUB if package.startswith("java.") else None

    def submodule(self, module: str, name: str, layout: Layout) -> str | None:
        folders = self.folders.get(self.packages.get(module, ""), [])
        paths = [path for folder in folders if layout.has(path := f"{folder}{name}.java")]
        return nearest(paths, module) if paths else None


def _declared(specifier: str) -> str:
    """A file imports its own package by the whole declaration, which has lost its spaces."""
    return specifier[:-1].removeprefix("package") if specifier.endswith(";") else ""


def _imports(imported: Mapping[str, list[str]], manifests: Mapping[str, str]) -> JavaImports:
    rules = JavaImports({}, {})
    pairs = {(folder_of(path), _declared(each)) for path in imported for each in imported[path]}
    for folder, package in sorted(pairs):
        if package and "@" not in package:
            rules.folders.setdefault(package, []).append(folder)
            rules.packages[folder] = package
    return rules


JAVA = Language(
    name="java",
    family="java",
    queries=("java.scm",),
    stub_path=_STUB,
    imports=_imports,
    is_test=lambda path: bool(_TEST.search(path)) and "/src/main/" not in f"/{path}",
    names=frozenset({"identifier", "type_identifier"}),
    literals={
        "string_literal": "String",
        "enum": "Enum",
        **dict.fromkeys(("true", "false", "boolean_type"), "$Boolean"),
        **dict.fromkeys(("integral_type", "character_literal", "decimal_integer_literal"), "$Number"),
    },
    constructor="new",
    call_member="()",
    index_member="$at()",
    element="$element",
    common_methods=frozenset(
        """
        addAll charAt compareTo containsKey endsWith entrySet forEach getClass getKey getMessage getName
        getValue hashCode hasNext ifPresent indexOf isEmpty isPresent keySet orElse putAll removeAll
        startsWith toArray toList toString valueOf
        """.split()  # noqa: SIM905 (a list would take a line a word)
    ),
    # Without a package, a build's main and test folders are still one.
    space_of=lambda path: _SOURCE_SET.sub("src/main/java/", folder_of(path)),
    implicit_self=True,
    hoists_definitions=False,
    packages=True,
    static_types=True,
)
