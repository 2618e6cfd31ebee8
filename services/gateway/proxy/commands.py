"""Answers a `mem:` command in the model's place."""

import grpc

from teamlore import ids
from teamlore.chat_commands import Chat, run_command
from teamlore.rpc.metadata import AUTHORIZATION, acting_as
from teamlore.services.gateway.caller import channel_as
from teamlore.services.gateway.proxy.turn import Turn
from teamlore.v1.collection_pb2_grpc import CollectionServiceStub
from teamlore.v1.feedback_pb2_grpc import FeedbackServiceStub
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub
from teamlore.v1.session_pb2 import Acting
from teamlore.v1.session_pb2_grpc import SessionServiceStub

LEDGER_SECONDS = 10.0


class _Stubs:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self.collection = CollectionServiceStub(channel)
        self.feedback = FeedbackServiceStub(channel)
        self.ingest = IngestServiceStub(channel)
        self.retrieval = RetrievalServiceStub(channel)
        self.sessions = SessionServiceStub(channel)


async def answer_command(turn: Turn) -> str:
    caller, conversation = turn.caller, turn.conversation
    prepared = await turn.prepare(LEDGER_SECONDS)
    if not conversation.hints.named:
        # First, since a choice that the next request could not find would be reported as made.
        for link in conversation.links_after_command():
            await turn.link(link, LEDGER_SECONDS)

    def stubs_for(acting: Acting) -> _Stubs:
        named = acting_as(acting.team, acting.agent, acting.task)
        return _Stubs(channel_as(caller.mesh, named | {AUTHORIZATION: caller.credentials[AUTHORIZATION]}))

    chat = Chat(
        stubs=_Stubs(caller.channel),
        acting_as=stubs_for,
        session=prepared.session,
        repository=turn.situation.repository,
        receipt_ids=[each.receipt_id for each in prepared.injections],
        turns=lambda: conversation.turns(None, since="".join(conversation.anchors[:1])),
        place=ids.fingerprint(conversation.link, str(turn.size)),
        is_named=conversation.hints.named,
    )
    return await run_command(conversation.command, chat)
