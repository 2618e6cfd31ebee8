"""Takes out of a reply what only repeats recalled memory: it is no evidence, and would outlive a purge."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from teamlore.words import STOP_WORDS, stem

MARK = "[recalled]"
# In weights: six words in a row are a quotation, and so is a whole sentence of three.
_RUN, _SHORTEST_SENTENCE = 12, 6
# The share of a statement's terms that a retelling has, and that a prompt has which asks for it.
_RETOLD, _ASKED = 2 / 3, 1 / 2
# A term that more statements share does not point to any of them.
_MOST_STATEMENTS = 20

_UNSPACED = "\u3041-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]++(?:[-./:'’][^\W{_UNSPACED}]++)*+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# A pack's fence and labels are nobody's words, and a speaker's name is not part of theirs.
_NOT_QUOTED = re.compile(r"^(?:[#<].*|@[^:\n]*:)", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?;:])(?=\s)|(?<=[。！？；：\n])")
_APOSTROPHE = re.compile("['’]s$|['’]")
_NEGATION = re.compile(r"(?i)\b(?:no|not|never|cannot)\b|n['’]t\b|[不没]")


class _Sentence(NamedTuple):
    words: list[str]
    terms: list[str]  # for each word its stem, or nothing if it is a stop word
    values: set[str]  # the terms of its numbers and names
    is_negated: bool


class Echoes:
    def __init__(self, recalled: Iterable[str]) -> None:
        self._quotations: set[tuple[str, ...]] = set()
        self._statements: list[_Sentence] = []
        self._by_term: dict[str, list[int]] = defaultdict(list)
        self.add(recalled)

    def add(self, recalled: Iterable[str]) -> None:
        texts = (each for text in recalled for each in _SENTENCE_END.split(_NOT_QUOTED.sub("", text)))
        for text in dict.fromkeys(texts):
            sentence = _read(text)
            for start in range(len(sentence.words)):
                *_, (run, weight) = _runs(sentence.words, start)
                if weight >= (_RUN if start else _SHORTEST_SENTENCE):
                    self._quotations.add(run)
            if not text.endswith(("?", "？")):
                for term in set(filter(None, sentence.terms)):
                    self._by_term[term].append(len(self._statements))
                self._statements.append(sentence)

    def removed_from(self, text: str, prompt: str = "") -> str:
        """Empty if nothing else was said. What the prompt has is no secret of the memory's."""
        if not self._by_term and not self._quotations:
            return text
        asked = set(_read(prompt).terms)
        sentences = [*map(_read, _SENTENCE_END.split(text))]
        is_echo = self._quoted([word for each in sentences for word in each.words])
        start = 0
        for sentence in sentences:
            end = start + len(sentence.words)
            if not any(is_echo[start:end]) and (told := self._retold(sentence, asked)):
                is_echo[start:end] = [term in told for term in sentence.terms]
            start = end
        terms = (term for each in sentences for term in each.terms)
        is_own = (not echo and term and term not in asked for echo, term in zip(is_echo, terms, strict=True))
        return _marked(text, is_echo) if any(is_own) or not any(is_echo) else ""

    def _quoted(self, words: Sequence[str]) -> list[bool]:
        is_quoted = [False] * len(words)
        for start in range(len(words)):
            for run, _ in _runs(words, start):
                if run in self._quotations:
                    is_quoted[start : start + len(run)] = [True] * len(run)
        return is_quoted

    def _retold(self, sentence: _Sentence, asked: set[str]) -> set[str]:
        """The terms that it has from statements which it puts in other words."""
        said, retold = set(filter(None, sentence.terms)), set[str]()
        holders = (self._by_term.get(term, ()) for term in said)
        shared = Counter(number for some in holders if len(some) <= _MOST_STATEMENTS for number in some)
        for number, count in shared.items():
            statement = self._statements[number]
            terms = set(filter(None, statement.terms))
            told, values = terms - asked, statement.values - asked
            if statement.is_negated != sentence.is_negated or not values <= said:
                continue  # it disagrees
            is_answer = len(terms & asked) >= _ASKED * len(terms) and (count > 1 or len(said - terms) < 2)
            has_most = len(told & said) >= _RETOLD * len(told)
            if (has_most and count > 2) or (is_answer and (values or has_most)):
                retold |= told & said
        return retold


def _read(text: str) -> _Sentence:
    found = _WORD.findall(text)
    words = [word.casefold() for word in found]
    terms = [*map(_term, words)]
    values = {
        term
        for place, (word, term) in enumerate(zip(found, terms, strict=True))
        if term and (any(map(str.isdigit, word)) or any(map(str.isupper, word[not place :])))
    }
    return _Sentence(words, terms, values, bool(_NEGATION.search(text)))


def _term(word: str) -> str:
    word = _APOSTROPHE.sub("", word)
    return "" if word in STOP_WORDS else stem(word)


def _marked(text: str, is_echo: Sequence[bool]) -> str:
    pieces: list[str] = []
    position = 0
    for echo, pairs in groupby(zip(is_echo, _WORD.finditer(text), strict=True), lambda pair: pair[0]):
        if echo:
            words = [word for _, word in pairs]
            pieces += [text[position : words[0].start()], MARK]
            position = words[-1].end()
    return "".join([*pieces, text[position:]])


def _runs(words: Sequence[str], start: int) -> Iterator[tuple[tuple[str, ...], int]]:
    """Ever longer, up to a quotation's weight. A character of Chinese is about half a word."""
    weight = 0
    for end in range(start, len(words)):
        weight += 1 if _IS_UNSPACED(words[end]) else 2
        yield tuple(words[start : end + 1]), weight
        if weight >= _RUN:
            return
