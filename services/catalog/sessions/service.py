from google.protobuf.empty_pb2 import Empty

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.changing import Changes
from teamlore.v1 import session_pb2 as pb


class SessionService(Service):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    async def prepare_turn(self, request: pb.PrepareTurnRequest, call: Call) -> pb.PrepareTurnResponse:
        return pb.PrepareTurnResponse(mode=pb.MODE_ON, captured=True, instance=call.principal.instance)

    async def update_session(self, request: pb.UpdateSessionRequest, call: Call) -> Empty:
        return Empty()
