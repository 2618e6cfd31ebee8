"""A pack's text as it fills a token budget."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from teamlore.labels import visible
from teamlore.marks import marks_of
from teamlore.quoting import CLOSE, OPEN, TIER_NOTES, tier_of
from teamlore.services.retrieval.blocks import Block, block_key, start_block
from teamlore.services.retrieval.items import Circumstances, as_item, is_cut, summarised
from teamlore.services.retrieval.match import Match
from teamlore.skills import HOW_TO_LOAD
from teamlore.token_count import count_tokens
from teamlore.v1.asset_pb2 import KIND_SKILL, KIND_TURN
from teamlore.v1.retrieval_pb2 import (
    GROUND_BOUND,
    GROUND_FAILED_PATH,
    GROUND_FIX,
    GROUND_PERSONA,
    GROUND_RED_LINE,
    GROUND_SCENARIO,
    GROUND_SUPERSEDED,
    Item,
)

_GROUND_NOTES = {
    GROUND_RED_LINE: "red line: a limit that admins set for every team.\n",
    GROUND_BOUND: "bound: a standing rule for this work.\n",
    GROUND_FIX: "known fix: it quotes an error that a tool has just shown.\n",
    GROUND_FAILED_PATH: "failed path: it was tried against this error, and did not end it.\n",
    GROUND_SUPERSEDED: "superseded: no longer holds, so do not bring it back.\n",
}
_CONFLICT_NOTE = "conflict: the sides disagree, so check before relying on either.\n"
_TWIN_NOTE = "alternative: each holds only on its own branch, so check which one you are on.\n"
_BRANCH_NOTE = "branch: what names a branch holds only there, so check which one you are on.\n"
_PART_NOTE = "Get the rest of a part: teamlore show ID\n"
_SKILL_NOTE = f"{HOW_TO_LOAD}\n"
_NOTES = (
    *_GROUND_NOTES.values(),
    *TIER_NOTES.values(),
    _CONFLICT_NOTE,
    _TWIN_NOTE,
    _BRANCH_NOTE,
    _SKILL_NOTE,
    _PART_NOTE,
)
_OPENING = (GROUND_RED_LINE, GROUND_BOUND, GROUND_SCENARIO, GROUND_PERSONA)
_CUT_MARK = " […]"

_USEFUL_TOKENS = 12  # a shorter start of a text is not worth its label
_MAX_CHARACTERS_PER_TOKEN = 10

# The full stop of "e.g." or of a list's "2." ends no sentence.
_BOUNDARY = re.compile(r"[.!?؟।](?<!e\.g\.)(?<!i\.e\.)(?<!\n\d\.)(?=\s)|[。！？][”」』）]?|\n")

_tokens_of_ours = cache(count_tokens)


class _Place(NamedTuple):
    """Where a match would go."""

    key: Hashable
    block: Block
    item: Item


class Draft:
    """Whatever is offered first has first claim on the budget."""

    def __init__(self, budget: int, circumstances: Circumstances) -> None:
        self.texts: set[str] = set()
        self._circumstances = circumstances
        self._blocks: dict[Hashable, Block] = {}
        self._notes: set[str] = set()
        self._notice = ""
        self._budget = budget
        self.room = budget - _tokens_of_ours(OPEN + CLOSE)

    def offer(self, match: Match) -> None:
        """Adds it whole, or its start, or its page's summary, unless the same words are there already."""
        words = match.text.strip()
        if words in self.texts:
            return
        place = self._place(match)
        if not place.block.entries and max(count_tokens(place.block.label) + 1, _USEFUL_TOKENS) > self.room:
            return
        if self._add_whole(place, match) or self._add_start(place, match):
            self.texts.add(words)
        elif match.asset.page.summary and not place.block.entries:
            self._add_whole(place, summarised(match))

    @property
    def used(self) -> int:
        return self._budget - self.room

    def add_within(self, match: Match, tokens: int) -> bool:
        """Adds it whole, if that takes no more than this."""
        kept_back = max(self.room - tokens, 0)
        self.room -= kept_back
        is_added = self._add_whole(self._place(match), match)
        self.room += kept_back
        return is_added

    def holds(self, asset_id: str) -> bool:
        return any(
            each.match.asset.id == asset_id for block in self._blocks.values() for each in block.entries
        )

    def add_together(self, matches: Sequence[Match]) -> bool:
        """Adds all of them uncut, or none."""
        before = dict(self._blocks), set(self._notes), set(self.texts), self.room
        if all(self._add_whole(self._place(match), match) for match in matches):
            return True
        self._blocks, self._notes, self.texts, self.room = before
        return False

    def tell(self, notice: str) -> None:
        """Adds a line of our own, if it fits."""
        if (cost := count_tokens(f"{notice}\n")) <= self.room:
            self._notice += f"{notice}\n"
            self.room -= cost

    def items(self) -> list[Item]:
        matches = (entry.match for block in self._in_order() for entry in block.entries)
        return [as_item(match, self._circumstances) for match in matches]

    def text(self) -> str:
        if not (self._blocks or self._notice):
            return ""
        notes = [note for note in _NOTES if note in self._notes]
        return "".join([OPEN, self._notice, *notes, *(block.text for block in self._in_order()), CLOSE])

    def _in_order(self) -> list[Block]:
        """What is bound, the scenario, personas and the rest. Then raw turns, and what may be superseded."""
        blocks, grounds = list(self._blocks.values()), self._circumstances.grounds
        if not any(block.entries[0].match.asset.provenance.distiller for block in blocks):
            return blocks

        def layer(block: Block) -> int:
            asset = block.entries[0].match.asset
            if (ground := grounds.get(asset.id)) in _OPENING:
                return max(_OPENING.index(ground), 1)
            return len(_OPENING) + (2 if block.entries[0].match.amended_by else asset.kind == KIND_TURN)

        return sorted(blocks, key=layer)

    def _place(self, match: Match) -> _Place:
        item = as_item(match, self._circumstances)
        marks = marks_of(item)
        key = block_key(match.asset, item, marks)
        return _Place(key, self._blocks.get(key) or start_block(match.asset, marks), item)

    def _add_whole(self, place: _Place, match: Match) -> bool:
        if len(match.text) > self.room * _MAX_CHARACTERS_PER_TOKEN or not visible(match.text).strip():
            return False
        return self._add(place, match)

    def _add_start(self, place: _Place, match: Match) -> bool:
        """Adds as many whole sentences or lines as fit."""
        if self.room < _USEFUL_TOKENS:
            return False
        text = match.text.rstrip()
        found = _BOUNDARY.finditer(text, 0, self.room * _MAX_CHARACTERS_PER_TOKEN)
        ends = [boundary.end() for boundary in found if boundary.end() < len(text)]

        def cost(end: int) -> int:
            start = replace(match, text=text[:end])
            return self._cost(place, place.block.plus(start, place.item, _CUT_MARK), start)

        fitting = bisect_right(ends, self.room, key=cost)
        kept = text[: ends[fitting - 1]].rstrip() if fitting else ""
        if count_tokens(visible(kept).strip()) < _USEFUL_TOKENS or kept.strip() in self.texts:
            return False
        return self._add(place, replace(match, text=kept), _CUT_MARK)

    def _add(self, place: _Place, match: Match, mark: str = "") -> bool:
        grown = place.block.plus(match, place.item, mark)
        cost = self._cost(place, grown, match)
        if cost > self.room:
            return False
        self.room -= cost
        self._notes |= _notes_for(place.item, match, self._circumstances)
        self.texts.add(match.text.strip())
        self._blocks[place.key] = grown
        return True

    def _cost(self, place: _Place, grown: Block, match: Match) -> int:
        notes = _notes_for(place.item, match, self._circumstances) - self._notes
        return grown.tokens - place.block.tokens + sum(map(_tokens_of_ours, notes))


def _notes_for(item: Item, match: Match, circumstances: Circumstances) -> set[str]:
    may_be_elsewhere = circumstances.is_branch_unknown and bool(item.scope.branches)
    return {
        _GROUND_NOTES.get(item.ground, ""),
        TIER_NOTES[tier_of(match.asset)],
        _CONFLICT_NOTE * bool(item.conflicts_with),
        _TWIN_NOTE if item.alternatives else _BRANCH_NOTE * may_be_elsewhere,
        _PART_NOTE * is_cut(match),
        _SKILL_NOTE * (match.asset.kind == KIND_SKILL and match.is_abridged),
    } - {""}
