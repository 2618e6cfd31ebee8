"""Procedures that worked, as candidate Skills."""

from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import Conversation


async def propose_skills(means: Means, conversation: Conversation) -> None:
    pass
