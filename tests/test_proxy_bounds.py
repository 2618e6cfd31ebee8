"""The proxy's guards that are too slow or too many to reach through a server."""

import asyncio
from collections import deque
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from teamlore.errors import TeamloreError, unavailable
from teamlore.rpc.stubs import async_channel
from teamlore.services.gateway.proxy.backlog import MOST_BYTES, Backlog, Capture
from teamlore.services.gateway.proxy.paths import api_path, check_relayed
from teamlore.settings import load_settings
from teamlore.v1.ingest_pb2 import CapturedTurn, QueueTurnsRequest

PIECES = st.sampled_from(["/", "/", ".", "..", "a", "%2e", "%2f", "?", "#", ";", "\\", "@", "\n", " ", "é"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["models/", "files/", "responses/", "v1/models/m/"]), st.lists(PIECES, max_size=5))
def test_a_relayed_path_means_the_same_however_it_is_normalised(start, pieces):
    path = api_path(start + "".join(pieces))
    try:
        check_relayed("GET", path)
    except TeamloreError:
        return
    assert URL(f"/v1/{unquote(path)}").path == f"/v1/{path}" and path != "files"
    assert not {"", ".", ".."} & set(path.split("/"))


@pytest.mark.parametrize(
    "url", ["localhost:1", "ftp://localhost", "http://", "http://ana:pw@localhost", "http://localhost:x"]
)
def test_an_upstream_that_is_no_address_is_refused_at_the_start(monkeypatch, url):
    monkeypatch.setenv("TEAMLORE_OPENAI_URL", url)
    with pytest.raises(TeamloreError, match="TEAMLORE_OPENAI_URL"):
        load_settings()


async def test_captures_wait_in_order_and_in_bounded_memory_of_which_nobody_takes_all():
    is_back, queued = False, []

    async def ingest(method, request, timeout):
        if not is_back:
            raise unavailable("away")
        queued.append((request.session, int(request.turns[0].id)))

    def add(owner, number):
        request = QueueTurnsRequest(session=owner, turns=[CapturedTurn(id=str(number), text="x" * 2**21)])
        return backlog.add(owner, owner, Capture(async_channel(ingest), deque([request])))

    backlog = Backlog()
    taken = [(owner, number) for owner in "abcdef" for number in range(20) if add(owner, number)]
    assert len(taken) == MOST_BYTES // 2**21 and {owner for owner, _ in taken} == set("abcd")
    await asyncio.sleep(0)
    is_back = True
    await backlog.stop()
    assert sorted(queued, key=lambda each: each[0]) == taken
    assert add("f", 0)
    await backlog.stop()
