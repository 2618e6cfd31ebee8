"""What a person chose when an agent asked them through a tool."""

import re
from collections.abc import Iterator
from typing import Any

from teamlore import cues
from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.inquiries import Inquiry
from teamlore.services.ingest.distilling.statements.passages import LOOKS
from teamlore.services.ingest.distilling.statements.plans import as_in_json
from teamlore.services.ingest.distilling.statements.rejections import turned_down
from teamlore.services.ingest.distilling.statements.sentences import LONGEST_SENTENCE, Sentence
from teamlore.services.ingest.short_term.calls import fields_of, storable_text
from teamlore.v1.asset_pb2 import Asset, ToolCall
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION, Quote, Statement

_LEAST_WORDS, _MOST_QUESTIONS = 3, 8
_TOOLS = ("AskUserQuestion", "question", "request_user_input")  # Claude Code, OpenCode, Codex
_ANSWER = re.compile(r'(.{1,900}?)"(?:, "|\. You can now| user notes| selected preview|\.?\s*\Z)', re.DOTALL)
_RECOMMENDED = re.compile(r" ?[(（](?:recommended|推荐)[)）]", re.IGNORECASE)
# It steers the session, or allows something once.
_STEERING = cues.Cue("""
    proceed, continue, next, first, ready, now, commit, push, pr, branch, work on, (?:should|shall|may|can) i,
    (?:want|like) me to, like to do, look (?:right|good), did you, are you, do you (?:see|mean),
    unanswered, skip,
    继续, 接下来, 提交, 现在, 要我
""")


def find_choices(inquiry: Inquiry) -> Iterator[Finding]:
    for reply in inquiry.exchange.replies:
        for call in reply.turn.tool_calls:
            if call.name in _TOOLS and not call.failed:
                for asked in _objects(fields_of(call.arguments).get("questions")):
                    if finding := _choice(reply, call, asked):
                        finding.title = inquiry.title
                        yield finding


def _choice(turn: Asset, call: ToolCall, asked: dict[str, Any]) -> Finding | None:
    wording, given = storable_text(asked.get("question")), _answer_to(asked, call.result)
    question, answer = Sentence(turn, wording, 0), Sentence(turn, _RECOMMENDED.sub("", given), 0)
    if not given or len(wording) > LONGEST_SENTENCE or question.weight < _LEAST_WORDS:
        return None
    if _STEERING(question) or LOOKS(question):
        return None
    if any(cue(answer) for cue in (_STEERING, cues.QUESTION, cues.HEDGE, cues.PASSING, cues.PERMISSION)):
        return None
    options = {
        storable_text(each.get("label")): storable_text(each.get("description"))[:LONGEST_SENTENCE]
        for each in _objects(asked.get("options"))
    }
    reason = options.get(given, "")
    # An answer in the person's own words may take something from every option.
    rejected = [_RECOMMENDED.sub("", each) for each in options if given in options and each not in given]
    quoted = [as_in_json(each, call.arguments) for each in (wording, reason) if each]
    quoted.append(given if given in call.result else as_in_json(given, call.result))
    statement = Statement(
        type=STATEMENT_TYPE_DECISION,
        quotes=[Quote(source=turn.id, text=each) for each in quoted],
        reason=reason,
        rejected=rejected,
    )
    text = f"{question.shown} {answer.shown}{f': {reason}' if reason else ''}"
    return Finding(text + turned_down(rejected, is_chinese=question.is_chinese), statement)


def _answer_to(asked: dict[str, Any], result: str) -> str:
    answers = fields_of(result).get("answers")
    if isinstance(answers, dict):
        entry = answers.get(storable_text(asked.get("id")))
        picked = entry.get("answers") if isinstance(entry, dict) else None
        return storable_text(picked[0])[:LONGEST_SENTENCE] if picked and isinstance(picked, list) else ""
    found = _ANSWER.match(result.partition(f'"{storable_text(asked.get("question"))}"="')[2])
    return found[1] if found else ""


def _objects(listed: object) -> list[dict[str, Any]]:
    return (
        [each for each in listed[:_MOST_QUESTIONS] if isinstance(each, dict)]
        if isinstance(listed, list)
        else []
    )
