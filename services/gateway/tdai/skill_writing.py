"""The routes that make and change Skills."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec

from teamlore.errors import TeamloreError, invalid, not_allowed, not_found
from teamlore.rpc.methods import MAX_MESSAGE_BYTES
from teamlore.services.gateway.tdai import skill_shapes as shapes
from teamlore.services.gateway.tdai import store
from teamlore.services.gateway.tdai.envelope import Data, Refusal
from teamlore.services.gateway.tdai.identity import Caller, Ids
from teamlore.services.gateway.tdai.skill_reading import Version, fetch, skills_of
from teamlore.skills import MAX_NAME_LENGTH, check_header
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset, Usage
from teamlore.v1.catalog_pb2 import ArchiveAssetRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.collection_pb2 import CreateAssetRequest
from teamlore.v1.collection_pb2_grpc import CollectionServiceStub

_SOME = msgspec.Meta(min_length=1)


class Create(Ids, kw_only=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    content: store.Text
    resources: list[shapes.File] | None = None
    metadata: dict[str, Any] | None = None


class Change(Ids, kw_only=True):
    skill_id: store.Text
    expected_version: Version


class Update(Change, kw_only=True):
    content: store.Text


class Patch(Change, kw_only=True):
    old_string: store.Text
    new_string: str
    replace_all: bool | None = None


class WriteFiles(Change, kw_only=True):
    files: Annotated[list[shapes.File], _SOME]


class RemoveFiles(Change, kw_only=True):
    paths: Annotated[list[str], _SOME]


async def create(caller: Caller, body: Create) -> Data:
    _check_header(body.content, body.name)
    namesake = await store.named(caller, skills_of(caller, body.name))
    if namesake is not None and store.is_callers(caller, namesake):  # under another task, too
        raise TeamloreError("ALREADY_EXISTS", "you already have a Skill of that name")
    request = CreateAssetRequest(
        kind=KIND_SKILL,
        text=body.content,
        resources=[each.resource() for each in body.resources or ()],
        labels={**caller.agent_labels, **caller.task_label},
        usage=Usage(metadata=msgspec.json.encode(body.metadata).decode()) if body.metadata else None,
    )
    return shapes.summary(await CollectionServiceStub(caller.channel).CreateAsset(request))


async def update(caller: Caller, body: Update) -> Data:
    return await _rewrite(caller, await _expected(caller, body), body.content)


async def patch(caller: Caller, body: Patch) -> Data:
    skill = await _expected(caller, body)
    found = skill.text.count(body.old_string)
    if not found or (found > 1 and not body.replace_all):
        raise Refusal(shapes.PATCH_NOT_UNIQUE, f"old_string is in the Skill {found} times")
    if found * len(body.new_string) > MAX_MESSAGE_BYTES:
        raise TeamloreError("TOO_LARGE", "the Skill would be too large")
    return await _rewrite(caller, skill, skill.text.replace(body.old_string, body.new_string))


async def write_files(caller: Caller, body: WriteFiles) -> Data:
    skill = await _expected(caller, body)
    written = {each.path: each.resource() for each in body.files}
    if len(written) < len(body.files):
        raise invalid("two of the files have one path")
    kept = [each for each in skill.resources if each.path not in written]
    return await _edit(caller, skill, resources=[*kept, *written.values()])


async def remove_files(caller: Caller, body: RemoveFiles) -> Data:
    skill, paths = await _expected(caller, body), set(body.paths)
    if not paths <= {each.path for each in skill.resources}:
        raise not_found("the Skill has no such file")
    return await _edit(caller, skill, resources=[each for each in skill.resources if each.path not in paths])


async def archive(caller: Caller, body: Change) -> Data:
    skill = await _expected(caller, body)
    try:
        await CatalogServiceStub(caller.channel).ArchiveAsset(
            ArchiveAssetRequest(id=skill.id, etag=skill.etag)
        )
    except TeamloreError as error:
        raise await _explained(caller, skill, error) from None
    return {"skill_id": skill.id, "archived": True}


async def _expected(caller: Caller, body: Change) -> Asset:
    """The version that an edit starts from, which is one that waits for a reviewer if there is any."""
    skill = await fetch(caller, body.skill_id)
    if caller.differs(skill, "agent"):
        raise not_allowed("the Skill was stored under another agent_id")
    if skill.pending_version:
        with suppress(TeamloreError):  # whoever may not read it may not change it either
            skill = await fetch(caller, skill.id, skill.pending_version)
    if skill.version != body.expected_version:
        raise _stale(skill.version)
    return skill


async def _rewrite(caller: Caller, skill: Asset, text: str) -> Data:
    if skill.name:
        _check_header(text, skill.name)
    return await _edit(caller, skill, text=text)


async def _edit(caller: Caller, skill: Asset, **values: Any) -> Data:
    try:
        return shapes.summary(await store.edit(caller, skill, **values))
    except TeamloreError as error:
        raise await _explained(caller, skill, error) from None


async def _explained(caller: Caller, skill: Asset, error: TeamloreError) -> Exception:
    if error.reason != "ETAG_MISMATCH":
        return error
    now = await fetch(caller, skill.id)
    return _stale(now.pending_version or now.version)


def _stale(version: int) -> Refusal:
    return Refusal(shapes.STALE_VERSION, "the Skill has changed; read it again", {"current_version": version})


def _check_header(text: str, name: str) -> None:
    try:
        check_header(text, name)
    except TeamloreError as error:
        raise Refusal(shapes.BAD_FRONT_MATTER, error.message) from None
