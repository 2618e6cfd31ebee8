"""The distilled service."""

from teamlore.access import only_membership
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.changing import Changes
from teamlore.services.catalog.distilled.storing import store_distilled
from teamlore.v1 import distilled_pb2 as pb
from teamlore.v1.asset_pb2 import Access


class DistilledService(Service):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    async def store_distilled(
        self, request: pb.StoreDistilledRequest, call: Call
    ) -> pb.StoreDistilledResponse:
        # Asked again, since the team may have begun to require review while this was being distilled.
        team_id = only_membership(request.principal).team.id
        team = (await self._changes.resolve(request.principal, team_id, Access())).team
        return await self._changes.database.write(store_distilled, request, team)
