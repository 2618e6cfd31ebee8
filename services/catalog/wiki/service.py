"""The Wiki service."""

from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.catalog.changing import Changes


class WikiService(Service):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    async def get_page_links(self, request: object, call: Call) -> None:
        raise NotImplementedError

    get_page = list_pages = promote_to_page = get_page_links
    list_page_files = move_page_files = remove_page_files = get_page_links
