"""Conversations for the distiller that needs no LLM, written as scripts."""

import re

from teamlore.services.ingest.distilling.model import Task
from teamlore.services.ingest.distilling.statements import find_statements
from teamlore.v1 import asset_pb2

_ROLES = {
    "U": asset_pb2.TURN_ROLE_USER,
    "A": asset_pb2.TURN_ROLE_ASSISTANT,
    "L": asset_pb2.TURN_ROLE_ASSISTANT,
    "E": asset_pb2.TURN_ROLE_ASSISTANT,
    "S": asset_pb2.TURN_ROLE_SUBAGENT,
    "T": asset_pb2.TURN_ROLE_TASK,
}


def turns_of(lines):
    """Each starts with `U: ` (user), `A: ` (assistant), `S: ` or `T: `, or is a call by the assistant.

    With `L: ` the assistant also looks at a file, and with `E: ` it edits one.
    """
    turns = []
    for place, line in enumerate(lines):
        if isinstance(line, asset_pb2.ToolCall):
            turn = asset_pb2.Turn(role=_ROLES["A"], position=place, tool_calls=[line])
            turns.append(asset_pb2.Asset(id=f"t{place}", turn=turn))
            continue
        turn = asset_pb2.Turn(role=_ROLES[line[0]], position=place)
        if line[0] == "L":
            turn.tool_calls.add(name="Read", arguments='{"file_path": "a.py"}', result="print(1)")
        if line[0] == "E":
            turn.tool_calls.add(name="Edit", arguments='{"file_path": "src/a.py"}', result="Updated.")
        turns.append(asset_pb2.Asset(id=f"t{place}", text=line[3:], turn=turn))
    return turns


def found_in(*lines):
    """Whatever is found quotes its turns exactly."""
    turns = turns_of(lines)
    findings = find_statements(Task(turns))
    texts = {
        turn.id: turn.text + "".join(call.arguments + call.result for call in turn.turn.tool_calls)
        for turn in turns
    }
    for finding in findings:
        quotes = finding.statement.quotes
        assert quotes and all(quote.text and quote.text in texts[quote.source] for quote in quotes)
        assert set(finding.covers) <= texts.keys() - {quote.source for quote in quotes}
    return findings


def texts_in(*lines):
    return [finding.text for finding in found_in(*lines)]


def rule_of(finding):
    """What a reader would take as current."""
    return re.split("\nTurned down: |\n已否决：", finding.text)[0]
