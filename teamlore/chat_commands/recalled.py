"""Commands about the memory that a conversation was given."""

import re
from typing import NamedTuple

from teamlore.chat_commands.chat import Chat, Stubs
from teamlore.chat_commands.session import current
from teamlore.errors import TeamloreError
from teamlore.v1 import retrieval_pb2 as pb
from teamlore.v1.feedback_pb2 import VERDICT_WRONG, GiveFeedbackRequest

LATEST_PACKS = 20
NOTHING_GIVEN = "This conversation has been given no memory. `teamlore explain PROMPT` says what came close."

_CHOICE = re.compile(r"(?:#?(\d{1,6})|(ast-\w+))(?:[.,:]?\s+(.*)|$)", re.DOTALL | re.IGNORECASE)


class Given(NamedTuple):
    receipt_id: str
    asset: pb.AssetExplanation


async def why(chat: Chat, _: str) -> str:
    given = await _given(chat, chat.acting_as((await current(chat)).acting))
    if not given:
        return NOTHING_GIVEN
    lines = (f"{_line(number, each)}\n   Why: {_reason(each.asset)}." for number, each in enumerate(given, 1))
    return "\n".join(["This conversation was given, newest first:\n", *lines])


async def wrong(chat: Chat, rest: str) -> str:
    stubs = chat.acting_as((await current(chat)).acting)
    given = await _given(chat, stubs)
    if not given:
        return NOTHING_GIVEN
    numbered = list(enumerate(given, 1))
    meant, note = given, rest
    if choice := _CHOICE.match(rest):
        name, note = (choice[1] or choice[2]).lower(), choice[3] or ""
        meant = [each for number, each in numbered if name in (str(number), each.asset.asset_id)]
    if len(meant) != 1:
        return "\n".join(
            ["Which one? Write `mem:wrong NUMBER [NOTE]`.\n", *(_line(*each) for each in numbered)]
        )
    ((receipt_id, asset),) = meant
    await stubs.feedback.GiveFeedback(
        GiveFeedbackRequest(id=asset.asset_id, receipt_id=receipt_id, verdict=VERDICT_WRONG, note=note)
    )
    return (
        f"Reported as wrong: {asset.summary}\n"
        "The model still has it here, so tell it what is right. "
        f"To take this back: `teamlore feedback {asset.asset_id} undo`."
    )


async def _given(chat: Chat, stubs: Stubs) -> list[Given]:
    """Each asset once, from the newest pack that held it."""
    given: dict[str, Given] = {}
    for receipt_id in reversed(chat.receipt_ids[-LATEST_PACKS:]):
        try:
            explanation = await stubs.retrieval.ExplainPack(pb.ExplainPackRequest(receipt_id=receipt_id))
        except TeamloreError as error:
            if error.reason == "NOT_FOUND":  # receipts expire
                continue
            raise
        for asset in explanation.assets:
            if asset.included:
                given.setdefault(asset.asset_id, Given(receipt_id, asset))
    return list(given.values())


def _line(number: int, given: Given) -> str:
    return f"{number}. {given.asset.summary} ({given.asset.asset_id})"


def _reason(asset: pb.AssetExplanation) -> str:
    return "; ".join(step.detail for step in asset.steps if step.stage != pb.STAGE_BUDGET)
