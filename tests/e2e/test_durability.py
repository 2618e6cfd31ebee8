"""After `kill -9`, nothing that was acknowledged is lost, and a retry stores nothing twice."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore.client import TeamloreError
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_TURN, TURN_ROLE_USER
from teamlore.v1.ingest_pb2 import CapturedTurn, CaptureRequest, ImportFileRequest, RememberRequest
from tests.harness.account import Account
from tests.harness.histories import counts, requests_for, step_texts, steps, write
from tests.harness.waiting import wait_until

TURNS = 450


@pytest.mark.parametrize(
    ("mode", "killed"), [("embedded", ["all"]), ("mesh", ["catalog"]), ("mesh", ["ingest", "gateway"])]
)
@pytest.mark.slow_in_a_mesh
def test_a_kill_during_writes_loses_and_doubles_nothing(request, tmp_path, mode, killed):
    server = request.getfixturevalue(mode)
    notes, turns = [], []

    def remember(number):
        return account.client.ingest.Remember(
            RememberRequest(text=f"note {number}", request_id=str(number))
        ).id

    def capture(number):
        turn = CapturedTurn(role=TURN_ROLE_USER, text=f"turn {number}")
        request = CaptureRequest(session="live", turns=[turn], request_id=str(number))
        return account.client.ingest.Capture(request).results[0].id

    def until_it_fails(send, acknowledged):
        for number in itertools.count():
            acknowledged.append(send(number))

    def never_ending():
        yield from requests_for("chat.jsonl", steps(0, TURNS - 1, padding=10_000))
        wait_until(lambda: any(not server.process_of(name).popen for name in killed))
        yield ImportFileRequest(data=steps(TURNS - 1, TURNS).encode())

    with Account(server) as account, ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(until_it_fails, remember, notes), pool.submit(until_it_fails, capture, turns)]
        wait_until(lambda: len(notes) > 3 and len(turns) > 3)
        writers.append(pool.submit(account.client.ingest.ImportFile, never_ending()))
        seen = wait_until(lambda: account.texts(session="s"))
        with server.without(*killed):
            errors = [writer.exception() for writer in writers]
        assert [error.reason for error in errors if isinstance(error, TeamloreError)] == ["UNAVAILABLE"] * 3

        assert {*notes, *turns} <= {asset.id for asset in account.assets()}
        kept = len(account.texts(session="s"))
        assert len(seen) <= kept < TURNS
        # The last of each was in flight, and may or may not have been stored.
        for send, acknowledged in ((remember, notes), (capture, turns)):
            assert send(len(acknowledged) - 1) == acknowledged[-1]
            acknowledged.append(send(len(acknowledged)))
        summary = account.client.import_file(write(tmp_path / "chat.jsonl", steps(0, TURNS)))
        assert counts(summary) == (TURNS - kept, 0, kept, 0)
        assert [each.id for each in account.assets(kind=KIND_ATOM)] == notes
        assert [each.id for each in account.assets(kind=KIND_TURN, session="live")] == turns
        imported = [(each.turn.position, each.text) for each in account.assets(session="s")]
        assert imported == list(enumerate(step_texts(0, TURNS)))
        for text in ("note 3", "turn 3", "step 0", f"step {TURNS - 1}"):
            wait_until(lambda text=text: text in account.found(text, limit=30))
