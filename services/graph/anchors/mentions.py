"""Finds the symbols that a text names. It would rather miss one than guess."""

import re
from collections.abc import Collection, Iterable

from teamlore.code_files import language_of
from teamlore.mentions import code_names, is_compound
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.naming import symbols_named
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import SYMBOL_KIND_VARIABLE

_MAX_CHOICES = 200
_RECEIVER = re.compile(r"^(?:self|this|cls|super)(?:\.|->|::)")
_SEPARATOR = re.compile(r"::|->|[.#:]")
_CAPITALISED = re.compile(r"\b[A-Z]\w+", re.ASCII)
_INSTALLED = re.compile(r"/(?:site-packages|dist-packages|node_modules|lib/python[\d.]*)/")
# In backticks these are far more often a branch, a command or a value.
_EVERYDAY = re.compile(
    r"main|master|dev|develop|release|staging|prod|production|test|build|run|lint|install|make|start|stop"
    r"|true|false|none|null|default|error|get|set|id|name|type|list|string|int",
    re.IGNORECASE,
)


def mentioned_symbols(snapshot: Snapshot, text: str) -> list[Symbol]:
    """In the text's order, each once."""
    return list(dict.fromkeys(resolve(snapshot, code_names(text), text).values()))


def resolve(
    snapshot: Snapshot, names: Iterable[str], text: str, stated: Collection[str] = ()
) -> dict[str, Symbol]:
    """Those names that mean one symbol, alone or with the rest of the text. `stated` ones are surely code."""
    choices = {name: symbols_named(snapshot, name) for name in stated}
    choices |= {name: _choices(snapshot, name) for name in names if name not in choices}
    sure = [found[0] for found in choices.values() if len(found) == 1]
    words = set(_CAPITALISED.findall(text)) if any(len(found) > 1 for found in choices.values()) else set()
    settled = {name: _narrowed(found, sure, words) for name, found in choices.items()}
    return {name: found[0] for name, found in settled.items() if len(found) == 1}


def last_word(name: str) -> str:
    """How the name of a symbol, or of a file, has to end for this name to mean it."""
    path, _, rest = name.removesuffix("()").partition(":")
    if language_of(path) and (not rest or rest.isdecimal()):
        return path.rpartition("/")[2]
    return _SEPARATOR.split(name.removesuffix("()"))[-1]


def _choices(snapshot: Snapshot, name: str) -> list[Symbol]:
    if language_of(name.partition(":")[0]) and (in_file := _in_file(snapshot, name)):
        return in_file
    if _EVERYDAY.fullmatch(name):
        return []
    last = last_word(name)
    found = symbols_named(snapshot, _RECEIVER.sub("", name))
    if not found and last != name and is_compound(last) and "/" not in name and name[0].islower():
        found = symbols_named(snapshot, last)  # after a variable, as in `order.apply_discount`
    is_a_word = name.islower() and not is_compound(name)
    return [
        each
        for each in found[:_MAX_CHOICES]
        if each.short_name == last
        and not (is_a_word and (each.kind == SYMBOL_KIND_VARIABLE or each.is_test or each.is_local))
    ]


def _in_file(snapshot: Snapshot, name: str) -> list[Symbol]:
    """A traceback's path starts somewhere above the repository's root."""
    path, colon, rest = name.partition(":")
    if found := symbols_named(snapshot, name):
        return found
    folders = _INSTALLED.split(path)[-1].split("/")
    # A bare file name is too little to go by for a library's file.
    tails = ["/".join(folders[start:]) for start in range(len(folders) - bool(_INSTALLED.search(path)))]
    for tail in tails:
        if tail in snapshot.outlines or ("/" in tail and symbols_named(snapshot, tail)):
            return symbols_named(snapshot, tail + colon + rest) or symbols_named(snapshot, tail)
    return symbols_named(snapshot, path)


def _narrowed(found: list[Symbol], sure: list[Symbol], words: set[str]) -> list[Symbol]:
    """By a class that the text names, then by a file, then by not being a test's."""
    if len(found) > 1:
        classes = words | {each.name.rpartition(".")[0] for each in sure} - {""}
        found = [each for each in found if each.name.rpartition(".")[0] in classes] or found
        paths = {each.path for each in sure}
        found = [each for each in found if each.path in paths] or found
    return [each for each in found if not each.is_test] or found
