"""Says a finding as a note."""

from collections.abc import Sequence
from typing import NamedTuple

from teamlore.services.graph.model import Symbol
from teamlore.services.graph.proposals.findings import Component, Family, Finding, folder_of
from teamlore.summaries import summary_of
from teamlore.v1.code_pb2 import SYMBOL_KIND_FUNCTION

_EXAMPLES = 3


class Note(NamedTuple):
    subject: str  # what it is about, which stays the same when files move and counts change
    text: str
    evidence: Sequence[Symbol]
    # In the text they would anchor the note to each, and send it to review whenever one changes.
    examples: str


def note_of(finding: Finding) -> Note:
    examples = f"Compare with {_listed([each.address for each in _spread(finding.sites)])}."
    count = len(finding.sites)
    if isinstance(finding, Component):
        symbol, folders = finding.symbol, len(set(map(folder_of, finding.sites)))
        advice = f"Reuse `{symbol.address}`: {count} files in {folders} folders call it."
        return Note(f"component {symbol.name}", advice + _described(symbol), [symbol], examples)
    if isinstance(finding, Family):
        base = finding.base
        advice = (
            f"A new kind of `{base.address}` extends it and defines {_listed(finding.methods)}, "
            f"as {count} of its {finding.subclasses} direct subtypes do."
        )
        return Note(f"family {base.name}", advice + _described(base), [base], examples)
    calls = ", then ".join(f"`{each.address}`" for each in finding.calls)
    subject = " ".join(["run", *sorted(each.name for each in finding.calls)])
    return Note(subject, f"Call {calls}, as {count} functions do in this order.", finding.calls, examples)


def _described(symbol: Symbol) -> str:
    """A function's parameters say how to use it. A class's first line says little."""
    signature = symbol.signature if symbol.kind == SYMBOL_KIND_FUNCTION else ""
    return "".join(f"\n{line}" for line in (summary_of(symbol.doc), signature) if line)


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
