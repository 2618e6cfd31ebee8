"""Go's import rules and traits."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from teamlore.services.graph.languages.language import Language, Layout, folder_of, nearest

_STUB = "\0builtin.go"
_STUBBED = frozenset({"fmt", "io", "iter", "slices", "sync/atomic"})
_WORD = re.compile(r'=>|[^\s"`()=]+')


@dataclass(frozen=True)
class GoImports:
    modules: dict[str, list[str]]  # the folders that declare each module path
    replaced: dict[str, dict[str, str]]  # by a module's folder: the folders that it puts in place of modules
    packages: dict[str, str]  # the file that stands for each folder

    def resolve(self, specifier: str, importer: str, layout: Layout) -> str | None:
        if specifier in _STUBBED:
            return _STUB
        folders = self._folders(specifier, importer)
        return next((self.packages[folder] for folder in folders if folder in self.packages), None)

    def _folders(self, specifier: str, importer: str) -> Iterator[str]:
        home = folder_of(importer)
        if specifier.startswith("."):
            yield _joined(home, specifier)
            return
        while home and home not in self.replaced:
            home = folder_of(home[:-1])
        module = specifier
        while module:  # the longest module path first
            rest = specifier[len(module) + 1 :]
            if module in self.replaced.get(home, ()):
                yield _joined(self.replaced[home][module], rest)
            elif module in self.modules:
                yield _joined(nearest(self.modules[module], importer), rest)
            module = module.rpartition("/")[0]
        yield f"{home}vendor/{specifier}/"
        if not self.modules:  # as under GOPATH
            yield from (f"{specifier}/", f"src/{specifier}/")

    def submodule(self, module: str, name: str, layout: Layout) -> str | None:
        return None


def _joined(folder: str, path: str) -> str:
    return f"{posixpath.normpath(folder + path)}/".removeprefix("./")


def _imports(imported: Mapping[str, list[str]], manifests: Mapping[str, str]) -> GoImports:
    rules = GoImports({}, {}, {})
    for path in sorted(manifests, key=folder_of):
        if posixpath.basename(path) != "go.mod":
            continue
        folder, before = folder_of(path), ""
        replaced = rules.replaced[folder] = {}
        for line in manifests[path].removeprefix("\ufeff").splitlines():
            words = _WORD.findall(line.partition("//")[0].replace("\\", "/"))
            # A directive's arguments may be in brackets, on the lines after it.
            match [before, *words] if before else words:
                case ["module", module]:
                    rules.modules.setdefault(module, []).append(folder)
                case ["replace", module, *_, "=>", target] | [module, *_, "=>", target] if target[0] == ".":
                    replaced[module] = _joined(folder, target)
            before = "module" if words == ["module"] else ""
    for path in sorted(imported, key=_rank):
        if not _is_test(path):
            rules.packages.setdefault(folder_of(path), path)
    return rules


def _rank(path: str) -> tuple[bool, bool, str]:
    """The file that is named after its folder stands for a package best."""
    folder, file = posixpath.split(path)
    return file != posixpath.basename(folder) + ".go", file != "doc.go", path


def _is_test(path: str) -> bool:
    return path.endswith("_test.go")


GO = Language(
    name="go",
    family="go",
    queries=("go.scm",),
    stub_path=_STUB,
    imports=_imports,
    is_test=_is_test,
    names=frozenset({"identifier", "type_identifier", "package_identifier"}),
    literals={},
    call_member="()",
    index_member="_at",
    element="_value",
    common_methods=frozenset(
        """
        MarshalJSON MarshalText ReadAt ReadByte ReadFrom RoundTrip ServeHTTP SetDeadline UnmarshalJSON
        UnmarshalText WriteByte WriteHeader WriteString WriteTo
        """.split()  # noqa: SIM905 (a list would take a line a word)
    ),
    space_of=folder_of,
    hoists_definitions=False,
    packages=True,
    static_types=True,
    structural=True,
    is_private=lambda name: not name[:1].isupper(),
)
