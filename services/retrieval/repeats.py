"""Keeps a pack from filling with earlier askings of its own prompt, or with copies of one exchange.

Every prompt of a live conversation is stored, and nothing resembles a prompt more than itself.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from teamlore.services.retrieval.excerpts import Row
from teamlore.services.retrieval.index.base import Hits
from teamlore.services.retrieval.match import Match
from teamlore.services.retrieval.passages import Form
from teamlore.services.retrieval.query import Query
from teamlore.services.retrieval.stating import is_question, states_a_rule
from teamlore.terms import major_terms, telling_terms
from teamlore.v1.asset_pb2 import TURN_ROLE_USER, Asset

_MOST_LOOKALIKES = 3  # in one leg
_MOST_NEW, _LEAST_COVERED = 1 / 3, 1 / 2  # of an asking's words, and of the prompt's
_MOST_EXCHANGES, _LEAST_NEW = 2, 1 / 5  # in a pack, and of an answer's words
_YES_OR_NO = re.compile(r"\W*(?:(?:yes|no|never|always)\b|不|是的|对)", re.IGNORECASE)


class Repeats(NamedTuple):
    """By version id."""

    exchanges: set[int]  # the askings of what the prompt asks, and the replies to them
    surplus: set[int]  # all but the best and the newest of the exchanges, and of any other turn's copies


def thinned(hits: Hits, own_threads: Collection[int]) -> Hits:
    """Without the conversation's own turns, and with only the newest of turns that score as one text."""
    rows = hits.rows
    if not rows["thread_id"].any():
        return hits
    is_own = np.isin(rows["thread_id"], list(own_threads)) if own_threads else np.zeros(len(rows), np.bool_)
    is_kept = ~is_own
    turns = np.flatnonzero(is_kept & (rows["thread_id"] != 0))
    lengths, scores = (rows["end"] - rows["start"])[turns], hits.scores[turns].round(2)
    order = np.lexsort((-rows["said_at"][turns], scores, lengths))
    # In this order a turn is surplus if it looks like the one that many places before it.
    later, earlier = order[_MOST_LOOKALIKES:], order[:-_MOST_LOOKALIKES]
    is_kept[turns[later[(lengths[later] == lengths[earlier]) & (scores[later] == scores[earlier])]]] = False
    if is_kept.all():
        return hits
    return Hits(rows.compress(is_kept), hits.scores[is_kept], hits.searched - int(is_own.sum()))


def repeats_among(
    rows: Sequence[Row], assets: Mapping[int, Asset], query: Query, *, is_live: bool
) -> Repeats:
    """The rows come best first."""
    turns = [row for row in rows if row.thread_id and row.form != Form.TOOL_CALL and row.version_id in assets]
    texts = {row.version_id: assets[row.version_id].text for row in turns}
    prompts = sorted((row for row in turns if row.form == Form.PROMPT), key=lambda row: row.position)
    askings = {row.version_id for row in prompts if _asks_the_same(texts[row.version_id], query, is_live)}
    # Each group has copies, and each copy has the rows that stand or fall with it.
    groups: dict[Hashable, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in turns:
        before = [
            each for each in prompts if each.thread_id == row.thread_id and each.position <= row.position
        ]
        if before and before[-1].version_id in askings:
            groups[None][before[-1].version_id].append(row)
        else:
            groups[major_terms(texts[row.version_id][row.start : row.end])][row.version_id].append(row)
    surplus: set[int] = set()
    for copies in groups.values():
        others = sorted(list(copies.values())[1:], key=lambda copy: copy[0].said_at)
        surplus.update(row.version_id for copy in others[:-1] for row in copy)
    return Repeats({row.version_id for copy in groups[None].values() for row in copy}, surplus)


def without_echoes(matches: Sequence[Match], query: Query, *, is_live: bool) -> list[Match]:
    """Of the conversations that ask what the prompt asks, only a few stay, and those that set a rule.

    In a live conversation each must also have an answer that those before it lack.
    """
    conversations: dict[tuple[str, str], list[Match]] = defaultdict(list)
    for match in matches:
        conversations[match.asset.owner, match.asset.turn.session].append(match)
    kept, said = 0, set(query.weights)
    for key, turns in list(conversations.items()):
        people = [each for each in turns if each.asset.turn.role == TURN_ROLE_USER]
        askings = [each for each in people if _asks_the_same(each.text, query, is_live)]
        if not askings or any(states_a_rule(each.text) for each in people if each not in askings):
            continue
        answers = [each.text for each in turns if each not in askings]
        words = set[str]().union(*map(telling_terms, answers))
        is_new = len(words - said) > _LEAST_NEW * len(words) or (
            not kept and any(map(_YES_OR_NO.match, answers))
        )
        if kept < _MOST_EXCHANGES and (is_new or not is_live):
            kept += 1
            said |= words
        else:
            del conversations[key]
    return [match for match in matches if (match.asset.owner, match.asset.turn.session) in conversations]


def _asks_the_same(text: str, query: Query, is_live: bool) -> bool:
    """A statement in the prompt's words may be its answer, unless it is a live conversation's order."""
    words, asked = major_terms(text), query.weights.keys()
    if len(words - asked) > _MOST_NEW * len(words) or len(words & asked) < _LEAST_COVERED * len(asked):
        return False
    return is_question(text) or (is_live and words <= asked and not states_a_rule(text))
