"""Picks, from a model's prose, the runs of sentences that tell how something is."""

from collections.abc import Sequence
from itertools import pairwise

from teamlore import cues
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.claims import without_opener
from teamlore.services.ingest.distilling.statements.sentences import Sentence
from teamlore.token_count import count_tokens

_MOST_SENTENCES = 10
_PREAMBLE = cues.Cue(r"""
    ^(?:now )?i(?:'ve| have| can)? (?:now )?(?:found|see|identified|confirmed|understand)[^:.]{0,60}?(?::
        | [-–—]|—),
    ^(?:now )?i(?:'ve| have| can)? (?:found|see|confirmed|noticed?) that,
    ^(?:looking (?:back )?at|based on) [^,:]{1,40}[,](?=\s),
    ^(?:interesting|i see|found it|aha)(?:[,:!]| [-–—]),
    ^(?:我发现|我看到|找到了|看了一下)[，：]?
""")
# The model speaks of itself, of its edits or of how they went.
_OWN_WORK = cues.Cue(r"""
    i, i'\w+, my, me, we're, we've, we (?:need|should|can|could|want|added|changed), let's, you'd,
    if you want,
    (?:this|these|the) (?:change|edit|modification|update|patch)s?, pre-existing, unrelated, this worktree,
    (?:the|our) new tests?, syntax error, typo, unused (?:import|variable),
    ^(?:added|updated|removed|deleted|changed|renamed|replaced|created|fixed|moved|implemented|verified|ran),
    我(?!们), 笔误, ^已?(?:新增|添加|修改|删除|更新)了?
""")
_GOES_ON = cues.Cue(
    "^(?:however|instead|then|but|so|and|also|the (?:same|other|rest)), ^(?:但|所以|然后|另外)"
)
_OFFER = cues.Cue("^consider, ^recommend\\w*, ^optionally, you (?:could|should|might), 建议")
# What a screen looks like is seen at a glance, and changes with the next wish.
LOOKS = cues.Cue(r"""
    css, padding, margins?, spacing, fonts?, colou?rs?, icons?, avatars?, tooltips?, badges?, borders?,
    align\w*, cent(?:er|re)ed, \d+(?:px|ch|r?em), (?:text|header|page|card) (?:format|layout),
    restyl\w+, wording,
    样式, 颜色, 字体, 图标, 间距, 对齐, 文案
""")


def bare(sentence: Sentence) -> Sentence:
    """Without "Good catch," or "I found the issue:"."""
    sentence = without_opener(sentence)
    preamble = _PREAMBLE.find(sentence.text)
    return sentence.part(preamble.end()) if preamble and preamble.end() < len(sentence.text) else sentence


def leans_back(sentence: Sentence) -> bool:
    """Whether it needs the sentence before it."""
    return _GOES_ON(sentence) or (forms.DEPENDENT(sentence) and not sentence.plain.startswith("there "))


def tells(sentence: Sentence) -> bool:
    """Whether it says how something is, and is no guess, offer or report of work."""
    never = (cues.QUESTION, cues.HEDGE, cues.PASSING, cues.RECALLED, cues.COURTESY, cues.ANNOUNCEMENT)
    return not any(cue(sentence) for cue in (_OWN_WORK, _OFFER, *never))


def passage(words: Sequence[Sentence], start: int, tokens: int, *, paragraphs: int = 1) -> list[Sentence]:
    """From one sentence on, for as long as they tell. A list belongs to the paragraph before it."""
    first = words[start]
    parts = [bare(first)] if tells(bare(first)) else []
    tokens, skipped = tokens - count_tokens(first.shown), -1
    for before, sentence in pairwise(words[start : start + _MOST_SENTENCES] if parts else ()):
        tokens -= count_tokens(sentence.shown)
        paragraphs -= sentence.line != before.line and not sentence.label
        is_same_section = sentence.turn is first.turn and sentence.headings == first.headings
        is_after_code = before.introduces and not sentence.label
        if tokens < 0 or not paragraphs or not is_same_section or is_after_code:
            break
        if sentence.line != skipped and tells(sentence):
            parts.append(sentence)
        elif sentence.label and not sentence.label.isalnum():
            skipped = sentence.line  # the other bullets hold without it
        else:
            break
    while parts and (parts[-1].introduces or parts[-1].is_heading):
        parts.pop()
    return parts


def section_starts(words: Sequence[Sentence], name: cues.Cue) -> list[int]:
    """Where the text starts under each heading, or line with a colon, that has such a name."""
    starts, last = [], None
    for index, sentence in enumerate(words):
        lead = sentence.lead.strip("*:： ")
        named = next((each for each in (lead, *sentence.headings[-1:]) if each and name.find(each)), None)
        if not sentence.is_heading:
            if named and (sentence.turn.id, named) != last:
                starts.append(index)
            last = (sentence.turn.id, named) if named else None
    return starts
