"""Every route of TencentDB Agent Memory, but the proxy's."""

from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from teamlore.rpc.peers import Peer
from teamlore.services.gateway.tdai import (
    atoms,
    clearing,
    conversations,
    offload,
    profiles,
    seeding,
    skill_drafting,
    skill_reading,
    skill_shapes,
    skill_writing,
)
from teamlore.services.gateway.tdai.envelope import Handler, reply, route
from teamlore.services.gateway.tdai.identity import Ids
from teamlore.services.gateway.tdai.tools import tool_routes

Routes = dict[str, tuple[type[Ids], Handler[Any]]]

_MEMORY: Routes = {
    "conversation/add": (conversations.Add, conversations.add),
    "conversation/query": (conversations.Selection, conversations.query),
    "conversation/count": (conversations.Selection, conversations.count),
    "conversation/search": (conversations.Search, conversations.search),
    "conversation/delete": (conversations.Delete, conversations.delete),
    "atomic/query": (atoms.Selection, atoms.query),
    "atomic/count": (atoms.Selection, atoms.count),
    "atomic/search": (atoms.Search, atoms.search),
    "atomic/update": (atoms.Update, atoms.update),
    "atomic/delete": (atoms.Delete, atoms.delete),
    "scenario/ls": (profiles.Listing, profiles.list_scenarios),
    "scenario/count": (profiles.Listing, profiles.count_scenarios),
    "scenario/read": (profiles.Path, profiles.read_scenario),
    "scenario/write": (profiles.ScenarioWrite, profiles.write_scenario),
    "scenario/rm": (profiles.Path, profiles.remove_scenario),
    "core/read": (Ids, profiles.read_core),
    "core/count": (Ids, profiles.count_core),
    "core/write": (profiles.CoreWrite, profiles.write_core),
    "chat-memory/clear": (clearing.Clear, clearing.clear),
}
_SKILLS: Routes = {
    "create": (skill_writing.Create, skill_writing.create),
    "update": (skill_writing.Update, skill_writing.update),
    "patch": (skill_writing.Patch, skill_writing.patch),
    "delete": (skill_writing.Change, skill_writing.archive),
    "files/write": (skill_writing.WriteFiles, skill_writing.write_files),
    "files/remove": (skill_writing.RemoveFiles, skill_writing.remove_files),
    "files/read": (skill_reading.ReadFile, skill_reading.read_file),
    "get": (skill_reading.Get, skill_reading.get),
    "get-by-name": (skill_reading.GetByName, skill_reading.get_by_name),
    "list": (skill_reading.List, skill_reading.list_skills),
    "versions": (skill_reading.Versions, skill_reading.versions),
    "search": (skill_reading.Search, skill_reading.search),
    "listing": (skill_reading.Listing, skill_reading.listing),
    "extract": (skill_drafting.Extract, skill_drafting.extract),
    "conversation/add": (skill_drafting.Add, skill_drafting.add),
    "conversation/force-archive": (skill_drafting.Archive, skill_drafting.force_archive),
}
_MANAGEMENT = (
    403,
    "TencentDB's management routes are not served; use the teamlore command or Teamlore's own API",
)
_BRIDGE = (
    403,
    "the bridges send no key, so they are not served; use MCP, or the same route under /v3 with a key",
)
_UNKNOWN = (
    404,
    "Teamlore has no such route; those that it has take POST and are listed in docs/tencentdb.md",
)
_REFUSED = {
    **{f"/v2/{noun}": _MANAGEMENT for noun in ("team", "user", "agent", "task")},
    **dict.fromkeys(("/v3/meta", "/v3/internal", "/v3/knowledge", "/api/v1"), _MANAGEMENT),
    **dict.fromkeys(("/memory-bridge", "/skill-bridge"), _BRIDGE),
    **dict.fromkeys(("/v2", "/v3"), _UNKNOWN),
}


def tdai_routes(mesh: Peer) -> list[BaseRoute]:
    return [
        *tool_routes(mesh),
        route(mesh, "/v2/offload/ingest", offload.Ingest, offload.ingest),
        route(mesh, "/v2/offload/compact", offload.Compact, offload.compact),
        route(mesh, "/v2/offload/query-mmd", offload.OfSession, offload.query_mmd),
        *(
            route(mesh, f"/{version}/{path}", *each)
            for version in ("v3", "v2")
            for path, each in _MEMORY.items()
        ),
        *(route(mesh, f"/v3/skill/{path}", *each, skill_shapes.CODES) for path, each in _SKILLS.items()),
        route(mesh, "/seed", seeding.Seed, seeding.seed),
        route(mesh, "/api/v1/chat-memory/import", seeding.Import, seeding.import_messages),
        Route("/health", partial(_health, mesh)),
        *(
            Route(prefix + "/{rest:path}", partial(_refuse, *why), methods=["GET", "POST"])
            for prefix, why in _REFUSED.items()
        ),
    ]


async def _health(mesh: Peer, _: Request) -> Response:
    is_ready = await mesh.is_ready()
    return JSONResponse({"status": "ok" if is_ready else "degraded"}, 200 if is_ready else 503)


async def _refuse(code: int, message: str, _: Request) -> Response:
    return reply(code, message, None)
