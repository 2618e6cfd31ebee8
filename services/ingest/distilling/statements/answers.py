"""What a model answered, having looked, when it was asked how something works."""

from collections.abc import Iterator, Sequence

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.claims import without_opener
from teamlore.services.ingest.distilling.statements.findings import joined, title_of
from teamlore.services.ingest.distilling.statements.inquiries import Inquiry
from teamlore.services.ingest.distilling.statements.passages import bare, leans_back, passage, tells
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of, weight_of
from teamlore.services.ingest.distilling.statements.topics import names_something

_LEAST_WORDS, _LONGEST_QUESTION, _LATEST_START = 8, 60, 4
_ROOM, _ROOM_FOR_THE_CONCLUSION = 150, 70  # tokens
_INQUIRY = cues.Cue(r"""
    ^(?:(?:can|could) you |please )?(?:explain|describe|tell me|walk me through|help me understand),
    ^(?:is|are|does|why|how|where) \w+, what(?:'s| is) the (?:purpose|difference|point), what happens,
    i'm confused, i don't understand,
    解释, 讲讲, 说说, 是什么, 是怎么, 在哪
""")
# It asks about the work in hand, or for an opinion.
_NOT_ABOUT_THE_SYSTEM = cues.Cue(r"""
    (?:did|have|should|shall) (?:you|we|i), (?:are|do|would|were) you, are we, do we (?:need|want|not|still),
    ^(?:can|could) (?:we|i), would,
    will (?:that|this|it), done, ready, left, next, status, so far, pushed, committed,
    (?:this|the|that|these|your|our|my) (?:pr|branch|diff|changes?|fix|plan|comments?), (?:how|what) about,
    is there an? ~way, better, best, make sense, thoughts, worth, anything, should,
    了吗, 了没, 要不要, 你觉得, 进度, 应该
""")
_CONCLUSION = cues.Cue("""
    ^so(?! far| the (?:work|task|plan|fix)),
    ^(?:in short|short answer|bottom line|conclusion|in summary|tl;dr),
    ^(?:所以|因此|结论|简而言之|总之)
""")
_VERDICT = cues.Cue("^(?:yes|no), ^(?:是的|不是|对|不)")
_POINTS_ON = cues.Cue("follow(?:s|ing), like (?:this|so), these, below, two, three, 如下, 以下")
_OPEN = cues.Cue("^(?:what|how|where|which), 什么, 怎么, 哪")
# A fault or a gap that is about to be put right.
_FAULT = cues.Cue("""
    good (?:catch|point), you(?:'re| are) (?:absolutely )?right, (?:is|are) missing, not yet, should be,
    你说得对
""")


def find_answer(inquiry: Inquiry) -> Iterator[Finding]:
    said, words = inquiry.exchange.said, inquiry.closing
    questions = [each for each in map(without_opener, said) if _is_question(each)]
    if not questions or weight_of(said) > _LONGEST_QUESTION or any(map(_NOT_ABOUT_THE_SYSTEM, questions)):
        return
    parts = _opening(words)
    if not parts or inquiry.changes:
        return
    if cues.QUESTION(questions[-1]) and any(map(_FAULT, words[:2])) and not _OPEN(questions[-1]):
        return
    rest = [at for at, each in enumerate(words) if each.line > parts[-1].line and _CONCLUSION(each)]
    if rest:
        ending = passage(words, rest[-1], _ROOM_FOR_THE_CONCLUSION)
        ending[:1] = [words[rest[-1]]] if ending else []  # with its "So"
        is_a_detour = not terms_of(parts) & terms_of(said)
        parts = ending if is_a_detour else parts + ending
    is_on_the_question = bool(terms_of(parts) & terms_of(said))
    if weight_of(parts) >= _LEAST_WORDS and is_on_the_question and any(map(names_something, parts)):
        yield inquiry.finding(
            parts, title_of(questions if weight_of(questions) > 2 else said) or joined(said)
        )


def _is_question(sentence: Sentence) -> bool:
    return _INQUIRY(sentence) or (cues.QUESTION(sentence) and not cues.REQUEST(sentence))


def _opening(words: Sequence[Sentence]) -> list[Sentence]:
    """The first passage with substance. A bare "Yes" or "No" stays, since the title is the question."""
    for start, sentence in enumerate(words[:_LATEST_START]):
        if not sentence.is_heading and tells(bare(sentence)):
            parts = passage(words, start, _ROOM, paragraphs=2)
            if start and leans_back(sentence):
                break
            if not parts and names_something(sentence):  # what comes after its code depends on it
                is_whole = tells(sentence) and not _POINTS_ON(sentence)
                return [sentence.part(0, len(sentence.text.rstrip(":：")))] * is_whole
            if weight_of(parts) >= _LEAST_WORDS / 2:
                return [sentence if _VERDICT(sentence) else parts[0], *parts[1:]]
    return []
