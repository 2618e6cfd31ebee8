"""Finds the symbols that a name can mean."""

import re
from collections.abc import Callable
from posixpath import dirname

from teamlore.code_files import MAX_PATH_LENGTH, language_of
from teamlore.services.graph.model import Symbol, symbol_id
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import SYMBOL_KIND_METHOD

_FILE_AND_REST = re.compile(r"(?P<path>[^:#]+\.\w+)(?:::?|#)(?P<rest>.+)")
_SEPARATOR = re.compile(r"::|->|[.#/]")
# Go's `(*Cart).Total`, and Java's `total(int)`, `Cart.<init>` and `Cart::new`.
_RECEIVER = re.compile(r"\(\*?(\w+)(?:\[[^][()]*\])?\)(?=\.)")
_PARAMETERS = re.compile(r"\([^()]*\)$")
_CONSTRUCTOR = re.compile(r"\b(\w+)(?:\.<init>|::new)$")
# In `crate::a::b`, `Self::b`, `<A as T>::b`, `A::<T>::b` and `b!`.
_RUST_TRIMMINGS = re.compile(r"^(?:(?:crate|super|self|Self)::)++|^<(?=\w+ as )| as [\w:]++>|::<[^<>]*+>|!$")
_EMPTY_CALL = re.compile(r"(?<!::operator)\(\)$")
# Files that stand for their folder.
_FOLDERS_OWN = re.compile(r"/(?:__init__|index|mod)$")


def symbols_named(snapshot: Snapshot, text: str) -> list[Symbol]:
    """The equally good matches, in order of file. More than one means that the name is ambiguous.

    It takes `total`, `Cart.total()`, `Cart::total`, `shop.cart.Cart.total`, `cart.py:Cart.total`,
    `cart.py:12` and `shop/cart.py`. Letter case counts only if some match has it right.
    """
    for colon in re.finditer(":", text[: MAX_PATH_LENGTH + 1]):  # an address as shown, whatever it holds
        path = text[: colon.start()]
        if path in snapshot.outlines and (
            exact := snapshot.symbols.get(symbol_id(path, text[colon.end() :]))
        ):
            return [exact]
    text = _EMPTY_CALL.sub("", text.strip()).replace("\\", "/").removeprefix("./")
    split = _FILE_AND_REST.fullmatch(text)
    if split and language_of(split["path"]):
        files = _files_named(snapshot, split["path"])
        if split["rest"].isdecimal() and len(split["rest"]) < 10:
            return [symbol_at(snapshot, file.path, int(split["rest"])) for file in files]
        return _definitions_named(snapshot, split["rest"], {file.path for file in files})
    return _files_named(snapshot, text) or _defined(
        snapshot, _definitions_named(snapshot, text.removeprefix("::"), None)
    )


def _defined(snapshot: Snapshot, found: list[Symbol]) -> list[Symbol]:
    """A prototype gives way to its definitions."""
    declared = {each.name for each in found if each.is_prototype}
    if not declared:
        return found
    # After `using namespace`, a method is defined without the start of its name.
    endings = {name: name for name in declared} | {
        name.split(".", at)[-1]: name for name in declared for at in range(name.count("."))
    }
    alike = snapshot.by_short_name[found[0].short_name.lower()]
    definitions = [
        each
        for each in alike
        if each.name in endings and not each.is_prototype and language_of(each.path) in ("c", "cpp")
    ]
    defined = {endings[each.name] for each in definitions}
    kept = [each for each in found if not (each.is_prototype and each.name in defined)]
    return sorted({*kept, *definitions}, key=lambda each: (each.path, each.start))


def _is_constructor_of(symbol: Symbol, names: set[str]) -> bool:
    owner = symbol.name.rpartition(".")[0]
    is_named_after_it = owner.rpartition(".")[2] == symbol.short_name and symbol.kind == SYMBOL_KIND_METHOD
    return is_named_after_it and any(f".{name}".endswith(f".{owner}") for name in names)


def symbol_at(snapshot: Snapshot, path: str, line: int) -> Symbol:
    """The innermost definition around a line, or else its file."""
    file, *definitions = snapshot.outlines[path].symbols
    around = (each for each in definitions if each.start <= line <= each.end)
    return snapshot.symbols[
        min(around, key=lambda each: (each.end - each.start, -len(each.name)), default=file).id
    ]


def _files_named(snapshot: Snapshot, path: str) -> list[Symbol]:
    if path in snapshot.outlines:
        return snapshot.outlines[path].symbols[:1]
    alike = snapshot.by_short_name.get(path.rpartition("/")[2].lower(), ())
    ending = f"/{path}".lower()
    return [each for each in alike if not each.name and f"/{each.path}".lower().endswith(ending)]


def _definitions_named(snapshot: Snapshot, name: str, paths: set[str] | None) -> list[Symbol]:
    def among(short_name: str) -> list[Symbol]:
        alike = snapshot.by_short_name.get(short_name.lower(), ())
        return [each for each in alike if each.name and (paths is None or each.path in paths)]

    respelled = _RECEIVER.sub(r"\1", _PARAMETERS.sub("", name)).replace("$", ".")
    respelled = _RUST_TRIMMINGS.sub("", respelled)
    respelled = _CONSTRUCTOR.sub(r"\1.\1", respelled)
    for spelling in dict.fromkeys((name, respelled)):
        # A test's title is its name, and may hold any punctuation.
        titled = [each for each in among(spelling.rpartition(".")[2]) if each.name == spelling]
        if found := titled or _matching(among, _SEPARATOR.split(spelling)):
            return found
    # No folder has to be named after a Go package, or after the module that its import path starts with.
    folder, _, rest = respelled.rpartition("/")
    package, _, inner = rest.partition(".")
    found = [
        each
        for each in among(inner.rpartition(".")[2])
        if each.name == inner and snapshot.outlines[each.path].symbols[0].signature == f"package {package}"
    ]
    if folder:  # the deepest package that the import path ends in
        ending = [
            e for e in found if "/" not in e.path or f"{folder}/{package}".endswith(f"/{dirname(e.path)}")
        ]
        return sorted(ending, key=lambda each: -each.path.count("/"))[:1] or found
    return found


def _matching(among: Callable[[str], list[Symbol]], parts: list[str]) -> list[Symbol]:
    alike = among(parts[-1])
    if len(parts) > 1:  # thousands may share a name like `__init__`, and this rules most of them out cheaply
        owner = parts[-2].casefold()
        alike = [each for each in alike if owner in each.name.casefold() or owner in each.path.casefold()]
    for fold in (str, str.lower):
        wanted = list(map(fold, parts))
        for matches in (_ends_with, _is_under):
            if found := [each for each in alike if matches(each, wanted, fold)]:
                found = [each for each in found if not each.is_local] or found
                # A constructor that is named after its class does not make that name ambiguous.
                types = {each.name for each in found if each.kind != SYMBOL_KIND_METHOD}
                return [each for each in found if not _is_constructor_of(each, types)]
    return []


def _ends_with(symbol: Symbol, wanted: list[str], fold: Callable[[str], str]) -> bool:
    return _full_name(symbol, fold)[-len(wanted) :] == wanted


def _is_under(symbol: Symbol, wanted: list[str], fold: Callable[[str], str]) -> bool:
    """`shop.Cart` for what `shop/cart.py` defines, since packages and re-exports leave out parts."""
    own = fold(symbol.name).split(".")
    remaining = iter(_full_name(symbol, fold)[: -len(own)])
    return wanted[-len(own) :] == own and all(part in remaining for part in wanted[: -len(own)])


def _full_name(symbol: Symbol, fold: Callable[[str], str]) -> list[str]:
    module = _FOLDERS_OWN.sub("", symbol.path.rpartition(".")[0])
    if symbol.path.endswith(".rs"):  # as code names a crate
        module = module.replace("-", "_")
    return _SEPARATOR.split(fold(f"{module}.{symbol.name}"))
