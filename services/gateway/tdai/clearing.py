"""chat-memory/clear: erases what the caller stored under one team and agent."""

from typing import Annotated

from msgspec import Meta

from teamlore.errors import not_found
from teamlore.names import fold
from teamlore.services.gateway.tdai import store
from teamlore.services.gateway.tdai.conversations import MESSAGES
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_PERSONA, KIND_SCENARIO, KIND_TURN, AssetFilter

PREFIX = "chat_memory-"
MOST_DASHES = 16
_LAYERS = {
    "l0_deleted": [KIND_TURN],
    "l1_deleted": [KIND_ATOM],
    "profile_deleted": [KIND_SCENARIO, KIND_PERSONA],
}


class Clear(Ids, kw_only=True):
    memory_ids: Annotated[list[str], Meta(min_length=1, max_length=100)]


def memory_id(team: str, agent: str) -> str:
    return f"{PREFIX}{team}-{agent}"


async def clear(caller: Caller, body: Clear) -> Data:
    """One id that is refused stops them all, before anything is erased."""
    holders = {each: await _holders(caller, each) for each in body.memory_ids}
    items = [
        {"memory_id": each, "cleared": True, **await _clear(callers)} for each, callers in holders.items()
    ]
    return {"items": items, "all_cleared": True, **await store.finish_erasure(caller)}


async def _holders(caller: Caller, memory: str) -> list[Caller]:
    """Both ids may hold dashes, so unless the team is one of the caller's, each reading counts."""
    words = memory.removeprefix(PREFIX).split("-")
    if not memory.startswith(PREFIX) or not 1 < len(words) <= MOST_DASHES or not all(map(str.strip, words)):
        raise not_found(f"a memory id is {memory_id('TEAM', 'AGENT')}")
    readings = [("-".join(words[:cut]), "-".join(words[cut:])) for cut in range(1, len(words))]
    own = {name for each in caller.principal.memberships for name in (each.team.id, each.team.name)}
    likely = [(team, agent) for team, agent in readings if fold(team) in own][-1:] or readings
    return [await caller.narrowed(Ids(team_id=team, agent_id=agent)) for team, agent in likely]


async def _clear(callers: list[Caller]) -> dict[str, int]:
    counts = dict.fromkeys(_LAYERS, 0)
    for caller in callers:
        # Only what bears the agent's label. What came by another door is not this agent's to erase.
        labels, team = {"agent": caller.labels["agent"]}, caller.agent_labels
        for layer, kinds in _LAYERS.items():
            wanted = AssetFilter(kinds=kinds, labels=labels, labels_if_set={**team, **MESSAGES})
            counts[layer] += await store.delete(caller, wanted, with_steps=True)
        for_skills = AssetFilter(kinds=[KIND_TURN], labels=labels, labels_if_set=team)
        await store.delete(caller, for_skills, with_steps=True)
    return counts
