"""Vectors in SQL, so that each is computed once for all of a graph's branches, syncs and replicas."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, select

from teamlore.db.dialects import one_of, upsert
from teamlore.db.tables.code_vectors import code_vector_uses, code_vectors
from teamlore.db.tables.graph import code_snapshots
from teamlore.services.graph.owning import lock_graph
from teamlore.services.graph.snapshot import gone

_DIGEST = np.dtype("<i8")


class StoredVectors(NamedTuple):
    graph_number: int
    snapshot_id: str
    model: str

    def claim(self, connection: Connection, digests: Collection[int]) -> None:
        """Says which texts the snapshot has, and clears the vectors that no snapshot has any more.

        Clearing waits until now, so that vectors last from a snapshot to the one that replaced it.
        """
        self._lock(connection)
        row = {"snapshot_id": self.snapshot_id, "digests": np.fromiter(digests, _DIGEST).tobytes()}
        connection.execute(upsert(connection, code_vector_uses).on_conflict_do_nothing(), row)
        uses = select(code_vector_uses.c.digests).join(code_snapshots)
        used = b"".join(connection.scalars(uses.where(code_snapshots.c.graph_number == self.graph_number)))
        its = code_vectors.c.graph_number == self.graph_number
        stored = set(connection.scalars(select(code_vectors.c.digest).where(its)))
        unused = stored.difference(np.frombuffer(used, _DIGEST).tolist())
        is_useless = one_of(code_vectors.c.digest, unused) | (code_vectors.c.model != self.model)
        connection.execute(delete(code_vectors).where(its, is_useless))

    def read(self, connection: Connection, digests: Collection[int]) -> dict[int, bytes]:
        these = select(code_vectors.c.digest, code_vectors.c.vector).where(
            code_vectors.c.graph_number == self.graph_number,
            code_vectors.c.model == self.model,
            one_of(code_vectors.c.digest, digests),
        )
        return dict(connection.execute(these).all())

    def write(self, connection: Connection, vectors: Mapping[int, bytes]) -> None:
        self._lock(connection)
        rows = [
            {"graph_number": self.graph_number, "model": self.model, "digest": digest, "vector": vector}
            for digest, vector in vectors.items()
        ]
        connection.execute(upsert(connection, code_vectors).on_conflict_do_nothing(), rows)

    def _lock(self, connection: Connection) -> None:
        """Against a purge, a sweep and other replicas."""
        lock_graph(connection, self.graph_number)
        if not connection.scalar(select(code_snapshots.c.id).where(code_snapshots.c.id == self.snapshot_id)):
            raise gone()
