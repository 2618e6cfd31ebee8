"""Follows a path through the tree of modules."""

from typing import NamedTuple

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import TOP_LEVEL, Unit
from teamlore.services.graph.analysis.items.marks import MACRO, MACROS, QUALIFIER
from teamlore.services.graph.analysis.modules import MAX_DEFINITIONS, MAX_WILDCARD_HOPS, Modules
from teamlore.services.graph.analysis.values import OUTSIDE, Found
from teamlore.services.graph.languages.language import INSIDE, PARENT, ROOT
from teamlore.v1 import code_pb2 as code

# The path of a wildcard import may itself pass through wildcard imports. Each round sees only those of the
# round before, so none waits for itself.
ROUNDS = 2
_VALUES = (code.SYMBOL_KIND_FUNCTION, code.SYMBOL_KIND_METHOD, code.SYMBOL_KIND_VARIABLE)
_OUTSIDE = (Found(OUTSIDE),)


class _Wanted(NamedTuple):
    name: str
    mark: str  # QUALIFIER, MACRO or none
    rounds: int = ROUNDS

    def fits(self, declaration: Declaration) -> bool:
        if declaration.flags & facts.MACRO:
            return self.mark == MACRO
        return not self.mark or (self.mark == QUALIFIER and declaration.kind not in _VALUES)


class ItemModules(Modules):
    def name(self, unit: Unit, name: str) -> tuple[Found, ...]:
        return self._recall((unit, name), self._named, unit, _wanted(name))

    def member(self, module: Declaration, name: str, asker: Unit) -> tuple[Found, ...]:
        return self._reached(module, _wanted(name))

    def _reached(self, module: Declaration, wanted: _Wanted) -> tuple[Found, ...]:
        """By a path, to which a root also offers the macros of its whole tree."""
        found = self._inside(module, wanted)
        if found or wanted.mark != MACRO or module.name:
            return found
        return self._macros(self._index.unit(module.path), wanted.name).get(module, ())

    def _named(self, unit: Unit, wanted: _Wanted) -> tuple[Found, ...]:
        """Its name is dotted within the file."""
        if not wanted.name or facts.UNNAMED in wanted.name.rpartition(".")[2]:
            return self.followed(self._index.declared(unit.path, wanted.name))
        around, _, name = wanted.name.rpartition(".")
        wanted = wanted._replace(name=name)
        modules = self._index.declared(unit.path, around)
        module = next((each for each in modules if each.kind == code.SYMBOL_KIND_MODULE), None)
        if module and (found := self._inside(module, wanted)):
            return found
        if wanted.mark == MACRO:
            return self._macro_in_sight(unit, name) or _OUTSIDE
        library = self.imported(unit, name)
        return library if library != _OUTSIDE else self.builtin(unit, name) or _OUTSIDE

    def builtin(self, unit: Unit, name: str) -> tuple[Found, ...]:
        stub = self._index.unit(unit.language.stub_path)
        return self._own(stub.declarations[""][0], _Wanted(name, ""))

    def _module(self, path: str) -> tuple[Found, ...]:
        path, _, inner = path.partition(INSIDE)
        return tuple([Found(each) for each in self._index.declared(path, inner)[:1]])

    def _inside(self, module: Declaration, wanted: _Wanted) -> tuple[Found, ...]:
        return self._recall((module, wanted), self._search, module, wanted)

    def _search(self, module: Declaration, wanted: _Wanted) -> tuple[Found, ...]:
        unit = self._index.unit(module.path)
        if wanted.name == facts.PARENT:
            if module.name:
                return self._module(f"{module.path}{INSIDE}{module.name.rpartition('.')[0]}")
            return self.imported(unit, PARENT)
        if found := self._own(module, wanted):
            return found
        if module.path == unit.language.stub_path:  # which stands for all its own modules
            return (Found(module),) if wanted.name.islower() and wanted.mark != MACRO else _OUTSIDE
        return self._by_wildcards(module, wanted) if wanted.rounds else ()

    def _by_wildcards(self, module: Declaration, wanted: _Wanted) -> tuple[Found, ...]:
        """The nearest that are offered. Many modules import from the same few, so those keep the lists."""
        self._index.memory.consult(TOP_LEVEL, wanted.name)
        offered: list[tuple[int, Declaration]] = []
        for source in self._sources(module, wanted.rounds - 1):
            for offers in self._recall(
                (source, TOP_LEVEL, wanted.rounds), self._offers, source, wanted.rounds - 1
            ):
                offered += offers.get(wanted.name, [])[:MAX_DEFINITIONS]
        for nearest in sorted({hops for hops, _ in offered}):
            others = [each for hops, each in offered if hops == nearest and each is not module]
            if found := [found for each in others for found in self._own(each, wanted)]:
                return _distinct(tuple(found))
        return ()

    def _sources(self, module: Declaration, rounds: int) -> tuple[Declaration, ...]:
        """What it imports every name from."""
        if not self._index.declared(module.path, _within(module, facts.WILDCARD)):
            return ()
        return self._recall((module, facts.WILDCARD, rounds), self._follow_wildcards, module, rounds)

    def _follow_wildcards(self, module: Declaration, rounds: int) -> tuple[Declaration, ...]:
        unit = self._index.unit(module.path)
        sources: list[Found] = []
        for wildcard in self._index.declared(unit.path, _within(module, facts.WILDCARD)):
            sources += self._path(unit, wildcard.values[0], _Wanted("", QUALIFIER, rounds))
        return tuple([each.declaration for each in sources if each.declaration.id])

    def _own(self, module: Declaration, wanted: _Wanted) -> tuple[Found, ...]:
        """What it defines, or else what it imports by name."""
        declarations = self._index.declared(module.path, _within(module, wanted.name))[:MAX_DEFINITIONS]
        if not declarations:
            return ()
        unit = self._index.unit(module.path)
        found = [Found(each) for each in declarations if each.kind != facts.ALIAS and wanted.fits(each)]
        paths = [each.values[0] for each in declarations if each.kind == facts.ALIAS]
        if wanted.mark == QUALIFIER:
            # In `mod a; use a::a`, the path must not start from what it imports.
            files = [path for path in paths if unit.expressions[path][0] == facts.MODULE]
            paths = files if files or found else [path for path in paths if _head(unit, path) != wanted.name]
        elif found and wanted.mark == MACRO:
            paths = []
        for path in paths:
            if _head(unit, path) != wanted.name or unit.expressions[path][0] != facts.NAME:
                found += self._path(unit, path, wanted)
        return _distinct(tuple(found))

    def _path(self, unit: Unit, expression: int, wanted: _Wanted) -> tuple[Found, ...]:
        """Where an import leads. Only the mark and the rounds of `wanted` count."""
        operation, operand, text, _ = unit.expressions[expression]
        last = wanted._replace(name=text.rstrip(QUALIFIER))
        if operation == facts.MODULE:
            return () if wanted.mark == MACRO else self.imported(unit, text)
        if operation == facts.NAME:
            return self._recall((unit, last), self._named, unit, last)
        found: list[Found] = []
        for owner in self._path(unit, operand, last._replace(mark=QUALIFIER)) if operand else ():
            found += _OUTSIDE if owner.declaration is OUTSIDE else self._reached(owner.declaration, last)
        return _distinct(tuple(found))

    def _offers(self, module: Declaration, rounds: int) -> tuple[dict[str, list[tuple[int, Declaration]]]]:
        """It and the modules that its wildcards lead to, by the names that they have, nearest first."""
        offers: dict[str, list[tuple[int, Declaration]]] = {}
        seen, reached = {module}, [module]
        for hops in range(MAX_WILDCARD_HOPS):
            further: list[Declaration] = []
            for offering in reached:
                for name in self._index.unit(offering.path).members.get(offering.name, ()):
                    offers.setdefault(name, []).append((hops, offering))
                further += self._sources(offering, rounds)
            reached = [each for each in dict.fromkeys(further) if each not in seen]
            seen.update(reached)
        return (offers,)

    def _macro_in_sight(self, unit: Unit, name: str) -> tuple[Found, ...]:
        """In its file, its tree, or one whose macros its root imports. Their order is not followed."""
        if own := self._macros_in(unit, name):
            return own
        by_root = self._macros(unit, name)
        for root in self.imported(unit, ROOT) if by_root else ():
            root_unit = self._index.unit(root.declaration.path)
            libraries = [
                library
                for alias in self._index.declared(root_unit.path, MACRO)
                for library in self._path(root_unit, alias.values[0], _Wanted("", QUALIFIER))
            ]
            for each in (root, *libraries):
                if found := by_root.get(each.declaration):
                    return tuple([Found(macro.declaration, False) for macro in found])
        return ()

    def _macros_in(self, unit: Unit, name: str) -> tuple[Found, ...]:
        listed = self._index.declared(unit.path, MACROS + name)[:MAX_DEFINITIONS]
        names = dict.fromkeys([unit.expressions[each.values[0]][2] for each in listed])
        alike = [each for name in names for each in self._index.declared(unit.path, name)]
        return _distinct(tuple([Found(each) for each in alike if each.flags & facts.MACRO]))

    def _macros(self, asker: Unit, name: str) -> dict[Declaration, tuple[Found, ...]]:
        """Those of a name, by the root of their tree."""
        return self._recall((asker.language, MACROS, name), self._find_macros, asker, name)[0]

    def _find_macros(self, asker: Unit, name: str) -> tuple[dict[Declaration, tuple[Found, ...]]]:
        by_root: dict[Declaration, tuple[Found, ...]] = {}
        for path in self._index.callers(MACROS + name):
            unit = self._index.unit(path)
            for root in self.imported(unit, ROOT):
                macros = by_root.get(root.declaration, ()) + self._macros_in(unit, name)
                by_root[root.declaration] = macros[:MAX_DEFINITIONS]
        return (by_root,)


def _wanted(name: str) -> _Wanted:
    plain = name.rstrip(QUALIFIER + MACRO)
    return _Wanted(plain, name[len(plain) :])


def _within(module: Declaration, name: str) -> str:
    return f"{module.name}.{name}" if module.name else name


def _head(unit: Unit, path: int) -> str:
    """The name that a path starts with."""
    while operand := unit.expressions[path][1]:
        path = operand
    operation, _, text, _ = unit.expressions[path]
    return text.rpartition(".")[2].rstrip(QUALIFIER) if operation == facts.NAME else ""


def _distinct(found: tuple[Found, ...]) -> tuple[Found, ...]:
    """One of those that are defined more than once, each under its own condition."""
    if len(found) < 2:
        return found
    first = {(e.declaration.path, e.declaration.name, e.declaration.kind): e for e in reversed(found)}
    return tuple(reversed(first.values()))[:MAX_DEFINITIONS]
