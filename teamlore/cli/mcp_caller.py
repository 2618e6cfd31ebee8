"""The user of this machine, as the caller of the MCP server."""

import asyncio
from functools import partial
from typing import Any

import grpc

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

    def channel(self, team: str = "") -> grpc.aio.Channel:
        return async_channel(partial(self._invoke, self._session.team or team))

    async def situate(self, arguments: dict[str, Any]) -> Situation:
        """At each call, since the branch can change."""
        return await asyncio.to_thread(situate, arguments)

    async def _invoke(self, team: str, method: Method, request: Any) -> Any:
        """Finds the server anew each time: it may have started, or moved, since the last."""
        async with _Client(team=team, agent=self._session.agent, task=self._session.task) as client:
            return await client.call(method, request)


class _Client(AsyncClient):
    async def call(self, method: Method, request: Any) -> Any:
        return await self._invoke(method, request)
