"""Relates a task to earlier ones, from the anchors that the caller may read on both sides."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam

from teamlore.db.assets import readable_by
from teamlore.db.dialects import one_of
from teamlore.db.tables.catalog import assets
from teamlore.db.tables.insights import conversation_tasks, task_marks
from teamlore.errors import not_found
from teamlore.services.ingest.distilling.tasks import prompts
from teamlore.services.ingest.distilling.tasks.marks import OUTCOME, REQUEST
from teamlore.services.ingest.distilling.tasks.reading import (
    MARK_IS_READABLE,
    TASKS,
    anchor_of,
    load_tasks,
    marks_of_tasks,
    page_of,
)
from teamlore.v1 import insight_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

_MOST_FOR_AN_ANCHOR = 100
_MOST_BACKGROUND = 10
_NEARLY_ALL = 0.8
_SIMILAR, _FEWEST_SHARED = 0.5, 2  # of the words of the shorter request
# Nearly every task of a repository runs its tests, so commands only confirm what these find.
_FINDING = (pb.TASK_ANCHOR_KIND_TICKET, pb.TASK_ANCHOR_KIND_ERROR, pb.TASK_ANCHOR_KIND_FILE)
_WORKED = (pb.TASK_OUTCOME_PASSED, pb.TASK_OUTCOME_UNCHECKED)
_BACKGROUND = [pb.TASK_RELATION_TYPE_BACKGROUND]

_EARLIER = TASKS.where(conversation_tasks.c.said_at < bindparam("began"))
_HAD_IT_BEFORE = (
    _EARLIER.join(task_marks, task_marks.c.task_number == conversation_tasks.c.number)
    .where(
        task_marks.c.value == bindparam("value"), task_marks.c.said_at < bindparam("said"), MARK_IS_READABLE
    )
    .order_by(task_marks.c.said_at.desc())
    .limit(_MOST_FOR_AN_ANCHOR)
)

Shared = list[tuple[Row[Any], Row[Any]]]  # an earlier task's marks, each with the later task's


def find_task(connection: Connection, reader: Principal, task_id: str) -> tuple[int, pb.ConversationTask]:
    number = connection.scalar(TASKS.where(assets.c.id == task_id), readable_by(reader))
    for found in load_tasks(connection, reader, [number] if number else []).items():
        return found
    raise not_found("there is no such task; `teamlore insights tasks` lists them")


def list_relations(
    connection: Connection, reader: Principal, request: pb.ListTaskRelationsRequest, alike: Collection[str]
) -> pb.ListTaskRelationsResponse:
    """`alike` are the ids of turns that a search for the task's request found."""
    number, task = find_task(connection, reader, request.id)
    ours = {mark.value: mark for mark in marks_of_tasks(connection, reader, [number], task_marks.c.kind > 0)}
    given = {**readable_by(reader), "began": task.start_time.ToMicroseconds()}
    earlier = connection.execute(_EARLIER.where(one_of(assets.c.id, alike)), given).all()
    places = {row.number: row.place for row in earlier}
    for mark in ours.values():
        if mark.kind in _FINDING:
            rows = connection.execute(_HAD_IT_BEFORE, {**given, "value": mark.value, "said": mark.said_at})
            places |= {row.number: row.place for row in rows}

    shared: dict[int, Shared] = defaultdict(list)
    worked, similar = set(), set()
    words = prompts.subject_words(task.title)
    # As an expression, so that SQLite goes by the few tasks and not by an anchor that thousands have.
    telling = one_of(task_marks.c.value + 0, ours) | one_of(task_marks.c.kind, [REQUEST, OUTCOME])
    for mark in marks_of_tasks(connection, reader, places, telling):
        if mark.kind == OUTCOME and mark.value in _WORKED:
            worked.add(mark.task_number)
        elif mark.kind == REQUEST and _are_similar(words, prompts.subject_words(mark.text)):
            similar.add(mark.task_number)
        elif mark.kind > 0 and mark.said_at < ours[mark.value].said_at:
            shared[mark.task_number].append((mark, ours[mark.value]))

    files = sum(mark.kind == pb.TASK_ANCHOR_KIND_FILE for mark in ours.values())
    types = {other: found for other in shared if (found := _types(shared[other], files, other in worked))}
    background = sorted(
        {*shared, *similar} - types.keys(),
        key=lambda other: (other not in similar, -len(shared[other]), places[other]),
    )
    types |= dict.fromkeys(background[:_MOST_BACKGROUND], _BACKGROUND)

    wanted = [other for other in types if not request.type or request.type in types[other]]
    query = TASKS.where(one_of(conversation_tasks.c.number, wanted))
    page, token = page_of(connection, reader, query, conversation_tasks, request)
    reply = pb.ListTaskRelationsResponse(task=task, next_page_token=token)
    for other, its_task in load_tasks(connection, reader, [row.number for row in page]).items():
        relation = reply.relations.add(earlier=its_task, types=types[other])
        for theirs, own in shared[other]:
            relation.anchors.add(earlier=anchor_of(theirs), later=anchor_of(own))
    return reply


def _types(shared: Shared, files: int, has_worked: bool) -> Sequence[pb.TaskRelationType.ValueType]:
    """`files` is how many the later task changed."""
    counts = Counter(mark.kind for mark, _ in shared)
    same_files, checks = counts[pb.TASK_ANCHOR_KIND_FILE], counts[pb.TASK_ANCHOR_KIND_CHECK]
    # Some files and their tests are where two tasks worked, not how.
    has_steps = counts[pb.TASK_ANCHOR_KIND_COMMAND] or (
        checks and same_files > 1 and same_files >= _NEARLY_ALL * files
    )
    holds = {
        pb.TASK_RELATION_TYPE_SAME_WORK_ITEM: counts[pb.TASK_ANCHOR_KIND_TICKET],
        pb.TASK_RELATION_TYPE_SAME_PROBLEM: counts[pb.TASK_ANCHOR_KIND_ERROR],
        pb.TASK_RELATION_TYPE_REUSABLE_PROCEDURE: has_worked and has_steps and 2 * same_files >= files > 0,
    }
    return [*filter(holds.get, holds)]


def _are_similar(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    shorter, longer = sorted((ours, theirs), key=len)
    return len(ours & theirs) >= _FEWEST_SHARED and prompts.share_known(shorter, longer) >= _SIMILAR
