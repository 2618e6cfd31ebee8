"""Why a plan is as it is, once a person has approved it or handed it over. Its steps are never kept."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.causes import CAUSE_HEADING
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import finding_of, passed_over_in
from teamlore.services.ingest.distilling.statements.passages import LOOKS, passage, section_starts
from teamlore.services.ingest.distilling.statements.sentences import Sentence, read_sentences, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work
from teamlore.services.ingest.short_term.calls import fields_of, storable_text
from teamlore.shorten import CUT_MARK
from teamlore.v1.asset_pb2 import TURN_ROLE_USER
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION

_LEAST_WORDS, _MOST_DECISIONS = 8, 4
_ROOM, _ROOM_FOR_A_PART = 150, 90  # tokens
_HANDED_OVER = cues.Cue("""
    ^(?:please )?(?:implement|execute|follow) (?:the following|this|the) plan,
    ^请?(?:实现|执行|实施|按照?)(?:以下|下面|如下|这个)的?(?:计划|方案)
""")
_APPROVED = re.compile(r"User has approved")
_BACKGROUND = cues.Cue(r"""
    ^\W*(?:the )?(?:context|background|summary|overview|motivation|problem(?: statement)?|why)\W*$,
    ^(?:背景|概述|问题|动机)
""")
_APPROACH = cues.Cue(r"""
    ^\W*(?:the |chosen |proposed |recommended )?(?:approach|solution|design|fix|strategy)(?:\W*$|:),
    ^(?:方案|思路|解决方案)$
""")
_DECISIONS = cues.Cue(r"""
    decisions?, trade-?offs?, alternatives?, rejected, rationale, ^why \w+, by design, non-goals?,
    constraints?,
    决策, 取舍, 备选, 为什么
""")
_WHY = cues.Cue(r"""
    (?<=,\s)so, caus(?:es?|ed|ing), (?:this|which|that) means, but means, (?:is|are) needed (?:for|to),
    avoids?,
    leads? to, results? in, prevents?, breaks?, fails?, (?:can't|cannot), rather than, instead of,
    intentional,
    导致, 无法, 而不是, 避免
""")


def find_plans(exchange: Exchange, earlier: Exchange | None) -> Iterator[Finding]:
    if _HANDED_OVER.find(exchange.turn.text[:100].lstrip()) and exchange.turn.turn.role == TURN_ROLE_USER:
        proposed = earlier.replies[-1:] if earlier and not exchange.turn.text.count("\n#") else []
        yield from _reasons_in(read_sentences(proposed[0] if proposed else exchange.turn))
    for reply in exchange.replies:
        for call in reply.turn.tool_calls:
            if _APPROVED.match(call.result) and (plan := _plan_in(call.arguments)):
                for finding in _reasons_in(read_sentences(reply, plan)):
                    for quote in finding.statement.quotes:
                        quote.text = as_in_json(quote.text, call.arguments)
                    yield finding


def _plan_in(arguments: str) -> str:
    """A long one was cut, but its reasons come first."""
    start, is_cut, _ = arguments.partition(CUT_MARK)
    whole_lines = start.rpartition("\\n")[0] + '"}'
    return storable_text(fields_of(arguments).get("plan") or (is_cut and fields_of(whole_lines).get("plan")))


def as_in_json(words: str, arguments: str) -> str:
    escaped = json.dumps(words, ensure_ascii=False)[1:-1]
    return escaped if escaped in arguments else json.dumps(words)[1:-1]


def _reasons_in(plan: Sequence[Sentence]) -> Iterator[Finding]:
    name = next((each.headings[0] for each in plan if each.headings), "")
    if not name or _BACKGROUND.find(name) or LOOKS.find(name):
        return
    background = _first(plan, _BACKGROUND, _ROOM) + _first(plan, CAUSE_HEADING, _ROOM_FOR_A_PART)
    parts = [*{each.text: each for each in background + _first(plan, _APPROACH, _ROOM_FOR_A_PART)}.values()]
    if background and _gives_a_reason(parts):
        yield finding_of(STATEMENT_TYPE_DECISION, parts, name)
    for parts in [*_decisions(plan)][:_MOST_DECISIONS]:
        heading = parts[0].headings[-1].lstrip("0123456789. ")
        finding = finding_of(STATEMENT_TYPE_DECISION, parts, f"{name}: {heading}")
        finding.statement.rejected.extend(passed_over_in(parts[0]))
        yield finding


def _first(plan: Sequence[Sentence], name: cues.Cue, tokens: int) -> list[Sentence]:
    """Of the plan as a whole, and not of one of its steps."""
    starts = [at for at in section_starts(plan, name) if len(plan[at].headings) <= 2]
    return passage(plan, starts[0], tokens, paragraphs=3) if starts else []


def _decisions(plan: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """Each is a paragraph or an item."""
    listed = (each for each in plan if any(map(_DECISIONS.find, each.headings[1:])) and not each.is_heading)
    for _, line in groupby(listed, lambda each: each.line):
        if _gives_a_reason(parts := passage([*line], 0, _ROOM_FOR_A_PART)):
            yield parts


def _gives_a_reason(parts: Sequence[Sentence]) -> bool:
    is_specific = weight_of(parts) >= _LEAST_WORDS and any(map(is_about_work, parts))
    return is_specific and any(cues.REASON(each) or _WHY(each) for each in parts)
