"""The sentence in which an agent says why something failed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from teamlore.failures.vocabulary import is_generic
from teamlore.services.ingest.distilling.tasks.prompts import is_prompt, own_words
from teamlore.terms import telling_terms
from teamlore.v1.asset_pb2 import Asset

_SHORTEST, _LONGEST = 12, 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_EXPLAINS = re.compile(
    r"""(?xi) \b(?:because|caused\ by|due\ to|cause(?::|\ is|\ was) | (?:issue|problem|reason)\ (?:is|was)
    | (?:is|are|was|were)\ (?:missing|stale|outdated|out\ of|not|never|still|too|only) | requires | expects
    | needs | lacks | no\ longer | (?:was|were|been)\ (?:removed|renamed|moved) | dropped | conflicts\ with
    | defaults\ to | (?:does|do|did|is|are|was|has|have)(?:n['’]t|\ not) | can(?:['’]t|not))(?![\w-])
    | 因为|原因|由于|导致|缺少|缺失|没有|没装|未安装|不支持|不兼容|不再|需要|要求"""
)
_GUESSES_OR_PLANS = re.compile(
    r"""(?xi) \b(?:maybe|perhaps|probably|possibly|likely|might|may|could|seems?|appears?|looks\ like|suspect
    | guess|if|whether|let(?:\ me|['’]s)|I|we|reproduc\w+|next\ step|still\ fail\w*
    | (?:that|this|it)\ did(?:n['’]t|\ not))\b | [?？]
    | 可能|也许|大概|或许|估计|似乎|好像|试试|复现|我|如果|是否|没有?(?:用|效|解决)"""
)


class Cause(NamedTuple):
    turn: Asset
    text: str


def cause_in(turns: Iterable[Asset], about: str, answer: Asset | None) -> Cause | None:
    """It must share a word with `about`, unless it is in the `answer` that followed the error at once."""
    subject = {term for term in telling_terms(about) if not is_generic(term)}
    for turn in turns:
        for piece in [] if is_prompt(turn) else _SENTENCE_END.split(own_words(turn.text)):
            sentence = piece.strip(" -*>:：")
            fits = len(sentence.encode()) >= _SHORTEST and len(sentence) <= _LONGEST and sentence in turn.text
            explains = fits and _EXPLAINS.search(sentence) and not _GUESSES_OR_PLANS.search(sentence)
            if explains and (turn is answer or subject & telling_terms(sentence)):
                return Cause(turn, sentence)
    return None
