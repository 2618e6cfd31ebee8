"""Makes a finding of sentences."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.claims import without_opener
from teamlore.services.ingest.distilling.statements.sentences import Sentence
from teamlore.services.ingest.distilling.work.steps import relative
from teamlore.token_count import count_tokens
from teamlore.v1.statement_pb2 import Quote, Statement, StatementType
from teamlore.words import STOP_WORDS

_LONGEST_TITLE, _MOST_PATHS = 300, 10
_PATH = re.compile(
    r"(?<![\w./:~-])(?:/?(?:[\w.-]++/)++[\w-]*+(?:\.[a-z]\w{0,5}+)*+"
    r"|[\w-]++(?:\.[\w-]++)*?\.(?:py|tsx?|jsx?|go|rs|java|rb|exs?|c|h|cpp|cs|php|sh|sql|ya?ml|toml|json|md|tf|proto)\b)",
    re.ASCII,
)
_NO_FILE = re.compile(r"/|\.\./|[\d/]++$")
_LIBRARY = re.compile(r"[A-Z]\w+\.js")
_INSTEAD = cues.Cue(r"""
    instead of, rather than, (?<=,\s)not, over(?= \S+(?: because| since| for|\W*$)),
    而不是, 而非
""")


def finding_of(sort: StatementType.ValueType, sentences: Sequence[Sentence], title: str = "") -> Finding:
    statement = Statement(
        type=sort,
        quotes=quotes_of(sentences),
        reason=next(filter(None, map(reason_in, sentences)), ""),
        paths=paths_in(sentences),
    )
    return Finding(laid_out(sentences), statement, title)


def laid_out(sentences: Sequence[Sentence]) -> str:
    """A list stays one."""
    lines = [[*line] for _, line in groupby(sentences, lambda each: (each.turn.id, each.line))]
    if len(lines) < 2 or not any(line[0].label for line in lines):
        return joined(sentences)
    return "\n".join(("- " if line[0].label else "") + joined(line) for line in lines)


def joined(sentences: Iterable[Sentence]) -> str:
    text = ""
    for sentence in sentences:
        if text and text[-1] not in "。！？：；":
            is_ended = text.rstrip("\"')").endswith((".", "!", "?", ":", ";"))
            text += " " if is_ended else "；" if sentence.is_chinese else "; "
        first = sentence.shown.partition(" ")[0]
        is_cut = text.endswith(". ") and first in STOP_WORDS  # its "And" or "No," is gone
        text += first.title() + sentence.shown[len(first) :] if is_cut else sentence.shown
    return text


def fitting(sentences: Iterable[Sentence], tokens: int) -> list[Sentence]:
    kept = []
    for sentence in sentences:
        if (size := count_tokens(sentence.shown)) <= tokens:
            kept.append(sentence)
            tokens -= size
    return kept


def quotes_of(sentences: Iterable[Sentence]) -> list[Quote]:
    ordered = sorted(sentences, key=lambda each: (each.turn.turn.position, each.line))
    return [
        Quote(source=turn, text=text) for turn, text in dict.fromkeys((s.turn.id, s.text) for s in ordered)
    ]


def title_of(sentences: Iterable[Sentence]) -> str:
    """The start of a request, which says what the problem is."""
    told = [each for each in map(without_opener, sentences) if each.weight >= 2 and not cues.COURTESY(each)]
    title = ""
    for count in range(1, len(told) + 1):
        if len(longer := joined(told[:count])) > _LONGEST_TITLE:
            return title if len(title) > _LONGEST_TITLE / 2 else _cut(longer)
        title = longer
    return title


def reason_in(sentence: Sentence) -> str:
    found = cues.REASON.find(sentence.text)
    return sentence.part(found.start()).shown.rstrip(".。") if found else ""


def passed_over_in(sentence: Sentence) -> list[str]:
    """What it says was not chosen."""
    if not (found := _INSTEAD.find(sentence.text)):
        return []
    rest = sentence.part(found.end())
    reason = cues.REASON.find(rest.text)
    option = rest.part(0, reason.start() if reason else None)
    return [option.part(*span).shown.rstrip(".。") for span in option.clauses()[:1]]


def paths_in(sentences: Iterable[Sentence]) -> list[str]:
    paths = (
        relative(path, sentence.turn)
        for sentence in sentences
        for path in (found.rstrip(".") for found in _PATH.findall(sentence.text))
        if (path.endswith("/") or "." in path.rpartition("/")[2]) and not _LIBRARY.fullmatch(path)
    )
    inside = [path for path in dict.fromkeys(paths) if not _NO_FILE.match(path)][: 2 * _MOST_PATHS]
    return [path for path in inside if not any(each.endswith(f"/{path}") for each in inside)][:_MOST_PATHS]


def _cut(text: str) -> str:
    start = text[: _LONGEST_TITLE - 1]
    return (start.rpartition(" ")[0] if start[-20:].count(" ") else start) + "…"
