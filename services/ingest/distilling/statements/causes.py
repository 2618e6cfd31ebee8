"""The root cause of a problem that a person brought, with its remedy."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.inquiries import Inquiry
from teamlore.services.ingest.distilling.statements.passages import (
    LOOKS,
    bare,
    leans_back,
    passage,
    section_starts,
)
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work, names_something
from teamlore.services.ingest.distilling.work.steps import Act
from teamlore.v1.asset_pb2 import TURN_ROLE_TASK

_LEAST_WORDS = 6
_ROOM, _ROOM_FOR_THE_REMEDY = 130, 60  # tokens
_DIAGNOSIS = cues.Cue(r"""
    ^the (?:real |actual |underlying |core |main )?(?:issue|problem|bug|cause|reason|failure|regression)
        (?: here)?
        (?: (?:is|was)(?! (?:now|fixed|resolved|clear|gone|in|on|at|with)\b)|:) \S+,
    ^(?:cause|problem|bug|issue): \S+, ^the (?:issue|problem|bug|regression) (?:is|was) in [^:]{1,60}: \S+,
    (?:found|see|identified|confirmed) (?:it|the (?:\w+ )?(?:issue|problem|bug|cause))(?: now)?(?::
        | [-–—]) \S+,
    (?:happens|happened|occurs|occurred|fails|failed|failing|crashes|crashed|breaks|broke|hangs|times out) ~
        (?:because|due to),
    原因[是在：], 问题(?:出在|在于), 是因为
""")
# It is a diagnosis only where there is none in plainer words.
_EFFECT = cues.Cue(r"""
    which (?:caus|br[eo]a?k|prevent)\w+, (?:leads?|led|leading) to, causing, (?:that's|which is|this is) why,
    (?:was|were) ~(?<=,\s)so,
    导致
""")
CAUSE_HEADING = cues.Cue(r"""
    ^\W*(?:the )?(?:root cause(?: analysis)?|cause|(?:real |actual )?(?:issue|problem)|bug|diagnosis
        |what (?:was|went) wrong|what happened|why (?:this|it) (?:happens|happened|fails|failed))\W*$,
    ^\W*(?:根因|根本原因|原因|问题原因)(?:分析)?\W*$
""")
_REMEDY = cues.Cue(r"""
    ^(?:the )?(?:fix|solution|workaround)(?::| is| was) (?!in |complete|done|ready|simple)\S+, ^to fix th\w+,
    ^(?:修复|解决)(?:方法|方案|办法)?[是：]
""")
_REMEDY_HEADING = cues.Cue(r"^(?:the )?(?:fix|solution|workaround)$, ^(?:修复|解决)(?:方法|方案|办法)?$")
_SYMPTOM = cues.Cue(r"""
    fix, debug, investigate, why, fail\w*, errors?, bugs?, broken?, breaks?, crash\w*, wrong\w*, incorrect\w*,
    flak\w+, hangs?, slow, stuck, leak\w*, stale, twice, (?:does|do|is|are|did|ca|wo)n't, not \w+ing, cannot,
    (?:does|do) not, no longer, never, times? out, issues?, problem, strange, weird, unexpected\w*,
    regress\w+,
    修, 排查, 为什么, 报错, 失败, 崩, 问题, 不[了对能会], 卡, 慢, 超时, 异常
""")
_LABEL = re.compile(r"[\w* ]{1,20}:\**")
_TIDYING = cues.Cue(r"lint\w*, typos?, formatting, merge conflicts?, 错别字, 合并冲突")
# Why something is not there yet is of no use once it is.
_UNBUILT = cues.Cue("""
    (?:not|never|isn't|wasn't) (?:yet )?(?:implemented|imported|defined|wired), there (?:is|was) no, yet,
    还没有?实现
""")


def find_cause(inquiry: Inquiry) -> Iterator[Finding]:
    """As it learns more a model changes its mind, so only its last diagnosis counts."""
    words = inquiry.words
    plain = {*section_starts(words, CAUSE_HEADING)}
    plain |= {at for at, each in enumerate(words) if forms.CAUSE(each) or _DIAGNOSIS(each)}
    implied = [at for at, each in enumerate(words) if _EFFECT(each)]
    if not (plain or implied) or not _is_about_a_fault(inquiry):
        return
    acted_on = {step.turn.id for step in inquiry.steps if step.act is Act.CHANGE}
    acted_on.update(each.turn.id for each in inquiry.closing[:1])
    for start in [
        *sorted(plain, reverse=True),
        *(at for at in implied[::-1] if words[at].turn.id in acted_on),
    ]:
        parts = passage(words, start, _ROOM)
        if weight_of(parts) >= _LEAST_WORDS and _stands_alone(parts) and _is_to_the_point(parts, inquiry):
            remedy = [each for each in _remedy(words[start + len(parts) :]) if each.turn is parts[0].turn]
            yield inquiry.finding([*parts, *remedy])
            return


def _is_about_a_fault(inquiry: Inquiry) -> bool:
    """What goes wrong while a feature is built is a slip of the model's own, or else a fix."""
    if any(LOOKS(each) or _TIDYING(each) for each in inquiry.asked):
        return False
    is_reported = any(map(_SYMPTOM, inquiry.asked)) or _SYMPTOM.find(inquiry.title) or inquiry.error
    return bool(inquiry.title) and bool(is_reported or inquiry.request.turn.turn.role == TURN_ROLE_TASK)


def _is_to_the_point(parts: Sequence[Sentence], inquiry: Inquiry) -> bool:
    """Between its first edit and its report, a model mostly diagnoses its own edits."""
    turn, first_edit = parts[0].turn, next(iter(inquiry.changes), None)
    earlier = takewhile(lambda each: each is not turn, inquiry.exchange.replies)
    if not turn.turn.tool_calls or all(each.id != first_edit for each in earlier):
        return True
    return len(terms_of(parts) & terms_of(inquiry.asked)) > 1


def _stands_alone(parts: Sequence[Sentence]) -> bool:
    label = _LABEL.match(parts[0].text)
    first = parts[0].part(label.end()) if label else parts[0]
    if _UNBUILT(first) or (leans_back(first) and not names_something(first)):
        return False
    return any(map(is_about_work, parts))


def _remedy(words: Sequence[Sentence]) -> list[Sentence]:
    starts = [*section_starts(words, _REMEDY_HEADING), *(at for at, s in enumerate(words) if _REMEDY(s))]
    if not starts:
        return []
    first = bare(words[min(starts)])
    is_whole = not first.introduces and not cues.HEDGE(first) and not cues.RECALLED(first)
    return passage(words, min(starts), _ROOM_FOR_THE_REMEDY) or [first] * is_whole
