"""The handlers of WikiService."""

from teamlore.access import only_membership
from teamlore.handlers import reads, writes
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.changing import Changes
from teamlore.services.catalog.wiki import promoting, reading, syncing
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.catalog_pb2 import Draft, StoreAssetsRequest
from teamlore.v1.wiki_pb2 import PromoteToPageRequest


class WikiService(Service):
    def __init__(self, changes: Changes) -> None:
        self.database = changes.database
        self._changes = changes

    get_page = reads(reading.get_page)
    list_pages = reads(reading.list_pages)
    list_page_files = reads(syncing.list_files)
    move_page_files = writes(syncing.move_files)
    remove_page_files = writes(syncing.remove_files)

    async def promote_to_page(self, request: PromoteToPageRequest, call: Call) -> Asset:
        team = only_membership(call.principal).team
        page = await self.database.read(promoting.drafted, call.principal, request)
        page = await self._changes.clean(team, page)
        readers = Readers.of(await self._changes.resolve(call.principal, team.id, request.access))
        storing = StoreAssetsRequest(principal=call.principal, drafts=[Draft(asset=page)])
        return await self.database.write(promoting.promote, storing, team, readers)
