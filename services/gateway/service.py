"""The gateway's own methods."""

from contextlib import suppress
from importlib.metadata import version

from teamlore.errors import TeamloreError
from teamlore.rpc.call import Call
from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.v1.gateway_pb2 import GetStatusRequest, Status
from teamlore.v1.retrieval_pb2 import GetIndexStatusRequest

INDEX_TIMEOUT = 3.0


class GatewayService(Service):
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def get_status(self, request: GetStatusRequest, call: Call) -> Status:
        status = Status(
            version=version("teamlore"), caller=call.principal, services=await self._peers.readiness()
        )
        with suppress(TeamloreError):  # `index` stays unset, which says so
            index = await self._peers.retrieval.GetIndexStatus(
                GetIndexStatusRequest(), metadata=call.as_caller, timeout=INDEX_TIMEOUT
            )
            status.index.CopyFrom(index)
        return status
