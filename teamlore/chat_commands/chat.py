"""What a command knows of the conversation that it was typed in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.session_pb2 import Acting

if TYPE_CHECKING:
    from teamlore.v1.collection_pb2_grpc import CollectionServiceAsyncStub
    from teamlore.v1.feedback_pb2_grpc import FeedbackServiceAsyncStub
    from teamlore.v1.ingest_pb2_grpc import IngestServiceAsyncStub
    from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceAsyncStub
    from teamlore.v1.session_pb2_grpc import SessionServiceAsyncStub


class Stubs(Protocol):
    """An AsyncClient is one."""

    collection: "CollectionServiceAsyncStub"
    feedback: "FeedbackServiceAsyncStub"
    ingest: "IngestServiceAsyncStub"
    retrieval: "RetrievalServiceAsyncStub"
    sessions: "SessionServiceAsyncStub"


@dataclass(frozen=True)
class Chat:
    stubs: Stubs  # as the person's own requests come
    acting_as: Callable[[Acting], Stubs]  # the same key, naming this team, agent and task
    session: str
    repository: str
    receipt_ids: Sequence[str]  # of what it was given, oldest first
    turns: Callable[[], Sequence[CapturedTurn]]  # called in a thread
    place: str  # names where the command stands, so that a retry of it takes effect once
    is_named: bool = True  # whether the client itself names the session
