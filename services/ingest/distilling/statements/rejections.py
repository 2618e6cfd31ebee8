"""Names what a discussion turned down, so that nobody proposes it again or takes it for the rule."""

from teamlore import cues
from teamlore.services.ingest.distilling.statements.claims import without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import fitting
from teamlore.services.ingest.distilling.statements.pieces import Outcome
from teamlore.services.ingest.distilling.statements.reversals import unchanged_parts
from teamlore.services.ingest.distilling.statements.sentences import Sentence, terms_of

_ROOM = 50  # tokens


def rejected_in(outcome: Outcome, rule: list[Sentence]) -> list[str]:
    terms = terms_of(rule)
    options = [each for each in outcome.withdrawn if (each.numbers or each.terms) - terms]
    for proposal, exchange in outcome.refused:
        options += _objected_to(proposal, exchange, terms)
    return list(dict.fromkeys(each.shown.rstrip(".。") for each in fitting(options, _ROOM)))


def turned_down(options: list[str], *, is_chinese: bool) -> str:
    """The last line of a decision's text."""
    if not options:
        return ""
    if is_chinese:
        return "\n已否决：" + "；".join(f"“{each}”" for each in options)
    return "\nTurned down: " + "; ".join(f'"{each}"' for each in options)


def _objected_to(proposal: Sentence, exchange: Exchange, rule: frozenset[str]) -> list[Sentence]:
    """The rest of a proposal may have been taken, so it names one part, or none if it cannot tell which."""
    objection = terms_of(filter(cues.OBJECTION, map(without_opener, exchange.said))) or terms_of(
        exchange.firm[:1]
    )

    if kept := unchanged_parts(proposal, exchange.firm):
        clauses = (proposal.part(*span) for span in proposal.clauses())
        return [each for each in clauses if each.numbers - terms_of(kept) - rule]

    def blame(part: Sentence) -> int:
        return len(part.terms & objection) + 2 * bool(part.numbers - rule) + 2 * cues.QUESTION(part)

    parts = [each for each in proposal.thoughts() if each.weight >= 2] or [proposal]
    worst = max(parts, key=lambda part: (blame(part), len(part.terms - rule)))
    if worst.numbers and worst.numbers <= rule and worst.is_mostly_in(rule):
        return []  # it was added to
    is_only_a_value = not exchange.objects and sum(bool(each.numbers - rule) for each in parts) > 1
    is_clear = len(parts) == 1 or blame(worst) > 2 * is_only_a_value
    return [worst] if is_clear and (worst.terms - rule or worst.terms & objection) else []
