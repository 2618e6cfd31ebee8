"""The insight service."""

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling.means import Means
from teamlore.v1 import insight_pb2 as pb


class InsightService(Service):
    def __init__(self, means: Means) -> None:
        self._means = means

    async def get_insights(self, request: pb.GetInsightsRequest, call: Call) -> pb.Insights:
        return pb.Insights()
