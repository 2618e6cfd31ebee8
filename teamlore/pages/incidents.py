"""Finds a post-mortem's cause and fix, in its own words."""

import re
from collections.abc import Sequence
from itertools import filterfalse

from teamlore.pages.blocks import CELL, plain, sentences
from teamlore.pages.opening import clipped, opening_of, prose_of
from teamlore.pages.outline import Outline, field_in
from teamlore.pages.relations import NOTHING

_LENGTH = 450
_MOST_BLOCKS = 1000

_CALLED_SO = re.compile(
    r"post[-_ ]?mortem|incident|outage|(?<![a-z])(?:rca|coe|inc-\d+)(?![a-z])|复盘|故障|事故", re.I
)
_A_GUIDE = re.compile(
    r"\b(?:template|how to|guide|runbook|playbook)|(?:incident|mortem|outage|management|review)s? "
    r"(?:process|policy|response)\b|模板|指南|手册|排查|流程",
    re.IGNORECASE,
)
_TIMELINE = re.compile(r".*\btimeline\b.*|.*时间线|(?:故障|事故|事件|处理)(?:经过|过程|回顾)")
_CAUSE = re.compile(
    r"(?:what was )?(?:the )?(?:(?:root|underlying|probable) )?causes?(?: s)?"
    r"(?: analysis| (?:and )?triggers?| and \w+)?|why (?:did )?(?:it|this) happen(?:ed)?|what caused \w+"
    r"|(?:故障|事故|问题|根本|直接)?(?:原因|根因)(?:分析|定位)?"
)
_FACTORS = re.compile(r"contributing (?:factors|causes)|(?:five|5)? ?whys")
_WRONG, _WELL = re.compile("what went wrong"), re.compile("what went well")
_FIX = re.compile(
    r"(?:the |immediate |permanent |(?:short|long) term )?(?:fix(?:es)?|resolution|solution|remediation"
    r"|mitigations?|recovery)(?: and \w+| steps| recovery)?|what we did(?: to \w+ it)?"
    r"|how (?:we|it was|was it|did we) (?:fix(?:ed)?|resolved?)(?: it)?"
    r"|(?:解决|修复|处理|恢复|止损)(?:方案|方法|办法|措施)?|(?:解决|修复)过程"
)
_FOLLOW_UP = re.compile(
    r"(?:action|follow ?up) (?:items?|actions)|follow ?ups?|corrective.*|prevent.*|next steps"
    r"|(?:改进|后续|预防).*"
)
_LESSONS = re.compile(r"lessons learn\w+|what went (?:well|wrong)|经验教训|经验总结")
SUMMARY = re.compile(
    r"(?:executive |incident )?summary|tl dr|tldr|abstract|overview|what happened"
    r"|(?:故障|事故)?(?:摘要|概述|简介|概要)"
)

# Words by which a sentence tells of each, and how surely.
_TELLS_CAUSE = (
    (
        4,
        r"root cause|caused by|the cause (?:was|is)|traced (?:back )?to|turned out|根因|根本原因|原因是"
        r"|原因为",
    ),
    (
        3,
        r"\bcaus(?:ed|ing)\b|resulted in|\bled to|which broke|(?:this|that|it) (?:is|was) because|导致"
        r"|由于|引起|造成",
    ),
    (
        2,
        r"\b(?:a|the) (?:\w+ )?(?:bug|leak|typo|misconfiguration|regression|race)\b|due to|we concluded"
        r"|triggered by",
    ),
    (1, r"\bbecause\b|\b(?:ran|run) out of|\bused up|exhausted|\bno space|expired|因为|耗尽"),
)
_TELLS_FIX = (
    (
        4,
        r"\b(?:fixed|resolved|mitigated|solved|restored|recovered) (?:\w+ ){0,2}by\b"
        r"|the (?:fix|solution) (?:was|is)|通过.{1,40}(?:解决|修复|恢复)",
    ),
    (
        2,
        r"back to (?:normal|100)|returns? to normal|\b(?:is|was|be) (?:restored|resolved|fixed)"
        r"|(?:okay|ok|working|healthy) again|(?:went|goes) away|self-heal|recover(?:ed)? itself|恢复|解决",
    ),
    (
        1,
        r"\b(?:revert|roll(?:ed|ing)? back|restart|delet|remov|drain|increas|rais|upgrad|renew|disabl"
        r"|patch)|回滚|重启|扩容",
    ),
)
_DOUBTED = re.compile(
    r"\b(?:does not|did not|didn't|doesn't|not) (?:\w+ )?(?:resolve|fix|help|cause|the cause)|\bunknown\b"
    r"|\bunclear\b|\bsuspect"
    r"|\b(?:hop(?:e|ing)|believing|suggest\w*|might|may|should)\b|persists|(?:noticed|unexpected) because"
    r"|\?$|未能|没有(?:解决|恢复)|怀疑",
    re.IGNORECASE,
)


def is_post_mortem(outline: Outline, title: str, names: str) -> bool:
    """`names` are its path and its tags."""
    has_cause = outline.has(_CAUSE) or any(_CAUSE.fullmatch(each.name) for each in outline.fields)
    parts = [has_cause, *map(outline.has, (_TIMELINE, _LESSONS, _FOLLOW_UP))]
    if _A_GUIDE.search(title) and not re.search(r"\d{4}", title + names):
        return False
    if _CALLED_SO.search(f"{title} {names}"):
        is_named_so = re.search(r"\d{4}-\d\d|post[-_ ]?mortem|复盘", title + names, re.IGNORECASE)
        return any(parts) or outline.has(_FACTORS) or bool(is_named_so)
    is_dated = bool(re.search(r"\d{4}-\d\d-\d\d", title + names))
    return (has_cause and sum(parts) >= 2) or (parts[1] and sum(parts) + is_dated >= 3)


def cause_of(outline: Outline) -> str:
    cause = _under(outline, _CAUSE) or _told(outline, _TELLS_CAUSE, is_fix=False) or _under(outline, _FACTORS)
    # Beside what went well, what went wrong is about the response.
    return cause or ("" if outline.has(_WELL) else _under(outline, _WRONG))


def fix_of(outline: Outline) -> str:
    """Where nothing says what ended it, what is to be done about it."""
    return _under(outline, _FIX) or _told(outline, _TELLS_FIX, is_fix=True) or _under(outline, _FOLLOW_UP)


def _under(outline: Outline, name: re.Pattern[str]) -> str:
    """The opening of a section, or the rest of a line, that has this name."""
    for section in outline.sections(name):
        if not NOTHING.fullmatch(words := opening_of(section, _LENGTH)):
            return words
    blocks = outline.blocks[:_MOST_BLOCKS]
    rows = (each.words.replace(CELL, ":") for each in blocks if len(each.sources) == 2)
    lines = [*(line for each in blocks for line in each.words.splitlines()), *rows]
    fields = [*outline.fields, *map(field_in, lines)]
    found = (each.words for each in fields if each and each.words and name.fullmatch(each.name))
    return clipped(plain(next(filterfalse(NOTHING.fullmatch, found), "")), _LENGTH)


def _told(outline: Outline, signs: Sequence[tuple[int, str]], *, is_fix: bool) -> str:
    """The sentences that tell it most surely. One in the summary goes before one in the timeline."""
    summary = {id(each) for section in (outline.header, *outline.sections(SUMMARY)) for each in section}
    later = {
        id(each) for name in (_FOLLOW_UP, _LESSONS) for section in outline.sections(name) for each in section
    }
    best, most = "", 2
    for block, text in prose_of(each for each in outline.blocks[:_MOST_BLOCKS] if id(each) not in later):
        scored = [
            (sentence, sum(weight for weight, sign in signs if re.search(sign, sentence, re.IGNORECASE)))
            for sentence in sentences(text[:5000])
            if not _DOUBTED.search(sentence)
        ]
        top = max((score for _, score in scored), default=0)
        merit = top + 3 * (id(block) in summary and top > is_fix)  # any summary may tell of an upgrade
        if merit > most or (best and merit == most and is_fix):
            best, most = " ".join(sentence for sentence, score in scored if score), merit
    return clipped(best, _LENGTH)
