"""Stores findings as atoms."""

from collections.abc import Sequence

from teamlore import ids
from teamlore.services.ingest.cleaning import Cleaner
from teamlore.services.ingest.distilling.atoms.building import build_atom
from teamlore.services.ingest.distilling.atoms.checking import Sources
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import Conversation, Finding
from teamlore.v1.distilled_pb2 import StoreDistilledRequest


async def keep_atoms(means: Means, conversation: Conversation, found: Sequence[Sequence[Finding]]) -> int:
    """`found` has all the findings of each task, in order. Returns how many were refused."""
    request = StoreDistilledRequest(principal=conversation.owner)
    cleaner = Cleaner(conversation.owner.memberships[0].team)
    for task, findings in zip(conversation.tasks, found, strict=True):
        sources = Sources(task)
        for place, finding in enumerate(filter(None, map(sources.checked, findings))):
            atom = build_atom(finding, sources.turns)
            cleaner.clean(atom)
            atom.source_key = ids.fingerprint("atom", task.id, str(place))
            request.assets.append(atom)
    if request.assets:
        await means.peers.distilled.StoreDistilled(request)
    return sum(map(len, found)) - len(request.assets)
