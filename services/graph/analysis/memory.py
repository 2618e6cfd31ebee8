"""Remembers results, and what each of them was worked out from."""

from array import array
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from zlib import crc32

from msgspec import Struct

A = TypeVar("A")
B = TypeVar("B")
T = TypeVar("T")


def key_of(place: str, name: str) -> int:
    """Stands for something that can be consulted. Two that collide only cause spare work."""
    return crc32(f"{place}\0{name}".encode("utf-8", "replace"))


class Entry(Struct, eq=False):
    result: tuple[Any, ...] = ()  # so far, while it is being worked out
    done: bool = False
    keys: list[int] = []
    entries: "list[Entry]" = []
    reached_from: object = None  # the latest walk that came by


class _Cycle(Exception):
    def __init__(self, entry: Entry) -> None:
        self.entry = entry


class Memory:
    """No result depends on the order of the questions, or else a sync could differ from a rebuild.

    So when a question comes back to itself, every question on that cycle stops with what it has so far.
    That is the same wherever the cycle was entered.
    """

    def __init__(self) -> None:
        self.current = Entry()
        # The expressions evaluated for the current entry. They are all of one file.
        self.evaluated: dict[int, Any] = {}
        self._entries: dict[Hashable, Entry] = {}

    def consult(self, place: str, name: str) -> None:
        self.current.keys.append(key_of(place, name))

    def recall(
        self, question: Hashable, work: Callable[[A, B], tuple[T, ...]], first: A, second: B
    ) -> tuple[T, ...]:
        entry = self._entries.get(question)
        outer = self.current
        if entry is not None:
            outer.entries.append(entry)
            if not entry.done:
                raise _Cycle(entry)
            return entry.result
        entry = self.current = self._entries[question] = Entry()
        outer.entries.append(entry)
        evaluated, self.evaluated = self.evaluated, {}
        try:
            entry.result = work(first, second)
        except _Cycle as cycle:
            if cycle.entry is not entry:
                raise
        finally:
            entry.done = True
            self.current, self.evaluated = outer, evaluated
        return entry.result

    def forget(self) -> None:
        self._entries.clear()
        self.begin()

    def begin(self) -> None:
        self.current, self.evaluated = Entry(), {}

    def consulted(self) -> bytes:
        """Everything that was consulted since `begin`, at first hand or not."""
        keys: set[int] = set()
        mark, reached = object(), [self.current]
        for entry in reached:
            keys.update(entry.keys)
            for further in entry.entries:
                if further.reached_from is not mark:
                    further.reached_from = mark
                    reached.append(further)
        return array("I", sorted(keys)).tobytes()


def touches(consulted: bytes, keys: set[int]) -> bool:
    return not keys.isdisjoint(memoryview(consulted).cast("I"))
