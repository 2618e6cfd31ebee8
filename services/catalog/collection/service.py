"""The handlers of CollectionService."""

from teamlore.access import only_membership
from teamlore.errors import invalid
from teamlore.handlers import reads, writes
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.changing import Changes
from teamlore.services.catalog.collection import creating, filtering, importing
from teamlore.v1 import collection_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset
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

    async def import_skill(self, request: pb.ImportSkillRequest, call: Call) -> pb.ImportSkillResponse:
        if request.keep_resources and request.resources:
            raise invalid("give resources or keep_resources, not both")
        team = only_membership(call.principal).team
        given = creating.drafted(
            pb.CreateAssetRequest(
                kind=KIND_SKILL, text=request.text, resources=request.resources, scope=request.scope
            )
        )
        marked = _marks_in(given)
        asset = await self._changes.clean(team, given)
        readers = Readers.of(await self._changes.resolve(call.principal, team.id, request.access))
        storing = StoreAssetsRequest(
            principal=call.principal, drafts=[Draft(asset=asset)], access=request.access
        )
        reply = await self.database.write(
            importing.import_skill, storing, team, readers, request.keep_resources
        )
        reply.redactions = _marks_in(asset) - marked
        return reply

    query_assets = reads(filtering.query_assets)
    delete_assets = writes(filtering.delete_assets)


def _marks_in(asset: Asset) -> int:
    return asset.SerializeToString().count(b"[REDACTED:")
