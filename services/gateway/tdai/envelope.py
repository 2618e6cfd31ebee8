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
from teamlore.rpc.peers import Peer
from teamlore.services.gateway.bodies import parse_json, read_body
from teamlore.services.gateway.headers import metadata_of, refusal_headers
from teamlore.services.gateway.tdai.identity import Caller, Ids, identify

Data = dict[str, Any]
Body = TypeVar("Body", bound=Ids)
Handler = Callable[[Caller, Body], Awaitable[Data]]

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
    """A TeamloreError answers with the code that `codes` gives its reason, else with its HTTP status."""

    async def endpoint(request: Request) -> Response:
        try:
            body = await parse_json(await read_body(request), lambda data: _decode(data, shape))
            caller = await identify(mesh, metadata_of(request), body)
            return reply(0, "ok", await handler(caller, body))
        except Refusal as refusal:
            return reply(refusal.code, str(refusal), refusal.data)
        except TeamloreError as error:
            code = (codes or {}).get(error.reason, error.http_status)
            return reply(code, error.message, None, refusal_headers(error))

    return Route(path, endpoint, methods=["POST"])


def reply(code: int, message: str, data: Data | None, headers: Mapping[str, str] | None = None) -> Response:
    envelope = {"code": code, "message": message, "request_id": new_id("req"), "data": data}
    status = code if 400 <= code <= 599 else 200
    return Response(msgspec.json.encode(envelope), status, headers, "application/json")


def _decode(data: bytearray, shape: type[Body]) -> Body:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8).strip() or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise invalid(f"the body is not as this route needs it: {str(error)[:MAX_DETAIL_LENGTH]}") from None
