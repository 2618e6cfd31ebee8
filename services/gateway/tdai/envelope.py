"""TencentDB's way to ask and answer: a JSON object in, `{code, message, request_id, data}` out."""

import codecs
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from teamlore.errors import TeamloreError, invalid
from teamlore.ids import new_id
from teamlore.rpc.metadata import Metadata
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.bodies import parse_json, read_body, whole_characters
from teamlore.services.gateway.headers import metadata_of, refusal_headers
from teamlore.services.gateway.tdai.identity import Caller, Ids, check_key, identify

Data = dict[str, Any]
Body = TypeVar("Body", bound=Ids)
Handler = Callable[[Caller, Body], Awaitable[Data | Response]]

MAX_DETAIL_LENGTH = 300


class Refusal(Exception):
    """A failure under one of TencentDB's own codes. Those past 599 travel with HTTP 200."""

    def __init__(self, code: int, message: str, data: Data | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


def route(
    mesh: Peer, path: str, shape: type[Body], handler: Handler[Body], codes: Mapping[str, int] | None = None
) -> Route:
    async def identified(headers: Metadata, body: Body) -> Data | Response:
        try:
            caller = await identify(mesh, headers, body)
        except TeamloreError as error:  # the same for every route, whatever its codes
            return _refusal(error, error.http_status)
        return await handler(caller, body)

    return open_route(mesh, path, shape, identified, codes)


def open_route(
    mesh: Peer,
    path: str,
    shape: type[Body],
    handler: Callable[[Metadata, Body], Awaitable[Data | Response]],
    codes: Mapping[str, int] | None = None,
) -> Route:
    """A TeamloreError answers with the code that `codes` gives its reason, else with its HTTP status."""

    async def endpoint(request: Request) -> Response:
        headers = metadata_of(request)
        try:
            try:
                body = await parse_json(await read_body(request), lambda data: _decode(data, shape))
            except TeamloreError:
                await check_key(mesh, headers)  # a bad key is told so first
                raise
            answer = await handler(headers, body)
            return answer if isinstance(answer, Response) else reply(0, "ok", answer)
        except Refusal as refusal:
            return reply(refusal.code, str(refusal), refusal.data)
        except TeamloreError as error:
            return _refusal(error, (codes or {}).get(error.reason, error.http_status))

    return Route(path, endpoint, methods=["POST"])


def _refusal(error: TeamloreError, code: int) -> Response:
    advice = ", or as team_id" if error.reason == "TEAM_REQUIRED" and "teamlore-team" in error.message else ""
    return reply(code, error.message + advice, None, refusal_headers(error))


def reply(code: int, message: str, data: Data | None, headers: Mapping[str, str] | None = None) -> Response:
    envelope = {"code": code, "message": message, "request_id": new_id("req"), "data": data}
    status = code if 400 <= code <= 599 else 200
    return Response(msgspec.json.encode(envelope), status, headers, "application/json")


def _decode(data: bytearray, shape: type[Body]) -> Body:
    """A field that is null counts as left out."""
    json = whole_characters(data).removeprefix(codecs.BOM_UTF8).strip()
    try:
        fields = msgspec.json.decode(json or b"{}", type=Data)
        return msgspec.convert({name: value for name, value in fields.items() if value is not None}, shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise invalid(f"the body is not as this route needs it: {str(error)[:MAX_DETAIL_LENGTH]}") from None
