"""Decides what a Memory Pack's budget goes to: what is bound, code, what is relevant, and conflicts whole."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

from teamlore.labels import visible
from teamlore.services.retrieval.draft import Draft
from teamlore.services.retrieval.items import Circumstances, is_partial, summarised
from teamlore.services.retrieval.match import Match
from teamlore.token_count import count_tokens
from teamlore.v1 import retrieval_pb2 as pb
from teamlore.v1.asset_pb2 import STATE_SUPERSEDED
from teamlore.v1.retrieval_pb2 import STAGE_BINDING, STAGE_BRANCH, STAGE_BUDGET, STAGE_CONFLICT, Ground, Stage

SHARE_FOR_CODE, SHARE_FOR_OPENERS, SHARE_FOR_MEMBERS = 0.25, 0.25, 0.25
LABEL_TOKENS = 40  # about
ANSWER_FIRST = 600  # the tokens that matches may take before a scenario or persona takes any
_NO_ROOM_FOR_CODE = "The callers of the named code did not fit."
_NO_ROOM_FOR_SIDES = {
    STAGE_CONFLICT: "Memory on this disagrees, and not all sides fit.",
    STAGE_BRANCH: "Memory on this differs by branch, and not all alternatives fit.",
}


class Assembled(NamedTuple):
    pack: pb.Pack
    # By asset id, what stopped those that were offered and are not in it. STAGE_BINDING is giving way
    # to what is bound.
    stopped: dict[str, Stage.ValueType]
    offered: dict[str, Match]
    grounds: dict[str, Ground.ValueType]


def assemble(
    bound: Sequence[Match],
    matches: Sequence[Match],
    budget: int,
    circumstances: Circumstances,
    code: Sequence[Sequence[Match]] = (),
    *,
    openers: Sequence[Sequence[Match]] = (),
    members: Sequence[Match] = (),
    for_review: bool = False,
) -> Assembled:
    """All come best first, and `circumstances` has the grounds of those that are not here for relevance.

    `code` has each graph's accounts, of which the first that fits is given, and so has `openers` for
    the scenario and each persona. `members` are the scenario's other atoms.
    """
    rivals = [rival for each in circumstances.rivals.values() for rival in each]
    twins = [twin for each in circumstances.twins.values() for twin in each]
    offered: dict[str, Match] = {}
    grounds = dict(circumstances.grounds)
    for ground, group in (
        (pb.GROUND_BOUND, bound),
        (pb.GROUND_CODE, [accounts[0] for accounts in code]),
        (pb.GROUND_RELEVANT, matches),
        (pb.GROUND_ALTERNATIVE, twins),
        (pb.GROUND_MEMBER, members),
        (pb.GROUND_CONFLICT, rivals),
        (pb.GROUND_SCENARIO, [forms[0] for forms in openers]),
    ):
        for match in group:
            offered.setdefault(match.asset.id, match)
            grounds.setdefault(match.asset.id, match.ground or ground)
    filling = _Filling(Draft(budget, replace(circumstances, grounds=grounds)), circumstances, offered)
    filling.lead_with(bound)
    for accounts in code:
        filling.show_code(accounts, int(budget * SHARE_FOR_CODE / len(code)))
    answered_from = filling.draft.used
    waiting = iter(matches)
    for match in waiting:
        filling.follow_with([match])
        if filling.draft.used - answered_from >= ANSWER_FIRST:
            break
    is_speaking = any(filling.draft.holds(match.asset.id) for match in matches) if openers else False
    if is_speaking:
        filling.open_with(openers, int(budget * SHARE_FOR_OPENERS))
    filling.follow_with(list(waiting))
    if is_speaking:
        filling.close_with(members, int(budget * SHARE_FOR_MEMBERS))
    if not is_speaking:
        filling.stopped |= {
            each.asset.id: pb.STAGE_LAYER for each in (*members, *(forms[0] for forms in openers))
        }
    text, items = filling.draft.text(), filling.draft.items()
    shortfalls = filling.shortfalls
    if not (items or shortfalls) and any(
        visible(each.text).strip() for each in matches if filling.is_new(each)
    ):
        shortfalls.append("Relevant memory was found, but none of it fits.")
    given = {item.id for item in items}
    lost = (
        match for key, match in offered.items() if key not in given and grounds[key] == pb.GROUND_ANCHORED
    )
    if for_review and any(match.text.strip() not in filling.draft.texts for match in lost):
        shortfalls.append("Some memory about the touched code did not fit.")
    pack = pb.Pack(text=text, items=items, tokens=count_tokens(text))
    if shortfalls:
        message = f"{' '.join(shortfalls)} Raise the budget of {budget} tokens."
        pack.warnings.add(reason=pb.WARNING_REASON_BUDGET_TOO_SMALL, message=message)
    stopped = {
        key: filling.stopped.get(key, STAGE_BUDGET)
        if filling.is_new(match) and not circumstances.had.some_of(match.asset)
        else pb.STAGE_CONVERSATION
        for key, match in offered.items()
        if key not in given
    }
    return Assembled(pack, stopped, offered, grounds)


class _Filling:
    def __init__(self, draft: Draft, circumstances: Circumstances, offered: dict[str, Match]) -> None:
        self.draft = draft
        self.stopped: dict[str, Stage.ValueType] = {}
        self.shortfalls: list[str] = []
        self._offered, self._had = offered, circumstances.had
        self._others = {STAGE_BRANCH: circumstances.twins, STAGE_CONFLICT: circumstances.rivals}
        self._placed: dict[str, Match] = {}  # bound assets, and sides of conflicts and alternatives
        self._texts_had = {match.text.strip() for match in offered.values() if self._had.passage(match)}

    def is_new(self, match: Match) -> bool:
        """To the conversation, which has neither this passage nor a copy of it."""
        return not self._had.passage(match) and match.text.strip() not in self._texts_had

    def lead_with(self, bound: Sequence[Match]) -> None:
        for match in bound:
            if not self._place_sides([match.asset.id]):
                self.stopped[match.asset.id] = STAGE_BUDGET
        if shortened := sum(map(is_partial, self._placed.values())):
            self.shortfalls.append(f"Bound items given only as a summary: {shortened}.")
        if self.stopped:
            self._fall_short(f"Bound items that did not fit: {len(self.stopped)}.")
            self.stopped = dict.fromkeys(self._offered, STAGE_BINDING) | self.stopped
        for match in bound:
            self._place_other_sides(match)

    def show_code(self, accounts: Sequence[Match], tokens: int) -> None:
        if accounts[0].asset.id in self.stopped or not self.is_new(accounts[0]):
            return
        is_shown = any(self.draft.add_within(account, tokens) for account in accounts)
        if not is_shown and _NO_ROOM_FOR_CODE not in self.shortfalls:
            self.shortfalls.append(_NO_ROOM_FOR_CODE)

    def open_with(self, openers: Sequence[Sequence[Match]], tokens: int) -> None:
        end = self.draft.used + tokens
        for forms in openers:
            if forms[0].asset.id not in self._had and forms[0].asset.id not in self.stopped:
                any(self.draft.add_within(form, end - self.draft.used) for form in forms)

    def close_with(self, members: Sequence[Match], tokens: int) -> None:
        """They did not match the prompt, so each comes whole or not at all."""
        for member in members:
            if (size := count_tokens(member.text) + LABEL_TOKENS) <= min(tokens, self.draft.room):
                tokens -= size
                self.follow_with([member])

    def follow_with(self, matches: Sequence[Match]) -> None:
        for match in matches:
            needed = filter(None, (match.needs, match.amended_by))
            if not all(self.draft.holds(key) or key in self._had for key in needed):
                continue
            if match.asset.state == STATE_SUPERSEDED and not self.draft.holds(match.asset.successor):
                continue  # alone it could pass for the present rule
            self._place_other_sides(match)
            placed = self._placed.get(match.asset.id)
            is_due = placed is None or _leaves_out(placed, match)
            if is_due and match.asset.id not in self.stopped and self.is_new(match):
                self.draft.offer(match)

    def _place_other_sides(self, match: Match) -> None:
        self._place_with(match.asset.id, STAGE_BRANCH)
        for each in (match, *self._others[STAGE_BRANCH].get(match.asset.id, ())):
            self._place_with(each.asset.id, STAGE_CONFLICT)

    def _place_with(self, asset_id: str, stage: Stage.ValueType) -> None:
        """It comes with all its alternatives or rivals, or at least one. What is bound stays regardless."""
        if asset_id not in self._others[stage] or asset_id in self.stopped:
            return
        others = sorted(
            (each.asset.id for each in self._others[stage][asset_id]), key=list(self._offered).index
        )
        if self._place_sides([asset_id, *others]):
            return
        self._place_sides([asset_id, next((key for key in others if self._is_there(key)), others[0])])
        self._fall_short(_NO_ROOM_FOR_SIDES[stage])
        for key in filterfalse(self._is_there, [asset_id, *others]):
            self.stopped[key] = stage
            self.draft.texts.add(self._offered[key].text.strip())  # or a copy would pass as the answer

    def _is_there(self, asset_id: str) -> bool:
        return asset_id in self._placed or self._had.some_of(self._offered[asset_id].asset)

    def _place_sides(self, asset_ids: Sequence[str]) -> bool:
        sides = [self._offered[key] for key in filterfalse(self._is_there, asset_ids)]
        return self._place(sides) or self._place(list(map(summarised, sides)))

    def _place(self, matches: Sequence[Match]) -> bool:
        if fits := self.draft.add_together(matches):
            self._placed |= {match.asset.id: match for match in matches}
        return fits

    def _fall_short(self, notice: str) -> None:
        if notice not in self.shortfalls:
            self.shortfalls.append(notice)
            self.draft.tell(notice)


def _leaves_out(placed: Match, passage: Match) -> bool:
    return is_partial(placed) and placed.start != passage.start
