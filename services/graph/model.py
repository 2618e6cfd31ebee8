"""What a code graph is made of."""

import struct
from collections.abc import Iterable
from hashlib import blake2b
from itertools import starmap
from typing import NamedTuple

from msgspec import Struct

from teamlore.code_files import address_of

# Source, target, line, relation, certainty.
EDGE_LAYOUT = struct.Struct("<qqiBB")
# Besides these, a method that is named like its class.
CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__", "constructor"})


def symbol_id(path: str, name: str) -> int:
    """The same in every snapshot. Overloads share one."""
    return int.from_bytes(blake2b(f"{path}\0{name}".encode(), digest_size=8).digest()) >> 1


class Symbol(Struct, frozen=True, array_like=True, gc=False):
    id: int
    path: str
    name: str  # dotted within the file, and empty for the file itself
    kind: int  # a SymbolKind
    start: int  # lines count from 1, and take in decorators
    end: int
    signature: str
    doc: str  # the start of its docstring or leading comment
    is_test: bool
    is_local: bool = False  # defined inside a function, at any depth
    is_prototype: bool = False  # it is only declared here
    is_case: bool = False  # if it is test code, its title, annotation or name has a runner run it

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def address(self) -> str:
        return address_of(self.path, self.name)


class Outline(Struct, frozen=True, array_like=True, gc=False):
    """What one file defines."""

    language: str
    has_errors: bool
    symbols: list[Symbol]  # the file itself, then its definitions in order


class Edge(NamedTuple):
    source: int
    target: int
    line: int  # in the source's file
    relation: int  # a Relation
    certainty: int  # a Certainty


class Links(Struct, frozen=True, array_like=True, gc=False):
    """What resolving one file gave."""

    edges: bytes  # packed, in order. Source, target, relation and line tell one from another
    consulted: bytes  # what they depend on, in the resolver's own form


def pack_edges(edges: Iterable[tuple[int, int, int, int, int]]) -> bytes:
    return b"".join(starmap(EDGE_LAYOUT.pack, edges))


def unpack_edges(packed: bytes) -> list[Edge]:
    return list(map(Edge._make, EDGE_LAYOUT.iter_unpack(packed)))
