"""Bulk work gives way to urgent calls, and is never stopped by them."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore import pacing


@pytest.fixture(autouse=True)
def _fresh(monkeypatch):
    monkeypatch.setattr(pacing, "_urgent", pacing._Urgent())
    monkeypatch.setattr(pacing, "RUN_SECONDS", -1)


def test_a_loop_waits_until_the_last_urgent_call_has_ended(monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_PAUSE_SECONDS", 60)
    with ThreadPoolExecutor() as pool:
        with pacing.urgent():
            with pacing.urgent():
                work = pool.submit(list, pacing.paced("abc"))
            with pytest.raises(TimeoutError):
                work.result(0.05)
        assert work.result(10) == ["a", "b", "c"]


def test_a_call_that_hangs_only_slows_it():
    with pacing.urgent(), ThreadPoolExecutor() as pool:
        assert pool.submit(list, pacing.paced("abc")).result(10) == ["a", "b", "c"]


async def test_the_event_loop_never_waits_for_itself(monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_PAUSE_SECONDS", 20)
    start = time.monotonic()
    with pacing.urgent():
        assert list(pacing.paced("a")) == ["a"]
    assert time.monotonic() - start < 10


def test_batches_are_small_only_while_urgent_calls_come(monkeypatch):
    assert pacing.batch_size(200) == 200
    with pacing.urgent():
        assert (pacing.batch_size(200), pacing.batch_size(1)) == (25, 1)
    monkeypatch.setattr(pacing, "LATELY_SECONDS", 0)
    assert pacing.batch_size(200) == 200


async def test_only_a_bulk_write_waits_for_an_urgent_call(monkeypatch):
    async def bulk_write():
        pacing.mark_as_bulk()
        await pacing.give_way()

    monkeypatch.setattr(pacing, "LONGEST_PAUSE_SECONDS", 60)
    with pacing.urgent():
        waiting = asyncio.create_task(bulk_write())
        await asyncio.create_task(pacing.give_way())
        assert not waiting.done()
    await asyncio.wait_for(waiting, 10)
