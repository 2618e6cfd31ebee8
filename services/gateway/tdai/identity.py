"""Who is calling. The key alone decides; the ids that TencentDB's clients send can only narrow it."""

import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import grpc
import msgspec

from teamlore.db.paging import MAX_PAGE_SIZE
from teamlore.errors import TeamloreError, invalid, not_allowed, not_found
from teamlore.names import fold
from teamlore.rpc.metadata import AGENT, AUTHORIZATION, TASK, TEAM, Metadata, credentials_in
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.caller import channel_as
from teamlore.tencentdb import user_label
from teamlore.v1 import auth_pb2 as pb
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.auth_pb2_grpc import AuthServiceStub

Named = TypeVar("Named", pb.Team, pb.Agent)
Refusing = Callable[[str], TeamloreError]

PLACEHOLDER = "default"  # what TencentDB's clients send for an instance or team that was never chosen
_SERVICE_ID = "x-tdai-service-id"
_INSTANCE = re.compile(r"[\w-]{1,200}")
_OUR_ID = re.compile(r"(team|agt|usr|task)-[a-z2-7]{16}")
_TENCENTDB_ID = re.compile(r"(team|agt|task)-[a-z0-9]{10}")
_PROXY_HEADERS = {"x-team-id": TEAM, "x-agent-id": AGENT, "x-task-id": TASK}


class Ids(msgspec.Struct, kw_only=True):
    """What any body may say about its caller."""

    team_id: str | None = None
    agent_id: str | None = None
    user_id: str | None = None
    task_id: str | None = None
    space_id: str | None = None


@dataclass(frozen=True)
class Caller:
    mesh: Peer
    credentials: Metadata
    principal: pb.Principal
    # What keeps apart the things that one key stores: the agent, and a team or user that is unknown here.
    labels: Mapping[str, str]
    task: str

    @property
    def channel(self) -> grpc.aio.Channel:
        """For typed stubs. Calls on it are narrowed to the team, agent and task."""
        return channel_as(self.mesh, self.credentials)

    @property
    def agent_labels(self) -> dict[str, str]:
        """For what the users of one agent have in common: scenarios, the core and Skills."""
        return {name: value for name, value in self.labels.items() if name != "user"}

    @property
    def task_label(self) -> dict[str, str]:
        return {"task": self.task} if self.task else {}

    def differs(self, asset: Asset, label: str) -> bool:
        return label in self.labels and asset.labels.get(label, self.labels[label]) != self.labels[label]

    async def narrowed(self, ids: Ids) -> "Caller":
        """The same key with these ids instead."""
        return await identify(self.mesh, {AUTHORIZATION: self.credentials[AUTHORIZATION]}, ids)


def check_instance(named: str | None, instance: str, refusal: Refusing = not_allowed) -> None:
    if named and fold(named) not in (PLACEHOLDER, instance):
        refusal = refusal if _INSTANCE.fullmatch(named) else invalid
        raise refusal(f"the service id is not this key's instance; give {PLACEHOLDER!r}")


async def check_key(mesh: Peer, headers: Metadata) -> None:
    await _principal(mesh, _credentials(headers))


async def identify(mesh: Peer, headers: Metadata, ids: Ids, elsewhere: Refusing = not_allowed) -> Caller:
    """An id that names something here narrows the call or is refused. Any other is a mere label."""
    credentials = _credentials(headers)
    principal = await _principal(mesh, credentials)
    for named in (headers.get(_SERVICE_ID), ids.space_id):
        check_instance(named, principal.instance, elsewhere)
    team, agent, user, task = _sent(headers, ids)
    labels = {}
    if user and user != principal.id and fold(user) != principal.name:
        if _OUR_ID.fullmatch(user):
            raise not_allowed("user_id is not the user of this key")
        labels["user"] = user_label(user)
    if team == PLACEHOLDER and not any(each.team.name == team for each in principal.memberships):
        team = ""
    narrowing = await _known(mesh, credentials, principal, {TEAM: team, AGENT: agent, TASK: task})
    if team and TEAM not in narrowing:
        labels["team"] = team
    if agent:
        labels["agent"] = narrowing.get(AGENT, agent)
    if narrowing:
        credentials |= {name: quote(value) for name, value in narrowing.items()}
        principal = await _principal(mesh, credentials)
    return Caller(mesh, credentials, principal, labels, task)


async def channel_for(mesh: Peer, headers: Metadata, ids: Ids) -> grpc.aio.Channel:
    """The channel of `identify`, with no call if the request names nothing. Other instances are not found."""
    if any(_sent(headers, ids)) or {headers.get(_SERVICE_ID), ids.space_id} - {None, PLACEHOLDER}:
        return (await identify(mesh, headers, ids, not_found)).channel
    return channel_as(mesh, _credentials(headers))


async def proxy_credentials(mesh: Peer, headers: Metadata, credentials: Metadata) -> Metadata:
    """Adds `x-team-id` and its siblings, but for ids left over from TencentDB. Only those cost a call."""
    named = {ours: headers[theirs] for theirs, ours in _PROXY_HEADERS.items() if headers.get(theirs)}
    if any(map(_TENCENTDB_ID.fullmatch, named.values())):
        known = await _known(mesh, credentials, await _principal(mesh, credentials), named)
        named = {
            key: value for key, value in named.items() if key in known or not _TENCENTDB_ID.fullmatch(value)
        }
    return {**named, **credentials}


def _credentials(headers: Metadata) -> dict[str, str]:
    of_user = {AUTHORIZATION: f"Bearer {key}"} if (key := headers.get("x-tdai-user-key")) else {}
    return {**of_user, **credentials_in(headers)}


def _sent(headers: Metadata, ids: Ids) -> list[str]:
    return [
        (getattr(ids, f"{name}_id") or unquote(headers.get(f"x-tdai-{name}-id", ""))).strip()
        for name in ("team", "agent", "user", "task")
    ]


async def _principal(mesh: Peer, credentials: Metadata) -> pb.Principal:
    principal: pb.Principal = await AuthServiceStub(channel_as(mesh, credentials)).GetCaller(
        pb.GetCallerRequest()
    )
    return principal


async def _known(
    mesh: Peer, credentials: Metadata, principal: pb.Principal, named: Mapping[str, str]
) -> dict[str, str]:
    """Those of `named` that mean something here, whether or not the caller may act as them."""
    auth = AuthServiceStub(channel_as(mesh, credentials))
    known = {key: value for key, value in named.items() if _OUR_ID.fullmatch(value)}
    teams = [membership.team for membership in principal.memberships]
    if team := named.get(TEAM):
        if own := _named(teams, team):
            teams, known[TEAM] = own, own[0].name
        elif principal.id != principal.agent_id:  # an agent's key may not list teams
            async for page in _pages(auth.ListTeams, pb.ListTeamsRequest()):
                if others := _named(page.teams, team):
                    known[TEAM] = others[0].name
    if agent := named.get(AGENT):
        for each in teams:
            async for page in _pages(auth.ListAgents, pb.ListAgentsRequest(team=each.name)):
                if agents := _named(page.agents, agent):
                    known[AGENT] = agents[0].name
    return known


def _named(things: Iterable[Named], name: str) -> list[Named]:
    folded = fold(name)
    return [each for each in things if name == each.id or folded == each.name]


async def _pages(method: Any, request: pb.ListTeamsRequest | pb.ListAgentsRequest) -> AsyncIterator[Any]:
    request.page_size = MAX_PAGE_SIZE
    while True:
        yield (page := await method(request))
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
