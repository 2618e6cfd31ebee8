"""Search: names first, then words and meaning fused."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from teamlore.labels import label_value
from teamlore.services.graph.choosing import built_among, from_root, standing
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.naming import symbols_named
from teamlore.services.graph.queries.answers import Entry, clipped, described, to_symbol
from teamlore.services.graph.queries.query import Query, checked
from teamlore.services.graph.queries.walking import EVERY_RELATION, GUESS
from teamlore.services.graph.queries.words import Scores, WordIndex, best_first, last_part, words_in
from teamlore.v1 import code_query_pb2 as pb

DEFAULT_LIMIT = 10
CANDIDATES = 100
MEANING_SHARE = 0.75
USE_BONUS = 0.05
_MATCHES = {pb.CODE_MATCH_SPELLING: " [spelled alike]", pb.CODE_MATCH_MEANING: " [by meaning]"}


class Found(NamedTuple):
    symbol: Symbol
    match: pb.CodeMatch.ValueType


async def search_code(query: Query, request: pb.SearchCodeRequest) -> pb.CodeAnswer:
    text = checked(request.query, "something to search for")
    found = await find(query, from_root(query.view.snapshot, text), request.kind)
    if not found:
        query.answer.note(f"Nothing matches {label_value(text)}.")
    return query.answer.finish(found, _entry, DEFAULT_LIMIT)


async def find(query: Query, text: str, kind: int = 0) -> list[Found]:
    index = await query.words(query.view.snapshot)
    is_one_name = len(text.split()) == 1
    name = last_part(text)
    owner = text.removesuffix(name).rstrip(".:#/->").lower()

    def of_kind(symbols: Iterable[Symbol]) -> list[Symbol]:
        return [symbol for symbol in symbols if kind in (0, symbol.kind)]

    def alike(places: list[int], match: pb.CodeMatch.ValueType) -> list[Found]:
        symbols = of_kind(index.symbols[place] for place in places)
        return [Found(symbol, match) for symbol in symbols if owner in symbol.address.lower()]

    def by_name_and_words() -> tuple[list[Symbol], list[Found], Scores]:
        scores = index.by_words(text) * ((index.kinds == kind) | (not kind))
        named = (index.symbols[place] for place in index.named(text))
        exact = of_kind(dict.fromkeys([*symbols_named(query.view.snapshot, text), *named]))
        near = alike(index.partly_named(name), pb.CODE_MATCH_NAME) if is_one_name else []
        is_known_word = len(words_in(text)) == 1 and scores.any()
        if is_one_name and not (exact or near or is_known_word):
            near = alike(index.misspelled(name), pb.CODE_MATCH_SPELLING)
        return exact, near, scores

    exact, near, scores = await asyncio.to_thread(by_name_and_words)
    found = [Found(symbol, pb.CODE_MATCH_NAME) for symbol in await most_used_first(query, exact, text)] + near
    if not found:
        return await _by_words_and_meaning(query, index, text, scores, kind)
    if not is_one_name:
        found += [
            Found(index.symbols[place], pb.CODE_MATCH_WORDS) for place in best_first(scores, CANDIDATES)
        ]
    return first_of_each(found)


def first_of_each(found: list[Found]) -> list[Found]:
    first: dict[int, Found] = {}
    for each in found:
        first.setdefault(each.symbol.id, each)
    return list(first.values())


async def most_used_first(query: Query, symbols: list[Symbol], name: str) -> list[Symbol]:
    users = await _count_users(query, symbols[: 2 * CANDIDATES])
    built = built_among({each.path for each in symbols})
    return sorted(
        symbols,
        key=lambda each: (
            standing(each, built),
            not each.name.endswith(name),
            each.is_local,
            -users[each.id],
        ),
    )


async def _count_users(query: Query, symbols: list[Symbol]) -> Counter[int]:
    edges = await query.walk().edges(symbols, EVERY_RELATION, backwards=True)
    return Counter(target for _, target in {edge[:2] for edge in edges if edge.certainty > GUESS})


async def _by_words_and_meaning(
    query: Query, index: WordIndex, text: str, by_words: Scores, kind: int
) -> list[Found]:
    answer = query.answer
    if not index.symbols:
        return []
    candidates = sorted(
        best_first(by_words, CANDIDATES), key=lambda place: standing(index.symbols[place], index.built)
    )
    nearness = await query.meanings.nearness(query.view.snapshot, index.symbols, text, candidates)
    scores = by_words
    if not nearness:
        answer.reply.partial = True
        answer.note("No name matches. This is by words alone, since the embedding model is not available.")
    else:
        _, embedded, embeddable = nearness
        answer.reply.embedded, answer.reply.embeddable = embedded, embeddable
        answer.reply.partial = embedded < embeddable
        so_far = f" So far {embedded:,} of {embeddable:,} symbols are embedded; ask again for more."
        answer.note(f"These are the closest by words and meaning.{so_far * (embedded < embeddable)}")
        cosines = nearness.cosines * ((index.kinds == kind) | (not kind))
        scores = MEANING_SHARE * _spread(cosines) * index.priors + (1 - MEANING_SHARE) * _spread(by_words)
    places = best_first(scores, CANDIDATES)
    users = await _count_users(query, [index.symbols[place] for place in places])

    def score(place: int) -> float:
        return float(scores[place]) * (1 + USE_BONUS * math.log1p(min(users[index.symbols[place].id], 20)))

    return [
        Found(index.symbols[place], pb.CODE_MATCH_WORDS if by_words[place] else pb.CODE_MATCH_MEANING)
        for place in sorted(places, key=score, reverse=True)
    ]


def _spread(scores: Scores) -> Scores:
    """From 1 for the best to 0 for those far down, since cosines and word scores have no common scale."""
    top = scores[best_first(scores, 3 * CANDIDATES)]
    if not len(top):
        return np.zeros_like(scores)
    floor = top[-1] if len(top) == 3 * CANDIDATES else top[-1] * 0.9
    spread: Scores = np.maximum(scores - floor * 0.99, 0) / (top[0] - floor * 0.99)
    return spread


def _entry(found: Found) -> Entry:
    symbol = found.symbol
    lines = [f"- {symbol.address} ({described(symbol)}){_MATCHES.get(found.match, '')}"]
    lines += [f"    {clipped(text, 140)}" for text in (symbol.signature, symbol.doc) if text]
    return Entry("hits", pb.CodeHit(symbol=to_symbol(symbol, signature=True), match=found.match), lines)
