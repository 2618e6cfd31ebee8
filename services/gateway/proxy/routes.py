from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import BaseRoute

from teamlore.rpc.peers import Peer
from teamlore.settings import Settings


@asynccontextmanager
async def proxy_routes(mesh: Peer, settings: Settings) -> AsyncIterator[list[BaseRoute]]:
    yield []
