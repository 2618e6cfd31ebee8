"""Finds what is worth keeping in what people and models said, with no LLM. See docs/statements.md."""

from itertools import pairwise

from teamlore.services.ingest.distilling.model import Finding, Task
from teamlore.services.ingest.distilling.statements.causes import find_causes
from teamlore.services.ingest.distilling.statements.decisions import decision_of
from teamlore.services.ingest.distilling.statements.discussions import find_discussions
from teamlore.services.ingest.distilling.statements.exchanges import Exchange, exchanges_of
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
    findings += find_causes(exchanges)
    places = {turn.id: place for place, turn in enumerate(task.turns)}
    return sorted(findings, key=lambda each: max(places[quote.source] for quote in each.statement.quotes))
