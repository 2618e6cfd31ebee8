"""The short forms in which large assets come: a Skill's card, a page's summary, a post-mortem's lesson."""

from collections.abc import Iterable
from dataclasses import replace

from teamlore.pages.showing import cause_and_fix, is_history
from teamlore.services.retrieval.excerpts import SHORT
from teamlore.services.retrieval.items import summarised
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.passages import is_summary
from teamlore.skills import card_of
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_SKILL, STATE_SUPERSEDED, Asset

_LESSON = -2  # where it starts: ahead of the page's summary and its passages


def in_brief(whole: Match) -> Match:
    """For an asset that is given although none of its passages matched."""
    return whole if whole.asset.kind == KIND_ATOM or len(whole.text) <= SHORT else summarised(whole)


def as_card(match: Match) -> Match:
    """A Skill's steps load on demand."""
    if match.asset.kind != KIND_SKILL:
        return match
    return replace(match, text=card_of(match.asset.text), section="", start=0, is_abridged=True)


def with_cards(matches: Iterable[Match]) -> list[Match]:
    first: dict[tuple[int, int], Match] = {}
    for match in matches:
        first.setdefault((match.version_id, match.start * (match.asset.kind != KIND_SKILL)), match)
    return list(map(as_card, first.values()))


def with_lessons(matches: Iterable[Match]) -> list[Match]:
    """A post-mortem is found by its symptoms, and wanted for its cause and fix."""
    given: list[Match] = []
    seen: set[int] = set()
    for match in matches:
        if match.version_id not in seen and match.start >= 0 and len(match.asset.text) > SHORT:
            seen.add(match.version_id)
            if lesson := cause_and_fix(match.asset.page):
                given.append(replace(match, text=lesson, section="cause and fix", start=_LESSON))
        given.append(match)
    return given


def is_out_of_force(asset: Asset) -> bool:
    return is_history(asset.page.standing.status)


def speaks_for_itself(asset: Asset) -> bool:
    """Whether it may be given as current, on its own."""
    return not (asset.state == STATE_SUPERSEDED or is_out_of_force(asset) or is_summary(asset))
