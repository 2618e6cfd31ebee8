"""What the steps of distilling work with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teamlore.db.database import Database
from teamlore.errors import TeamloreError
from teamlore.rpc.peers import Peers
from teamlore.v1.embedding_pb2 import MODEL_STATE_MISSING, EmbedRequest, GetModelRequest


@dataclass(frozen=True)
class Means:
    database: Database
    peers: Peers

    async def embed(self, texts: Sequence[str]) -> tuple[str, NDArray[np.float32]] | None:
        """The model's identity and a unit vector for each text, or None if there is no model."""
        try:
            reply = await self.peers.embedding.Embed(EmbedRequest(texts=texts, bulk=True))
        except TeamloreError:
            if (await self.peers.embedding.GetModel(GetModelRequest())).state == MODEL_STATE_MISSING:
                return None
            raise
        return reply.model, np.frombuffer(reply.vectors, "<f4").reshape(len(texts), -1 if texts else 0)
