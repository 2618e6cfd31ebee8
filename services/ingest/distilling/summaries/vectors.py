"""The vectors that retrieval has computed for search, so that no atom is embedded twice."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, exists, select

from teamlore.db.assets import IS_NEWEST, VERSIONS
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.retrieval import vectors
from teamlore.errors import TeamloreError
from teamlore.rpc.peers import Peers
from teamlore.v1.asset_pb2 import STATE_ACTIVE
from teamlore.v1.embedding_pb2 import MODEL_STATE_LOADING, MODEL_STATE_READY, EmbedRequest, GetModelRequest
from teamlore.vectors import STORED_TYPE, cosine_of_strangers


class Model(NamedTuple):
    is_expected: bool  # whether vectors will come
    identity: str = ""
    dimensions: int = 0
    chances: Sequence[float] = (0, 0)  # for spaced and unspaced scripts

    @property
    def is_late(self) -> bool:
        return self.is_expected and not self.identity


async def current_model(peers: Peers) -> Model:
    try:
        model = await peers.embedding.GetModel(GetModelRequest())
        if model.state != MODEL_STATE_READY:
            return Model(is_expected=model.state == MODEL_STATE_LOADING)
        embed = partial(_embed, peers)
        chances = [await cosine_of_strangers(model.identity, unspaced, embed) for unspaced in (False, True)]
    except TeamloreError:
        return Model(is_expected=True)
    return Model(True, model.identity, model.dimensions, chances)


def read_vectors(
    connection: Connection, model: Model, version_ids: Collection[int]
) -> dict[int, NDArray[np.float32]]:
    """An atom's first passage is all of it, or its start."""
    query = select(vectors.c.version_id, vectors.c.data).where(one_of(vectors.c.version_id, version_ids))
    return {
        version_id: np.frombuffer(data, STORED_TYPE, model.dimensions).astype(np.float32)
        for version_id, data in connection.execute(query.where(_is_computed(model)))
        if data
    }


def awaited(connection: Connection, model: Model, numbers: Collection[int]) -> set[int]:
    """Those of these atoms whose vectors are yet to come."""
    has_vector = exists().where(vectors.c.version_id == versions.c.id, _is_computed(model))
    query = VERSIONS.with_only_columns(assets.c.number).where(
        one_of(assets.c.number, numbers), assets.c.state == STATE_ACTIVE, IS_NEWEST, ~has_vector
    )
    return set(connection.scalars(query)) if model.is_expected else set()


def _is_computed(model: Model) -> ColumnElement[bool]:
    return vectors.c.model.startswith(f"{model.identity}/", autoescape=True) & vectors.c.data.is_not(None)


async def _embed(peers: Peers, texts: Sequence[str]) -> NDArray[np.float32]:
    reply = await peers.embedding.Embed(EmbedRequest(texts=texts))
    return np.frombuffer(reply.vectors, "<f4").reshape(len(texts), -1)
