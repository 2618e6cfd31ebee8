"""What a person simply told: facts, rules, preferences, corrections and failed paths."""

from collections.abc import Iterator, Sequence

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.claims import is_fact, is_firm, sort_of, without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import finding_of, passed_over_in, title_of
from teamlore.services.ingest.distilling.statements.general import general_sort, is_only_told
from teamlore.services.ingest.distilling.statements.passages import LOOKS
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work
from teamlore.v1 import statement_pb2 as pb

_SHORT_MESSAGE = 30  # words that mean something
# It is about whatever is being built.
_REQUIREMENT = cues.Cue("should, 应该")
_TO_DO = cues.Cue(r"(?:should|needs? to|can) be \w+ed, 需要(?:删|改|移)")
_TO_KEEP = cues.Cue("""
    ^(?:please )?(?:remember|keep in mind|note for (?:the future|later))(?: that|[:,]),
    ^for (?:the record|future reference),
    ^请?记住, ^记一下
""")


def find_told(exchange: Exchange, request: Sequence[Sentence], *, is_at_work: bool) -> Iterator[Finding]:
    """`request` is what the person had asked for before."""
    said = [*map(without_opener, exchange.said)]
    is_narrative, is_told = _is_narrative(said), is_only_told(exchange)
    taken = -1
    for index, sentence in enumerate(said):
        if is_narrative and not (forms.PERSONAL(sentence) or _TO_KEEP(exchange.said[index])):
            continue
        earlier = said[index - 1] if index - 1 > taken and _names_a_subject(said[index - 1]) else None
        following = next((each for each in said[index + 1 : index + 2] if each.line == sentence.line), None)
        leans_back = forms.DEPENDENT(sentence)
        is_on_work = is_at_work or bool(leans_back and earlier)
        sort = sort_of(sentence, is_reply=bool(exchange.before), is_at_work=is_on_work)
        if not sort and is_told:
            sort = general_sort(sentence, exchange)
        if following and _failed(sentence, following):
            sort = pb.STATEMENT_TYPE_FAILED_PATH
        elif not sort and is_firm(sentence) and sentence.weight >= 2:
            leans_back |= forms.HERE(sentence)
            is_resolved = earlier and leans_back and earlier.terms & sentence.terms and is_fact(sentence)
            sort = pb.STATEMENT_TYPE_FACT if is_resolved or _TO_KEEP(exchange.said[index]) else None
        if not sort or index <= taken or (leans_back and not earlier):
            continue
        if _is_a_wish(sentence, exchange) or (leans_back and earlier and _TO_DO(earlier)):
            continue
        why = following if following and (_explains(following) or _failed(sentence, following)) else None
        taken = index + bool(why)
        if exchange.before and exchange.objects and index < 2 and sort != pb.STATEMENT_TYPE_FAILED_PATH:
            sort = pb.STATEMENT_TYPE_CORRECTION
        finding = finding_of(sort, [*filter(None, [earlier if leans_back else None, sentence, why])])
        finding.statement.reason = finding.statement.reason or (why.shown if why else "")
        _set_in_context(finding, exchange, exchange.said[index], request)
        yield finding


def _is_a_wish(sentence: Sentence, exchange: Exchange) -> bool:
    """Once it is built, the code says the same. A reason or a word such as "always" outlasts that."""
    lasts = forms.STANDING(sentence) or forms.RULE(sentence) or cues.REASON(sentence)
    return exchange.has_worked and _REQUIREMENT(sentence) and (not lasts or LOOKS(sentence))


def _set_in_context(
    finding: Finding, exchange: Exchange, said: Sentence, request: Sequence[Sentence]
) -> None:
    is_correction = finding.statement.type == pb.STATEMENT_TYPE_CORRECTION
    if said.label and said.lead:
        finding.title = said.lead.strip("*:： ")
    elif is_correction or _REQUIREMENT(said):
        finding.title = title_of(request[:1])
    if finding.statement.type != pb.STATEMENT_TYPE_FAILED_PATH:
        finding.statement.rejected.extend(passed_over_in(said))
    finding.amends = is_correction or exchange.reverses or cues.CHANGE(said) or cues.AMENDMENT(said)


def _is_narrative(said: Sequence[Sentence]) -> bool:
    """In a report or an explanation, what looks like a fact or a rule is about the case at hand."""
    if len(said) < 2:
        return False
    first = said[0]
    is_titled = said[1].line > first.line and first.text[-1].isalnum() and not first.label
    if is_titled and not said[-1].label and len(first.terms & terms_of(said[1:])) > 1:
        return True
    is_long = weight_of(said) > _SHORT_MESSAGE
    return (is_long or (is_titled and len(said) > 2)) and sum(bool(sort_of(s)) for s in said) < len(said) / 2


def _failed(attempt: Sentence, outcome: Sentence) -> bool:
    is_told = forms.ATTEMPT(attempt) and forms.FAILURE(outcome) and is_firm(attempt) and is_firm(outcome)
    return is_told and attempt.weight >= 3 and is_about_work(attempt)


def _explains(sentence: Sentence) -> bool:
    leans_back = forms.DEPENDENT(sentence) or (cues.CONSEQUENCE(sentence) and not sort_of(sentence))
    return leans_back and sentence.weight >= 2 and is_firm(sentence) and not cues.ANNOUNCEMENT(sentence)


def _names_a_subject(sentence: Sentence) -> bool:
    return is_firm(sentence) and is_about_work(sentence) and not forms.DEPENDENT(sentence)
