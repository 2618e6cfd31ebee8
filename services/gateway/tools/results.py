"""Fits a tool's answer into its budget, inside the fence that packs have."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from teamlore.errors import invalid
from teamlore.quoting import (
    BYTES_A_TOKEN,
    CLOSE,
    OPEN,
    SHORTENED,
    TIER_NOTES,
    end_of_part,
    fenced,
    fitting,
    note,
    quote,
    shortened,
    size_of,
)
from teamlore.services.gateway.tools.declaring import Context
from teamlore.v1.tool_pb2 import ToolResult

T = TypeVar("T")

_KEPT_FOR_THE_END = 110  # bytes, for saying that it was cut
_LONGEST_CAUSE = 240
_FRAME = len(OPEN + "".join(TIER_NOTES.values()) + CLOSE) + _KEPT_FOR_THE_END


def room_in(context: Context) -> int:
    """The bytes that an answer may have inside its fence."""
    return context.budget * BYTES_A_TOKEN - _FRAME


def answer(body: str, tiers: Iterable[int] = (), *, left: str = "", next_offset: int = 0) -> ToolResult:
    """`left` says how much was cut, such as `12 more`."""
    ending = note(f"Cut: {left}. Ask with offset {next_offset}, or a larger budget.") if left else ""
    return ToolResult(text=fenced(body + ending, tiers), cut=bool(left), next_offset=next_offset * bool(left))


def not_ready(why: str) -> ToolResult:
    return ToolResult(text=fenced(note(f"Nothing can be found yet: {why[:_LONGEST_CAUSE]}")), not_ready=True)


def listing(
    context: Context,
    found: Sequence[T],
    entry_of: Callable[[T], str],
    offset: int,
    heading: str = "",
    tier_of: Callable[[T], int] = lambda _: 0,
) -> tuple[ToolResult, Sequence[T]]:
    """As many as fit from `offset` on, and which those are. An entry is whole lines."""
    if offset and offset >= len(found):
        raise invalid(f"offset must be less than {len(found)}, which is how many there are")
    heading = shortened(heading, room_in(context) // 2)
    entries = fitting(map(entry_of, found[offset:]), room_in(context) - size_of(heading))
    end = offset + len(entries)
    shown, left = found[offset:end], f"{len(found) - end:,} more" * (end < len(found))
    result = answer(heading + "".join(entries), map(tier_of, shown), left=left, next_offset=end)
    result.total = len(found)
    result.cut |= any(each.endswith(SHORTENED) for each in (heading, *entries))
    return result, shown


def reading(context: Context, heading: str, text: str, offset: int, tiers: Iterable[int] = ()) -> ToolResult:
    """A long stored text under our heading, from the character at `offset` on."""
    room = room_in(context)
    heading = shortened(heading, room * 2 // 3)
    end = end_of_part(text, offset, room - size_of(heading))
    left = f"{len(text) - end:,} more characters" * (end < len(text))
    return answer(heading + quote(text[offset:end]), tiers, left=left, next_offset=end)
