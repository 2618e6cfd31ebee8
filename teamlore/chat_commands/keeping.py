"""Commands that store something. It is private, and holds for the repository at hand."""

import asyncio
from typing import TYPE_CHECKING

from teamlore import ids
from teamlore.chat_commands.chat import Chat, Stubs
from teamlore.chat_commands.session import current
from teamlore.errors import TeamloreError, invalid
from teamlore.labels import counted
from teamlore.repositories import canonical_repository
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset, Scope
from teamlore.v1.collection_pb2 import CreateAssetRequest
from teamlore.v1.ingest_pb2 import RememberRequest
from teamlore.v1.session_pb2 import MODE_OFF, Acting

if TYPE_CHECKING:
    from teamlore.chat_commands.skill_draft import SkillDraft
    from teamlore.v1.collection_pb2_grpc import CollectionServiceAsyncStub

MOST_NAMESAKES = 20


async def remember(chat: Chat, text: str) -> str:
    if not text:
        raise invalid("write what to keep: `mem:remember TEXT`")
    stubs = await _at_home(chat)
    request = RememberRequest(
        text=text, scope=Scope(repository=chat.repository), request_id=_request_id(chat, text)
    )
    stored = await stubs.ingest.Remember(request)
    removed = f" {counted(stored.redactions, 'secret')} removed." if stored.redactions else ""
    return f"Remembered{_where(chat)}.{removed} {_how_to_share(stored.id)}"


async def create_skill(chat: Chat, hint: str) -> str:
    from teamlore.chat_commands.skill_draft import draft_skill  # the redaction rules are slow to load

    stubs = await _at_home(chat)
    draft = await asyncio.to_thread(lambda: draft_skill(chat.turns(), hint))
    request = CreateAssetRequest(scope=Scope(repository=chat.repository), request_id=_request_id(chat, hint))
    skill = await store_skill(stubs.collection, draft, request)
    steps = counted(len(draft.steps), "step")
    return (
        f"Stored the Skill `{skill.title}` with {steps}{_where(chat)}. "
        f"Read it with `teamlore show {skill.id}`. {_how_to_share(skill.id)}"
    )


async def store_skill(
    collections: "CollectionServiceAsyncStub", draft: "SkillDraft", request: CreateAssetRequest
) -> Asset:
    """Fills in the request's kind and text. A name that is taken gets a number."""
    request.kind, request.inferred = KIND_SKILL, True
    for number in range(1, MOST_NAMESAKES + 1):
        request.text = draft.text(number)
        try:
            return await collections.CreateAsset(request)
        except TeamloreError as error:
            if error.reason != "ALREADY_EXISTS":
                raise
    raise invalid(
        f"you have {MOST_NAMESAKES} Skills named {draft.name}; say in other words when this one applies"
    )


async def _at_home(chat: Chat) -> Stubs:
    session = await current(chat)
    if session.mode == MODE_OFF:
        raise TeamloreError("WRONG_STATE", "memory is off for this team, repository or agent")
    return chat.acting_as(
        Acting(team=session.home_team, agent=session.acting.agent, task=session.acting.task)
    )


def _request_id(chat: Chat, text: str) -> str:
    return ids.fingerprint(chat.session, chat.place, text)


def _where(chat: Chat) -> str:
    return f" for {canonical_repository(chat.repository)}" if chat.repository else ""


def _how_to_share(asset_id: str) -> str:
    return f"Only you can read it until `teamlore share {asset_id}`."
