"""Tells which new file a vanished one has become, by their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

# Of the phrases of the two together, as git judges a rename by half of the lines.
_LEAST_SHARED = 0.4
_MOST_PHRASES = 400
_MOST_HOLDERS = 8  # a phrase that more pages have is a template's, and pairs nothing
_MOST_CANDIDATES = 3
_TAG = re.compile(r"<[^<>]{1,500}>")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")

Phrases = frozenset[int]


def phrases_of(text: str) -> Phrases:
    """Its pairs of words. Of a long text, a sample that is the same for the same words."""
    words = _WORD.findall(_TAG.sub(" ", text).casefold())
    return frozenset(
        sorted({hash(pair) for pair in zip(words, [*words[1:], ""], strict=False)})[:_MOST_PHRASES]
    )


def pair_up(gone: Mapping[str, Phrases], new: Mapping[str, Phrases]) -> dict[str, str]:
    """Each path at most once, the most alike first."""
    holders = defaultdict(list)
    for path, phrases in gone.items():
        for phrase in phrases:
            holders[phrase].append(path)
    alike = []
    for path, phrases in new.items():
        telling = (
            holders[each] for each in phrases if len(holders.get(each, ())) in range(1, _MOST_HOLDERS + 1)
        )
        for old, _ in Counter(old for paths in telling for old in paths).most_common(_MOST_CANDIDATES):
            alike.append((_likeness(gone[old], phrases), old, path))
    moves: dict[str, str] = {}
    taken = set()
    for likeness, old, path in sorted(alike, reverse=True):
        if likeness >= _LEAST_SHARED and old not in moves and path not in taken:
            moves[old] = path
            taken.add(path)
    return moves


def _likeness(one: Phrases, other: Phrases) -> float:
    sample = sorted(one | other)[:_MOST_PHRASES]
    return sum(each in one and each in other for each in sample) / len(sample)
