"""What has happened to an asset, and how two of its versions differ."""

import difflib
from itertools import chain
from typing import Any

from google.protobuf import text_format
from sqlalchemy import Connection, Row, select

from teamlore import clock, ids
from teamlore.db.anchors import markings
from teamlore.db.assets import READABLE, VERSIONS, readable_by
from teamlore.db.dialects import one_of
from teamlore.db.paging import fetch_page
from teamlore.db.tables.catalog import assets, events, versions
from teamlore.services.catalog.reading import readable_row
from teamlore.v1 import catalog_pb2 as pb
from teamlore.v1.asset_pb2 import Asset, Resource
from teamlore.v1.auth_pb2 import Principal


def list_events(
    connection: Connection, principal: Principal, request: pb.ListEventsRequest
) -> pb.ListEventsResponse:
    row = readable_row(connection, principal, request.id)
    readable = _readable_versions(connection, principal, row.number)
    query = select(events).where(events.c.asset_number == row.number, one_of(events.c.version, readable))
    rows, token = fetch_page(connection, query, events.c.id, request)
    reply = pb.ListEventsResponse(next_page_token=token)
    if 1 in readable and not request.page_token:  # the first version says this, so no row is kept for it
        author = Asset.FromString(
            readable_row(connection, principal, request.id, 1).content
        ).provenance.author
        reply.events.add(action="created", actor=author, version=1, time=clock.timestamp(row.created_at))
    for event in rows:
        reply.events.add(
            action=event.action,
            actor=event.actor,
            version=event.version,
            note=event.note,
            time=clock.timestamp(event.at),
        )
    if not token and (marked := markings(connection, principal, row.number)):
        for mark in (each for each in marked if each.version in readable):
            time = clock.timestamp(mark.at)
            reply.events.add(
                action="code changed", actor=mark.owner, version=mark.version, note=mark.note, time=time
            )
        reply.events.sort(key=lambda event: event.time.ToMicroseconds())
    return reply


def diff_asset(
    connection: Connection, principal: Principal, request: pb.DiffAssetRequest
) -> pb.DiffAssetResponse:
    row = readable_row(connection, principal, request.id)
    readable = _readable_versions(connection, principal, row.number)
    is_pending = row.pending_version in readable and request.to_version in (0, row.pending_version)
    to_version = row.pending_version if is_pending else request.to_version or row.version
    before = (
        row.version
        if is_pending
        else max((each for each in readable if each < to_version), default=to_version)
    )
    newer = readable_row(connection, principal, request.id, to_version)
    older = readable_row(connection, principal, request.id, request.from_version or before)
    lines = difflib.unified_diff(
        _lines(older), _lines(newer), f"version {older.version}", f"version {newer.version}", lineterm=""
    )
    return pb.DiffAssetResponse(diff="\n".join(lines), from_version=older.version, to_version=newer.version)


def _readable_versions(connection: Connection, principal: Principal, number: int) -> set[int]:
    query = VERSIONS.with_only_columns(versions.c.version).where(assets.c.number == number, READABLE)
    return set(connection.scalars(query, readable_by(principal)))


def _lines(row: Row[Any]) -> list[str]:
    content = Asset.FromString(row.content)
    scope = content.scope
    times = [
        f"{name}: {getattr(scope, name).ToJsonString()}"
        for name in ("valid_from", "valid_to")
        if scope.HasField(name)
    ]
    scope.ClearField("valid_from")
    scope.ClearField("valid_to")
    labels = "".join(
        text_format.MessageToString(part, as_utf8=True)
        for part in (Asset(title=content.title), scope, content.usage)
    )
    return [
        *labels.splitlines(),
        *times,
        *content.text.split("\n"),
        *chain(*map(_file_lines, content.resources)),
    ]


def _file_lines(resource: Resource) -> list[str]:
    """A reviewer has to see what a Skill's scripts would do."""
    heading = f"file {resource.path}" + " (executable)" * resource.executable
    try:
        return [heading, *resource.data.decode().split("\n")]
    except UnicodeDecodeError:
        return [heading, f"{resource.size:,} bytes, {ids.fingerprint(resource.data)}"]
