"""What the distiller that needs no LLM keeps of an agent's work."""

import json

import pytest

from teamlore.shorten import CUT_MARK
from teamlore.v1.asset_pb2 import ToolCall
from tests.ingest.statements_support import found_in, texts_in

LOOK, EDIT = "L: Let me look.", "E: Now the edit."
QUESTION = "How does the exporter pick its bucket?"
ANSWER = "The exporter reads `EXPORT_BUCKET` once at start; the tenant region selects a bucket prefix."
REQUEST = "Add retries to the webhook sender"


def titled(*lines):
    return [(each.title, each.text) for each in found_in(*lines)]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (QUESTION, ANSWER),
        ("Is the bucket read again for each export?", f"No. {ANSWER}"),
        (
            "导出任务是怎么选存储桶的？",
            "导出任务启动时读取一次 `EXPORT_BUCKET`，再按租户所在区域选择存储桶里的前缀目录。",
        ),
    ],
)
def test_an_answer_is_kept_under_its_question(question, answer):
    assert titled(f"U: {question}", LOOK, f"A: {answer}\n\nWant me to change it?") == [(question, answer)]


def test_an_answer_keeps_its_list_and_gives_its_citations_as_paths():
    reply = f"{ANSWER}\n\n- Tests set it in a fixture (`tests/conftest.py:12`).\n- I think staging has none."
    [finding] = found_in(f"U: {QUESTION}", LOOK, f"A: {reply}")
    assert finding.text == f"{ANSWER}\n- Tests set it in a fixture."
    assert finding.statement.paths == ["tests/conftest.py"]


@pytest.mark.parametrize(
    "lines",
    [
        [f"U: {QUESTION}", f"A: {ANSWER}"],
        [f"U: {QUESTION}", ToolCall(name="mcp__teamlore__search", result=ANSWER), f"A: {ANSWER}"],
        [f"U: {QUESTION}", LOOK, f"A: [recalled] {ANSWER}"],
        [f"U: {QUESTION}", LOOK, f"A: {ANSWER}", "U: Are you sure?"],
        [f"U: {QUESTION}", LOOK, EDIT, f"A: {ANSWER}"],
        ["U: Did you push the exporter?", LOOK, f"A: {ANSWER}"],
        ["U: Would a new exporter have helped?", LOOK, f"A: {ANSWER}"],
    ],
    ids=["unseen", "from memory", "echoed", "doubted", "changed", "progress", "what if"],
)
def test_an_answer_that_cannot_be_relied_on_is_refused(lines):
    assert not found_in(*lines)


def test_a_cause_comes_with_its_symptom_and_remedy_but_no_change_list():
    symptom = "Invoices are sent twice after a worker restart."
    cause = "`mark_sent()` ran after the queue's acknowledgement, so a restart replayed the job."
    remedy = "The row is marked in the transaction that claims the job."
    report = f"Done.\n\n**Root cause:**\n{cause}\n\n## The fix\n{remedy}\n\n## Changes\n- Added a test"
    [finding] = found_in(f"U: {symptom}", LOOK, EDIT, f"A: {report}")
    assert (finding.title, finding.text, finding.statement.paths) == (
        symptom,
        f"{cause} {remedy}",
        ["src/a.py"],
    )


@pytest.mark.parametrize(
    ("remark", "is_new"),
    [("It still fails.", False), ("I can't reproduce that, but the nightly export crashes.", True)],
)
def test_a_cause_is_titled_with_the_problem_that_it_explains(remark, is_new):
    first = "The upload form crashes on save."
    cause = "The root cause is that `save()` closes the shared connection pool early."
    found = titled(f"U: {first}", LOOK, "A: Try again.", f"U: {remark}", LOOK, f"A: {cause}")
    assert found == [(remark if is_new else first, cause)]


def test_a_slip_on_the_way_and_a_matter_of_looks_are_no_causes():
    slip = "E: The problem is that `FakeClock` in the helper module returns naive datetimes to callers."
    assert not found_in("U: Invoices are sent twice after a restart.", LOOK, EDIT, slip, "A: Done.")
    cause = "A: The issue is that `.toolbar` inherits a fixed height from the page's outer container."
    assert not found_in("U: Fix the padding of the toolbar", LOOK, cause)


@pytest.mark.parametrize(
    "said",
    [
        "`httpx.Client` doesn't follow redirects on POST requests. I need to pass `follow_redirects`.",
        "`TRUNCATE` 在 MySQL 事务里不支持回滚，测试数据会残留。需要改用 `DELETE`。",
    ],
)
def test_a_pitfall_comes_with_the_way_round_it(said):
    assert titled(f"U: {REQUEST}", LOOK, f"E: {said} Let me run the tests.") == [("src/a.py", said)]


def test_a_report_gives_rules_and_reasons_and_nothing_that_the_diff_shows():
    rule = "A `Retry-After` header from the receiver takes precedence over the computed backoff delay."
    choice = "I kept the attempt counter in Postgres rather than Redis, because a cache flush resends hooks."
    report = (
        f"I added `retry()` to the sender.\n\n- Updated `send()`\n\n{rule}\n\n{choice}\n\nAll 12 tests pass."
    )
    assert titled(f"U: {REQUEST}", LOOK, EDIT, f"A: {report}") == [(REQUEST, rule), (REQUEST, choice)]


def test_a_wish_that_was_built_is_refused_unless_it_lasts():
    start = [f"U: {REQUEST}", EDIT, "A: Done."]
    assert not found_in(*start, "U: Only failed rows should show the button", EDIT)
    assert texts_in(*start, "U: Webhook logs should never contain the payload", EDIT)


CONTEXT = 'Workers poll the "jobs" table every second, which causes lock waits on the primary at peak.'
APPROACH = "Wake workers with `LISTEN/NOTIFY`, and poll once a minute."
DECISION = "Notifications carry no payload, because Postgres limits them to 8000 bytes per message."
PLAN = (
    f"# Plan: Stop polling for jobs\n\n## Context\n\n{CONTEXT}\n\n## Approach\n\n{APPROACH}\n\n"
    f"## Design decisions\n\n- {DECISION}\n\n## Steps\n\n1. Edit `worker.py`, because it has the loop.\n"
)
ARGUMENTS = json.dumps({"plan": PLAN})
APPROVED = "User has approved your plan. You can now start coding."


@pytest.mark.parametrize(
    "lines",
    [
        [f"U: Implement the following plan:\n\n{PLAN}"],
        ["U: Plan it", f"A: {PLAN}", "U: Implement the plan."],
        ["U: Plan it", ToolCall(name="ExitPlanMode", arguments=ARGUMENTS, result=APPROVED)],
        [
            "U: Plan it",
            ToolCall(name="ExitPlanMode", arguments=f'{ARGUMENTS[:-30]}{CUT_MARK}"}}', result=APPROVED),
        ],
    ],
    ids=["handed over", "proposed", "approved", "cut"],
)
def test_an_accepted_plan_gives_its_reasons_and_not_its_steps(lines):
    assert titled(*lines) == [
        ("Plan: Stop polling for jobs", f"{CONTEXT} {APPROACH}"),
        ("Plan: Stop polling for jobs: Design decisions", DECISION),
    ]


def test_a_plan_that_nobody_accepted_gives_nothing():
    refused = ToolCall(name="ExitPlanMode", arguments=ARGUMENTS, result="The user doesn't want to proceed.")
    assert not found_in("U: Plan it", LOOK, f"A: {PLAN}", refused)


def asking(question, result, name="AskUserQuestion"):
    options = [{"label": "Postgres (Recommended)", "description": "Survives restarts"}, {"label": "Redis"}]
    arguments = json.dumps({"questions": [{"id": "q", "question": question, "options": options}]})
    return ToolCall(name=name, arguments=arguments, result=result.replace("QUESTION", question))


ANSWERED = 'User has answered your questions: "QUESTION"="Postgres (Recommended)". You can now continue.'


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("AskUserQuestion", ANSWERED),
        ("request_user_input", '{"answers": {"q": {"answers": ["Postgres (Recommended)"]}}}'),
    ],
)
def test_a_choice_made_through_a_tool_is_a_decision(name, result):
    question = "Where should webhook attempts be stored?"
    [finding] = found_in(f"U: {REQUEST}", asking(question, result, name))
    assert finding.title == REQUEST and finding.statement.rejected == ["Redis"]
    assert finding.text.startswith(f"{question} Postgres: Survives restarts\nTurned down: ")


def test_a_choice_that_only_steers_or_is_malformed_is_refused():
    assert not found_in(f"U: {REQUEST}", asking("Which database task should I start on next?", ANSWERED))
    for arguments in ("", "[]", '{"questions": 3}', '{"questions": [1, {"question": [], "options": {}}]}'):
        assert not found_in(f"U: {REQUEST}", ToolCall(name="question", arguments=arguments, result=ANSWERED))
