"""Reads a turn as sentences of prose, without its code, logs, tables and quotations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from teamlore.v1.asset_pb2 import Asset
from teamlore.words import FILLER_WORDS, STOP_WORDS, stem

HAN = "\u3400-\u9fff"
LONGEST_SENTENCE = 900
# Of a longer turn the start and the end are read, which is where its point is.
MOST_SENTENCES = 120
_WRAPPED_LINE = 55

_FENCE = re.compile(r"\s*+(```|~~~|\{code|\{noformat)")
_MARKER = re.compile(r"\s*+(?:(?P<heading>#{1,6} )|(?P<item>[-*+•] |\(?(?:\d\d?|[A-Da-d])(?:[.)] |[、）])))?\s*+")
_NOT_PROSE = re.compile(
    r"""[>|$<{}\[@]|//|/\*|--|\+\+|==|E\ \ |at\ [\w$.]++\(|File\ "|Traceback|Caused\ by:
    |\d{4}[-/]\d\d[-/]\d\d[T\ ]\d|\d\d:\d\d:\d\d|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAILED|npm\ ERR)\b
    |(?:[Ee]rror|[Ww]arning|fatal|panic|hint|note|remote)(?:\[\w++\])?:|[\w.]{0,80}(?:Error|Exception):
    |[\w./-]++:\d++[:\ ]|(?:def|class|func|fn|function)\ \w++[(:]|(?:import|package)\ [\w.]++;?$
    |from\ \S++\ import|(?:const|let|var)\ \w++\ =|[\w.\[\]]++\ ?[:+]?=\ ?\S++$|\#\S""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""`[^`\n]{1,200}+`|"[^"\n]{1,300}+"|“[^”\n]{1,300}+”|(?<!\w)'[^'\n]{1,80}+'(?!\w)""")
_BRACKETED = re.compile(r"\([^()\n]{1,200}+\)|（[^（）\n]{1,200}+）")
_END = re.compile(r"""(?<![.!?])[.!?]++[*"')]*+(?=\s)|[。！？]++|[!?](?=[^\x00-\x7f])""")
_GOES_ON = re.compile(r"(?i)(?:\b(?:e\.g|i\.e|vs|cf|approx|incl|mr|ms|dr)|\.\.)$")
_CLAUSE_END = re.compile(r"[;；，]\s*+|,\s++(?:and |but |then )?| [-–—] |—|[:：]\s++| and (?=[a-z]++ )")
_LINK = re.compile(r"\[([^\[\]\n]{1,200}+)\]\([^()\s]{1,500}+\)")
_WORD = re.compile(rf"[{HAN}]++|\d++(?:\.\d++)*+|[^\W\d_{HAN}]++(?:'[a-z]++)?")
_HAN_FILLER = re.compile(
    "|".join(sorted((word for word in STOP_WORDS if not word.isascii()), key=len, reverse=True))
)
_IS_CHINESE = re.compile(f"[{HAN}]").search
_SPELLED = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_DIGITS = {word: str(number) for words in (_SPELLED, "两三四五六七八九十") for number, word in enumerate(words, 2)}
_HAN_NUMBER = re.compile("(?<![十周期])[两三四五六七八九十](?=[次个天秒分条位小])")


@dataclass(frozen=True, eq=False)
class Sentence:
    turn: Asset
    text: str  # exactly as it stands in the turn
    line: int
    lead: str = ""  # the heading, or the line with a colon, that it comes under
    is_item: bool = False

    @cached_property
    def shown(self) -> str:
        """Without Markdown's emphasis and link targets."""
        return " ".join(_LINK.sub(r"\1", self.text).replace("**", "").split())

    @cached_property
    def plain(self) -> str:
        """What cues are looked for in: lower case, and with a stand-in for whatever is only mentioned."""
        return _QUOTED.sub("`_`", self.shown.replace("’", "'")).lower()

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(_terms(self.shown))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(term for term in self.terms if term[0].isdigit())

    @property
    def is_chinese(self) -> bool:
        return bool(_IS_CHINESE(self.text))

    @property
    def weight(self) -> float:
        """About how many words it has that mean something. Chinese has two terms for each."""
        return sum(1 if term.isascii() else 0.5 for term in self.terms)

    def part(self, start: int, end: int | None = None) -> "Sentence":
        return replace(self, text=self.text[start:end].strip())

    def clauses(self) -> list["Sentence"]:
        parts, start = [], 0
        for end in _CLAUSE_END.finditer(_masked(self.text)):
            parts.append(self.part(start, end.start()))
            start = end.end()
        return [part for part in (*parts, self.part(start)) if part.text]


def terms_of(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset[str]().union(*(sentence.terms for sentence in sentences))


def read_sentences(turn: Asset) -> list[Sentence]:
    sentences: list[Sentence] = []
    lead, led = "", False
    for number, line in enumerate(_prose_lines(turn.text)):
        marker = _MARKER.match(line)
        assert marker
        words, is_item = line[marker.end() :].rstrip(), bool(marker["item"])
        if marker["heading"]:
            lead, led = words, False
            continue
        if led and not is_item:
            lead = ""
        sentences += (Sentence(turn, text, number, lead, is_item) for text in _split(words))
        led = True
        if words.rstrip("*").endswith((":", "：")) and not is_item:
            lead, led = words[-LONGEST_SENTENCE:], False
    if len(sentences) > MOST_SENTENCES:
        del sentences[MOST_SENTENCES // 2 : -MOST_SENTENCES // 2]
    return sentences


def _prose_lines(text: str) -> Iterator[str]:
    """A paragraph that was wrapped at a margin is one line."""
    is_fenced = is_open = False
    start = end = position = 0
    for line in text.split("\n"):
        here, position, words = position, position + len(line) + 1, line.strip().removeprefix("\ufeff")
        if fence := _FENCE.match(line):
            is_fenced ^= line.count(fence[1]) == 1
        if fence or is_fenced or not _is_prose(line, words):
            is_open = False
            continue
        if not (is_open and words[0].islower()):
            if end:
                yield text[start:end]
            start = here + line.startswith("\ufeff")
        end, is_open = position - 1, len(words) > _WRAPPED_LINE and (words[-1].isalnum() or words[-1] == ",")
    if end:
        yield text[start:end]


def _is_prose(line: str, words: str) -> bool:
    if not words or words.endswith(("{", "}", ");", "):")):
        return False
    if line.startswith(("    ", "\t")) and not words.startswith(("- ", "* ")):
        return False
    return words.startswith("[recalled]") or not _NOT_PROSE.match(words)


def _split(line: str) -> Iterator[str]:
    start = 0
    for end in _END.finditer(_masked(line)):
        before, after = line[max(end.start() - 8, 0) : end.end() - 1], line[end.end() + 1 : end.end() + 2]
        # A name may end in a dot: "example.com. is the same host".
        if _GOES_ON.search(before) or (end[0] == "." and after.islower() and "." in before):
            continue
        if end.end() - start <= LONGEST_SENTENCE:
            yield line[start : end.end()].strip()
        start = end.end()
    if 0 < len(rest := line[start:].strip()) <= LONGEST_SENTENCE:
        yield rest


def _masked(text: str) -> str:
    """Of the same length, without the punctuation in code, quotations and brackets."""
    for pattern in (_QUOTED, _BRACKETED):
        text = pattern.sub(lambda found: "_" * len(found[0]), text)
    return text


def _terms(text: str) -> Iterator[str]:
    text = _HAN_NUMBER.sub(lambda found: _DIGITS[found[0]], text.lower().replace("’", "'"))
    for word in _WORD.findall(text):
        if _IS_CHINESE(word):
            for run in _HAN_FILLER.split(word):
                pairs = (run[at : at + 2] for at in range(len(run) - 1))
                yield from (pair for pair in pairs if pair not in FILLER_WORDS)
        elif term := _term(word):
            yield term


@lru_cache(maxsize=20_000)
def _term(word: str) -> str:
    word = word.partition("'")[0] if not word.endswith("n't") else ""
    return "" if word in STOP_WORDS or word in FILLER_WORDS else _DIGITS.get(word) or stem(word)
