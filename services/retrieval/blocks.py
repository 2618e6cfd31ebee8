"""How memory reads in a pack: labels, and quoted text under them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from teamlore.fences import disarm
from teamlore.labels import label_value
from teamlore.marks import sort_of
from teamlore.quoting import day_said, harmless, label_of, quoted, speaker_of
from teamlore.services.retrieval.items import is_cut
from teamlore.services.retrieval.match import Match
from teamlore.token_count import count_tokens
from teamlore.v1.asset_pb2 import KIND_TURN, Asset
from teamlore.v1.retrieval_pb2 import GROUND_BOUND, GROUND_RED_LINE, Item

_GAP = "…\n"


@dataclass(frozen=True, slots=True)
class _Entry:
    match: Match
    place: tuple[int, int]  # in its conversation, then in its asset
    heading: str
    lines: str


@dataclass(frozen=True, slots=True)
class Block:
    """One label and what stands under it: an asset's passages, a conversation's turns, or one day's atoms."""

    label: str
    day: str
    entries: tuple[_Entry, ...] = ()
    text: str = ""
    tokens: int = 0

    def plus(self, match: Match, item: Item, mark: str = "") -> "Block":
        entry = _entry(match, self.day, mark)
        if item.type:
            entry = replace(entry, place=(len(self.entries), 0), heading=self._label_after(item))
        entries = sorted((*self.entries, entry), key=lambda each: each.place)
        pieces = [self.label]
        for before, each in zip((None, *entries), entries, strict=False):
            if each.heading and (before is None or before.heading != each.heading):
                pieces.append(each.heading)
            elif before and each.place[0] != before.place[0] + 1:
                pieces.append(_GAP)  # or an answer would seem to belong to the question above it
            pieces.append(each.lines)
        text = "".join(pieces)
        return Block(self.label, self.day, tuple(entries), text, count_tokens(text))

    def _label_after(self, atom: Item) -> str:
        """A short one, for any atom but the first."""
        if not self.entries:
            return ""
        title = label_value(atom.title) * (atom.title != self.entries[-1].match.asset.title)
        return disarm(f"# {', '.join(filter(None, [sort_of(atom), title, 'as above', atom.id]))}\n")


def block_key(asset: Asset, item: Item, marks: Sequence[str]) -> Hashable:
    """Turns, or distilled atoms, share a label only where all that it says is true of each."""
    scope, provenance = asset.scope.SerializeToString(deterministic=True), asset.provenance
    if item.type and item.ground not in (GROUND_RED_LINE, GROUND_BOUND):
        origin = provenance.author or asset.owner, provenance.basis, day_said(asset), bool(asset.title)
        return *origin, asset.tier, scope, *(mark for mark in marks if mark != sort_of(item))
    if asset.kind == KIND_TURN and asset.turn.session:
        return asset.team, asset.owner, asset.turn.session, asset.tier, scope, *marks
    return asset.id, asset.version


def start_block(asset: Asset, marks: Sequence[str]) -> Block:
    return Block(label_of(asset, marks), day_said(asset))


def _entry(match: Match, label_day: str, mark: str) -> _Entry:
    asset = match.asset
    body = harmless(match.text) + mark
    if asset.kind == KIND_TURN:
        day = day_said(asset)
        facts = [speaker_of(asset.turn), day * (day != label_day), f"part of {asset.id}" * is_cut(match)]
        speaker = disarm(f"@{', '.join(filter(None, facts))}:")
        lines_of_turn = f"{speaker}\n{quoted(body)}" if "\n" in body else f"{speaker} {body}\n"
        return _Entry(match, (asset.turn.position, match.start), "", lines_of_turn)
    section = "" if match.section == asset.title else match.section.removeprefix(f"{asset.title} > ")
    words = ["##", "part" * is_cut(match), label_value(section)]
    heading = disarm(" ".join(filter(None, words))) + "\n" if any(words[1:]) else ""
    return _Entry(match, (0, match.start), heading, quoted(body))
