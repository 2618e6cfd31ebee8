"""What a model says of its work that the diff does not show: how the result behaves, and why it is so."""

from collections.abc import Iterator, Sequence

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.findings import passed_over_in
from teamlore.services.ingest.distilling.statements.inquiries import Inquiry
from teamlore.services.ingest.distilling.statements.passages import LOOKS, leans_back, passage, section_starts
from teamlore.services.ingest.distilling.statements.sentences import Sentence, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work, names_something
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION

_LEAST_WORDS, _MOST = 8, 2
_ROOM, _ROOM_FOR_A_RULE = 170, 80  # tokens
_EXPLAINING = cues.Cue(r"""
    ^\W*(?:how (?:it|this|\w+(?: \w+)?) works(?: now)?|why (?:this|it) (?:works|matters)|(?:key )?(?:design )?
        decisions?|trade-?offs?|(?:known )?limitations?|caveats?|gotchas?|(?:key )?insights?)\W*$,
    ^(?:工作原理|实现原理|设计决策|已知限制|注意事项)$
""")
# A rule of the system that nobody would guess.
_BEHAVIOUR = cues.Cue(r"""
    falls? back (?:to|on), as (?:a |the )?fallback, takes? (?:precedence|priority), wins over,
    which is (?:what|why), source of truth, by design, on purpose, intentional(?:ly)?, deliberately,
    回退到, 优先于, 唯一来源, 有意, 故意
""")
_CHOICE = cues.Cue(r"""
    ^(?:i|we)(?:'m|'re|'ve|'ll)? (?:\w+ly )?(?:chose|opted|went with|kept|keep(?:ing)?|us(?:e|ed|ing)|put
        |putting|left|leaving|going to)(?= .{0,120}(?:rather than|instead of)),
    ^(?:i|we) (?:deliberately|intentionally|chose|opted),
    ^我(?:选择|选用|采用|保留|用)了?~(?:而不是|而非)
""")
_PURPOSE = cues.Cue(r"(?<=,\s)so, which (?:keeps|avoids), 这样")
_GAIN = cues.Cue("^(?:that|this) (?:keeps|avoids|prevents|way|lets|means), ^这样")
_NEXT_STEP = cues.Cue("so (?:i|we|you), 我再")
_CHECKING = cues.Cue(r"""
    verif\w+, tests?, suite, lint\w*, commit(?:ted)?, untouched, unchanged, scope, 测试, 验证
""")


def find_designs(inquiry: Inquiry) -> Iterator[Finding]:
    found = [*_explanations(inquiry.closing), *_rules(inquiry.closing)]
    chosen = [*_choices(inquiry.words)][-1:]
    if not (found or chosen) or not inquiry.title or not inquiry.changes:
        return
    yield from map(inquiry.finding, found[:_MOST])
    for parts in chosen:
        finding = inquiry.finding(parts, sort=STATEMENT_TYPE_DECISION)
        finding.statement.rejected.extend(passed_over_in(parts[0]))
        yield finding


def _explanations(report: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    for start in section_starts(report, _EXPLAINING):
        parts = passage(report, start, _ROOM, paragraphs=2)
        if weight_of(parts) >= _LEAST_WORDS and any(map(names_something, parts)):
            yield parts


def _rules(report: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """An item of a report's list is a change, and needs the list."""
    for start, sentence in enumerate(report):
        if _BEHAVIOUR(sentence) and not (sentence.label or leans_back(sentence) or LOOKS(sentence)):
            parts = passage(report, start, _ROOM_FOR_A_RULE)
            if weight_of(parts) >= _LEAST_WORDS and is_about_work(sentence):
                yield parts


def _choices(words: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    for index, sentence in enumerate(words):
        if not _CHOICE(sentence):
            continue
        is_explained = any(
            each.turn is sentence.turn and _GAIN(each) for each in words[index + 1 : index + 2]
        )
        gain = passage(words, index + 1, 0) if is_explained else []
        has_reason = gain or cues.REASON(sentence) or (_PURPOSE(sentence) and not _NEXT_STEP(sentence))
        never = (_CHECKING, LOOKS, cues.HEDGE, cues.PASSING, cues.RECALLED)
        if (
            has_reason
            and weight_of([sentence, *gain]) >= _LEAST_WORDS
            and not any(c(sentence) for c in never)
        ):
            yield [sentence, *gain]
