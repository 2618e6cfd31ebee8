"""What counts as a stuck point, a ticket, and a memory that says the same."""

import time

import pytest

from teamlore.messages import word_for
from teamlore.services.ingest.distilling.tasks.marks import marks_of
from teamlore.services.ingest.distilling.tasks.restating import stating_sentence
from teamlore.services.ingest.distilling.tasks.splitting import split_tasks
from teamlore.services.ingest.distilling.tasks.stuck import find_stuck_points
from teamlore.services.ingest.distilling.tasks.tickets import tickets_in, tickets_of_branch
from teamlore.services.ingest.distilling.work.steps import steps_of
from teamlore.v1.insight_pb2 import StuckKind
from tests.harness.distilling import assistant, user
from tests.harness.tasks import as_assets, edits, runs

WORK = [user("Add retries to the uploader"), edits("up.py"), assistant("It retries now.")]
ERROR = "ModuleNotFoundError: No module named 'tenacity'"
FAILS = runs("pytest", f"\x1b[31m{ERROR}\x1b[0m", failed=True)
SHOP = "github.com/acme/shop"


def kinds(*said):
    turns = as_assets(said)
    points = find_stuck_points(turns, steps_of(turns))
    for turn, text in (each for point in points for each in (point.at, point.earlier) if each):
        calls = (part for call in turn.turn.tool_calls for part in (call.arguments, call.result))
        assert any(text in source for source in (turn.text, *calls))
    return [word_for(StuckKind, point.kind) for point in points]


@pytest.mark.parametrize(
    ("kind", "prompts"),
    [
        ("rework", ["Revert that change.", "You broke the progress bar", "撤销刚才的修改", "改回去吧"]),
        (
            "missing_context",
            ["No, we use pnpm in this repo.", "We use pnpm here, not npm.", "不对，我们项目用的是 pnpm"],
        ),
        (
            "intent_mismatch",
            [
                "That’s not what I asked for.",
                "no, I meant the downloader",
                "我不是这个意思，我要的是下载重试",
            ],
        ),
        ("repeated_failure", ["It still fails.", "Same error again", "还是报错"]),
        (
            "lost_state",
            ["I already told you: never retry a POST.", "Where were we?", "我之前说过了，不要重试"],
        ),
    ],
)
def test_a_complaint_has_its_kind(kind, prompts):
    assert {prompt: kinds(*WORK, user(prompt)) for prompt in prompts} == {each: [kind] for each in prompts}


def test_ordinary_work_is_not_stuck():
    for prompt in [
        "No, three tries are enough.",
        "We use pnpm, so add a script for it.",
        "Add an undo button",
        "If it still fails, log the status.",
        "Revert commit 3f2a9c1 on the release branch",
        "Add this:\n```\nprint('I already told you')\n```",
        "还是用三次吧",
        "给订单加一个撤销按钮",
    ]:
        assert kinds(*WORK, user(prompt)) == [], prompt
    assert kinds(*WORK, assistant("Should I use npm?"), user("No, we use pnpm.")) == []
    assert kinds(user("The uploader still fails. Revert that change.")) == []
    assert kinds(*WORK, FAILS, FAILS, runs("pytest", "2 passed"), FAILS) == []
    assert kinds(*WORK, runs("git restore other.py")) == []
    assert (
        kinds(*WORK, edits("a.py", "go()", "go()\nprint(1)"), edits("a.py", "go()\nprint(1)", "go()")) == []
    )


def test_tools_show_failures_and_rework():
    assert kinds(*WORK, *[FAILS, edits("up.py")] * 7) == ["repeated_failure"]
    assert kinds(*WORK, user(ERROR), edits("up.py"), user(f"Now:\n{ERROR}")) == ["repeated_failure"]
    assert kinds(*WORK, user("undo that"), runs("git restore up.py")) == ["rework"]
    assert kinds(*WORK, edits("up.py", "new = 2", "old = 1")) == ["rework"]


def test_the_agent_shows_what_it_lacks():
    forgot = assistant("I don't have any memory of our previous session.")
    assert kinds(user("Carry on with the migration"), forgot) == ["lost_state"]
    lacks = assistant("I couldn't find the staging settings. Where are they?")
    assert kinds(user("Deploy to staging"), lacks, user("In the infra repository")) == ["missing_context"]


def test_tickets():
    def names(text, repository=SHOP):
        return [ticket.name for ticket in tickets_in(text, repository)]

    assert names("修复PAY-4417的问题, see ticket ops-12.") == ["PAY-4417", "OPS-12"]
    assert names("UTF-8, SHA-256, ISO-8601, GPT-4, AES-256-GCM, RFC-3339, TLS-1.3 and US-EAST-1") == []
    assert names("color: #333, option #12, the #1 cause, page.html#12, &#38;") == []
    for text in ("See #12.", "acme/shop#12", "https://github.com/Acme/shop/pull/12", "issue #12"):
        assert names(text) == [f"{SHOP}#12"]
    assert names("fixes #7") == [f"{SHOP}#7"]
    assert names("issue #12", repository="") == []
    assert names(" ".join(f"PAY-{number}" for number in range(1, 9))) == []
    for branch, expected in {
        "feature/pay-4417-rounding": ["PAY-4417"],
        "fix-PAY-4417": ["PAY-4417"],
        "ana/12-rounding": [f"{SHOP}#12"],
        "issue-12": [f"{SHOP}#12"],
        **{each: [] for each in ("main", "release/12", "fix/utf-8", "node-18", "2026-01-cleanup", "2fa")},
    }.items():
        assert [ticket.name for ticket in tickets_of_branch(branch, SHOP)] == expected, branch


@pytest.mark.parametrize(
    ("said", "same", "others"),
    [
        (
            "I already told you, we use pnpm here, not npm.",
            ["Use pnpm, never npm.", "Installs are slow. This repo uses pnpm instead of npm."],
            ["Use npm, not pnpm.", "We use yarn, not npm.", "pnpm is slow on CI."],
        ),
        (
            "No, we deploy the billing service on Thursdays.",
            ["The billing service is deployed on Thursdays after standup."],
            ["We deploy the billing service on Tuesdays.", "Never deploy the billing service on Thursdays."],
        ),
        (
            "As I said, staging runs PostgreSQL 16.",
            ["Staging runs PostgreSQL 16."],
            ["Staging runs PostgreSQL 15."],
        ),
        (
            "我之前说过了，发布分支不要压缩提交。",
            ["发布分支禁止压缩提交。"],
            ["发布分支要压缩提交。", "发布前先跑迁移。"],
        ),
    ],
)
def test_a_memory_states_the_same_only_if_it_agrees(said, same, others):
    assert [memory for memory in same + others if stating_sentence(memory, said)] == same


def test_long_odd_text_takes_little_time():
    began = time.process_time()
    for unit in (
        "a",
        "a/",
        "A-1",
        "#1 ",
        "```\n",
        "我之前",
        "你又",
        " ",
        "?",
        "i asked for ",
        "http://a/b/c.",
    ):
        text = unit * (200_000 // len(unit))
        turns = as_assets([*WORK, user(text), assistant(text), user(text)])
        split_tasks(turns)
        marks_of(turns, [], "instance")
        find_stuck_points(turns, [])
    assert time.process_time() - began < 3
