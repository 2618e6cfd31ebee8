"""Reads what a row points to out of its asset."""

from functools import lru_cache
from typing import NamedTuple

from teamlore.services.retrieval.cutting import spans
from teamlore.services.retrieval.index.base import Rows
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.passages import Form, describe_call, has_lines, heading_path, split
from teamlore.services.retrieval.query import Query
from teamlore.v1.asset_pb2 import KIND_WIKI, Asset

SHORT = 1200
_CALL_HEAD, _CALL_PIECE = 200, 600


class Row(NamedTuple):
    """A row of the index as plain values, which are many times quicker to read than a NumPy record."""

    version_id: int
    thread_id: int
    said_at: int
    position: int
    start: int
    end: int
    headings: list[int]
    form: int
    has_vector: bool

    @property
    def whole(self) -> int:
        """A number for its conversation, page or note."""
        return self.thread_id or -self.version_id


def listed(rows: Rows) -> list[Row]:
    return list(map(Row._make, zip(*(rows[name].tolist() for name in Row._fields), strict=True)))


def excerpt(asset: Asset, row: Row, query: Query) -> Match:
    text = asset.text
    if row.form == Form.TOOL_CALL:
        call = describe_call(asset.turn.tool_calls[row.start])
        return Match(asset, _matching_part(call, query), "", len(text) + row.start, row.version_id)
    if len(text) <= SHORT or has_lines(asset):  # which may have lost lines since it was indexed
        return Match(asset, text, "", 0, row.version_id)
    section = " > ".join(heading_path(text, [at for at in row.headings if at >= 0]))
    return Match(asset, text[row.start : row.end], section, row.start, row.version_id)


def around(asset: Asset, version_id: int, word: str = "") -> Match:
    """All of a short text, or else one passage from the line that first holds the word."""
    text = asset.text
    if len(text) <= SHORT:
        return Match(asset, text, "", 0, version_id)
    at = max(text.find(word), 0)
    line = text.rfind("\n", 0, at) + 1
    start = line if at - line < SHORT // 2 else text.find(" ", at - SHORT // 4, at) + 1 or at
    start, end = next(spans(text, start, len(text), SHORT), (0, 0))
    return Match(asset, text[start:end], "", start, version_id)


def all_excerpts(page: Match) -> list[Match]:
    """Every passage of the page that this one is from."""
    text = page.asset.text
    if len(text) <= SHORT:
        return [page]
    return [
        Match(page.asset, text[start:end], section, start, page.version_id)
        for start, end, section in _layout(text)
    ]


@lru_cache(maxsize=256)
def _layout(text: str) -> list[tuple[int, int, str]]:
    passages = split(Asset(kind=KIND_WIKI, text=text))
    return [(one.start, one.end, " > ".join(heading_path(text, one.headings))) for one in passages]


def _matching_part(call: str, query: Query) -> str:
    """How a long tool call starts, and the piece of it that holds most of the query."""
    if len(call) <= _CALL_HEAD + _CALL_PIECE:
        return call

    def matched(span: tuple[int, int]) -> float:
        # A stem is nearly always the start of its word, and looking for it is quicker than making terms.
        piece = call[span[0] : span[1]].casefold()
        return sum(weight for term, weight in query.weights.items() if term in piece)

    start, end = max(spans(call, 0, len(call), _CALL_PIECE), key=matched)
    head_end = next(spans(call, 0, len(call), _CALL_HEAD))[1]
    return call[:end] if start <= head_end else f"{call[:head_end]}\n…\n{call[start:end]}"
