"""Finds a snapshot's symbols by their names, and by the words in and around them."""

import math
import re
from collections import defaultdict
from functools import cache

import numpy as np
import Stemmer
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from teamlore.services.graph.choosing import built_among, standing
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1 import code_pb2 as code

Scores = NDArray[np.float32]  # one a symbol, in the index's order

_WORD = re.compile(r"[A-Z]{2,}+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_LAST_PART = re.compile(r".*(?:[.:#/]|->)(?=.)", re.DOTALL)
_ASKING = frozenset(
    "a an and are at be by code do does done for from how i in into is it its of on or that the this to we "  # noqa: SIM905
    "what when where which who why with".split()
)
# How much a word counts in each place.
_IN_NAME, _IN_OWNER, _IN_PATH, _IN_DOC, _IN_SIGNATURE = 3.0, 1.2, 0.8, 1.2, 0.4
_SHORTEST_PART = 3
_LONGEST_WITH_ONE_TYPO = 7


def words_in(text: str) -> list[str]:
    """`parseHTTPDate` and `parse_http_date` give the same three."""
    return [word.lower() for word in _WORD.findall(text)]


def last_part(name: str) -> str:
    before = _LAST_PART.match(name)
    return name[before.end() :] if before else name


def own_name(symbol: Symbol) -> str:
    return symbol.short_name or symbol.path.rpartition("/")[2].rpartition(".")[0]


def _squashed(name: str) -> str:
    return "".join(words_in(name)) or name


def _prior(symbol: Symbol, is_built: bool) -> float:
    """People mostly look for the project's public, documented functions and types."""
    discounts = (
        (symbol.is_test, 0.6),
        (is_built, 0.4),
        (symbol.kind in (code.SYMBOL_KIND_VARIABLE, code.SYMBOL_KIND_MODULE), 0.7),
        (symbol.short_name.startswith("_"), 0.8),
        ("." in symbol.name, 0.85),
        (not symbol.doc, 0.85),
    )
    return math.prod(discount for applies, discount in discounts if applies)


class WordIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self.symbols = symbols = list(snapshot.symbols.values())
        self.kinds = np.array([symbol.kind for symbol in symbols], np.int8)
        self.built = built = built_among(snapshot.outlines)
        self.priors: Scores = np.array([_prior(each, each.path in built) for each in symbols], np.float32)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        stem = cache(Stemmer.Stemmer("english", 0).stemWord)
        terms_in = cache(lambda text: tuple(map(stem, words_in(text))))
        places, weights = defaultdict(list), defaultdict(list)
        for place, symbol in enumerate(symbols):
            name = own_name(symbol)
            self._by_name[_squashed(name)].append(place)
            its: dict[str, float] = {}
            for text, weight, usual_length in (
                (name, _IN_NAME, 2),
                (symbol.name.rpartition(".")[0], _IN_OWNER, 2),
                (symbol.path.rpartition(".")[0], _IN_PATH, 4),
                (symbol.doc, _IN_DOC, 15),
                (symbol.signature, _IN_SIGNATURE, 8),
            ):
                terms = terms_in(text)
                weight /= 0.5 + 0.5 * max(len(terms) / usual_length, 0.5)
                for term in dict.fromkeys(terms):
                    its[term] = its.get(term, 0) + weight
            for term, weight in its.items():
                places[term].append(place)
                weights[term].append(weight / (weight + 2))  # as in BM25, more of one word adds less and less
        self._postings = {
            term: (np.array(places[term], np.int32), np.array(weights[term], np.float32)) for term in places
        }
        self._names = list(self._by_name)

    def by_words(self, query: str) -> Scores:
        words = words_in(query)
        words = [word for word in words if word not in _ASKING] or words
        scores = np.zeros(len(self.symbols), np.float32)
        for term in sorted(set(Stemmer.Stemmer("english", 0).stemWords(words)) & self._postings.keys()):
            places, weights = self._postings[term]
            scores[places] += weights * math.log(1 + len(self.symbols) / len(places))
        return scores * self.priors

    def named(self, name: str) -> list[int]:
        """In any letter case, and with any separators between its words."""
        return self._by_name.get(_squashed(name), [])

    def partly_named(self, part: str) -> list[int]:
        """Names that start so, then those that have it at the start of a later word. Shorter ones first."""
        part = _squashed(part)
        names = [name for name in self._names if part in name and name != part]
        found = []
        for name in names:
            for place in self._by_name[name]:
                is_start = name.startswith(part)
                if is_start or (len(part) >= _SHORTEST_PART and self._has_later(place, part)):
                    is_built = self.symbols[place].path in self.built
                    found.append((is_built, not is_start, -self.priors[place], len(name), place))
        return [each[-1] for each in sorted(found)]

    def misspelled(self, name: str) -> list[int]:
        name = _squashed(name)
        if len(name) <= _SHORTEST_PART:
            return []
        typos = 1 if len(name) <= _LONGEST_WITH_ONE_TYPO else 2
        alike = process.extract(name, self._names, scorer=OSA.distance, score_cutoff=typos, limit=None)
        found = [
            (distance, -self.priors[place], place)
            for other, distance, _ in alike
            if distance
            for place in self._by_name[other]
        ]
        return [each[-1] for each in sorted(found)]

    def near(self, name: str) -> list[Symbol]:
        """What someone who gave an unknown name may have meant."""
        is_file = re.search(r"\.[a-z]{1,4}$", name) and "/" in name
        short = last_part(name.rpartition(".")[0] if is_file else name)
        places = self.named(short) or self.misspelled(short) or self.partly_named(short)
        wanted = name.lower()

        def distance(symbol: Symbol) -> tuple[int, tuple[bool, bool]]:
            return OSA.distance(wanted, symbol.address.lower()[-len(wanted) :]), standing(symbol, self.built)

        return sorted((self.symbols[place] for place in places[:200]), key=distance)

    def _has_later(self, place: int, part: str) -> bool:
        words = words_in(own_name(self.symbols[place]))
        return any("".join(words[start : start + len(part)]).startswith(part) for start in range(len(words)))


def best_first(scores: Scores, most: int) -> list[int]:
    """The places of the highest scores above zero. Equal ones stay in order."""
    least = np.partition(scores, -most)[-most] if len(scores) > most else 0
    places = np.flatnonzero((scores > 0) & (scores >= least))
    return list(places[np.argsort(-scores[places], kind="stable")][:most].tolist())
