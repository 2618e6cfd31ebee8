"""Says what a sync did to some symbols. It runs in the worker."""

import re
from collections.abc import Collection, Mapping
from enum import IntEnum
from typing import NamedTuple

from teamlore.services.graph.anchors.code import Code, Files
from teamlore.services.graph.anchors.moves import Moves, called
from teamlore.services.graph.model import CONSTRUCTORS, Symbol
from teamlore.v1.code_pb2 import SYMBOL_KIND_CLASS, SYMBOL_KIND_MODULE, SYMBOL_KIND_VARIABLE

GONE = -1  # the fingerprint of a symbol that is not there

# A class or file has changed when one in so many of its members has, or what it declares itself.
_MEMBERS_PER_CHANGE = 5
_WORD = re.compile(r"[\w$]+")


class Need(IntEnum):
    """What has to be known of a symbol. Each takes in the one before, and costs more."""

    PLACE = 0
    CHANGE = 1
    FINGERPRINT = 2


class Fate(NamedTuple):
    symbol: Symbol | None  # what it is now
    is_changed: bool = False  # by more than formatting and renames
    was: int = 0  # fingerprints, if it changed or they are needed
    now: int = 0


def fates_of(old_files: Files, new_files: Files, needs: Mapping[int, Need]) -> dict[int, Fate]:
    """By symbol id. It leaves out those that nothing happened to."""
    before, after = Code(old_files), Code(new_files)
    touched = [key for key in needs if _text(before, key) != _text(after, key)]
    comparison = _Comparison(before, after, [before.symbols[key] for key in touched if key in before.symbols])
    return {key: comparison.fate(key, needs[key]) for key in touched}


def fingerprints_of(files: Files, symbol_ids: Collection[int]) -> dict[int, int]:
    code = Code(files)
    return {key: code.fingerprint(code.symbols[key]) for key in symbol_ids if key in code.symbols}


def _text(code: Code, symbol_id: int) -> str | None:
    return code.text(code.symbols[symbol_id]) if symbol_id in code.symbols else None


class _Comparison:
    def __init__(self, before: Code, after: Code, touched: list[Symbol]) -> None:
        self._before, self._after = before, after
        wanted = {each.id for each in touched}
        words = {word for each in touched for word in _WORD.findall(before.text(each))}
        self._moved = Moves(before, after, lambda each: each.id in wanted or called(each) in words).found
        self._renames = {(called(before.symbols[key]), called(new)) for key, new in self._moved.items()}

    def fate(self, symbol_id: int, need: Need) -> Fate:
        old, new = self._before.symbols.get(symbol_id), self._successor(symbol_id)
        is_changed = bool(old and need > Need.PLACE and self._is_changed(old))
        if not (is_changed or need == Need.FINGERPRINT):
            return Fate(new)
        was = self._before.fingerprint(old) if old else GONE
        return Fate(new, is_changed, was, self._after.fingerprint(new) if new else GONE)

    def _successor(self, symbol_id: int) -> Symbol | None:
        return self._after.symbols.get(symbol_id) or self._moved.get(symbol_id)

    def _is_changed(self, old: Symbol) -> bool:
        before, after = self._before, self._after
        if not (new := self._successor(old.id)):
            return True
        if before.text(old) == after.text(new):
            return False
        if old.kind not in (SYMBOL_KIND_CLASS, SYMBOL_KIND_MODULE):
            return self._differ(before.tokens(old), after.tokens(new))
        members = before.members[old.id]
        changed = list(filter(self._is_changed, members))
        if changed and len(changed) * _MEMBERS_PER_CHANGE >= len(members):
            return True
        if old.kind == SYMBOL_KIND_CLASS and any(_shapes(old, each) for each in changed):
            return True
        if before.own_lines(old) == after.own_lines(new):
            return False
        return self._differ(before.own_tokens(old), after.own_tokens(new))

    def _differ(self, old: list[str], new: list[str]) -> bool:
        return len(old) != len(new) or any(
            pair[0] != pair[1] and pair not in self._renames for pair in zip(old, new, strict=True)
        )


def _shapes(owner: Symbol, member: Symbol) -> bool:
    """Fields and constructors say what a class is. So does `new`, though only by custom."""
    return member.kind == SYMBOL_KIND_VARIABLE or member.short_name in (
        *CONSTRUCTORS,
        "new",
        owner.short_name,
    )
