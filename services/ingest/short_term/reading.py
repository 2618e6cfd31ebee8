"""ListSteps and ReadNode: the way back from a node_id to the originals."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import Any

from sqlalchemy import Connection, Row

from teamlore.db.database import Database
from teamlore.db.paging import PAGE_BYTES, fetch_page, token_after
from teamlore.db.short_term import node_range, open_workspace
from teamlore.db.tables.short_term import steps
from teamlore.errors import invalid, not_found
from teamlore.labels import counted, label_value
from teamlore.quoting import (
    BYTES_A_TOKEN,
    DEFAULT_BUDGET,
    LEAST_BUDGET,
    MOST_BUDGET,
    end_of_part,
    fenced,
    fitting,
    note,
    quote,
    size_of,
)
from teamlore.services.ingest.short_term.storing import DESCRIBED, to_step
from teamlore.services.ingest.short_term.wording import line_of
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

MOST_STEPS = 1000  # that one call looks at
MOST_SEARCHED_BYTES = 16_000_000
LONGEST_SEARCH = 500
MATCHES_A_STEP = 3  # in a range
AROUND_A_MATCH = 120

_FRAME = size_of(fenced("")) + 100  # with a line on how to go on
_WHOLE = DESCRIBED.add_columns(steps.c.input, steps.c.text)


def list_steps(
    connection: Connection, principal: Principal, request: pb.ListStepsRequest
) -> pb.ListStepsResponse:
    readable = open_workspace(connection, principal, request.workspace).readable
    these = readable & steps.c.number.between(*node_range(request.node_id))
    rows, token = fetch_page(connection, DESCRIBED.where(these), steps.c.number, request)
    if len(fit := _first_within(rows, PAGE_BYTES, request.whole)) < len(rows):
        token = token_after(fit[-1].number)
    rows = _with_originals(connection, readable, fit) if request.whole else fit
    return pb.ListStepsResponse(
        steps=map(_whole_step if request.whole else to_step, rows), next_page_token=token
    )


async def read_node(
    database: Database, principal: Principal, request: pb.ReadNodeRequest
) -> pb.ReadNodeResponse:
    budget = min(request.budget or DEFAULT_BUDGET, MOST_BUDGET)
    if budget < LEAST_BUDGET or request.offset < 0:
        raise invalid(f"budget must be at least {LEAST_BUDGET} tokens, and offset must not be negative")
    if len(request.search) > LONGEST_SEARCH:
        raise invalid(f"search must be at most {LONGEST_SEARCH} characters")
    first, last = node_range(request.node_id)
    rows, rest = await database.read(_read_rows, principal, request)
    if not rows:
        raise not_found("there is no such step; it may have been erased")
    room = budget * BYTES_A_TOKEN - _FRAME
    if first == last:
        body, rest = await asyncio.to_thread(_one_step, _whole_step(rows[0]), request, room)
    else:
        body, rest = await asyncio.to_thread(_many_steps, rows, rest, request.search, room)
    ending = note(f"There is more. Ask again with offset {rest}.") if rest else ""
    return pb.ReadNodeResponse(text=fenced(body + ending), next_offset=rest)


def _read_rows(
    connection: Connection, principal: Principal, request: pb.ReadNodeRequest
) -> tuple[Sequence[Row[Any]], int]:
    """And the number of the next step, if there is one."""
    readable = open_workspace(connection, principal, request.workspace).readable
    first, last = node_range(request.node_id)
    is_whole = first == last or bool(request.search)
    these = steps.c.number.between(first if first == last else max(first, request.offset), last)
    query = DESCRIBED.where(readable, these).order_by(steps.c.number).limit(MOST_STEPS + 1)
    rows = connection.execute(query).all()
    fit = _first_within(rows[:MOST_STEPS], MOST_SEARCHED_BYTES, is_whole)
    rest = rows[len(fit)].number if len(fit) < len(rows) else 0
    return _with_originals(connection, readable, fit) if is_whole else fit, rest


def _first_within(rows: Sequence[Row[Any]], room: int, is_whole: bool) -> list[Row[Any]]:
    """At least one."""
    totals = accumulate(len(row.description) + row.size * is_whole for row in rows)
    return list(rows[: max(sum(total <= room for total in totals), 1)])


def _with_originals(connection: Connection, readable: Any, rows: Sequence[Row[Any]]) -> list[Row[Any]]:
    if not rows:
        return []
    query = _WHOLE.where(readable, steps.c.number.between(rows[0].number, rows[-1].number))
    return list(connection.execute(query.order_by(steps.c.number)))


def _whole_step(row: Row[Any]) -> pb.TaskStep:
    step = to_step(row)
    step.input, step.text = row.input.decode(), row.text.decode()
    return step


def _original(step: pb.TaskStep) -> str:
    """What offsets count in."""
    return f"{step.input}\n---\n{step.text}" if step.input else step.text


def _one_step(step: pb.TaskStep, request: pb.ReadNodeRequest, room: int) -> tuple[str, int]:
    original = _original(step)
    facts = [step.node_id, label_value(line_of(step.tool, 60)), "failed" * step.failed]
    facts += [f"by {label_value(step.author)}", f"{step.time.ToDatetime():%Y-%m-%d %H:%M} UTC"]
    facts += [counted(len(original), "character"), "input, then --- and output" * bool(step.input)]
    heading = "".join(fitting([note(", ".join(filter(None, facts)))], room // 2))
    room -= size_of(heading)
    if not request.search:
        end = end_of_part(original, request.offset, room)
        return heading + quote(original[request.offset : end]), end if end < len(original) else 0
    matches = list(islice(_matches(original, request.search, request.offset), room // 8))
    shown = fitting((quote(f"offset {start}: {line}") for start, line in matches), room)
    rest = matches[len(shown)][0] if len(shown) < len(matches) else 0
    return heading + ("".join(shown) or note("No line contains that.")), rest


def _many_steps(rows: Sequence[Row[Any]], rest: int, search: str, room: int) -> tuple[str, int]:
    def entry_of(row: Row[Any]) -> str:
        step = _whole_step(row) if search else to_step(row)
        if not search:
            return quote(f"{step.node_id} {step.summary}")
        matches = list(islice(_matches(_original(step), search, 0), MATCHES_A_STEP + 1))
        lines = [f"  offset {start}: {line}" for start, line in matches[:MATCHES_A_STEP]]
        lines += [f"  and more: search {step.node_id} alone"] * (len(matches) > MATCHES_A_STEP)
        return quote("\n".join([f"{step.node_id} {line_of(step.action, 100)}", *lines])) if lines else ""

    shown = fitting(map(entry_of, rows), room)
    rest = rows[len(shown)].number if len(shown) < len(rows) else rest
    return "".join(shown) or note("No line contains that" + (" so far." if rest else ".")), rest


def _matches(text: str, search: str, offset: int) -> Iterator[tuple[int, str]]:
    """Each line that contains it, or the part of a long line around it, and where that starts."""
    pattern = re.compile(re.escape(search), re.IGNORECASE)
    while found := pattern.search(text, offset):
        earliest, latest = max(found.start() - AROUND_A_MATCH, offset), found.end() + AROUND_A_MATCH
        start = text.rfind("\n", earliest, found.start()) + 1 or earliest
        end = text.find("\n", found.end(), latest)
        offset = end if end >= 0 else latest - len(search) // 2
        yield start, text[start : end if end >= 0 else latest]
