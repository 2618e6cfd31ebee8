"""Says a finding as a note."""

from collections.abc import Sequence
from typing import NamedTuple

from teamlore.services.graph.model import Symbol
from teamlore.services.graph.proposals.findings import Component, Family, Finding, folder_of
from teamlore.summaries import summary_of

_EXAMPLES = 3


class Note(NamedTuple):
    subject: str  # what it is about, which stays the same when files move and counts change
    text: str
    evidence: Sequence[Symbol]


def note_of(finding: Finding) -> Note:
    examples = f"Examples: {_listed([each.address for each in _spread(finding.sites)])}."
    count = len(finding.sites)
    if isinstance(finding, Component):
        symbol, folders = finding.symbol, len(set(map(folder_of, finding.sites)))
        lines = [
            f"Reuse `{symbol.name}` from {symbol.path}: {count} files in {folders} folders call it.",
            _described(symbol),
            examples,
        ]
        return Note(f"component {symbol.name}", "\n".join(lines), [symbol])
    if isinstance(finding, Family):
        base, methods = finding.base, _listed([f"`{name}`" for name in finding.methods])
        lines = [
            f"A new kind of `{base.name}` ({base.path}) extends it and defines {methods}, "
            f"as {count} of its {finding.subclasses} direct subtypes do.",
            _described(base),
            examples,
        ]
        return Note(f"family {base.name}", "\n".join(lines), [base])
    names = [each.name for each in finding.calls]
    text = (
        f"Call {', then '.join(f'`{name}`' for name in names)}: "
        f"{count} functions make these calls in this order.\n{examples}"
    )
    return Note(f"run {' '.join(sorted(names))}", text, finding.calls)


def _described(symbol: Symbol) -> str:
    return f"`{symbol.signature}`" + (f": {summary_of(symbol.doc)}" if symbol.doc else "")


def _spread(sites: Sequence[Symbol]) -> list[Symbol]:
    """Public ones, from different folders or else different files, where there are such."""
    waiting = sorted(sites, key=lambda each: (not each.name, "._" in f".{each.name}", each.address))
    chosen: list[Symbol] = []
    while waiting and len(chosen) < _EXAMPLES:
        folders, files = set(map(folder_of, chosen)), {each.path for each in chosen}
        chosen.append(min(waiting, key=lambda each: (folder_of(each) in folders, each.path in files)))
        waiting.remove(chosen[-1])
    return chosen


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
