"""Finds the symbols that a text names. It would rather miss one than guess."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from teamlore.code_files import language_of
from teamlore.mentions import code_names, is_compound
from teamlore.services.graph.choosing import best_named, by_family, preferred
from teamlore.services.graph.copies import Copies
from teamlore.services.graph.model import Edge, Symbol
from teamlore.services.graph.naming import symbols_named
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.code_pb2 import RELATION_OVERRIDES, SYMBOL_KIND_METHOD, SYMBOL_KIND_VARIABLE

Overriding = Mapping[int, Sequence[Edge]]  # by the id of the method that overrides

_MAX_CHOICES, _MAX_EDGES = 200, 100_000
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


def mentioned_symbols(snapshot: Snapshot, text: str, overriding: Overriding) -> list[Symbol]:
    """In the text's order, each once, and then their overrides."""
    families = resolve(snapshot, code_names(text), text, overriding).values()
    return list(dict.fromkeys([*(each[0] for each in families), *chain.from_iterable(families)]))


async def read_overriding(copies: Copies, snapshot: Snapshot, names: Iterable[str]) -> Overriding:
    """For the methods that any of these names leaves a choice of."""

    def rivals() -> set[int]:
        alike = (snapshot.by_short_name.get(word, ()) for word in {last_word(name).lower() for name in names})
        groups = ([each.id for each in found if each.kind == SYMBOL_KIND_METHOD] for found in alike)
        return {method for group in groups if 1 < len(group) <= _MAX_CHOICES for method in group}

    overriding = defaultdict(list)
    if methods := await asyncio.to_thread(rivals):
        step = await copies.step(snapshot, methods, [RELATION_OVERRIDES], backwards=False, limit=_MAX_EDGES)
        for edge in step.edges:
            overriding[edge.source].append(edge)
    return overriding


def resolve(
    snapshot: Snapshot, names: Iterable[str], text: str, overriding: Overriding, stated: Collection[str] = ()
) -> dict[str, list[Symbol]]:
    """Those names that mean one symbol, alone or with the rest of the text. `stated` ones are surely code.

    After a method come the overrides of it that the name fits too.
    """
    choices = {name: _named(snapshot, name) for name in stated}
    choices |= {name: _choices(snapshot, name) for name in names if name not in choices}
    sure = [best[0] for best in map(preferred, choices.values()) if len(best) == 1]
    words = set(_CAPITALISED.findall(text)) if any(len(found) > 1 for found in choices.values()) else set()
    families = {}
    for name, found in choices.items():
        best = _narrowed(found, sure, words)
        bases, overrides = by_family(best, (edge for each in best for edge in overriding.get(each.id, ())))
        if len(bases) == 1:
            families[name] = bases + overrides
    return families


def last_word(name: str) -> str:
    """How the name of a symbol, or of a file, has to end for this name to mean it."""
    path, _, rest = name.removesuffix("()").partition(":")
    if language_of(path) and (not rest or rest.isdecimal()):
        return path.rpartition("/")[2]
    return _SEPARATOR.split(name.removesuffix("()"))[-1]


def _named(snapshot: Snapshot, name: str) -> list[Symbol]:
    """With those of tests and build output, which the rest of a text may point to."""
    found = symbols_named(snapshot, name)
    return list(dict.fromkeys([*best_named(snapshot, name), *found])) if found else []


def _choices(snapshot: Snapshot, name: str) -> list[Symbol]:
    if language_of(name.partition(":")[0]) and (in_file := _in_file(snapshot, name)):
        return in_file
    if _EVERYDAY.fullmatch(name):
        return []
    last = last_word(name)
    found = _named(snapshot, _RECEIVER.sub("", name))
    if not found and last != name and is_compound(last) and "/" not in name and name[0].islower():
        found = _named(snapshot, last)  # after a variable, as in `order.apply_discount`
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
    """By a class that the text names, then by a file, then by being the product's source."""
    if len(found) > 1:
        classes = words | {each.name.rpartition(".")[0] for each in sure} - {""}
        found = [each for each in found if each.name.rpartition(".")[0] in classes] or found
        paths = {each.path for each in sure}
        found = [each for each in found if each.path in paths] or found
    return preferred(found)
