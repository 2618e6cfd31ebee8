"""The handlers of ShortTermService."""

from teamlore.db.database import Database
from teamlore.handlers import reads
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.ingest.short_term import adding, handing_over, reading, resuming
from teamlore.v1 import short_term_pb2 as pb


class ShortTermService(Service):
    def __init__(self, database: Database) -> None:
        self.database = database

    async def add_steps(self, request: pb.AddStepsRequest, call: Call) -> pb.AddStepsResponse:
        return await adding.add_steps(self.database, call.principal, request)

    async def get_canvas(self, request: pb.GetCanvasRequest, call: Call) -> pb.Canvas:
        return await resuming.get_canvas(self.database, call.principal, request.workspace)

    async def read_node(self, request: pb.ReadNodeRequest, call: Call) -> pb.ReadNodeResponse:
        return await reading.read_node(self.database, call.principal, request)

    list_steps = reads(reading.list_steps)

    async def resume_task(self, request: pb.ResumeTaskRequest, call: Call) -> pb.Progress:
        return await resuming.resume(self.database, call.principal, request.workspace)

    async def hand_over_task(self, request: pb.HandOverTaskRequest, call: Call) -> pb.HandOverTaskResponse:
        return await handing_over.hand_over(self.database, call.principal, request)
