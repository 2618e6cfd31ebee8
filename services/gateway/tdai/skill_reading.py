"""The routes that read Skills."""

import hashlib
import html
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from teamlore.errors import not_found
from teamlore.services.gateway.tdai import skill_shapes as shapes
from teamlore.services.gateway.tdai import store
from teamlore.services.gateway.tdai.envelope import Data, Refusal
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.v1.asset_pb2 import (
    KIND_SKILL,
    STATE_ACTIVE,
    STATE_ARCHIVED,
    STATE_CANDIDATE,
    Asset,
    AssetFilter,
)
from teamlore.v1.catalog_pb2 import GetAssetRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub

Version = Annotated[int, Meta(ge=1, lt=2**31)]

DEFAULT_PAGE = 50
DEFAULT_HITS = 10
LISTED = 20
DEFAULT_CHARACTERS = 8000
_STATES = {"active": (STATE_ACTIVE, STATE_CANDIDATE), "archived": (STATE_ARCHIVED,)}
_OPENING, _CLOSING = "<available_skills>\n", "</available_skills>"


class Detail(Ids, kw_only=True):
    version: Version | None = None
    include_content: bool | None = None
    include_manifest: bool | None = None


class Get(Detail, kw_only=True):
    skill_id: store.Text


class GetByName(Detail, kw_only=True):
    skill_name: store.Text


class Pagination(Struct):
    limit: Annotated[int, Meta(ge=1, le=1000)] = DEFAULT_PAGE
    offset: store.Offset = 0


class Filters(Struct):
    owner_agent_id: str | None = None
    name_prefix: str | None = None
    status: list[Literal["active", "archived"]] | None = None


class List(Ids, kw_only=True):
    filters: Filters = field(default_factory=Filters)
    pagination: Pagination = field(default_factory=Pagination)


class Versions(List, kw_only=True):
    skill_id: store.Text


class Search(Ids, kw_only=True):
    query: store.Query
    top_k: Annotated[int, Meta(ge=1, le=50)] | None = None
    scope: Literal["team"] | None = None


class Listing(Ids, kw_only=True):
    query: Annotated[str, Meta(max_length=2048)] | None = None
    char_budget: Annotated[int, Meta(ge=0, le=64_000)] = DEFAULT_CHARACTERS


class ReadFile(Get, kw_only=True):
    path: store.Text
    encoding: shapes.Encoding | None = None


def skills_of(caller: Caller, name: str = "") -> AssetFilter:
    return AssetFilter(kinds=[KIND_SKILL], name=name, labels_if_set=caller.agent_labels)


async def fetch(caller: Caller, skill_id: str, version: int | None = None) -> Asset:
    """Whole, if it is a Skill in use."""
    skill: Asset = await CatalogServiceStub(caller.channel).GetAsset(
        GetAssetRequest(id=skill_id, version=version or 0)
    )
    if skill.kind != KIND_SKILL or skill.state not in _STATES["active"]:
        raise not_found("there is no such Skill")
    if caller.differs(skill, "team"):
        raise Refusal(shapes.WRONG_TEAM, "the Skill was stored under another team_id")
    return skill


async def get(caller: Caller, body: Get) -> Data:
    return await _detail(caller, body.skill_id, body)


async def get_by_name(caller: Caller, body: GetByName) -> Data:
    if (skill := await store.named(caller, skills_of(caller, body.skill_name))) is None:
        raise not_found("there is no Skill of that name")
    return await _detail(caller, skill.id, body)


async def _detail(caller: Caller, skill_id: str, body: Detail) -> Data:
    head = await fetch(caller, skill_id)
    skill = await fetch(caller, skill_id, body.version) if body.version else head
    detail = shapes.summary(skill, head.version)
    detail["content_hash"] = hashlib.sha256(skill.text.encode()).hexdigest()
    if body.include_content is not False:
        detail["content"] = skill.text
    if body.include_manifest is not False:
        detail["manifest"] = list(map(shapes.manifest_entry, skill.resources))
    return detail


async def list_skills(caller: Caller, body: List) -> Data:
    filters, page, wanted = body.filters, body.pagination, skills_of(caller)
    wanted.name_prefix = filters.name_prefix or ""
    if filters.owner_agent_id:
        is_own = filters.owner_agent_id == body.agent_id  # which may be an id, while its label is a name
        owner = caller.labels.get("agent", "") if is_own else filters.owner_agent_id
        wanted.labels["agent"] = wanted.labels_if_set["agent"] = owner
    states = {state for status in filters.status or () for state in _STATES[status]}
    skills, total = await store.query(caller, wanted, page.limit, page.offset, states=states)
    return {"items": list(map(shapes.summary, skills)), "total": total}


async def versions(caller: Caller, body: Versions) -> Data:
    head, page = await fetch(caller, body.skill_id), body.pagination
    found, total = await store.query(
        caller, AssetFilter(ids=[head.id]), page.limit, page.offset, every_version=True
    )
    return {
        "items": [shapes.summary(each, head.version) | {"is_expired": False} for each in found],
        "total": total,
    }


async def search(caller: Caller, body: Search) -> Data:
    wanted = skills_of(caller)
    if body.scope:
        wanted.labels_if_set.pop("agent", None)
    hits, remarks = await store.search(caller, wanted, body.query, body.top_k or DEFAULT_HITS)
    items = [shapes.summary(hit.asset) | {"score": hit.score, "snippet": hit.snippet} for hit in hits]
    return {"items": items, **remarks}


async def listing(caller: Caller, body: Listing) -> Data:
    remarks: Data = {}
    if query := (body.query or "").strip():
        hits, remarks = await store.search(caller, skills_of(caller), query, LISTED)
        skills = [hit.asset for hit in hits]
    else:
        skills, _ = await store.query(caller, skills_of(caller), LISTED)
    lines, listed = "", []
    for skill in skills:
        name = shapes.name_of(skill)
        line = html.escape(" ".join(f"- {name}: {shapes.description_of(skill)}".split()), quote=False) + "\n"
        if len(_OPENING + lines + line + _CLOSING) <= body.char_budget:
            lines += line
            listed.append({"skill_id": skill.id, "version": skill.version, "name": name})
    text = lines and _OPENING + lines + _CLOSING
    return {"mode": "search" if query else "full", "listing": text, "hits": listed, **remarks}


async def read_file(caller: Caller, body: ReadFile) -> Data:
    skill = await fetch(caller, body.skill_id, body.version)
    for resource in skill.resources:
        if resource.path == body.path:
            content = shapes.file_content(resource, body.encoding)
            return {**shapes.manifest_entry(resource), **content, "version": skill.version}
    raise not_found("the Skill has no such file")
