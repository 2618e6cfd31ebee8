"""The queue and its workers on both databases. The steps only record what they are given."""

import asyncio
import random
from itertools import repeat
from types import SimpleNamespace

import pytest
from sqlalchemy import insert, select, update

from teamlore.db.acting import member
from teamlore.db.database import connect
from teamlore.db.distilling import redo_conversations
from teamlore.db.tables import auth, metadata
from teamlore.db.tables.distilling import distill_jobs
from teamlore.errors import unavailable
from teamlore.services.catalog.audience import Readers
from teamlore.services.catalog.storing import store_assets
from teamlore.services.ingest.distilling import failing, leasing, reading, status, steps, workers
from teamlore.services.ingest.distilling.llm.writer import ModelFailed, Written
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.model import Task
from teamlore.v1.asset_pb2 import Asset, Turn
from teamlore.v1.catalog_pb2 import Draft, StoreAssetsRequest
from tests.harness.replicas import until

on_both = pytest.mark.parametrize("url", ["sqlite", "postgresql"], indirect=True)
LANE = leasing.Lane("replica-1", is_bulk=False, quiet_seconds=0, batch=10)


class Plant:
    """A turn that opens with `Task` begins one."""

    def __init__(self, database):
        self.database, self.running = database, []
        self.kept, self.asked, self.turns_read = [], [], 0
        self.trouble = {}  # what keeping a task raises, by its first words

    def split(self, turns):
        self.turns_read += len(turns)
        starts = [at for at, turn in enumerate(turns) if not at or turn.text.startswith("Task")]
        return [Task(turns[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]

    async def keep(self, means, conversation, found):
        for task in conversation.tasks:
            if error := next(self.trouble.get(task.turns[0].text, iter(())), None):
                raise error
        self.kept += [[turn.text for turn in task.turns] for task in conversation.tasks]
        return 0

    async def say(self, session, *texts, owner="ana", bulk=False):
        def store(connection):
            author = member(connection, "team", owner)
            turn = Turn(session=session, role="TURN_ROLE_USER")
            assets = (
                Asset(kind="KIND_TURN", text=text, turn=turn, source_key=session + text) for text in texts
            )
            request = StoreAssetsRequest(
                principal=author, drafts=[Draft(asset=each) for each in assets], bulk=bulk
            )
            store_assets(connection, request, author.memberships[0].team, Readers(b"", []))

        await self.database.write(store)

    def start(self, answers=None):
        async def find(owner, task):
            self.asked.append(task.turns[0].text)
            if error := answers.pop(0) if answers else None:
                raise error
            return Written([], 0)

        writer = SimpleNamespace(model="" if answers is None else "scripted", find=find)
        self.running.append(workers.Workers(Means(self.database, None), writer))
        self.running[-1].start()

    async def status(self, owner="ana"):
        return await self.database.read(lambda db: status.read_status(db, member(db, "team", owner)))

    async def settled(self, owner="ana"):
        async def is_settled():
            return not (await self.status(owner)).pending

        await until(is_settled, 30)
        return await self.status(owner)

    async def sql(self, statement):
        await self.database.write(lambda connection: connection.execute(statement))


@pytest.fixture
def url(request):
    on_postgresql = getattr(request, "param", "") == "postgresql"
    return request.getfixturevalue("postgres").new_database() if on_postgresql else ""


@pytest.fixture
async def plant(url, tmp_path, monkeypatch):
    plant = Plant(connect(url, tmp_path, 8))
    await plant.database.write(metadata.create_all)
    await plant.sql(insert(auth.instances).values(id="ins", name="ins"))
    settings = dict.fromkeys(("redact_emails", "redact_internal_addresses", "require_review"), False)
    await plant.sql(insert(auth.teams).values(id="team", instance_id="ins", name="web", **settings))
    for name in ("ana", "bo"):
        await plant.sql(insert(auth.users).values(id=name, instance_id="ins", name=name, admin=False))
        await plant.sql(insert(auth.memberships).values(user_id=name, team_id="team", role=1))

    async def nothing(*_):
        pass

    for module, values in {
        reading: {"split_tasks": plant.split},
        steps: {"keep_atoms": plant.keep, "record_tasks": nothing, "propose_skills": nothing},
        workers: {"QUIET_SECONDS": 0, "PAID_QUIET_SECONDS": 0, "LOOK_SECONDS": 0.01},
        failing: {"FIRST_RETRY_SECONDS": 0.001, "OUTAGE_RETRY_SECONDS": 0.001},
    }.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    yield plant
    for each in plant.running:
        await each.stop()
    await plant.database.close()


async def test_only_the_open_task_and_new_ones_are_read_again(plant):
    await plant.say("s", *(text for number in range(50) for text in (f"Task {number}", f"Done {number}")))
    plant.start()
    await plant.settled()
    plant.kept, plant.turns_read = [], 0

    await plant.say("s", "More", "Task 50")

    assert (await plant.settled()).tasks == 51
    assert (plant.kept, plant.turns_read) == ([["Task 49", "Done 49", "More"], ["Task 50"]], 4)


@on_both
async def test_however_turns_arrive_at_two_replicas_each_task_ends_up_whole(plant, monkeypatch):
    monkeypatch.setattr(reading, "MOST_TURNS", 12)
    chance, said = random.Random(7), {(owner, session): [] for owner in ("ana", "bo") for session in "xy"}
    plant.start()
    plant.start()
    for _ in range(16):
        (owner, session), tasks = chance.choice([*said.items()])
        texts = []
        for _ in range(chance.randint(1, 20)):
            if not tasks or len(tasks[-1]) == 9 or chance.random() < 0.3:
                tasks.append([])
            tasks[-1].append(f"{'Then' if tasks[-1] else 'Task'} {chance.random()}")
            texts.append(tasks[-1][-1])
        await plant.say(session, *texts, owner=owner, bulk=chance.random() < 0.5)

    counts = [(await plant.settled(owner)).tasks for owner in ("ana", "bo")]
    whole = [task for tasks in said.values() for task in tasks]
    assert sorted({task[0]: task for task in plant.kept}.values()) == sorted(whole)
    assert sum(counts) == len(whole)


async def test_a_task_that_is_longer_than_memory_allows_is_taken_in_parts(plant, monkeypatch):
    monkeypatch.setattr(reading, "MOST_BYTES", 5000)
    texts = [f"{number} " + "word " * 200 for number in range(20)]
    await plant.say("s", *texts)
    plant.start()
    await plant.settled()
    assert [text for task in plant.kept for text in task] == texts and max(map(len, plant.kept)) == 4


async def test_a_large_import_keeps_neither_another_owner_nor_a_live_conversation_waiting(plant, monkeypatch):
    monkeypatch.setattr(workers, "BATCH", 2)
    for number in range(12):
        await plant.say(str(number), f"Task {number}", bulk=True)
    await plant.say("s", "Task of Bo's", owner="bo", bulk=True)
    await plant.say("live", "Task that is live")
    plant.start()
    await plant.settled()
    assert ["Task of Bo's"] in plant.kept[:5] and ["Task that is live"] in plant.kept[:5]


async def test_a_conversation_is_taken_when_it_is_quiet_or_has_waited_long(plant):
    await plant.say("s", "Task 1")

    async def is_due(changed_ago, queued_ago):
        now = leasing.clock.now()
        times = {"changed_at": now - changed_ago * 10**6, "queued_at": now - queued_ago * 10**6}
        await plant.sql(update(distill_jobs).values(times))
        return bool(await plant.database.read(leasing.next_owner, LANE._replace(quiet_seconds=60), ""))

    assert [await is_due(*each) for each in ((30, 500), (61, 61), (0, 601))] == [False, True, True]


@on_both
async def test_a_killed_replicas_work_passes_to_another_and_its_late_word_counts_for_nothing(plant):
    await plant.say("s", "Task 1")
    [job] = await plant.database.write(leasing.lease, LANE, "ana", "lost")
    await plant.say("another", "Task 2")
    assert await plant.database.write(leasing.lease, LANE._replace(replica="replica-2"), "ana", "new") == []

    await plant.sql(update(distill_jobs).values(held_until=0))
    plant.start()
    await plant.settled()
    await plant.database.write(leasing.release, "lost", [leasing.Progress(job, 0, 5, "late")])

    assert sorted(plant.kept) == [["Task 1"], ["Task 2"]]
    assert ((done := await plant.status()).tasks, done.pending, done.failed) == (2, 0, 0)


@on_both
async def test_replicas_that_ask_at_once_do_not_share_an_owner(plant):
    for session in "abcd":
        await plant.say(session, "Task")
    lanes = [LANE._replace(replica=name, batch=1) for name in "wxyz"]
    leased = await asyncio.gather(
        *(plant.database.write(leasing.lease, each, "ana", each.replica) for each in lanes)
    )
    assert sum(map(len, leased)) == 1


async def test_one_that_kills_its_process_is_given_up_without_those_leased_with_it(plant):
    await plant.say("poison", "Task 1")
    await plant.say("sound", "Task 2")
    for _ in range(failing.MOST_ATTEMPTS):
        await plant.database.write(leasing.lease, LANE, "ana", "lost")
        await plant.sql(update(distill_jobs).values(held_until=0))
    plant.start()
    problems = (await plant.settled()).problems
    assert [(each.session, each.reason) for each in problems] == [("poison", leasing.INTERRUPTED)]
    assert plant.kept == [["Task 2"]]


async def test_a_fault_fails_one_conversation_and_its_words_are_not_recorded(plant):
    plant.trouble["Task 1"] = repeat(KeyError("Marmot"))
    await plant.say("poison", "Task 1")
    await plant.say("sound", "Task 2")
    plant.start()

    failed = await plant.settled()
    assert (plant.kept, failed.failed, failed.problems[0].session) == ([["Task 2"]], 1, "poison")
    assert "KeyError" in failed.problems[0].reason and "Marmot" not in str(failed)
    assert await plant.database.read(leasing.count_failed) == 1

    plant.trouble.clear()
    await plant.say("poison", "More")
    assert not (await plant.settled()).problems and plant.kept[-1] == ["Task 1", "More"]


async def test_an_outage_is_waited_out_and_the_model_is_not_paid_again(plant):
    plant.trouble["Task 1"] = iter([unavailable("catalog is away")] * (failing.MOST_ATTEMPTS + 1))
    await plant.say("s", "Task 1")
    plant.start(answers=[])
    assert (await plant.settled()).failed == 0
    assert (plant.asked, plant.kept) == (["Task 1"], [["Task 1"]])


async def test_retries_are_bounded_and_go_on_after_the_tasks_that_were_answered(plant):
    await plant.say("s", "Task 1", "Task 2", "Task 3")
    plant.start(answers=[None, *[ModelFailed("it is empty")] * failing.MOST_ATTEMPTS])
    failed = await plant.settled()
    assert [(each.reason, each.attempts) for each in failed.problems] == [("it is empty", 7)]
    assert not failed.problems[0].HasField("retry_time")

    await plant.say("s", "More")
    await plant.settled()
    assert plant.asked == ["Task 1", *["Task 2"] * 8, "Task 3"]


async def test_a_model_that_asks_for_a_pause_is_not_asked_about_the_owners_other_work(plant, monkeypatch):
    monkeypatch.setattr(workers, "MODEL_CALLS", 1)
    for session in "abc":
        await plant.say(session, "Task")
    plant.start(answers=[ModelFailed("429", retry_seconds=600)])

    async def is_paused():
        return not await plant.database.read(lambda db: status.has_work_soon(db, member(db, "team", "ana")))

    await until(is_paused)
    assert (len(plant.asked), (await plant.status()).pending) == (1, 3)


async def test_a_rerun_while_a_worker_has_the_conversation_is_not_lost(plant):
    await plant.say("s", "Task 1")
    [job] = await plant.database.write(leasing.lease, LANE, "ana", "first")
    await plant.database.write(redo_conversations, distill_jobs.c.owner_id == "ana")
    await plant.database.write(leasing.release, "first", [leasing.Progress(job, None, 0, "")])
    assert (await plant.status()).pending == 1


async def test_a_replica_that_stops_hands_back_what_it_has(plant, monkeypatch):
    began = asyncio.Event()

    async def hang(*_):
        began.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(steps, "keep_atoms", hang)
    await plant.say("s", "Task 1")
    plant.start()
    await began.wait()
    await plant.running.pop().stop()
    [job] = await plant.database.write(leasing.lease, LANE, "ana", "next")
    assert (job.attempts, job.resume_at) == (0, 0)


async def test_nothing_is_done_for_a_former_member(plant):
    await plant.say("s", "Task 1", owner="bo")
    await plant.sql(auth.memberships.delete().filter_by(user_id="bo"))
    plant.start()

    async def is_dropped():
        return not await plant.database.read(lambda db: db.scalar(select(distill_jobs.c.queued_at)))

    await until(is_dropped)
    assert plant.kept == []
