"""Fits a tool's answer into its budget, inside the fence that packs have."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from teamlore.errors import invalid
from teamlore.fences import disarm
from teamlore.labels import visible
from teamlore.quoting import CLOSE, OPEN, TIER_NOTES, harmless, quoted
from teamlore.services.gateway.tools.declaring import BYTES_A_TOKEN, Context
from teamlore.v1.tool_pb2 import ToolResult

T = TypeVar("T")

_KEPT_FOR_THE_END = 110  # bytes, for saying that it was cut
_FRAME = len(OPEN + "".join(TIER_NOTES.values()) + CLOSE) + _KEPT_FOR_THE_END


def size_of(text: str) -> int:
    return len(text.encode())


def room_in(context: Context) -> int:
    """The bytes that an answer may have inside its fence."""
    return context.budget * BYTES_A_TOKEN - _FRAME


def note(text: str) -> str:
    """A line of our own."""
    return f"# {disarm(' '.join(visible(text).split()))}\n"


def quote(text: str) -> str:
    """Lines of stored text."""
    return quoted(harmless(text))


def fenced(body: str, tiers: Iterable[int] = ()) -> str:
    """`body` is whole lines, in which stored text has been quoted or disarmed."""
    met = set(tiers)
    return "".join([OPEN, *(words for tier, words in TIER_NOTES.items() if tier in met), body, CLOSE])


def answer(body: str, tiers: Iterable[int] = (), *, left: str = "", next_offset: int = 0) -> ToolResult:
    """`left` says how much was cut, such as `12 more`."""
    ending = note(f"Cut: {left}. Ask with offset {next_offset}, or a larger budget.") if left else ""
    return ToolResult(text=fenced(body + ending, tiers), cut=bool(left), next_offset=next_offset * bool(left))


def fitting(entries: Iterable[str], room: int) -> list[str]:
    """The first entries that fit together. One that could never fit is shortened, so paging moves on."""
    kept: list[str] = []
    for entry in entries:
        if size_of(entry) > room:
            return kept or [entry.encode()[: max(room - 5, 0)].decode(errors="ignore").rstrip() + "…\n"]
        room -= size_of(entry)
        kept.append(entry)
    return kept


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
    entries = fitting(map(entry_of, found[offset:]), room_in(context) - size_of(heading))
    end = offset + len(entries)
    shown, left = found[offset:end], f"{len(found) - end:,} more" * (end < len(found))
    result = answer(heading + "".join(entries), map(tier_of, shown), left=left, next_offset=end)
    result.total = len(found)
    return result, shown


def end_of_part(text: str, offset: int, room: int) -> int:
    """Where the part of a text that starts at `offset` must stop to fit when quoted: after a line, if any."""
    if offset and offset >= len(text):
        raise invalid(f"offset must be less than {len(text)}, which is the length of the text")
    ends = range(offset + 1, min(len(text), offset + room) + 1)
    end = offset + max(bisect_right(ends, room, key=lambda end: size_of(quote(text[offset:end]))), 1)
    return len(text) if end >= len(text) else text.rfind("\n", (offset + end) // 2, end) + 1 or end


def reading(context: Context, heading: str, text: str, offset: int, tiers: Iterable[int] = ()) -> ToolResult:
    """A long stored text under our heading, from the character at `offset` on."""
    room = room_in(context)
    heading = "".join(fitting(heading.splitlines(keepends=True), room * 2 // 3))
    end = end_of_part(text, offset, room - size_of(heading))
    left = f"{len(text) - end:,} more characters" * (end < len(text))
    return answer(heading + quote(text[offset:end]), tiers, left=left, next_offset=end)
