"""Finds what a name means at the top of a file, and what a module offers."""

from typing import TYPE_CHECKING

from teamlore.services.graph.analysis import facts
from teamlore.services.graph.analysis.facts import Declaration
from teamlore.services.graph.analysis.index import TOP_LEVEL, Index, Unit
from teamlore.services.graph.analysis.values import OUTSIDE, Found
from teamlore.v1.code_pb2 import SYMBOL_KIND_MODULE

if TYPE_CHECKING:
    from teamlore.services.graph.analysis.evaluation import Evaluator

MAX_WILDCARD_HOPS = 16
MAX_DEFINITIONS = 16
_OUTSIDE = (Found(OUTSIDE),)


class Modules:
    def __init__(self, index: Index, evaluator: "Evaluator") -> None:
        self._index = index
        self._evaluator = evaluator
        self._recall = index.memory.recall
        self._folders: dict[str, Declaration] = {}

    def name(self, unit: Unit, name: str) -> tuple[Found, ...]:
        declarations = unit.declarations.get(name, ())
        if len(declarations) == 1 and unit.space is None:  # the usual case, which is not worth remembering
            self._index.memory.consult(unit.path, name)
            found = self.followed(declarations)
        else:
            found = self._recall((unit, name), self._name, unit, name)
        return found or self._fallback(unit, name)

    def _name(self, unit: Unit, name: str) -> tuple[Found, ...]:
        declarations = self._index.declared(unit.path, name)
        if unit.space is not None and all(each.flags & facts.PROTOTYPE for each in declarations):
            declarations = self._index.shared(unit, name)
        if declarations:
            # These stand even if an import beside them leads back here.
            self._index.memory.current.result = self.followed(
                tuple([d for d in declarations if d.kind != facts.ALIAS])
            )
            return self.followed(declarations)
        if unit.language.packages:
            return self._from_packages(unit, name)
        return () if unit.language.explicit_exports else self._through_wildcards(unit.path, name)

    def _from_packages(self, unit: Unit, name: str) -> tuple[Found, ...]:
        """An imported package that calls itself so, or else the first wildcard's member."""
        own_name = f"{facts.OWN_NAME}.{name}"
        for alias in self._index.declared(unit.path, facts.OWN_NAME):
            for found in self._aliased(alias):
                if (path := found.declaration.path) and self._index.declared(path, own_name):
                    return (found,)
        for alias in self._index.declared(unit.path, facts.WILDCARD):
            members = self._evaluator.members_of(self._evaluator.values_of(self._aliased(alias)), name, unit)
            if members and members[0].declaration is not OUTSIDE:
                return members
        return ()

    def _in_package(self, module: Declaration, name: str, asker: Unit) -> tuple[Found, ...]:
        """A package may go on in other folders."""
        index, language = self._index, asker.language
        if module.path == language.stub_path:
            return self.builtin(asker, name) or _OUTSIDE
        if module.id:
            return self.followed(index.shared(index.unit(module.path), name))
        declarations = index.in_space(language, module.path, name)
        if not declarations and (path := index.imports[language.family].submodule(module.path, name, index)):
            declarations = index.declared(path, name)
        return self.followed(declarations) or _OUTSIDE

    def _fallback(self, unit: Unit, name: str) -> tuple[Found, ...]:
        if name in unit.declarations:  # as when a package imports its own module
            return self._submodule(unit.path, name, unit)
        return self.builtin(unit, name) or _OUTSIDE

    def builtin(self, unit: Unit, name: str) -> tuple[Found, ...]:
        stub = self._index.unit(unit.language.stub_path)
        return self._recall((stub, name), self._name, stub, name) if name in stub.declarations else ()

    def followed(self, declarations: tuple[Declaration, ...]) -> tuple[Found, ...]:
        """Follows aliases, and keeps one of each set of overloads."""
        if len(declarations) == 1:
            (only,) = declarations
            return self._aliased(only) if only.kind == facts.ALIAS else (Found(only),)
        found: dict[tuple[str, str, int], Found] = {}
        for declaration in declarations[:MAX_DEFINITIONS]:
            if declaration.kind == facts.ALIAS:
                targets = self._aliased(declaration)
            else:
                targets = () if declaration.flags & facts.SETTER else (Found(declaration),)
            for target in targets:
                found.setdefault(
                    (target.declaration.path, target.declaration.name, target.declaration.kind), target
                )
        return tuple(found.values())[:MAX_DEFINITIONS]

    def _aliased(self, alias: Declaration) -> tuple[Found, ...]:
        return self._recall(alias, self._evaluator.found, self._index.unit(alias.path), alias.values[0])

    def imported(self, unit: Unit, specifier: str) -> tuple[Found, ...]:
        return self._recall((unit, specifier, facts.MODULE), self._imported, unit, specifier)

    def _imported(self, unit: Unit, specifier: str) -> tuple[Found, ...]:
        path = self._index.imports[unit.language.family].resolve(specifier, unit.path, self._index)
        return self._module(path) if path is not None else _OUTSIDE

    def _module(self, path: str) -> tuple[Found, ...]:
        if declarations := self._index.declared(path, ""):
            return (Found(declarations[0]),)
        return (Found(self._folders.setdefault(path, Declaration("", SYMBOL_KIND_MODULE, path=path))),)

    def member(self, module: Declaration, name: str, asker: Unit) -> tuple[Found, ...]:
        if asker.language.packages:
            return self._in_package(module, name, asker)
        found = self._recall((module, name), self._offered, module, name)
        if found:
            return found
        if asker.language.explicit_exports and name != facts.WHOLE_MODULE:
            whole = self.member(module, facts.WHOLE_MODULE, asker)
            if name == "default":
                return whole or (Found(module),)
            return self._evaluator.members_of(self._evaluator.values_of(whole), name, asker)
        if module.path == asker.language.stub_path:
            return _OUTSIDE
        return self._submodule(module.path, name, asker)

    def _offered(self, module: Declaration, name: str) -> tuple[Found, ...]:
        if not self._index.declared(module.path, ""):
            return ()
        unit = self._index.unit(module.path)
        if not unit.language.explicit_exports:
            return self._name(unit, name)
        declarations = self._index.declared(unit.path, facts.EXPORTED + name)
        if declarations or name in ("default", facts.WHOLE_MODULE):
            return self.followed(declarations)
        return self._through_wildcards(unit.path, facts.EXPORTED + name)

    def _submodule(self, path: str, name: str, asker: Unit) -> tuple[Found, ...]:
        inner = self._index.imports[asker.language.family].submodule(path, name, self._index)
        return self._module(inner) if inner is not None else ()

    def _through_wildcards(self, path: str, name: str) -> tuple[Found, ...]:
        if not self._index.declared(path, facts.WILDCARD):
            return ()
        (offers,) = self._recall((path, facts.WILDCARD), self._wildcard_offers, path, MAX_WILDCARD_HOPS)
        self._index.memory.consult(TOP_LEVEL, name)
        if name not in offers:
            return ()
        unit = self._index.unit(offers[name])
        return self.followed(self._index.declared(unit.path, name) or self._index.shared(unit, name))

    def _wildcard_offers(self, path: str, hops: int) -> tuple[dict[str, str]]:
        """Which file gives each name: the nearest, and of those the last to be imported."""
        offers: dict[str, str] = {}
        seen, reached = {path}, [path]
        for _ in range(hops):
            further = []
            for importer in reached:
                for wildcard in reversed(self._index.declared(importer, facts.WILDCARD)):
                    for found in self._aliased(wildcard):
                        module = found.declaration
                        if module.id and not module.name and module.path not in seen:
                            seen.add(module.path)
                            further.append(module.path)
            for offering in further:
                for name in self._index.unit(offering).declarations:
                    offers.setdefault(name, offering)
            reached = further
        return (offers,)
