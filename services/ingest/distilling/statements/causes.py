"""Root causes and limits that a model found, if it had looked or a person bore it out."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.claims import is_firm, without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import finding_of, title_of
from teamlore.services.ingest.distilling.statements.sentences import Sentence, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work, names_something
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FACT

_LEAST_WORDS, _MOST_SENTENCES = 6, 3
_DIAGNOSIS = cues.Cue(r"""
    ^the (?:real |actual |underlying |core )?(?:issue|problem|bug|cause|reason)(?: here)?(?: (?:is|was)
        (?: that|:)|: \S+),
    (?:found|see|identified|confirmed) (?:it|the (?:\w+ )?(?:issue|problem|bug|cause))(?: now)?(?::
        | [-–—]) \S+,
    (?:happens|happened|occurs|occurred|fails|failed|failing|crashes|crashed|breaks|broke|hangs|times out) ~
        (?:because|due to),
    原因[是在：], 问题(?:出在|在于), 是因为
""")
_HEADING = cues.Cue(r"""
    ^\W*(?:the )?(?:root cause|cause|(?:real |actual )(?:issue|problem)|bug|diagnosis|why (?:this
        |it) (?:happens|happened|fails|failed))\W*$,
    ^\W*(?:根因|根本原因|原因|问题原因)(?:分析)?\W*$
""")
_LIMIT = cues.Cue(r"""
    (?:doesn't|does not|don't|do not) (?:support|allow),
    (?:isn't|is not|aren't|are not) supported (?:by|on|in), will fail (?:on|if|when|with),
    can only be \w+ (?:once|from|by), (?:that|which) (?:can't|cannot) (?:access|see|read|reach),
    不支持
""")
_CONCLUSION = cues.Cue("""
    ^so(?:,| yes| no| both| the), ^(?:in short|short answer|bottom line|conclusion),
    ^(?:所以|因此|结论|简而言之)
""")
_VERDICT = cues.Cue(r"^(?:yes|no|partially|partly|only|not|because), ^(?:是的|不是|不支持|支持|因为)")
_ABOUT_PROGRESS = cues.Cue("""
    ^(?:did|have|can|could|should|would) (?:you|we), ^are (?:you|we), done, ready,
    了吗, 了没
""")
_WISH = cues.Cue("^(?:please )?(?:add|make|implement|create|build|write), ^(?:帮我|请)?(?:添加|新增|实现|写)")
# A slip in the model's own edit teaches nothing.
_OWN_SLIP = cues.Cue("""
    i, my, we're, syntax error, typo, pre-existing, unrelated, this worktree,
    我(?!们), 笔误
""")
_PREAMBLE = cues.Cue("""
    ^(?:now )?i(?:'ve| have| can)? (?:found|see|identified|confirmed) [^:]{1,60}(?::| [-–—])
""")
_BORNE_OUT = cues.Cue(r"""
    (?:that|this|it) (?:fixed|solved|did) (?:it|the), that was (?:it|the),
    (?:it|that) work(?:s|ed)(?: now)?\W*$, works now, ^confirmed, you(?:'re| were| are) right, spot on,
    解决了, 果然, 确实是, 修好了, 就是这个
""")
_DOUBTED = cues.Cue(r"""
    still (?:fail|broken|happen|get|see|does|not|crash|the same)\w*,
    (?:didn't|did not|doesn't) (?:help|fix|work), same (?:error|problem),
    (?:couldn't|can't|cannot) (?:replicate|reproduce), not the (?:cause|problem|issue), how could,
    are you sure,
    还是(?:不行|报错|一样|失败), 没解决, 不是这个
""")


def find_causes(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    has_looked = False
    problem: list[Sentence] = []
    for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=False):
        if weight_of(exchange.said) >= 4 and not _doubts(exchange):
            problem = exchange.said
        seen = set()  # the replies that were written with a tool's result at hand
        for reply in exchange.replies:
            if has_looked:
                seen.add(reply.id)
            has_looked = has_looked or any(call.result for call in reply.turn.tool_calls)
        if following and _doubts(following):
            continue
        is_borne_out = following and any(map(_BORNE_OUT, following.said[:2]))
        words = [each for each in exchange.after if is_borne_out or each.turn.id in seen]
        # As it learns more a model changes its mind, so only its last diagnosis counts.
        causes = [*filter(None, (_cause_at(words, index) for index in range(len(words))))][-1:]
        for parts in [] if _asks_for_a_feature(problem) else causes:
            yield finding_of(STATEMENT_TYPE_FACT, parts, title_of(problem))
        if not causes and exchange.has_worked and (answer := _answer(exchange, words)):
            yield finding_of(STATEMENT_TYPE_FACT, answer, title_of(exchange.said))
        for sentence in words:
            if _is_limit(sentence) and not any(sentence.line == each[0].line for each in causes):
                yield finding_of(STATEMENT_TYPE_FACT, [without_opener(sentence)])


def _asks_for_a_feature(request: Sequence[Sentence]) -> bool:
    """Why it is not there yet is of no use once it is."""
    return any(map(_WISH, request[:1])) and not any(map(forms.FAILURE, request))


def _doubts(exchange: Exchange) -> bool:
    return any(map(_DOUBTED, exchange.said)) or (exchange.objects and bool(exchange.firm))


def _cause_at(words: Sequence[Sentence], index: int) -> list[Sentence]:
    first = without_opener(words[index])
    is_headed = _HEADING.find(first.lead) and (not index or words[index - 1].lead != first.lead)
    if not (is_headed or forms.CAUSE(first) or _DIAGNOSIS(first)):
        return []
    if preamble := _PREAMBLE.find(first.text):
        first = first.part(preamble.end())
    same_paragraph = (
        each
        for each in words[index + 1 : index + _MOST_SENTENCES]
        if each.turn is first.turn and each.line == first.line
    )
    parts = [*takewhile(_is_finding, [first, *same_paragraph])]
    if not parts or (forms.DEPENDENT(first) and not names_something(first)):
        return []
    is_specific = weight_of(parts) >= _LEAST_WORDS and any(map(is_about_work, parts))
    return parts if is_specific else []


def _answer(exchange: Exchange, words: Sequence[Sentence]) -> list[Sentence]:
    """What the model concluded, having looked, when it was asked how something works."""
    if not exchange.asks or any(map(_ABOUT_PROGRESS, exchange.said)):
        return []
    final = [each for each in words if each.turn is exchange.replies[-1]]
    for index, sentence in enumerate(final):
        if _CONCLUSION(sentence) or (not index and _VERDICT(sentence)):
            paragraph = (
                each for each in final[index : index + _MOST_SENTENCES] if each.line == sentence.line
            )
            parts = [*takewhile(_is_finding, paragraph)]
            if weight_of(parts) >= _LEAST_WORDS and any(map(is_about_work, parts)):
                return parts
    return []


def _is_limit(sentence: Sentence) -> bool:
    is_specific = sentence.weight >= _LEAST_WORDS and names_something(sentence)
    return is_specific and _LIMIT(sentence) and _is_finding(sentence) and not forms.DEPENDENT(sentence)


def _is_finding(sentence: Sentence) -> bool:
    is_whole = not sentence.introduces
    return is_whole and is_firm(sentence) and not cues.ANNOUNCEMENT(sentence) and not _OWN_SLIP(sentence)
