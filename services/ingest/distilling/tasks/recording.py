"""Keeps what is needed to relate tasks and to report where they got stuck."""

from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import Conversation


async def record_tasks(means: Means, conversation: Conversation) -> None:
    pass
