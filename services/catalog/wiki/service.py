"""The Wiki service."""

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.changing import Changes
from teamlore.v1 import wiki_pb2 as pb


class WikiService(Service):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    async def get_page_links(self, request: pb.GetPageLinksRequest, call: Call) -> pb.PageLinks:
        return pb.PageLinks()
