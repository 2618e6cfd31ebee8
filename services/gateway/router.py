"""Sends each public call to the service that owns it. That service checks the key."""

from typing import Any

from teamlore.rpc.metadata import Metadata, credentials_in
from teamlore.rpc.methods import Method
from teamlore.rpc.observe import observe
from teamlore.rpc.peers import Peers


class Router:
    """The whole mesh as one Peer."""

    def __init__(self, peers: Peers, *, is_alone: bool) -> None:
        self._peers = peers
        # Keywords serve without embedding, and an outage of graph must not close every gateway of a mesh.
        self._dispensable = {"embedding", "graph"} if is_alone else {"embedding"}

    async def call(self, method: Method, request: Any, metadata: Metadata, timeout: float | None) -> Any:
        if method.service == "gateway":  # its dispatcher observes it
            return await self._peers.by_name["gateway"].call(method, request, metadata, timeout)
        with observe("gateway", method, metadata):
            return await self._peers.forward(method, request, credentials_in(metadata), timeout)

    async def is_ready(self) -> bool:
        """Whether memory can be stored and searched."""
        readiness = await self._peers.readiness()
        return all(is_ready for name, is_ready in readiness.items() if name not in self._dispensable)
