"""The user of this machine, as the caller of the MCP server."""

import asyncio
from typing import Any

from teamlore.cli.session import Session
from teamlore.client import AsyncClient
from teamlore.client.working_place import situate
from teamlore.rpc.methods import Method
from teamlore.rpc.stubs import async_channel
from teamlore.services.gateway.tools.mcp_server import serve_stdio
from teamlore.v1.retrieval_pb2 import Situation


def serve(session: Session) -> None:
    asyncio.run(serve_stdio(_LocalCaller(session)))


class _LocalCaller:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.channel = async_channel(self._invoke)

    async def situate(self, arguments: dict[str, Any]) -> Situation:
        """At each call, since the branch can change."""
        return await asyncio.to_thread(situate, arguments)

    async def _invoke(self, method: Method, request: Any) -> Any:
        """Finds the server anew each time: it may have started, or moved, since the last."""
        acting = self._session
        async with _Client(team=acting.team, agent=acting.agent, task=acting.task) as client:
            return await client.call(method, request)


class _Client(AsyncClient):
    async def call(self, method: Method, request: Any) -> Any:
        return await self._invoke(method, request)
