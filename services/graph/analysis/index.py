"""The facts of a whole repository, decoded on demand. Every question to it is noted as consulted."""

from collections.abc import Mapping
from functools import cache, cached_property

from msgspec.msgpack import Decoder

from teamlore.code_files import language_of
from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.extraction import extract_stub
from teamlore.services.graph.analysis.facts import Body, Declaration, Facts, Site
from teamlore.services.graph.analysis.memory import Memory
from teamlore.services.graph.languages import Language, language_named
from teamlore.services.graph.languages.language import Imports

# What is consulted beside the declarations of a file.
FILE = "?file"  # whether a path is a file, or a folder that holds one
BASE_NAME = "?named"  # which paths end in a name
METHOD = "?method"  # which methods have a name
CALLERS = "?callers"  # which files have CALLS_TO a name
TOP_LEVEL = "?top"  # which files declare a name at their top level
SPACE = "?space "  # before the name of a space: what its files declare

decode_facts = Decoder(Facts).decode
_decode_body = Decoder(Body).decode
_decode_sites = Decoder(list[Site]).decode


class Unit:
    """One file."""

    def __init__(self, path: str, language: Language, stored: Facts) -> None:
        self.path = path
        self.language = language
        self.space = language.space_of(path) if language.space_of and path != language.stub_path else None
        self._stored = stored
        body = _decode_body(stored.body)
        self.expressions = body.expressions
        self.declarations: dict[str, tuple[Declaration, ...]] = {}
        repeated: dict[str, list[Declaration]] = {}
        for declaration in body.declarations:
            declaration.path = path
            if (name := declaration.name) in self.declarations:
                repeated.setdefault(name, [*self.declarations[name]]).append(declaration)
            else:
                self.declarations[name] = (declaration,)
        self.declarations.update({name: tuple(several) for name, several in repeated.items()})

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """The short names, by the dotted name of what they are in. Whoever reads it consults TOP_LEVEL."""
        members: dict[str, list[str]] = {}
        for name in self.declarations:
            around, _, short_name = name.rpartition(".")
            members.setdefault(around, []).append(short_name)
        return members

    def sites(self) -> list[Site]:
        return _decode_sites(self._stored.sites)


@cache
def _stub(language: Language) -> Unit:
    unit = Unit(language.stub_path, language, decode_facts(extract_stub(language)))
    for declarations in unit.declarations.values():
        for declaration in declarations:
            declaration.id = 0
    return unit


def _merged(units: list[Unit]) -> dict[str, tuple[Declaration, ...]]:
    """What the files of a space share. A prototype gives way to a definition."""
    merged: dict[str, list[Declaration]] = {}
    for unit in units:
        for name, declarations in unit.declarations.items():
            merged.setdefault(name, []).extend(each for each in declarations if each.kind != facts.ALIAS)
    return {
        name: tuple([each for each in declarations if not each.flags & facts.PROTOTYPE] or declarations)
        for name, declarations in merged.items()
    }


def folders_of(path: str) -> list[str]:
    return [path[: position + 1] for position, letter in enumerate(path) if letter == "/"]


class Index:
    def __init__(self, stored: Mapping[str, Facts], manifests: Mapping[str, str]) -> None:
        self.memory = Memory()
        self.stored = stored
        self.families: dict[str, list[str]] = {}
        self._languages: dict[str, Language] = {}  # of each unit
        rules = {}
        for path in sorted(stored):
            if language := language_named(language_of(path)):
                self._languages[path] = language
                self.families.setdefault(language.family, []).append(path)
                rules[language.family] = language.imports
        for stub_path in {language.stub_path for language in self._languages.values()}:
            if language := language_named(language_of(stub_path)):
                self._languages[stub_path] = language
        self.imports: dict[str, Imports] = {
            family: rules[family]({path: stored[path].imports for path in paths}, manifests)
            for family, paths in self.families.items()
        }
        self._units: dict[str, Unit] = {}
        self._spaces: dict[str, dict[str, list[str]]] = {}  # paths, by family and space
        self._declaring: dict[str, dict[str, dict[str, tuple[Declaration, ...]]]] = {}
        self._shared: dict[tuple[str, str], dict[str, tuple[Declaration, ...]]] = {}

    def release(self) -> None:
        """Frees at once what the collector would take long to."""
        self.memory.forget()
        self._units.clear()

    def unit(self, path: str) -> Unit:
        unit = self._units.get(path)
        if unit is None:
            language = self._languages[path]
            is_stub = path == language.stub_path
            unit = self._units[path] = _stub(language) if is_stub else Unit(path, language, self.stored[path])
        return unit

    def declared(self, path: str, name: str) -> tuple[Declaration, ...]:
        """In one file, which need not exist."""
        self.memory.consult(path, name)
        unit = self._units.get(path)
        if unit is None:
            if not self.is_unit(path):
                return ()
            unit = self.unit(path)
        return unit.declarations.get(name, ())

    def is_unit(self, path: str) -> bool:
        return path in self._languages

    def shared(self, unit: Unit, name: str) -> tuple[Declaration, ...]:
        """In any file of the unit's space."""
        if unit.space is None or facts.UNNAMED in name:
            return ()
        found = self.in_space(unit.language, unit.path, name)
        # Tests may be a package of their own in its folder.
        if unit.language.packages and found and found[0].path != found[-1].path:
            is_test = unit.language.is_test
            return tuple([each for each in found if is_test(each.path) == is_test(unit.path)]) or found
        return found

    def in_space(self, language: Language, path: str, name: str) -> tuple[Declaration, ...]:
        """In the space of a file or folder."""
        if language.space_of is None:
            return ()
        family, space = language.family, language.space_of(path)
        self.memory.consult(SPACE + space, name)
        if family not in self._spaces:
            self._spaces[family] = {}
            for each in self.families[family]:
                self._spaces[family].setdefault(language.space_of(each), []).append(each)
        if (family, space) not in self._shared:
            self._shared[family, space] = _merged([self.unit(each) for each in self._spaces[family][space]])
        return self._shared[family, space].get(name, ())

    def declaring(self, unit: Unit, name: str) -> dict[str, tuple[Declaration, ...]]:
        """By path, in a family that is all one space."""
        self.memory.consult(f"{SPACE}{unit.space}", name)
        family = unit.language.family
        if family not in self._declaring:
            names = self._declaring[family] = {}
            for path in self.families[family]:
                for each, declarations in self.unit(path).declarations.items():
                    names.setdefault(each, {})[path] = declarations
        return self._declaring[family].get(name, {})

    def methods_named(self, family: str, name: str) -> list[tuple[str, str]]:
        """Paths and dotted names."""
        self.memory.consult(METHOD, name)
        return self._methods[family].get(name, [])

    def callers(self, name: str) -> list[str]:
        self.memory.consult(CALLERS, name)
        return self._callers.get(name, [])

    def has(self, path: str) -> bool:
        self.memory.consult(FILE, path)
        return path in self.folders if path.endswith("/") else path in self.stored

    def named(self, name: str) -> list[str]:
        self.memory.consult(BASE_NAME, name)
        return self._by_base_name.get(name, [])

    @cached_property
    def folders(self) -> set[str]:
        parents = {path[: path.rfind("/") + 1] for path in self.stored}
        return {folder for parent in parents for folder in folders_of(parent)}

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in sorted([*self.stored, *self.folders]):
            paths.setdefault(base_name(path), []).append(path)
        return paths

    @cached_property
    def _callers(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in sorted(self.stored):
            for name in self.stored[path].callees:
                paths.setdefault(name, []).append(path)
        return paths

    @cached_property
    def _methods(self) -> dict[str, dict[str, list[tuple[str, str]]]]:
        families: dict[str, dict[str, list[tuple[str, str]]]] = {}
        for family, paths in self.families.items():
            methods = families[family] = {}
            for path in paths:
                for name in self.stored[path].methods:
                    methods.setdefault(name.rpartition(".")[2], []).append((path, name))
        return families


def base_name(path: str) -> str:
    """A folder's keeps its slash."""
    return path[path.rfind("/", 0, -1) + 1 :]
