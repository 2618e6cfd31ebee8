"""How a graph's account of named code reads in a pack."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row

from teamlore.messages import word_for
from teamlore.v1 import code_pb2 as code
from teamlore.v1.code_context_pb2 import CodeContext, NamedSymbol

_LONGEST_SIGNATURE = 160
_SHORT_COMMIT = 12
_USES = {
    code.RELATION_CALLS: "called by",
    code.RELATION_IMPORTS: "imported by",
    code.RELATION_INHERITS: "extended by",
    code.RELATION_REFERENCES: "used by",
}


def accounts(branch: Row[Any], context: CodeContext, asked_branch: str) -> Iterator[str]:
    """From the fullest to the shortest. Callers thin out first, then the symbols that were named last."""
    heading = _heading(branch, context, asked_branch)
    most = len(context.named)
    sizes = [(most, 8), (most, 5), (most, 3), *((symbols, 2) for symbols in range(most, 0, -1)), (1, 1)]
    for symbols, callers in sizes:
        lines = [heading, *(line for each in context.named[:symbols] for line in _lines(each, callers))]
        if more := context.named_count - symbols:
            lines.append(f"Named, but not shown: {more} more.")
        yield "\n".join(lines)


def _heading(branch: Row[Any], context: CodeContext, asked_branch: str) -> str:
    stands_in = " (the default; yours is not indexed)" * (asked_branch not in ("", branch.branch))
    facts = [
        f"Graph {branch.name}",
        f"branch {branch.branch}{stands_in}",
        context.commit and f"commit {context.commit[:_SHORT_COMMIT]}",
        "with uncommitted changes" * context.dirty,
    ]
    return ", ".join(filter(None, facts))


def _lines(named: NamedSymbol, callers: int) -> Iterator[str]:
    symbol = named.symbol
    if symbol.name:
        signature = symbol.signature[:_LONGEST_SIGNATURE] + "…" * (len(symbol.signature) > _LONGEST_SIGNATURE)
        yield _one_line(f"{symbol.path}:{symbol.name}, line {symbol.start_line}: {signature}")
    else:
        yield _one_line(symbol.path)
    for caller in named.callers[:callers]:
        sure = word_for(code.Certainty, caller.certainty)
        yield _one_line(f"- {_USES[caller.relation]} {caller.address}, line {caller.line} ({sure})")
    if more := named.caller_count - len(named.callers[:callers]):
        yield f"- and {'at least ' * named.cut}{more} more"
    elif not named.callers:
        yield "- no callers found"


def _one_line(text: str) -> str:
    return " ".join(text.split())
