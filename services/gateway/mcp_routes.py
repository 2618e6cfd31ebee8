from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import BaseRoute

from teamlore.rpc.peers import Peer


@asynccontextmanager
async def mcp_routes(mesh: Peer) -> AsyncIterator[list[BaseRoute]]:
    yield []
