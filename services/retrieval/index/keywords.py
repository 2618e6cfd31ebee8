"""BM25 over ready-made terms, on tantivy."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import FieldType, Occur, Query

from teamlore.clock import LATEST
from teamlore.services.retrieval.index.base import Groups, Vectors

_WRITER_HEAP = 32_000_000
_ROWS_A_GATE = 200  # looking a gate up takes about as long as listing this many rows
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("terms", stored=True, tokenizer_name="whitespace", index_option="freq")
    .add_integer_field("row", stored=True, indexed=True, fast=True)
    .add_integer_field("gate", indexed=True)
    .add_integer_field("said_at", fast=True)
    .build()
)

Document = tuple[int, int, int, str]  # a row's id, gate, time and terms


class KeywordStore:
    """For one writer at a time. Queries use the searcher that the last change returned."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._index = tantivy.Index(_SCHEMA, str(folder))
        self._index.config_reader("manual")
        self._writer: tantivy.IndexWriter | None = None

    def rewind(self, next_row: int) -> tantivy.Searcher:
        """Forgets the rows from this id on, which a crash left ahead of the saved table."""
        ahead = Query.range_query(_SCHEMA, "row", FieldType.Integer, next_row, None)
        searcher = self._index.searcher()
        return self.change(ahead, ()) if searcher.search(ahead, 1, count=False).hits else searcher

    def replace(self, old_rows: list[int], documents: Iterable[Document]) -> tantivy.Searcher:
        return self.change(Query.term_set_query(_SCHEMA, "row", old_rows) if old_rows else None, documents)

    def change(self, delete: Query | None, documents: Iterable[Document]) -> tantivy.Searcher:
        writer = self._writer = self._writer or self._index.writer(_WRITER_HEAP, num_threads=1)
        try:
            if delete is not None:
                writer.delete_documents_by_query(delete)
            for row, gate, said_at, terms in documents:
                document = tantivy.Document()
                document.add_text("terms", terms)
                document.add_integer("row", row)
                document.add_integer("gate", gate)
                document.add_integer("said_at", said_at)
                writer.add_document(document)
            writer.commit()
        except BaseException:
            self.rest()  # or the next commit would carry half of this change
            raise
        self._index.reload()
        return self._index.searcher()

    def rest(self) -> None:
        """Gives back the writer's threads and heap until the next change."""
        writer, self._writer = self._writer, None
        if writer:
            writer.wait_merging_threads()


def check_segments(folder: Path) -> None:
    """tantivy ends each file with a checksum but never reads it, and panics on damage during a search."""
    for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
        for file in folder.glob(f"{segment['segment_id'].replace('-', '')}.*"):
            data = memoryview(file.read_bytes())
            # The content, a JSON footer, the footer's length, a magic number.
            footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
            if zlib.crc32(data[:footer]) != json.loads(bytes(data[footer:-8]))["crc"]:
                raise ValueError(f"{file} is damaged")


def stored_terms(searcher: tantivy.Searcher, first: int, last: int) -> dict[int, str]:
    """The terms of the rows in a range of ids."""
    these = Query.range_query(_SCHEMA, "row", FieldType.Integer, first, last, use_inverted_index=True)
    hits = searcher.search(these, max(1, min(searcher.num_docs, last - first + 1)), count=False).hits
    # In the order that they are stored, so that each compressed block is read once.
    addresses = sorted((address for _, address in hits), key=lambda at: (at.segment_ord, at.doc))
    return {document["row"][0]: document["terms"][0] for document in map(searcher.doc, addresses)}


def conditions(
    open_gates: NDArray[np.bool_], open_rows: int, closed_rows: int, as_of: int
) -> list[tuple[Occur, Query]]:
    """The clauses that hold a query to a filter. They add nothing to a score."""
    clauses = []
    if closed_rows:
        # Each query lists the rows behind the gates that it names, so it names the cheaper side.
        opened, closed = np.flatnonzero(open_gates), np.flatnonzero(~open_gates)
        is_mostly_open = closed_rows + _ROWS_A_GATE * len(closed) < open_rows + _ROWS_A_GATE * len(opened)
        occur, gates = (Occur.MustNot, closed) if is_mostly_open else (Occur.Must, opened)
        clauses.append((occur, Query.term_set_query(_SCHEMA, "gate", gates.tolist())))
    if as_of != LATEST:
        clauses.append(
            (Occur.Must, Query.range_query(_SCHEMA, "said_at", FieldType.Integer, None, as_of - 1))
        )
    return [(occur, Query.const_score_query(clause, 0)) for occur, clause in clauses]


def holding_one_of(groups: Groups) -> tuple[Occur, Query]:
    """A clause like those of `conditions`."""
    each_whole = [
        Query.boolean_query(
            [(Occur.Must, Query.term_query(_SCHEMA, "terms", term, "basic")) for term in group]
        )
        for group in groups
    ]
    any_group = Query.boolean_query([(Occur.Should, whole) for whole in each_whole])
    return Occur.Must, Query.const_score_query(any_group, 0)


def best_rows(
    searcher: tantivy.Searcher,
    weights: Mapping[str, float],
    required: Sequence[tuple[Occur, Query]],
    limit: int,
) -> tuple[NDArray[np.int64], Vectors]:
    """The ids and scores of the best rows."""
    clauses = []
    for term, weight in weights.items():
        clause = Query.term_query(_SCHEMA, "terms", term, "freq")
        clauses.append((Occur.Should, clause if weight == 1 else Query.boost_query(clause, weight)))
    query = Query.boolean_query(clauses)
    if required:
        query = Query.boolean_query([(Occur.Must, query), *required])
    hits = searcher.search(query, limit, count=False).hits
    ids = searcher.fast_field_values("row", [address for _, address in hits])
    return np.array(ids, np.int64), np.array([score for score, _ in hits], np.float32)
