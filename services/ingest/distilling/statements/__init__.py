"""Finds what is worth keeping in what people and models said, with no LLM. See docs/statements.md."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from teamlore.services.ingest.distilling.model import Finding, Task
from teamlore.services.ingest.distilling.statements.answers import find_answer
from teamlore.services.ingest.distilling.statements.causes import find_cause
from teamlore.services.ingest.distilling.statements.choices import find_choices
from teamlore.services.ingest.distilling.statements.decisions import decision_of
from teamlore.services.ingest.distilling.statements.designs import find_designs
from teamlore.services.ingest.distilling.statements.discussions import find_discussions
from teamlore.services.ingest.distilling.statements.exchanges import Exchange, exchanges_of
from teamlore.services.ingest.distilling.statements.inquiries import inquiries_of
from teamlore.services.ingest.distilling.statements.pitfalls import find_pitfalls
from teamlore.services.ingest.distilling.statements.plans import find_plans
from teamlore.services.ingest.distilling.statements.told import find_told


def find_statements(task: Task) -> list[Finding]:
    """In the order in which they were last spoken of."""
    exchanges = exchanges_of(task.turns)
    findings: list[Finding] = []
    decided: set[Exchange] = set()
    for discussion in find_discussions(exchanges):
        if decision := decision_of(discussion):
            findings.append(decision)
            decided.update(discussion.exchanges)
    is_at_work = any(each.has_worked for each in exchanges)
    request = next((each.said for each in exchanges if each.said), [])
    retracted = {earlier for earlier, later in pairwise(exchanges) if later.retracts}
    for exchange in exchanges:
        if exchange not in decided and exchange not in retracted:
            findings += find_told(
                exchange, [] if exchange.said is request else request, is_at_work=is_at_work
            )
    findings += _without_overlap(_found_at_work(exchanges), findings)
    places = {turn.id: place for place, turn in enumerate(task.turns)}
    return sorted(findings, key=lambda each: max(places[quote.source] for quote in each.statement.quotes))


def _found_at_work(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    for earlier, exchange in zip([None, *exchanges], exchanges, strict=False):
        yield from find_plans(exchange, earlier)
    for inquiry in inquiries_of(exchanges):
        for find in (find_choices, find_answer, find_cause, find_designs, find_pitfalls):
            yield from find(inquiry)


def _without_overlap(candidates: Iterator[Finding], kept: Sequence[Finding]) -> list[Finding]:
    """A sentence goes to the first finding that wants it."""
    used = {(quote.source, quote.text) for each in kept for quote in each.statement.quotes}
    findings = []
    for finding in candidates:
        quoted = {(quote.source, quote.text) for quote in finding.statement.quotes}
        if used.isdisjoint(quoted):
            used |= quoted
            findings.append(finding)
    return findings
