"""Builds one snapshot from the one before it and the files that changed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from teamlore import ids
from teamlore.code_files import (
    check_size,
    digest_of,
    is_lock,
    is_plain_path,
    language_of,
    note_encoding,
    note_problem,
    require_source,
    why_unusable,
)
from teamlore.db.database import Database
from teamlore.db.tables.graph import code_files, code_links
from teamlore.errors import invalid
from teamlore.services.graph import analysis, reading
from teamlore.services.graph.attempts import Attempt
from teamlore.services.graph.model import EDGE_LAYOUT, Links
from teamlore.services.graph.snapshot import Entry, Listing, Snapshot, decode_source, read_blobs
from teamlore.v1.code_pb2 import CodeCounts
from teamlore.v1.graph_pb2 import CodeFile, CodeSync
from teamlore.worker import Worker

BATCH_BYTES = 1_000_000


class Leftovers(NamedTuple):
    """What building a snapshot leaves in memory. It saves the next one time, and changes no result."""

    linked: analysis.Previous
    secret_digests: Mapping[str, bytes]  # of files that held secrets, as they were sent. Never stored


class Built(NamedTuple):
    listing: Listing
    edges: bytes
    leftovers: Leftovers


class Building:
    """`previous` is a listing of the same recipe, and `leftovers` are its own.

    `base` is the one that the files to come differ from.
    """

    def __init__(
        self,
        database: Database,
        worker: Worker,
        attempt: Attempt,
        redacting: reading.Redacting,
        previous: Listing,
        leftovers: Leftovers | None,
        base: Listing,
    ) -> None:
        self.report = CodeSync()
        self._database, self._worker, self._attempt = database, worker, attempt
        self._redacting = redacting
        self._previous, self._leftovers = previous, leftovers
        self._secret_digests: dict[str, bytes] = {}
        self._listing = dict(base)
        self._waiting: dict[str, bytes] = {}
        self._waiting_bytes = 0

    async def take(self, files: Iterable[CodeFile]) -> None:
        for file in files:
            path, content = _checked_path(file.path), file.content
            self._listing.pop(path, None)
            self._waiting.pop(path, None)
            self._secret_digests.pop(path, None)
            if file.deleted:
                continue
            if cause := why_unusable(path, len(content), content):
                note_problem(self.report, path, cause)
                continue
            note_encoding(self.report, path, content)
            digest = digest_of(content)
            if self._leftovers and self._leftovers.secret_digests.get(path) == digest:
                self._listing[path], self._secret_digests[path] = self._previous[path], digest
                continue
            entry = Entry(digest, ids.derived_number(self._attempt.recipe, path, digest), len(content))
            self._listing[path] = entry
            if not self._is_known(path):
                self._waiting[path] = content
                self._waiting_bytes += len(content)
            if self._waiting_bytes >= BATCH_BYTES:
                await self._read_waiting()
        check_size(len(self._listing))

    async def finish_files(self) -> bool:
        """Whether anything differs from the previous listing."""
        await self._read_waiting()
        require_source(self._listing, self.report)
        self.report.changed = sum(not self._is_known(path) for path in self._listing)
        self.report.removed = len(self._previous.keys() - self._listing.keys())
        return bool(self.report.changed or self.report.removed)

    async def link(self) -> Built:
        listing = dict(sorted(self._listing.items()))
        facts, manifests, previous = await self._database.read(self._read_inputs, listing)
        changed = await self._worker.run(reading.changed_links, facts, manifests, previous)
        keys = {path: ids.derived_number(links.edges, links.consulted) for path, links in changed.items()}
        rows = [
            {"key": keys[path], "edges": links.edges, "consulted": links.consulted}
            for path, links in changed.items()
        ]
        for batch in _in_batches(rows):
            await self._database.write(self._attempt.add, code_links, batch)
        for path in facts:
            entry = listing[path]
            links_key = keys[path] if path in keys else self._previous[path].links_key
            listing[path] = Entry(entry.digest, entry.file_key, entry.size, links_key)
        links = _only(listing, {**previous.links, **changed} if previous else changed)
        leftovers = Leftovers(analysis.Previous(facts, manifests, links), self._secret_digests)
        return Built(listing, b"".join(links[path].edges for path in facts), leftovers)

    def _is_known(self, path: str) -> bool:
        return path in self._previous and self._previous[path].file_key == self._listing[path].file_key

    async def _read_waiting(self) -> None:
        files, self._waiting, self._waiting_bytes = list(self._waiting.items()), {}, 0
        if not files:
            return
        check_size(len(self._listing), sum(entry.size for entry in self._listing.values()))
        read = await self._worker.run(reading.read_files, files, self._redacting)
        for (path, content), each in zip(files, read, strict=True):
            if each.redactions:  # a hash of what was sent would confirm a guess at the secret
                key = ids.derived_number(self._attempt.recipe, path, each.source)
                self._secret_digests[path] = self._listing[path].digest
                self._listing[path] = Entry(b"", key, len(content))
                self.report.redactions += 0 if self._is_known(path) else each.redactions
        rows = [
            {
                "key": self._listing[path].file_key,
                "outline": each.outline,
                "facts": each.facts,
                "source": each.source,
            }
            for (path, _), each in zip(files, read, strict=True)
        ]
        await self._database.write(self._attempt.add, code_files, rows)

    def _read_inputs(
        self, connection: Connection, listing: Listing
    ) -> tuple[dict[str, bytes], dict[str, str], analysis.Previous | None]:
        number, before = self._attempt.graph_number, self._previous

        def read(entries: Listing) -> tuple[dict[str, bytes], dict[str, str]]:
            sources = {path: entry.file_key for path, entry in entries.items() if language_of(path)}
            others = {
                path: entry.file_key
                for path, entry in entries.items()
                if path not in sources and not is_lock(path)
            }
            manifests = read_blobs(connection, code_files.c.source, number, others)
            facts = read_blobs(connection, code_files.c.facts, number, sources)
            return facts, {path: decode_source(source) for path, source in manifests.items()}

        def read_previous() -> analysis.Previous:
            facts, manifests = read(before)
            keys = {path: before[path].links_key for path in facts}
            edges = read_blobs(connection, code_links.c.edges, number, keys)
            consulted = read_blobs(connection, code_links.c.consulted, number, keys)
            links = {path: Links(edges[path], consulted[path]) for path in keys}
            return analysis.Previous(facts, manifests, links)

        old = self._leftovers.linked if self._leftovers else read_previous()
        facts, manifests = read({path: each for path, each in listing.items() if not self._is_known(path)})
        return (
            _only(listing, {**old.facts, **facts}),
            _only(listing, {**old.manifests, **manifests}),
            old if before else None,
        )


def counts_of(snapshot: Snapshot, edges: bytes) -> CodeCounts:
    outlines = snapshot.outlines.values()
    return CodeCounts(
        files=len(outlines),
        symbols=len(snapshot.symbols) - len(outlines),
        edges=len(edges) // EDGE_LAYOUT.size,
        files_with_errors=sum(outline.has_errors for outline in outlines),
        languages=Counter(outline.language for outline in outlines),
    )


def _only(listing: Listing, by_path: Mapping[str, Any]) -> dict[str, Any]:
    return {path: by_path[path] for path in listing if path in by_path}


def _in_batches(rows: Sequence[dict[str, Any]], size: int = 500) -> Iterator[Sequence[dict[str, Any]]]:
    """So that other writes get their turn."""
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _checked_path(path: str) -> str:
    if not is_plain_path(path):
        raise invalid(f"{path[:100]!r} is not a path from the repository's root, such as src/cart.py")
    return path
