"""Which of a model's words can be relied on, and what they were about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from teamlore import cues
from teamlore.failures.lines import recognised_errors
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.findings import finding_of, title_of
from teamlore.services.ingest.distilling.statements.sentences import Sentence, read_sentences, weight_of
from teamlore.services.ingest.distilling.work.steps import Act, Step, steps_of
from teamlore.transcripts import recalls_memory
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FACT, StatementType

_LEAST_WORDS, _MOST_FILES = 4, 3
_ATTACHED = re.compile(r"(?<!\S)@[\w./-]{1,200}\.[a-z]{1,5}\b")  # the client shows that file to the model
_BORNE_OUT = cues.Cue(r"""
    (?:that|this|it) (?:fixed|solved|did) (?:it|the), that was (?:it|the),
    (?:it|that) work(?:s|ed)(?: now)?\W*$, works now, ^confirmed, you(?:'re| were| are) right, spot on,
    解决了, 果然, 确实是, 修好了, 就是这个
""")
_UNSOLVED = cues.Cue(r"""
    still (?:fail|broken|happen|get|see|does|not|crash|the same)\w*,
    (?:didn't|did not|doesn't) (?:help|fix|work), same (?:error|problem),
    还是(?:不行|报错|一样|失败), 没解决
""")
_DOUBTED = cues.Cue("""
    (?:couldn't|can't|cannot) (?:replicate|reproduce), not the (?:cause|problem|issue), how could,
    are you sure, revert, undo,
    不是这个, 撤销
""")


@dataclass
class Inquiry:
    """What a model said to one prompt with a tool's result at hand, or had borne out by the person."""

    exchange: Exchange
    request: Exchange  # the latest one that says what is wanted
    words: list[Sentence]

    @cached_property
    def closing(self) -> list[Sentence]:
        """Its answer or report."""
        last = next((each for each in reversed(self.exchange.replies) if each.text), None)
        return [each for each in self.words if each.turn is last]

    @cached_property
    def asked(self) -> list[Sentence]:
        """The request's words, or else how the plan, report or task that stands for them begins."""
        return self.request.said or read_sentences(self.request.turn)[:1]

    @cached_property
    def error(self) -> str:
        return "".join(recognised_errors(self.request.turn.text)[-1:])

    @cached_property
    def title(self) -> str:
        if not self.request.said and self.asked and self.asked[0].introduces:
            outlines = (each.headings for each in read_sentences(self.request.turn))
            return next(filter(None, outlines), (self.error,))[0]
        enough = 1 if weight_of(self.asked[:1]) > _LEAST_WORDS else len(self.asked)
        return title_of(self.asked[:enough]) or self.error

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.exchange.replies)

    @cached_property
    def changes(self) -> dict[str, list[str]]:
        """The project's files that each reply changed, by its id."""
        changes: dict[str, list[str]] = {}
        for step in self.steps:
            inside = [path for path in step.files if not path.startswith(("/", "~"))]
            if step.act is Act.CHANGE and inside:
                changes.setdefault(step.turn.id, []).extend(inside)
        return changes

    def finding(
        self, parts: Sequence[Sentence], title: str = "", sort: StatementType.ValueType = STATEMENT_TYPE_FACT
    ) -> Finding:
        finding = finding_of(sort, parts, title or self.title)
        files = dict.fromkeys(self.changes.get(parts[0].turn.id) or chain(*self.changes.values()))
        if not finding.statement.paths and len(files) <= _MOST_FILES:
            finding.statement.paths.extend(files)
        return finding


def inquiries_of(exchanges: Sequence[Exchange]) -> Iterator[Inquiry]:
    has_looked, request = False, None
    for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=False):
        is_request = not exchange.said or exchange.asks or weight_of(exchange.said) >= _LEAST_WORDS
        if not request or (is_request and not any(map(_UNSOLVED, exchange.said))):
            request = exchange
        has_looked = has_looked or any(_ATTACHED.search(each.text) for each in exchange.said)
        seen = set()
        for reply in exchange.replies:
            if has_looked:
                seen.add(reply.id)
            has_looked = has_looked or _looks(reply)
        if following and _doubts(following):
            continue
        is_borne_out = following and any(map(_BORNE_OUT, following.said[:2]))
        yield Inquiry(exchange, request, [s for s in exchange.after if is_borne_out or s.turn.id in seen])


def _looks(reply: Asset) -> bool:
    """Recalled memory is nothing that the model has found."""
    return any(
        call.result and not recalls_memory(call.name, call.arguments) for call in reply.turn.tool_calls
    )


def _doubts(exchange: Exchange) -> bool:
    is_doubted = any(_UNSOLVED(each) or _DOUBTED(each) for each in exchange.said)
    return is_doubted or (exchange.objects and bool(exchange.firm))
