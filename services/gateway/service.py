"""The gateway's own methods."""

import asyncio
from importlib.metadata import version
from typing import Any

from teamlore.access import is_operator
from teamlore.errors import TeamloreError
from teamlore.rpc.call import Call
from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.services.gateway.proxy.upstream import describe_upstreams
from teamlore.services.gateway.tools.service import ToolService
from teamlore.settings import Settings
from teamlore.v1 import gateway_pb2_grpc as stubs
from teamlore.v1.gateway_pb2 import DescribeRequest, GetStatusRequest, Part, Status
from teamlore.v1.retrieval_pb2 import GetIndexStatusRequest

INDEX_TIMEOUT = 3.0
DESCRIBE_TIMEOUT = 6.0  # auth may wait its turn to fetch the provider's keys


class GatewayService(Service):
    def __init__(self, peers: Peers, settings: Settings) -> None:
        self._peers, self._settings = peers, settings
        self.parts = [ToolService(peers)]
        self._describers = [
            stubs.AuthDescriptionServiceStub(peers.channel).Describe,
            stubs.GraphDescriptionServiceStub(peers.channel).Describe,
            stubs.IngestDescriptionServiceStub(peers.channel).Describe,
            stubs.RetrievalDescriptionServiceStub(peers.channel).Describe,
        ]

    async def get_status(self, request: GetStatusRequest, call: Call) -> Status:
        status = Status(
            version=version("teamlore"), caller=call.principal, services=await self._peers.readiness()
        )
        try:
            index = await self._peers.retrieval.GetIndexStatus(
                GetIndexStatusRequest(), metadata=call.as_caller, timeout=INDEX_TIMEOUT
            )
            status.index.CopyFrom(index)
        except TeamloreError as error:
            status.index_problem = error.message
        if request.parts and is_operator(call.principal):
            for parts in await asyncio.gather(
                *map(_parts_from, self._describers), describe_upstreams(self._settings)
            ):
                status.parts.extend(parts)
        return status


async def _parts_from(describe: Any) -> list[Part]:
    try:
        return list((await describe(DescribeRequest(), timeout=DESCRIBE_TIMEOUT)).parts)
    except TeamloreError:
        return []  # `services` says that it is down
