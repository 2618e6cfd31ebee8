"""Stores findings as atoms."""

from collections.abc import Sequence

from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import Conversation, Finding


async def keep_atoms(means: Means, conversation: Conversation, found: Sequence[Sequence[Finding]]) -> int:
    """`found` has all the findings of each task, in order. Returns how many were refused."""
    return 0
