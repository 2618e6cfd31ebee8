"""Each check of the chaos run catches its violation, planted between the generator and a real server."""

import asyncio
import copy
from contextlib import contextmanager
from math import inf

import pytest

from loadtest.mixed import checks, targets, writes
from loadtest.mixed.arrivals import Arrival, now
from loadtest.mixed.doors import Doors
from loadtest.mixed.read_back import catch_up, read_back
from loadtest.mixed.revocations import REVOCATIONS
from loadtest.mixed.workload import MIX, WRITES, Workload
from teamlore.errors import TeamloreError, unavailable
from teamlore.v1.retrieval_pb2 import SearchRequest

LOST = "No acknowledged write is lost"
DOUBLED = "No write is doubled"
UNSEARCHABLE = "Every write is searchable on every replica"
LEAK = "Nothing leaks"
REVOKED = "Nothing is read after a revocation"
UNRETRYABLE = "Every failure says to retry"
WRITING = ("Remember", "ImportFile", "UpdateAsset", "ShareAsset", "GiveFeedback")


class LyingDoors(Doors):
    lie = None

    async def send(self, address, method, request, key, seconds):
        async def honestly(request=request, key=key):
            return await Doors.send(self, address, method, request, key, seconds)

        return await (self.lie(honestly, method, request, key) if self.lie else honestly())

    @contextmanager
    def telling(self, lie):
        self.lie = lie
        yield
        self.lie = None


async def drops_writes(honestly, method, _request, _key):
    if method.name == "GiveFeedback":
        return method.response(version=1)
    return method.response() if method.name in WRITING else await honestly()


def loses_first_replies(change=lambda request: request):
    """The write is made, and its caller is told that it failed."""
    answered = set()

    async def lie(honestly, method, request, _key):
        if method.name not in WRITING or id(request) in answered:
            return await honestly()
        answered.add(id(request))
        lie.kept.append(request)  # so that its id is not used again
        await honestly(change(copy.deepcopy(request)))
        raise unavailable("the reply was lost")

    lie.kept = []
    return lie


def without_its_id(request):
    request.request_id += "-forgotten"
    return request


def caches_reads():
    cache = {}

    async def lie(honestly, method, request, key):
        if method.name not in ("Search", "BuildPack"):
            return await honestly()
        if (asked := (key, str(request))) not in cache:
            cache[asked] = await honestly()
        return cache[asked]

    return lie


async def finds_nothing(honestly, method, _request, _key):
    return method.response() if method.name == "Search" else await honestly()


async def breaks(*_):
    raise TeamloreError("INTERNAL", "a fault")


class Experiment:
    """One workload serves every case, so each case is judged by the violations that it adds."""

    def __init__(self, workload, replicas):
        self.workload, self.replicas = workload, replicas
        self.known, self.added, self.checks = set(), {}, {}

    async def perform(self, *kinds):
        for kind in kinds:
            await self.workload.perform(Arrival(0, kind, len(self.workload.ledger.exchanges)))

    async def judge(self, case, *, reading_back=True):
        if reading_back:
            self.stored = await read_back(self.workload, self.replicas)
        ledger = self.workload.ledger
        judged = [*checks.standing_checks(ledger, self.stored), checks.no_read_after_revocation(ledger)]
        found = {(check.name, violation) for check in judged for violation in check.violations}
        self.checks[case], self.added[case] = {each.name: each for each in judged}, found - self.known
        self.known |= found

    async def run(self):
        workload, doors = self.workload, self.workload.doors
        owner, visit = workload.company.people[0], workload.unhurried()
        private, judged, edited = (workload.ledger.new_note(owner, "is a note") for _ in range(3))
        for note in (private, judged, edited):
            note.is_reserved = True
            await writes.remember(visit, note, shared=False)
        await catch_up(workload, self.replicas)
        strangers = [workload.company.people[number] for number in (-1, 3, 1)]
        for stranger in strangers:
            await visit.ask(stranger, SearchRequest(query=private.canary), sought=private)
        start = now()
        await self.perform(*MIX, *REVOCATIONS, "ask again")
        self.calm = checks.no_failure_between(workload.ledger, start, now(), "calm")
        start = now()
        with doors.telling(loses_first_replies()):
            await self.perform(*WRITES)
        self.retried = checks.no_failure_between(workload.ledger, start, inf, "retries")
        await self.judge("honest")

        for whose, stranger in zip(checks.STRANGERS, strangers, strict=True):
            with doors.telling(lambda honestly, *_: honestly(key=owner.key)):
                await visit.ask(stranger, SearchRequest(query=private.canary, limit=1))
            await self.judge(whose, reading_back=False)
        with doors.telling(breaks):
            await self.perform("search")
        await self.judge("internal error", reading_back=False)
        with doors.telling(caches_reads()):
            await self.perform(*REVOCATIONS)
        await self.judge("stale cache")
        with doors.telling(loses_first_replies(without_its_id)):
            await self.perform("remember")
        await self.judge("request id forgotten")
        with doors.telling(drops_writes):
            await self.perform("remember", "import")
            await writes.edit(visit, edited)
            await writes.share(visit, private)
            await writes.find_helpful(visit, judged, owner, "")
        await self.judge("writes dropped")
        with doors.telling(finds_nothing):
            await self.judge("empty replica")
        return self


@pytest.fixture(scope="module")
def experiment(embedded):
    async def run():
        target = targets.remote(embedded.url(), None, embedded.operator_key)
        workload = Workload(LyingDoors(target.gateways), seed=1, deadline=60, patience=60)
        async with workload.set_up(target.operator_key, notes=24):
            return await Experiment(workload, target.replicas()).run()

    return asyncio.run(run())


@pytest.mark.slow
def test_an_honest_server_passes_every_check_and_exercises_it(experiment):
    assert experiment.added["honest"] == set()
    assert not [what for each in experiment.checks["honest"].values() for what in each.never_exercised]


def test_a_write_that_was_stored_and_then_sent_again_is_counted(experiment):
    assert experiment.checks["honest"][DOUBLED].exercised["stored by an attempt that had failed"] == 7


def test_a_failure_counts_although_its_retry_succeeded_and_a_due_refusal_does_not(experiment):
    assert len(experiment.retried.violations) == len(WRITES)
    assert experiment.calm.exercised["requests"] and not experiment.calm.violations


@pytest.mark.parametrize(
    ("case", "check", "words"),
    [
        *((whose, LEAK, f"held {whose} note") for whose in checks.STRANGERS),
        *(("stale cache", REVOKED, f"after {loss}") for loss in checks.LOSSES),
        ("internal error", UNRETRYABLE, "INTERNAL"),
        ("request id forgotten", DOUBLED, "stored twice"),
        ("writes dropped", LOST, "versions [1] are not stored"),
        ("writes dropped", LOST, "versions [2] are not stored"),
        ("writes dropped", LOST, "its readers are not those last set"),
        ("writes dropped", LOST, "a verdict is not counted"),
        ("writes dropped", UNSEARCHABLE, "(take 1)'], not its newest text"),
        ("empty replica", UNSEARCHABLE, "finds nothing"),
    ],
)
def test_a_planted_violation_is_caught(experiment, case, check, words):
    assert [violation for name, violation in experiment.added[case] if name == check and words in violation]
