"""Reads a conversation from where its distilling stopped, a bounded stretch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from teamlore import ids
from teamlore.db.assets import IN_USE, IS_NEWEST, READABLE, VERSIONS, readable_by, to_asset
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets, versions
from teamlore.db.tables.distilling import distill_results
from teamlore.pacing import paced
from teamlore.services.ingest.distilling.model import Task
from teamlore.services.ingest.distilling.tasks.splitting import split_tasks
from teamlore.v1.auth_pb2 import Principal

# More than the longest task.
MOST_TURNS = 1000
MOST_BYTES = 12_000_000
_END = 2**31 - 1

_SIZES = (
    VERSIONS.with_only_columns(
        versions.c.id, assets.c.position, func.length(versions.c.content).label("size")
    )
    .where(assets.c.thread_id == bindparam("thread"), assets.c.position >= bindparam("first"))
    # As an expression, so that no planner prefers an index of the owner's assets.
    .where(assets.c.owner_id + "" == bindparam("owner"), IS_NEWEST, IN_USE, READABLE)
    .order_by(assets.c.position)
    .limit(MOST_TURNS + 1)
)
_TURNS = VERSIONS.where(one_of(versions.c.id, parameter="versions")).order_by(assets.c.position)
_DONE = select(distill_results.c.start, distill_results.c.digest).where(
    distill_results.c.thread_id == bindparam("thread"),
    distill_results.c.start.between(bindparam("first"), bindparam("last")),
)


@dataclass(frozen=True)
class Stretch:
    rows: Sequence[Row[Any]]
    goes_on_at: int | None  # the position of the next turn
    done: dict[int, str]  # the digests of its tasks as they were last distilled, by their starts


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]  # new or changed
    outdated: list[int]  # the starts of distilled tasks that have changed, or are no more
    resume_at: int | None


def read_stretches(connection: Connection, owner: Principal, jobs: Sequence[Row[Any]]) -> list[Stretch]:
    """Of the first jobs, as many as make a round of work."""
    stretches: list[Stretch] = []
    turns = size = 0
    for job in paced(jobs):
        stretches.append(stretch := _read_stretch(connection, owner, job))
        turns, size = turns + len(stretch.rows), size + sum(len(row.content) for row in stretch.rows)
        if turns >= MOST_TURNS / 2 or size >= MOST_BYTES / 2:
            break
    return stretches


def _read_stretch(connection: Connection, owner: Principal, job: Row[Any]) -> Stretch:
    """Only turns that are in use, and that their owner may still read."""
    if job.resume_at is None:
        return Stretch([], None, {})
    place = {"thread": job.thread_id, "first": max(job.resume_at, job.restored)}
    sizes = connection.execute(_SIZES, {**place, "owner": owner.id, **readable_by(owner)}).all()
    totals = accumulate(row.size for row in sizes[:MOST_TURNS])
    count = max(1, sum(1 for _ in takewhile(lambda total: total <= MOST_BYTES, totals)))
    goes_on_at = sizes[count].position if count < len(sizes) else None
    return Stretch(
        connection.execute(_TURNS, {"versions": [row.id for row in sizes[:count]]}).all(),
        goes_on_at,
        {row.start: row.digest for row in connection.execute(_DONE, {**place, "last": goes_on_at or _END})},
    )


def plan(stretch: Stretch, most_tasks: int) -> Plan:
    turns = [to_asset(row) for row in paced(stretch.rows)]
    tasks, resume_at = split_tasks(turns) if turns else [], stretch.goes_on_at
    if resume_at is not None and len(tasks) > 1:  # the last may go on beyond the stretch
        resume_at = start_of(tasks.pop())
    same = {start_of(task) for task in tasks if stretch.done.get(start_of(task)) == digest_of(task)}
    changed = [task for task in tasks if start_of(task) not in same]
    if len(changed) > most_tasks:
        resume_at = start_of(changed[most_tasks])
    outdated = [at for at in stretch.done if at not in same and (resume_at is None or at < resume_at)]
    return Plan(changed[:most_tasks], outdated, resume_at)


def start_of(task: Task) -> int:
    return task.turns[0].turn.position


def digest_of(task: Task) -> str:
    """A vote on a turn, or a lock, is no reason to distil it again."""
    readers = task.turns[0].access.SerializeToString(deterministic=True)
    return ids.fingerprint(readers, " ".join(f"{each.id} {each.version} {each.state}" for each in task.turns))
