"""The distilled service."""

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.changing import Changes
from teamlore.v1 import distilled_pb2 as pb


class DistilledService(Service):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    async def store_distilled(
        self, request: pb.StoreDistilledRequest, call: Call
    ) -> pb.StoreDistilledResponse:
        return pb.StoreDistilledResponse()
