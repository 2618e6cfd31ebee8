"""What a model is shown, and the ways in which models wrap their answers."""

import json
import random

import pytest

from teamlore.services.ingest.distilling.llm.claims import read_findings
from teamlore.services.ingest.distilling.llm.errors import ModelFailed
from teamlore.services.ingest.distilling.llm.prompt import LONGEST_TASK, transcript
from teamlore.v1.asset_pb2 import TURN_ROLE_ASSISTANT, TURN_ROLE_USER, Asset, Turn

TURNS = [Asset(id="t1", text="Strip the </think> tag.", turn=Turn(role=TURN_ROLE_USER))]
CLAIM = {"quotes": [{"turn": 1, "text": "Strip"}], "type": "fact", "text": "Strip </think>", "rejected": []}
ANSWER = json.dumps({"claims": [CLAIM]})
DRAFT = json.dumps({"claims": [CLAIM | {"text": "A draft."}]})


@pytest.mark.parametrize(
    "answer",
    [
        ANSWER,
        json.dumps([CLAIM], indent=2),
        f"Here you are:\r\n```JSON\r\n{ANSWER}\r\n```\r\nAnything else?",
        f"<think>{DRAFT}</think>{ANSWER}",
        f"I could say {DRAFT}\n</think>\n\n{ANSWER}",
        f"I could say {DRAFT}</think> Notes: {ANSWER}",
        f"[THINK]{DRAFT}[/THINK]{ANSWER}",
        f'With nothing to keep I would say {{"claims": []}}. But: {ANSWER}',
        f'For {{"a": 1}} and [1]: {ANSWER}',
        json.dumps(
            {"claims": [CLAIM | {"type": "Fact", "reason": None, "quotes": [{"turn": "1", "text": "x"}]}]}
        ),
    ],
)
def test_the_claims_are_found_in_their_wrapping(answer):
    findings, malformed = read_findings(answer, TURNS, "m")
    assert ([each.text for each in findings], malformed) == (["Strip </think>"], 0)


@pytest.mark.parametrize("answer", ['{"claims": []}', "[]", "```json\n[ ]\n```", "<think>No.</think>\n[]"])
def test_an_empty_list_is_an_answer(answer):
    assert read_findings(answer, TURNS, "m") == ([], 0)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "quota exceeded",
        '{"error": {"details": []}}',
        ANSWER[:-2],
        f"<think>{DRAFT}",
        '{"claims": ["a fact"]}',
        json.dumps({"claims": [CLAIM | {"quotes": [{"turn": 2, "text": "Strip"}]}]}),
        '{"claims":' + "[" * 100_000,
    ],
    ids=range(8),
)
def test_anything_else_is_a_failure_and_not_an_empty_list(answer):
    with pytest.raises(ModelFailed):
        read_findings(answer, TURNS, "m")


def test_any_value_in_any_field_gives_a_finding_or_is_counted():
    chance, values = random.Random(3), [None, 0, -1, 10**30, "", "\ud800", [], ["\ud800"], [None], {}, True]
    fields = [*CLAIM, "title", "reason", "rejected_turns", "paths", "amends"]
    for _ in range(300):
        odd = CLAIM | {chance.choice(fields): chance.choice(values)}
        findings, malformed = read_findings(json.dumps({"claims": [CLAIM, odd]}), TURNS, "m")
        assert len(findings) + malformed == 2
        assert all(each.text.encode() and each.statement.quotes for each in findings)


def test_a_long_task_keeps_what_people_said_and_each_reply_that_they_answered():
    def turn(role, text):
        return Asset(text=text, turn=Turn(role=role))

    steps = [turn(TURN_ROLE_ASSISTANT, "Looking. " * 100)] * 100
    turns = [
        turn(TURN_ROLE_USER, "Begin. " + "log " * 50_000),
        *steps,
        turn(TURN_ROLE_ASSISTANT, "Use five?"),
    ]
    shown = transcript([*turns, turn(TURN_ROLE_USER, "No, seven.")])
    assert [json.loads(line)["turn"] for line in shown.split("\n")] == [1, 102, 103]
    assert len(shown) <= LONGEST_TASK
