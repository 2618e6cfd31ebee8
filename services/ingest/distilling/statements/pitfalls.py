"""Limits and surprises that a model met on its way, with what it did about them."""

from collections.abc import Iterator, Sequence

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.inquiries import Inquiry
from teamlore.services.ingest.distilling.statements.passages import LOOKS, bare, leans_back, passage
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work, names_something

_LEAST_WORDS, _ROOM = 6, 90
_LIMIT = cues.Cue(r"""
    (?:doesn't|does not|don't|do not|won't) (?:support|allow|respect|honou?r|follow|preserve|expand|propagate
        |inherit|fire|work (?:with|on|in|inside|across|when)),
    (?:isn't|is not|aren't|are not) (?:supported|allowed|available) (?:by|on|in), only supports,
    will fail (?:on|if|when|with), can only be \w+ (?:once|from|by), only (?:works|fires|applies) (?:if|when
        |on|in|for|with),
    (?:can't|cannot) (?:access|see|reach|be (?:used|called|combined|nested|run)),
    (?<!now\s)silently \w+s,
    (?:is|are) (?:deprecated|case-sensitive|not thread-safe|(?:auto-)?generated (?:from
        |by)|resolved relative to),
    must be (?:called|run|set|registered|loaded) (?:before|after|first|from),
    不支持, 只支持, 不允许, 只能~一次, 已废弃, 会静默, 必须先
""")
# The code is laid out otherwise than one would expect.
_SURPRISE = cues.Cue(r"""
    ^there are (?:two|three) (?:separate|parallel|different|distinct) ~`_` and `_`,
    (?:have|has|needs?) to (?:be kept|stay) in sync, must (?:be kept|stay) in sync,
    ^no \S+ \w+ [-–—] ~uses?,
    ^(?:the|this) (?:project|repo|repository|codebase) uses ~(?:not|instead of|rather than),
    有两[个套份]~(?:独立|不同), 保持同步, 项目用的是~不是
""")
_FLAGGED = cues.Cue(r"""
    ^[^:]{0,30}\b(?:gotcha|caveat|pitfall|nuance|subtlety|quirk|wrinkle): \S+, ^[^：]{0,8}(?:坑|陷阱)：.
""")
_WAY_ROUND = cues.Cue(r"""
    ^(?:so )?(?:i|we)(?:'ll| will)?(?: need to| have to| must)? (?:use|switch to|rewrite|pass|set|wrap|call),
    ^let me (?:use|switch to) ~`_`, ^(?:the )?(?:fix|workaround) is, ^(?:use|using),
    ^(?:所以)?我?(?:需要|得|要)?(?:改用|换成|改成)
""")


def find_pitfalls(inquiry: Inquiry) -> Iterator[Finding]:
    words = inquiry.words
    for start, sentence in enumerate(words):
        if not (_LIMIT(sentence) or _SURPRISE(sentence) or _FLAGGED(sentence)) or sentence.label:
            continue
        first = bare(sentence)
        is_specific = names_something(first) or (_FLAGGED(sentence) and is_about_work(first))
        if first.weight < _LEAST_WORDS or not is_specific or leans_back(first) or LOOKS(first):
            continue
        if parts := passage(words, start, _ROOM):
            parts += _way_round(words, start + len(parts))
            finding = inquiry.finding(parts)
            if len(terms_of(parts) & terms_of(inquiry.asked)) < 2:  # it is about the file in hand
                finding.title = "".join(inquiry.changes.get(first.turn.id, [])[:1])
            yield finding


def _way_round(words: Sequence[Sentence], index: int) -> list[Sentence]:
    before = words[index - 1]
    return [
        each
        for each in words[index : index + 1]
        if (each.turn is before.turn and each.line == before.line and _WAY_ROUND(each))
        and not (each.introduces or cues.HEDGE(each) or cues.RECALLED(each))
    ]
