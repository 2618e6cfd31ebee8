"""What a person simply told: facts, rules, preferences, corrections and failed paths."""

from collections.abc import Iterator, Sequence

from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements import cues, forms
from teamlore.services.ingest.distilling.statements.claims import is_firm, sort_of, without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import finding_of, passed_over_in, title_of
from teamlore.services.ingest.distilling.statements.sentences import Sentence
from teamlore.services.ingest.distilling.statements.topics import is_about_work
from teamlore.v1 import statement_pb2 as pb

_TO_KEEP = cues.Cue(r"""
    ^(?:please )?(?:remember|keep in mind|note for (?:the future|later))(?: that|[:,]), ^for (?:the record|future reference),
    ^请?记住, ^记一下
""")


def find_told(exchange: Exchange, said: Sequence[Sentence], request: Sequence[Sentence]) -> Iterator[Finding]:
    """In `said`, which is all or part of the exchange. `request` is what the person had asked for before."""
    taken = -1
    for index, whole in enumerate(said):
        if index <= taken:
            continue
        sentence = without_opener(whole)
        following = said[index + 1] if index + 1 < len(said) and said[index + 1].line == whole.line else None
        sort = sort_of(sentence, is_reply=bool(exchange.before))
        if not sort and _TO_KEEP(whole) and sentence.weight >= 2 and is_firm(sentence):
            sort = pb.STATEMENT_TYPE_FACT
        if not sort and following and _failed(sentence, following):
            sort = pb.STATEMENT_TYPE_FAILED_PATH
        if not sort:
            continue
        parts = [sentence]
        if forms.DEPENDENT(sentence):
            if index - 1 == taken or not _names_the_subject(earlier := without_opener(said[index - 1])):
                continue
            parts.insert(0, earlier)
        taken = index
        if following and (_explains(following) or _failed(sentence, following)):
            parts.append(following)
            taken += 1
        yield _finding(exchange, sort, parts, whole, request)


def _finding(
    exchange: Exchange,
    sort: pb.StatementType.ValueType,
    parts: list[Sentence],
    whole: Sentence,
    request: Sequence[Sentence],
) -> Finding:
    is_pushback = bool(exchange.before) and exchange.objects and whole in exchange.said[:2]
    if is_pushback and sort != pb.STATEMENT_TYPE_FAILED_PATH:
        sort = pb.STATEMENT_TYPE_CORRECTION
    title = whole.lead.strip("*:： ") if whole.is_item else ""
    if sort == pb.STATEMENT_TYPE_CORRECTION and not title:
        title = title_of(request[:1])
    finding = finding_of(sort, parts, title)
    statement = finding.statement
    if not statement.reason and len(parts) > 1 and not forms.DEPENDENT(parts[-1]) == (parts[-1].text in whole.text):
        statement.reason = parts[-1].shown
    if sort != pb.STATEMENT_TYPE_FAILED_PATH:
        statement.rejected.extend(passed_over_in(whole))
    finding.amends = cues.CHANGE(whole) or exchange.reverses or sort == pb.STATEMENT_TYPE_CORRECTION
    return finding


def _failed(attempt: Sentence, outcome: Sentence) -> bool:
    is_told = forms.ATTEMPT(attempt) and forms.FAILURE(outcome) and is_firm(attempt) and is_firm(outcome)
    return is_told and attempt.weight >= 3 and is_about_work(attempt)


def _explains(sentence: Sentence) -> bool:
    leans_back = forms.DEPENDENT(sentence) or (cues.CONSEQUENCE(sentence) and not sort_of(sentence))
    return leans_back and sentence.weight >= 2 and is_firm(sentence) and not cues.ANNOUNCEMENT(sentence)


def _names_the_subject(sentence: Sentence) -> bool:
    return is_firm(sentence) and is_about_work(sentence) and not forms.DEPENDENT(sentence)
