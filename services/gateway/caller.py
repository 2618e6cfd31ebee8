"""How a door of the gateway calls the mesh for its caller."""

from typing import Any

import grpc

from teamlore.rpc.deadlines import timeout_for
from teamlore.rpc.metadata import Metadata
from teamlore.rpc.methods import Method
from teamlore.rpc.peers import Peer, traced
from teamlore.rpc.stubs import async_channel


def channel_as(mesh: Peer, credentials: Metadata) -> grpc.aio.Channel:
    """For typed stubs. Each call is checked, limited and audited as if the caller had made it."""

    async def invoke(method: Method, request: Any, *, timeout: float | None = None) -> Any:
        return await mesh.call(method, request, traced(credentials), timeout_for(method, timeout))

    return async_channel(invoke)
