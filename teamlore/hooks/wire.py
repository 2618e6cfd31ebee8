"""One call to the server. The Python client would take longer to load than a hook may take to start."""

import json
import os
from http.client import HTTPException
from typing import Any
from urllib import request
from urllib.parse import quote, urlsplit

from teamlore.data_folder import ADMIN_KEY, data_folder
from teamlore.errors import TeamloreError, unavailable
from teamlore.hooks.link import LOOPBACK, server_url
from teamlore.rpc.metadata import AUTHORIZATION, TIMEOUT

_SERVERS_SHARE = 0.8  # of the time, so that what it has found by then still arrives


def call(method: str, fields: dict[str, Any], acting: dict[str, str], seconds: float) -> dict[str, Any]:
    if not (url := server_url()):
        raise unavailable(f"no server runs on {data_folder()}; start one with `teamlore up`")
    key = os.environ.get("TEAMLORE_KEY") or (data_folder() / ADMIN_KEY).read_text().strip()
    headers = {f"teamlore-{name}": quote(value) for name, value in acting.items() if value}
    headers |= {
        AUTHORIZATION: f"Bearer {quote(key)}",
        TIMEOUT: str(seconds * _SERVERS_SHARE),
        "content-type": "application/json",
    }
    body = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
    try:
        with _opener(url).open(
            request.Request(f"{url}/teamlore.v1.{method}", body, headers), None, seconds
        ) as reply:
            status, answer = reply.status, reply.read()
    except (OSError, HTTPException) as error:
        raise unavailable(
            f"cannot reach {urlsplit(url).hostname}: {getattr(error, 'reason', error)}"
        ) from None
    try:
        if status == 200:
            return dict(json.loads(answer))
        from teamlore.json_wire import error_from_json

        raise error_from_json(json.loads(answer))
    except (ValueError, LookupError, TypeError):
        raise TeamloreError(
            "UNAVAILABLE", f"the server answered {status}, and not as Teamlore does"
        ) from None


def _opener(url: str) -> request.OpenerDirector:
    """It follows no redirect, which would take the key along."""
    opener = request.OpenerDirector()
    opener.add_handler(request.HTTPSHandler() if url.startswith("https") else request.HTTPHandler())
    if urlsplit(url).hostname not in LOOPBACK:
        opener.add_handler(request.ProxyHandler(request.getproxies_environment()))
    return opener
