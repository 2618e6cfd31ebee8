"""The handlers of CollectionService."""

from teamlore.access import only_membership
from teamlore.handlers import reads, writes
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.changing import Changes
from teamlore.services.catalog.collection import creating, filtering
from teamlore.v1 import collection_pb2 as pb
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.catalog_pb2 import Draft, StoreAssetsRequest


class CollectionService(Service):
    def __init__(self, changes: Changes) -> None:
        self.database = changes.database
        self._changes = changes

    async def create_asset(self, request: pb.CreateAssetRequest, call: Call) -> Asset:
        team = only_membership(call.principal).team
        asset = await self._changes.clean(team, creating.drafted(request))
        readers = Readers.of(await self._changes.resolve(call.principal, team.id, request.access))
        storing = StoreAssetsRequest(principal=call.principal, drafts=[Draft(asset=asset)])
        return await self.database.write(creating.create, storing, team, readers)

    query_assets = reads(filtering.query_assets)
    delete_assets = writes(filtering.delete_assets)
