"""One unchanging state of a branch: its files and symbols, in memory. Its edges are in the graph store."""

import asyncio
import zlib
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from msgspec import Struct, msgpack
from sqlalchemy import Column, Connection, select

from teamlore.code_files import language_of
from teamlore.db.database import Database
from teamlore.db.dialects import one_of
from teamlore.db.tables.graph import code_files, code_links, code_snapshots
from teamlore.errors import TeamloreError
from teamlore.services.graph.model import Outline, Symbol

SYMBOLS_IN_MEMORY = 500_000


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """One file of a snapshot."""

    digest: bytes  # of the bytes that were sent. Empty if they held a secret, so those are sent each time
    file_key: int
    size: int
    links_key: int = 0  # none for a manifest


Listing = dict[str, Entry]  # by path, in order
decode_listing = msgpack.Decoder(Listing).decode
decode_outline = msgpack.Decoder(Outline).decode


class Snapshot:
    def __init__(
        self,
        database: Database,
        snapshot_id: str,
        graph_number: int,
        listing: Listing,
        outlines: dict[str, Outline],
    ) -> None:
        self.id = snapshot_id
        self.graph_number = graph_number
        self.listing = listing
        self.outlines = outlines  # of the source files, by path
        # Of overloads and other repeated definitions, the last stands for all.
        self.symbols = {symbol.id: symbol for outline in outlines.values() for symbol in outline.symbols}
        self._database = database

    @cached_property
    def by_short_name(self) -> Mapping[str, list[Symbol]]:
        """By the last part of the name, and for a file by its own name. Both are in lower case."""
        found = defaultdict(list)
        for symbol in self.symbols.values():
            found[(symbol.short_name or symbol.path.rpartition("/")[2]).lower()].append(symbol)
        return dict(found)

    async def sources(self, paths: Collection[str]) -> dict[str, str]:
        """Redacted, with the lines where they were."""
        keys = {path: self.listing[path].file_key for path in paths}
        found = await self._database.read(read_blobs, code_files.c.source, self.graph_number, keys)
        return {path: decode_source(source) for path, source in found.items()}

    async def edges(self) -> dict[str, bytes]:
        """All of them, packed, by the file that they start in."""
        keys = {path: self.listing[path].links_key for path in self.outlines}
        return await self._database.read(read_blobs, code_links.c.edges, self.graph_number, keys)


class Snapshots:
    """Keeps those in use in memory. It checks no access: take ids from a row that the caller may read."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: OrderedDict[str, Snapshot] = OrderedDict()
        self._loading = asyncio.Lock()

    async def get(self, snapshot_id: str) -> Snapshot:
        if snapshot_id not in self._kept:
            async with self._loading:
                if snapshot_id not in self._kept:
                    graph_number, listing = await self._database.read(_read_listing, snapshot_id)
                    return await self.assemble(snapshot_id, graph_number, listing)
        self._kept.move_to_end(snapshot_id)
        return self._kept[snapshot_id]

    async def assemble(self, snapshot_id: str, graph_number: int, listing: Listing) -> Snapshot:
        """Shares outlines with the graph's snapshot that was used last."""
        keys = {path: entry.file_key for path, entry in listing.items() if language_of(path)}
        near = next(
            (each for each in reversed(self._kept.values()) if each.graph_number == graph_number), None
        )
        known = (
            {near.listing[path].file_key: outline for path, outline in near.outlines.items()} if near else {}
        )
        missing = {path: key for path, key in keys.items() if key not in known}
        encoded = await self._database.read(read_blobs, code_files.c.outline, graph_number, missing)

        def build() -> Snapshot:
            outlines = {path: known.get(key) or decode_outline(encoded[path]) for path, key in keys.items()}
            return Snapshot(self._database, snapshot_id, graph_number, listing, outlines)

        self._kept[snapshot_id] = snapshot = await asyncio.to_thread(build)
        while (
            len(self._kept) > 1 and sum(len(each.symbols) for each in self._kept.values()) > SYMBOLS_IN_MEMORY
        ):
            self._kept.popitem(last=False)
        return snapshot

    def forget(self, snapshot_ids: Collection[str]) -> None:
        for snapshot_id in snapshot_ids:
            self._kept.pop(snapshot_id, None)

    @property
    def ids(self) -> list[str]:
        return list(self._kept)


def decode_source(stored: bytes) -> str:
    return zlib.decompress(stored).decode()


def read_blobs(
    connection: Connection, column: Column[bytes], graph_number: int, keys: Mapping[str, int]
) -> dict[str, bytes]:
    """One column of `code_files` or `code_links`, by path."""
    table = column.table
    wanted = select(table.c.key, column).where(
        table.c.graph_number == graph_number, one_of(table.c.key, keys.values())
    )
    found: dict[int, bytes] = dict(connection.execute(wanted).all()) if keys else {}
    if len(found) < len(set(keys.values())):
        raise gone()
    return {path: found[key] for path, key in keys.items()}


def gone() -> TeamloreError:
    return TeamloreError("ETAG_MISMATCH", "the code graph changed meanwhile; try again")


def _read_listing(connection: Connection, snapshot_id: str) -> tuple[int, Listing]:
    row = connection.execute(select(code_snapshots).where(code_snapshots.c.id == snapshot_id)).first()
    if not (row and row.listing):
        raise gone()
    return row.graph_number, decode_listing(row.listing)
