"""Printing. Stored text is never allowed to control the terminal."""

from collections.abc import Iterable, Sequence
from datetime import timedelta, timezone

import click
from google.protobuf.timestamp_pb2 import Timestamp

from teamlore.labels import visible
from teamlore.v1.retrieval_pb2 import Warning


def _printable(text: str) -> str:
    return visible(text).replace("\r", "")


def say(text: str = "") -> None:
    click.echo(_printable(text))


def note(text: str) -> None:
    """For the person at the terminal, and not for a pipe."""
    click.echo(_printable(text), err=True)


def warn_of(warnings: Iterable[Warning]) -> None:
    for warning in warnings:
        note(f"warning: {warning.message}")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    if len(lines) == 1:
        note("There are none.")
        return
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def clip(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def when(time: Timestamp, utc_offset_minutes: int = 0) -> str:
    zone = timezone(timedelta(minutes=utc_offset_minutes))
    return f"{time.ToDatetime(zone):%Y-%m-%d %H:%M %Z}"
