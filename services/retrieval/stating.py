"""Tells a question from a statement, and a standing rule from an order for the moment."""

import re

from teamlore.cues import Cue

_READ = 2000
_SENTENCE = re.compile(r"[^.!?。！？\n]+(?:\.(?=\S)[^.!?。！？\n]*)*[.!?。！？]?")
_QUESTION = re.compile(
    r"""(?ix) [?？吗呢]\W{0,5}$ | ^\W*(?: how | what | which | where | who | why | should
        | (?:can|could|do|does|is|are)\ (?:i|we|you|it|the) )\b"""
)
# For text in lower case, which is matched much sooner than any case.
_RULE = re.compile(
    r"""(?x) \b(?:
      we(?:['’]ve|['’]ll|\ have|\ will)?\ (?: never | always | only | no\ longer | must
        | do(?:n['’]?t|\ not)(?!\ (?:need|have|want|know|see|care)) | use | prefer | keep
        | decided | agreed | chose | settled | switched | went\ with )
    | (?:^|please\ |must\ |should\ |(?<=[,:;]\ ))(?:never|always) | from\ now\ on | going\ forward
    | (?:our|the|team)\ (?:rule|policy|convention|decision)\ is | i\ (?:decided|prefer) | remember\ that
    | let['’]s\ (?:always|never|go\ with|standardi[sz]e) )\b
    | \b(?:decision|rule|policy|convention|remember):
    | 决定 | 约定 | 规定 | 一律 | 从不 | 永远不 | 禁止 | 严禁 | 以后都 | 今后 | 统一使?用 | 记住
    | 我们[不只都用]"""
)


def is_question(text: str) -> bool:
    return _QUESTION.search(text[-_READ:]) is not None and not states_a_rule(text)


def states_a_rule(text: str) -> bool:
    return bool(rules_in(text))


def states(cue: Cue, text: str) -> bool:
    """Whether a sentence that is no question has the cue."""
    sentences = _SENTENCE.findall(text[:_READ])
    return any(cue.find(each.strip()) and not _QUESTION.search(each) for each in sentences)


def rules_in(text: str) -> str:
    """The sentences that say how things are to be from now on, such as "We never squash releases"."""
    sentences = (sentence.strip() for sentence in _SENTENCE.findall(text[:_READ]))
    return " ".join(each for each in sentences if _RULE.search(each.lower()) and not _QUESTION.search(each))
