"""Teamlore's own export: the protobuf JSON of one asset a line."""

from collections.abc import Iterator

from google.protobuf import json_format

from teamlore.services.ingest.formats.fields import Json
from teamlore.services.ingest.formats.records import Record, Records
from teamlore.services.ingest.formats.source import Item
from teamlore.v1.asset_pb2 import KIND_CODE_GRAPH
from teamlore.v1.catalog_pb2 import Draft
from teamlore.v1.ingest_pb2 import Problem

FORMAT = "teamlore"


def recognises(record: Json) -> bool:
    return str(record.get("kind")).startswith("KIND_") and "id" in record


def read(records: Records) -> Iterator[Item]:
    for record in records:
        yield record if isinstance(record, Problem) else _draft(record)


def _draft(record: Record) -> Item:
    draft = Draft()
    if isinstance(record.value, dict):
        try:
            json_format.ParseDict(record.value, draft.asset, ignore_unknown_fields=True)
        except json_format.ParseError:
            # Its message would quote the value.
            return Problem(place=record.place, message="a field of the asset has the wrong type")
    if not draft.asset.kind:
        return Problem(place=record.place, message="the record is not an asset of a known `kind`")
    if draft.asset.kind == KIND_CODE_GRAPH:
        return Problem(place=record.place, message="an export holds no code; run `teamlore graph index`")
    return draft
