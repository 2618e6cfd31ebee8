"""Which sort of statement a person's sentence is, if it is one worth keeping."""

import re
from typing import TypeAlias

from teamlore import cues
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.sentences import Sentence
from teamlore.services.ingest.distilling.statements.topics import is_about_work
from teamlore.v1 import statement_pb2 as pb

Sort: TypeAlias = pb.StatementType.ValueType

# In words that mean something. A longer plain sentence is part of an explanation.
_LONGEST_FACT = 13
_OPENERS = cues.Cue("""
    ^(?:(?:no wait|no|nope|yes|yeah|yep|ok|okay|right|exactly|agreed|sure|good|great|perfect|excellent|cool
        |got it|understood|noted|done|oh|ah|hmm|well|wait|hey|hi|thanks|thank you|sorry|actually|anyway|first
        |second|btw|fyi|by the way|heads[- ]up|also|so|note|to repeat|as i said|reminder|important|update
        |correction|remember|again|one more thing|for the record|just so you know|scratch that|just a reminder
        |on second thoughts?|change of plans?|unrelated)(?:[,:!.;]+| [-–—]|—) *)+,
    ^(?:please )?(?:remember|note|keep in mind|don't forget) that,
    ^(?:and|but|also|so|oh|ok|fyi|btw|actually)(?= ),
    ^(?:(?:不对|不是|不行|不|对|是的|没错|好的?|行|嗯|哦|另外|还有|对了|顺便说一?[下句]|注意|请?记住|提醒一下
        |更正|明白了?|收到|谢谢|算了|等等)[，：！。,:] ?)+
""")
_CONTRAST = re.compile(r", not \S+$")  # "We use pnpm, not npm" reports no trouble
_VALUE = re.compile(r"(?<![\w.])[A-Z]|\d|[`\"“/@#]|\w[_.]\w|\w-\w+-\w")


def without_opener(sentence: Sentence) -> Sentence:
    """Without "No," or "Also," which speak to the conversation."""
    for _ in range(3):
        if not (opener := _OPENERS.find(sentence.text)) or opener.end() == len(sentence.text):
            break
        sentence = sentence.part(opener.end())
    return sentence


def is_firm(sentence: Sentence) -> bool:
    """Whether it is put forward as so, and for longer than the moment."""
    never = (cues.QUESTION, cues.HEDGE, cues.PASSING, cues.PERMISSION, cues.RECALLED, cues.COURTESY)
    return not any(cue(sentence) for cue in never)


def sort_of(sentence: Sentence, *, is_reply: bool = False, is_at_work: bool = False) -> Sort | None:
    """A reply to a model may put it right. Where tools are at work, any subject is one of work."""
    if sentence.weight < 2 or not is_firm(sentence) or sentence.introduces or forms.STORY(sentence):
        return None
    if forms.PREFERENCE(sentence):
        return (
            pb.STATEMENT_TYPE_PREFERENCE
            if is_at_work or is_about_work(sentence) or forms.MANNER(sentence)
            else None
        )
    if not is_at_work and not is_about_work(sentence):
        return None
    if forms.ATTEMPT(sentence) and forms.FAILURE(sentence):
        return pb.STATEMENT_TYPE_FAILED_PATH if sentence.weight >= 4 else None
    if forms.DEAD_END(sentence) and not forms.HERE(sentence):
        return pb.STATEMENT_TYPE_FAILED_PATH
    if forms.DECISION(sentence):
        return pb.STATEMENT_TYPE_DECISION
    if forms.CAUSE(sentence) and sentence.weight >= 3:
        return pb.STATEMENT_TYPE_FACT
    if forms.STANDING(sentence):
        return pb.STATEMENT_TYPE_CONSTRAINT
    if forms.UPKEEP(sentence) and not (forms.TROUBLE(sentence) or forms.HERE(sentence)):
        return pb.STATEMENT_TYPE_FACT
    if forms.HERE(sentence) or forms.REMARK(sentence):
        return None
    if forms.RULE(sentence) or (forms.BAN(sentence) and (cues.REASON(sentence) or not forms.THE(sentence))):
        return pb.STATEMENT_TYPE_CONSTRAINT
    if is_reply and forms.CORRECTION(sentence):
        return pb.STATEMENT_TYPE_CORRECTION
    if forms.HABIT(sentence):
        return pb.STATEMENT_TYPE_PREFERENCE
    return pb.STATEMENT_TYPE_FACT if is_fact(sentence) else None


def is_fact(sentence: Sentence) -> bool:
    reason = cues.REASON.find(sentence.text)
    claim = sentence.part(0, reason.start()) if reason else sentence
    if start := forms.FROM_THEN.find(claim.text):
        claim = claim.part(start.end() + 1)
    if contrast := _CONTRAST.search(claim.text):
        claim = claim.part(0, contrast.start())
    if claim.weight > _LONGEST_FACT or forms.TROUBLE(claim) or forms.OPINION(claim):
        return False
    if forms.PRACTICE(claim):
        return True
    verb = forms.STATE.find(claim.text) or forms.COPULA.find(claim.text)
    if not verb or not forms.is_subject(subject := claim.part(0, verb.start())):
        return False
    rest = claim.part(verb.end())
    if forms.STATE(claim):
        return bool(rest.terms) and is_about_work(claim)
    has_value = bool(_VALUE.search(" ".join(rest.shown.split()[:3]))) or (
        rest.is_chinese and rest.weight <= 3
    )
    return is_about_work(subject) and (has_value or forms.PLACE(rest))
