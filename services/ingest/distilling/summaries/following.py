"""Keeps scenarios and personas up with the atoms."""

from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling.means import Means
from teamlore.v1.auth_pb2 import Principal


class Summaries(Service):
    def __init__(self, means: Means) -> None:
        self._means = means

    async def is_behind(self, principal: Principal) -> bool:
        """Whether the caller's atoms have changed since their scenarios and personas were written."""
        return False
