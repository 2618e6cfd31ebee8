"""Tells the gateway whether the distilling model can be used."""

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling.llm.asking import endpoint_of
from teamlore.settings import Settings
from teamlore.v1.gateway_pb2 import DescribeRequest, Description


class Describer(Service):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def describe(self, request: DescribeRequest, call: Call) -> Description:
        endpoint = endpoint_of(self._settings)
        try:
            part = await endpoint.describe()
        finally:
            await endpoint.close()
        part.detail = (
            f"{self._settings.distill_model} at {part.detail}" if endpoint.is_set else "none, so rules distil"
        )
        return Description(parts=[part])
