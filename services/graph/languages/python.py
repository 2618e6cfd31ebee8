"""Python's import rules and traits."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from teamlore.services.graph.languages.language import Language, Layout
from teamlore.services.graph.languages.python_fixtures import Pytest

_STUB = "\0builtins.py"
# The stub stands for all of these.
_STUBBED = frozenset(
    {
        "abc",
        "builtins",
        "collections",
        "collections.abc",
        "contextlib",
        "copy",
        "enum",
        "functools",
        "typing",
        "typing_extensions",
        "weakref",
    }
)
_TEST = re.compile(r"(?:^|/)(?:tests/|test_[^/]*$|(?:tests|conftest)\.py$)|_tests?\.py$")


@dataclass(frozen=True)
class PythonImports:
    # The name that the root is imported by, when it is a package. Empty when it is on the search path.
    root_name: str | None

    def resolve(self, specifier: str, importer: str, layout: Layout) -> str | None:
        folder = importer[: importer.rfind("/") + 1]
        dotted = specifier.lstrip(".")
        if dots := len(specifier) - len(dotted):
            if dots - 1 > folder.count("/"):
                return None
            for _ in range(dots - 1):
                folder = _parent(folder)
            return _module(folder, dotted, layout)
        top, _, rest = dotted.partition(".")
        if dotted in _STUBBED or importer == _STUB:
            return _STUB
        if top == self.root_name:
            return _module("", rest, layout)
        if top in sys.stdlib_module_names:
            return None
        for root in self._roots(folder, top, layout):
            if path := _module(root, dotted, layout):
                return path
        return None

    def _roots(self, folder: str, top: str, layout: Layout) -> Iterator[str]:
        """The folders that may be on the search path: those around the importer, then any with that name."""
        around = [folder]
        while around[-1]:
            around.append(_parent(around[-1]))
        near = [
            root + inner for root in around if not self._is_package(root, layout) for inner in ("", "src/")
        ]
        yield from (
            root for root in near if layout.has(f"{root}{top}/__init__.py") or layout.has(f"{root}{top}.py")
        )
        for package in sorted(layout.named(top + "/"), key=lambda path: path.count("/")):
            if layout.has(package + "__init__.py") and not self._is_package(_parent(package), layout):
                yield _parent(package)
        # A folder without `__init__.py` is a package only if no proper one has its name.
        yield from near
        for path in (*layout.named(top + "/"), *layout.named(top + ".py")):
            if _parent(path).endswith("/src/"):
                yield _parent(path)

    def _is_package(self, folder: str, layout: Layout) -> bool:
        return layout.has(folder + "__init__.py") if folder else self.root_name != ""

    def submodule(self, module: str, name: str, layout: Layout) -> str | None:
        folder, _, file = module.rpartition("/")
        if not file.startswith("__init__."):
            return None
        return _module(folder + "/" if folder else "", name, layout)


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def _module(folder: str, dotted: str, layout: Layout) -> str | None:
    stem = folder + dotted.replace(".", "/")
    package = stem + "/" if dotted else folder
    for suffix in (".py", ".pyi"):
        for path in (package + "__init__" + suffix, stem + suffix):
            if layout.has(path):
                return path
    return package + "__init__.py" if not package or layout.has(package) else None


def _imports(imported: Mapping[str, list[str]], manifests: Mapping[str, str]) -> PythonImports:
    """A root that is itself a package goes by the name under which its files import one another."""
    if "__init__.py" not in imported:
        return PythonImports("")
    specifiers = {specifier for specifiers in imported.values() for specifier in specifiers}
    modules = {path.rpartition(".")[0].removesuffix("/__init__").replace("/", "."): path for path in imported}
    hits: Counter[str] = Counter()
    misses: Counter[str] = Counter()
    for specifier in specifiers:
        top, _, rest = specifier.partition(".")
        if top and rest and top not in sys.stdlib_module_names:
            # No file imports itself, so `utils.py` means another package by `other.utils`.
            fits = rest in modules and specifier not in imported[modules[rest]]
            (hits if fits else misses)[top] += 1
    names = [(count, top) for top, count in hits.items() if count > 2 * misses[top]]
    if names:
        return PythonImports(max(names)[1])
    return PythonImports(None if any(specifier.startswith(".") for specifier in specifiers) else "")


def _decorator_flag(decorator: str) -> str:
    name = decorator.lower()
    if name.endswith((".setter", ".deleter")):
        return "setter"
    if name.endswith(("property", ".getter", "reify")):
        return "property"
    return "static" if name.endswith("staticmethod") else "class" if name.endswith("classmethod") else ""


PYTHON = Language(
    name="python",
    family="python",
    queries=("python.scm",),
    stub_path=_STUB,
    imports=_imports,
    is_test=lambda path: bool(_TEST.search(path)),
    names=frozenset({"identifier"}),
    literals={"string": "str", "concatenated_string": "str", "dictionary": "dict"},
    quoted_types=frozenset({"string"}),
    exits=frozenset({"return_statement", "raise_statement", "continue_statement", "break_statement"}),
    is_branch=lambda node: node.type == "block",
    constructor="__init__",
    call_member="__call__",
    index_member="__getitem__",
    element="__iter__() __next__() | __aiter__() __anext__()",
    common_methods=frozenset(
        """
        add_argument add_argument_group add_done_callback add_header add_mutually_exclusive_group add_note
        add_parser add_subparsers addCleanup addFilter addHandler as_integer_ratio as_posix assert_called
        assert_called_once assert_called_once_with assert_called_with assert_not_called bit_length cache_clear
        call_later call_soon create_task difference_update format_help format_map from_bytes get_all
        get_content_type get_nowait get_payload getLogger getMessage is_absolute is_alive is_dir is_file
        is_integer is_set is_symlink isEnabledFor most_common move_to_end notify_all parse_args
        parse_known_args print_help put_nowait read_bytes read_text relative_to removeHandler
        run_in_executor run_until_complete set_defaults set_exception set_result setFormatter setLevel setUp
        task_done tearDown to_bytes total_seconds with_name with_suffix with_traceback write_bytes write_text
        _asdict _replace
        """.split()  # noqa: SIM905 (a list would take a line a word)
    ),
    explicit_self=True,
    hoists_definitions=False,
    assignments_narrow=True,
    infers_fields=True,
    fixtures=Pytest(),
    class_methods=(".__new__", ".__init_subclass__", ".__class_getitem__"),
    decorator_flag=_decorator_flag,
)
