"""Live conversations: what each was given, and how far it uses memory."""

import re

from google.protobuf.empty_pb2 import Empty

from teamlore.db.dialects import one_of
from teamlore.db.sessions import session_key, terms_of
from teamlore.db.tables.sessions import conversations, injections, places, session_choices
from teamlore.errors import invalid, unavailable
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.scopes import Workplace
from teamlore.services.catalog.changing import Changes
from teamlore.services.catalog.sessions import choices, ledger, metrics
from teamlore.services.catalog.sessions.asking import Packs, as_acting, errors_in
from teamlore.services.catalog.sessions.finding import Conversation
from teamlore.services.catalog.sessions.recording import record, vacate
from teamlore.services.catalog.sessions.turn import Turn, add_injection, new_place, read_turn
from teamlore.v1 import session_pb2 as pb
from teamlore.v1.auth_pb2 import GetCallerRequest
from teamlore.v1.receipt_pb2 import RefreshTaskRequest
from teamlore.v1.receipt_pb2_grpc import ReceiptServiceStub

ATTEMPTS = 5
_NAME_OF_PLACE = re.compile(r"[!-~]{1,128}")


class SessionService(Service):
    def __init__(self, changes: Changes, retrieval_deadline_ms: int) -> None:
        self._database, self._auth = changes.database, changes.peers.auth
        self._receipts = ReceiptServiceStub(changes.peers.channel)
        self._packs = Packs(changes.peers, retrieval_deadline_ms)

    async def prepare_turn(self, request: pb.PrepareTurnRequest, call: Call) -> pb.PrepareTurnResponse:
        _check_names(request, "anchor", "link", may_be_empty=True)
        Workplace(request.situation)  # refuses what retrieval would, which would then look like an outage
        errors = await errors_in(request) if request.anchor else []
        for _ in range(ATTEMPTS):
            turn = await self._database.look_up(read_turn, call.principal, request, errors)
            if revoked := [each.id for each in turn.injections if each.is_revoked]:
                await self._database.write(ledger.withdraw, one_of(injections.c.id, revoked), "revoked")
            elif turn.is_asked_otherwise:
                await self._database.write(vacate, turn)
            elif reply := await self._answer(turn, call):
                _keep_inherited_choice(turn, call)
                return reply
            else:
                metrics.lost_races.inc()
        raise unavailable("the conversation's memory keeps changing; retry")

    async def _answer(self, turn: Turn, call: Call) -> pb.PrepareTurnResponse | None:
        """None if the ledger has to be read again."""
        reply, anchor = turn.reply(), turn.request.anchor
        if not turn.wants_pack:
            is_new = bool(anchor) and not turn.own
            if is_new and turn.previous:
                call.records.append((places, turn.place(None)))  # in the commit of the audit entry
            elif is_new and not await self._database.write(record, turn, None):
                return None
            metrics.turns.labels("no_search" if is_new else "replayed").inc()
            return reply
        asked = await self._database.look_up(turn.pack_request)
        pack = await self._packs.build(asked, call, turn.terms.acting)
        if pack and turn.withdrawals:
            await self._database.look_up(turn.tell_of_withdrawal, pack)
        if not await self._database.write(record, turn, pack):
            return None
        if pack:
            add_injection(reply, anchor, pack)
            reply.warnings.extend(pack.warnings)
        reply.retrieval_failed = pack is None
        metrics.turns.labels(("injected" if pack.text else "silent") if pack else "retrieval_failed").inc()
        return reply

    async def link_answer(self, request: pb.LinkAnswerRequest, call: Call) -> Empty:
        _check_names(request, "conversation", "link")
        conversation = Conversation(call.principal, request.conversation)
        answered = await self._database.look_up(conversation.place, request.anchor)
        if not answered:
            call.records.append((conversations, conversation.as_row()))
        call.records.append((places, new_place(conversation, request.session, request.link, answered)))
        return Empty()

    async def get_session(self, request: pb.GetSessionRequest, call: Call) -> pb.Session:
        terms = await self._database.look_up(terms_of, call.principal, request.session, request.repository)
        return choices.as_session(terms)

    async def update_session(self, request: pb.UpdateSessionRequest, call: Call) -> pb.Session:
        if not request.session:
            raise invalid("name the session")
        session = await self._choose(request, call)
        if request.sync and session.acting.task:
            refresh = RefreshTaskRequest(task_id=session.acting.task)
            await self._receipts.RefreshTask(refresh, metadata=as_acting(call, session.acting))
        return session

    async def set_defaults(self, request: pb.SetDefaultsRequest, call: Call) -> pb.Session:
        return await self._choose(pb.UpdateSessionRequest(acting=request.acting), call)

    async def _choose(self, request: pb.UpdateSessionRequest, call: Call) -> pb.Session:
        if request.acting.ByteSize():
            caller = await self._auth.GetCaller(GetCallerRequest(), metadata=as_acting(call, pb.Acting()))
            request.acting.CopyFrom(await self._database.look_up(choices.checked, caller, request.acting))
        return choices.as_session(await self._database.write(choices.choose, call.principal, request))


def _check_names(
    request: pb.PrepareTurnRequest | pb.LinkAnswerRequest, *fields: str, may_be_empty: bool = False
) -> None:
    for field in fields:
        value = getattr(request, field)
        if (value or not may_be_empty) and not _NAME_OF_PLACE.fullmatch(value):
            raise invalid(f"{field} must be 1 to 128 ASCII characters with no space, such as a hash")


def _keep_inherited_choice(turn: Turn, call: Call) -> None:
    """QueueTurns knows a fork only by its new id, under which capture must stay off."""
    choice = turn.terms.choice
    if choice and choice.session_key != session_key(turn.session):
        call.records.append(
            (session_choices, {**choice._asdict(), **choices.whose(call.principal, turn.session)})
        )
