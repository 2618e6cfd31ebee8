"""How memory reads in a pack: labels, and quoted text under them.

A line's first character says who wrote it. `#` starts a label and `@` a speaker, and both are ours.
Stored text only ever follows `>` or a speaker, so it cannot pass for a label, whatever it looks like.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from teamlore.fences import disarm
from teamlore.labels import label_value, scope_facts, visible
from teamlore.messages import word_for
from teamlore.services.retrieval.items import is_partial
from teamlore.services.retrieval.match import Match
from teamlore.token_count import count_tokens
from teamlore.v1.asset_pb2 import (
    BASIS_INFERRED,
    KIND_TURN,
    TIER_BACKGROUND,
    TURN_ROLE_USER,
    Asset,
    Kind,
    Tier,
    Turn,
    TurnRole,
)

_GAP = "…\n"


@dataclass(frozen=True, slots=True)
class _Entry:
    match: Match
    place: tuple[int, int]  # in its conversation, then in its asset
    heading: str
    lines: str


@dataclass(frozen=True, slots=True)
class Block:
    """One label and what stands under it: an asset's passages or a conversation's turns."""

    label: str
    day: str
    entries: tuple[_Entry, ...] = ()
    text: str = ""
    tokens: int = 0

    def plus(self, match: Match, mark: str = "") -> "Block":
        entry = _entry(match, self.day, mark)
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


def tier_of(asset: Asset) -> Tier.ValueType:
    return asset.tier or TIER_BACKGROUND


def block_key(asset: Asset, marks: Sequence[str]) -> Hashable:
    """Turns share a label only where all that it says is true of each."""
    if asset.kind == KIND_TURN and asset.turn.session:
        scope = asset.scope.SerializeToString(deterministic=True)
        return asset.team, asset.owner, asset.turn.session, asset.tier, scope, *marks
    return asset.id, asset.version


def start_block(asset: Asset, marks: Sequence[str]) -> Block:
    """Marks stand before the tier, where no title can pass for one."""
    day = _day_said(asset)
    facts = [
        *marks,
        f"{word_for(Tier, tier_of(asset))} {word_for(Kind, asset.kind)}",
        "inferred" if asset.provenance.basis == BASIS_INFERRED else "",
        label_value(asset.title or ("" if asset.kind == KIND_TURN else asset.provenance.origin.file)),
        f"from {label_value(asset.provenance.author or asset.owner)}",
        day,
        *scope_facts(asset.scope),
        asset.id,
    ]
    return Block(disarm(f"# {', '.join(filter(None, facts))}\n"), day)


def _entry(match: Match, label_day: str, mark: str) -> _Entry:
    asset = match.asset
    lines = [line.rstrip() for line in disarm(visible(match.text)).splitlines()]
    body = "\n".join(lines).strip("\n") + mark
    quoted = "> " + body.replace("\n", "\n> ") + "\n"
    if asset.kind == KIND_TURN:
        day = _day_said(asset)
        facts = [_speaker(asset.turn), day * (day != label_day), f"part of {asset.id}" * is_partial(match)]
        speaker = disarm(f"@{', '.join(filter(None, facts))}:")
        lines_of_turn = f"{speaker}\n{quoted}" if "\n" in body else f"{speaker} {body}\n"
        return _Entry(match, (asset.turn.position, match.start), "", lines_of_turn)
    section = "" if match.section == asset.title else match.section.removeprefix(f"{asset.title} > ")
    words = ["##", "part" * is_partial(match), label_value(section)]
    heading = disarm(" ".join(filter(None, words))) + "\n" if any(words[1:]) else ""
    return _Entry(match, (0, match.start), heading, quoted)


def _speaker(turn: Turn) -> str:
    role, name = word_for(TurnRole, turn.role) if turn.role else "", label_value(turn.speaker)
    if name and turn.role != TURN_ROLE_USER and role:
        return f"{role} {name}"
    return name or role or "unknown"


def _day_said(asset: Asset) -> str:
    """The date on the speaker's own calendar, which is what their "tomorrow" counts from."""
    if not asset.provenance.HasField("said_time"):
        return ""
    offset = asset.provenance.utc_offset_minutes
    day = (asset.provenance.said_time.ToDatetime() + timedelta(minutes=offset)).date()
    hours, minutes = divmod(abs(offset), 60)
    zone = f"{'-' if offset < 0 else '+'}{hours}" + (f":{minutes:02}" if minutes else "")
    return f"{day} UTC{zone if offset else ''}"
