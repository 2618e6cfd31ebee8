"""A Skill and its files as TencentDB shows and takes them."""

import base64
import mimetypes
from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from teamlore.errors import invalid
from teamlore.services.gateway.tdai import store, times
from teamlore.services.gateway.tdai.envelope import Data
from teamlore.skills import header_of
from teamlore.summaries import summary_of
from teamlore.v1.asset_pb2 import STATE_ARCHIVED, Asset, Resource

Encoding = Literal["utf-8", "base64"]

# TencentDB's codes. The first few are for Teamlore's reasons.
CODES = {
    "INVALID_ARGUMENT": 40001,
    "TEAM_REQUIRED": 40001,
    "WRONG_STATE": 40001,
    "NOT_ALLOWED": 40301,
    "NOT_FOUND": 40401,
    "TOO_LARGE": 41301,
    "ALREADY_EXISTS": 42201,
}
WRONG_TEAM = 40302
STALE_VERSION = 40901
PATCH_NOT_UNIQUE = 42202
BAD_FRONT_MATTER = 42203


class File(msgspec.Struct, kw_only=True):
    path: str
    content: str
    encoding: Encoding = "utf-8"
    mime_type: Annotated[str, msgspec.Meta(max_length=128)] | None = None
    is_executable: bool | None = None

    def resource(self) -> Resource:
        data = self.content.encode()
        if self.encoding == "base64":
            try:
                data = base64.b64decode(b"".join(data.split()), validate=True)
            except ValueError:
                raise invalid("a file's content is not base64") from None
        return Resource(
            path=self.path, data=data, media_type=self.mime_type or "", executable=bool(self.is_executable)
        )


def name_of(skill: Asset) -> str:
    return skill.name or skill.title or skill.id


def description_of(skill: Asset) -> str:
    return header_of(skill.text).description or summary_of(skill.text)


def summary(skill: Asset, head: int = 0) -> Data:
    """`head` is the live version, if that may be another."""
    ids = store.ids_of(skill)
    shown = {
        "skill_id": skill.id,
        "name": name_of(skill),
        "description": description_of(skill),
        "version": skill.version,
        "is_head": skill.version == (head or skill.version) != skill.pending_version,
        "status": "archived" if skill.state == STATE_ARCHIVED else "active",
        "owner_user_id": ids["user_id"],
        "owner_agent_id": ids["agent_id"],
        "team_id": ids["team_id"],
        "task_id": ids["task_id"],
        "created_at_ms": times.created(skill).ToMilliseconds(),
        "updated_at_ms": skill.provenance.said_time.ToMilliseconds(),
        **store.review_of(skill),
    }
    with suppress(msgspec.DecodeError, RecursionError):  # other clients keep other things there, or nothing
        shown["metadata"] = msgspec.json.decode(skill.usage.metadata, type=dict)
    return shown


def manifest_entry(resource: Resource) -> Data:
    guessed, _ = mimetypes.guess_type(resource.path)
    return {
        "path": resource.path,
        "size_bytes": resource.size,
        "mime_type": resource.media_type or guessed or "application/octet-stream",
        "is_executable": resource.executable,
    }


def file_content(resource: Resource, encoding: Encoding | None) -> Data:
    """What is not text comes as base64, whatever was asked for."""
    if encoding != "base64":
        with suppress(UnicodeDecodeError):
            return {"content": resource.data.decode(), "encoding": "utf-8"}
    return {"content": base64.b64encode(resource.data).decode(), "encoding": "base64"}
