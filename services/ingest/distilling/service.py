"""The distill service."""

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.summaries.following import Summaries
from teamlore.settings import Settings
from teamlore.v1 import distill_pb2 as pb


class DistillService(Service):
    def __init__(self, means: Means, summaries: Summaries, settings: Settings) -> None:
        self._means, self._summaries = means, summaries

    async def get_distill_status(self, request: pb.GetDistillStatusRequest, call: Call) -> pb.DistillStatus:
        return pb.DistillStatus()
