"""Reads a turn as sentences of prose, without its code, logs, tables and quotations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from teamlore.terms import count_unspaced, is_unspaced, terms
from teamlore.v1.asset_pb2 import Asset
from teamlore.words import FILLER_WORDS, PARTICLES

LONGEST_SENTENCE = 900
# In lines and in sentences. The point of a long turn is at its start or its end.
_AT_EACH_END = 60
_WRAPPED_LINE = 55
_Item = TypeVar("_Item")

_FENCE = re.compile(r"\s*+(```|~~~|\{code|\{noformat)")
_MARKER = re.compile(
    r"\s*+(?:(?P<heading>#{1,6} )|(?P<item>[-*+•] |\(?(?:\d\d?|[A-Da-d])(?:[.)] |[、）])))?\s*+"
)
_NOT_PROSE = re.compile(
    r"""[>|$<{}\[@]|//|/\*|--|\+\+|==|E\ \ |at\ [\w$.]++\(|File\ "|Traceback|Caused\ by:
    |\d{4}[-/]\d\d[-/]\d\d[T\ ]\d|\d\d:\d\d:\d\d|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAILED|npm\ ERR)\b
    |(?:[Ee]rror|[Ww]arning|fatal|panic|hint|note|remote)(?:\[\w++\])?:|[\w.]{0,80}(?:Error|Exception):
    |[\w./-]++:\d++[:\ ]|(?:def|class|func|fn|function)\ \w++[(:]|(?:import|package)\ [\w.]++;?$
    |from\ \S++\ import|(?:const|let|var)\ \w++\ =|[\w.\[\]]++\ ?[:+]?=\ ?\S++$|\#[^\s\#]""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""`[^`\n]{1,200}+`|"[^"\n]{1,300}+"|“[^”\n]{1,300}+”|(?<!\w)'[^'\n]{1,80}+'(?!\w)""")
_BRACKETED = re.compile(r"\([^()\n]{1,200}+\)|（[^（）\n]{1,200}+）")
_END = re.compile(r"""(?<![.!?])[.!?]++[*"')]*+(?=\s)|[。！？]++|[!?](?=[^\x00-\x7f])""")
_GOES_ON = re.compile(r"(?i)(?:\b(?:e\.g|i\.e|vs|cf|approx|incl|mr|ms|dr)|\.\.)$")
_CLAUSE_END = re.compile(r"[;；，、]\s*+|,\s++(?:and |but |then )?| and (?=[a-z]++ )")
_THOUGHT_END = re.compile(r"[;；]\s*+|,? and (?=[a-z]++ )| [-–—] |—")
_BOLD = re.compile(r"(?<![*\w'])\*\*(?=[^\s*'])|(?<=[^\s*'])\*\*(?![*\w'])", re.ASCII)
_LINK = re.compile(r"\[([^\[\]\n]{1,200}+)\]\([^()\s]{1,500}+\)")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,80}+\*\*[:：]?")
# Lines of files that bear a sentence out. The files go into an atom's paths.
_PLACE = r"(?:`[\w./-]++:\d++(?:-\d++)?`|\[[\w./:-]{1,200}+\]\([^()\s]{1,500}+\))"
_CITATIONS = re.compile(rf" \((?:{_PLACE}[, -]*+)++\)|: (?:{_PLACE}[, ]*+)++(?=\.?$)")
_NUMBER = re.compile(r"(?<![A-Za-z_\d.])v?(\d++(?:\.\d++)*+)")
_MENTIONED = re.compile(r"""(?<!\w)["'`]([A-Za-z]{1,4})["'`]""")
_FILLER = frozenset(terms(" ".join(FILLER_WORDS)))
_SPELLED = terms("two three four five six seven eight nine ten eleven twelve")
_DIGITS = {
    word: str(number) for words in (_SPELLED, "两三四五六七八九十") for number, word in enumerate(words, 2)
}
_HAN_NUMBER = re.compile("(?<![十周期])[两三四五六七八九十](?=[次个天秒分条位小])")


@dataclass(frozen=True, eq=False)
class Sentence:
    turn: Asset
    text: str  # exactly as it stands in the turn
    line: int
    lead: str = ""  # the heading, or the line with a colon, that it comes under
    label: str = ""  # its bullet, number or letter in a list
    headings: tuple[str, ...] = ()  # of its section and those around it, the nearest last

    @cached_property
    def shown(self) -> str:
        """Without Markdown's emphasis, link targets and citations."""
        return " ".join(_BOLD.sub("", _LINK.sub(r"\1", _CITATIONS.sub("", self.text))).split())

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
        return count_unspaced(self.text) > 0

    @property
    def introduces(self) -> bool:
        """Whether its point is in a list or a block that follows."""
        return self.shown.endswith((":", "："))

    @property
    def is_heading(self) -> bool:
        return not self.label and bool(_BOLD_LINE.fullmatch(self.text))

    @cached_property
    def weight(self) -> float:
        """About how many words it has that mean something. Chinese has two terms for each."""
        return sum(1 if term.isascii() else 0.5 for term in self.terms)

    def is_mostly_in(self, others: frozenset[str]) -> bool:
        return 2 * len(self.terms & others) >= len(self.terms)

    def part(self, start: int, end: int | None = None) -> "Sentence":
        return replace(self, text=self.text[start:end].strip())

    def clauses(self) -> list[tuple[int, int]]:
        """Where each starts and ends. An item of a list is one too."""
        return self._spans(_CLAUSE_END)

    def thoughts(self) -> list["Sentence"]:
        """The parts that could be sentences of their own."""
        return [self.part(*span) for span in self._spans(_THOUGHT_END)]

    def _spans(self, separator: re.Pattern[str]) -> list[tuple[int, int]]:
        edges = [0, *(edge for end in separator.finditer(_masked(self.text)) for edge in end.span())]
        spans = zip(edges[::2], [*edges[1::2], len(self.text)], strict=True)
        return [(start, end) for start, end in spans if self.text[start:end].strip()]


def terms_of(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset[str]().union(*(sentence.terms for sentence in sentences))


def weight_of(sentences: Iterable[Sentence]) -> float:
    return sum(sentence.weight for sentence in sentences)


def read_sentences(turn: Asset, text: str = "") -> list[Sentence]:
    """Those of its own text, or of a text from one of its tool calls."""
    outline: dict[int, str] = {}
    sentences: list[Sentence] = []
    lead, led = "", False
    for number, line in enumerate(_ends([*_prose_lines(text or turn.text)])):
        marker = _MARKER.match(line)
        assert marker
        words, label = line[marker.end() :].rstrip(), (marker["item"] or "").strip("().、） ").lower()
        if marker["heading"] or (not label and _BOLD_LINE.fullmatch(words)):
            depth = len(marker["heading"] or "#" * 8)
            outline = {level: name for level, name in outline.items() if level < depth}
            outline[depth] = words[:LONGEST_SENTENCE].strip("*:： ")
        if marker["heading"]:
            lead, led = words, False
            continue
        if led and not label:
            lead = ""
        sentences += (
            Sentence(turn, each, number, lead, label, (*outline.values(),))
            for each in _ends([*_split(words)])
        )
        led = True
        if words.rstrip("*").endswith((":", "：")) and not label:
            lead, led = words[-LONGEST_SENTENCE:], False
    return _ends(sentences)


def _ends(items: list[_Item]) -> list[_Item]:
    return items if len(items) <= 2 * _AT_EACH_END else items[:_AT_EACH_END] + items[-_AT_EACH_END:]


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
    """Chinese counts by pairs of characters, and a number by its digits, however it is written."""
    text = _HAN_NUMBER.sub(lambda found: _DIGITS[found[0]], text)
    yield from _NUMBER.findall(text)
    yield from (word.lower() for word in _MENTIONED.findall(text))  # even a stop word, such as "on"
    for term in terms(text):
        if is_unspaced(term):
            if len(term) > 1 and PARTICLES.isdisjoint(term) and term not in _FILLER:
                yield term
        elif term[0].isalpha() and term not in _FILLER:
            yield _DIGITS.get(term, term)
