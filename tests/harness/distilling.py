"""Say a conversation, wait for it to be distilled, and look at what was made. Each takes a Client."""

import secrets
from datetime import datetime, timedelta

from google.protobuf.field_mask_pb2 import FieldMask

from teamlore.v1.asset_pb2 import KIND_ATOM, TURN_ROLE_ASSISTANT, TURN_ROLE_USER, ToolCall
from teamlore.v1.auth_pb2 import Team, UpdateTeamRequest
from teamlore.v1.catalog_pb2 import ListAssetsRequest
from teamlore.v1.ingest_pb2 import CapturedTurn


def user(text):
    return CapturedTurn(role=TURN_ROLE_USER, text=text)


def assistant(text="", *calls):
    return CapturedTurn(role=TURN_ROLE_ASSISTANT, text=text, tool_calls=calls)


def call(name, arguments, result="", failed=False):
    return ToolCall(name=name, arguments=arguments, result=result, failed=failed)


def say(client, *turns, session=None, at=None, wait=True, **options):
    """Returns the turns' ids. A string is the user's; `at` is the first turn's ISO time, with its offset."""
    turns = [user(each) if isinstance(each, str) else each for each in turns]
    for place, turn in enumerate(turns if at else ()):
        time = datetime.fromisoformat(at) + timedelta(seconds=place)
        turn.said_time.FromDatetime(time)
        turn.utc_offset_minutes = time.utcoffset() // timedelta(minutes=1)
    stored = client.capture(session or secrets.token_hex(6), turns, **options)
    if wait:
        distilled(client)
    return [each.id for each in stored.results]


def distilled(client):
    """Waits until all is distilled and searchable, and none of it has failed. Returns the status."""
    status = client.wait_until_distilled()
    assert status.settled and not (status.pending or status.failed), status
    return status


def turn_off(company, team, off=True):
    """For a test that counts assets, which distilling would add to at any moment."""
    mask = FieldMask(paths=["distill_off"])
    company.admin.auth.UpdateTeam(UpdateTeamRequest(team=Team(name=team, distill_off=off), update_mask=mask))


def made(client, kind=KIND_ATOM, **filters):
    """The distilled assets of a kind that the client can list."""
    pages = client.pages(client.catalog.ListAssets, ListAssetsRequest(page_size=1000, **filters))
    return [each for page in pages for each in page.assets if each.kind == kind and each.provenance.distiller]


def atoms(client, **filters):
    return made(client, KIND_ATOM, **filters)
