"""Where a conversation is cut into tasks."""

import random

import pytest

from teamlore.services.ingest.distilling.tasks.splitting import MOST_BYTES, MOST_TURNS, split_tasks
from teamlore.v1.asset_pb2 import VISIBILITY_TEAM
from tests.harness.distilling import assistant, user
from tests.harness.tasks import as_assets, edits, runs

FINISHED = [
    user("Fix the rounding of discounts in the cart total"),
    edits("shop/cart.py"),
    runs("pytest", "3 passed"),
    assistant("Discounts are now rounded once, after the cart is summed."),
]
FINISHED_IN_CHINESE = [
    user("修复购物车折扣的四舍五入"),
    edits("shop/cart.py"),
    assistant("已修复，折扣现在在求和之后才取整。"),
]


def starts(turns):
    return [task.turns[0].turn.position for task in split_tasks(turns)]


@pytest.mark.parametrize(
    ("before", "prompt"),
    [
        (FINISHED, "Thanks! Now add a health endpoint to the gateway"),
        (FINISHED, "The nightly backup job times out on large tenants"),
        (FINISHED, "How do I rotate the signing certificate?"),
        (FINISHED, "New task: show the cart total with discounts in the header"),
        (FINISHED, "Fix the rounding of discounts for refunds in billing/invoice.py"),
        (FINISHED_IN_CHINESE, "好的，接下来帮我给网关加一个健康检查接口"),
        (FINISHED_IN_CHINESE, "换个话题，购物车的折扣文案怎么翻译？"),
        ([user("What is a Bloom filter?"), assistant("A compact set.")], "How do I renew a TLS certificate?"),
        ([user("What is a Bloom filter?"), assistant("A compact set.")], "Write a haiku about autumn"),
        ([user("什么是布隆过滤器？"), assistant("一种紧凑的集合。")], "证书过期了怎么续签？"),
    ],
)
def test_a_new_request_starts_a_task(before, prompt):
    assert starts(as_assets([*before, user(prompt)])) == [0, len(before)]


@pytest.mark.parametrize(
    ("before", "prompt"),
    [
        (FINISHED, "No, use banker's arithmetic everywhere"),
        (FINISHED, "It crashes with a segfault on the arm builder"),
        (FINISHED, "Add a changelog entry too"),
        (FINISHED, "Add a test for rounded discounts"),
        (FINISHED, "Move the helper to the top of cart.py"),
        (FINISHED, "Amounts must be integers, in pence"),
        (FINISHED, "I already told you, we use pnpm here, not npm."),
        (FINISHED, "ModuleNotFoundError: No module named 'babel'"),
        (FINISHED, "Remove the unused imports and update the README"),
        (FINISHED_IN_CHINESE, "金额必须用整数保存"),
        (FINISHED, "thanks, commit and push"),
        (FINISHED_IN_CHINESE, "不对，应该用银行家算法"),
        (FINISHED_IN_CHINESE, "给折扣取整补一个单元测试"),
        ([*FINISHED, assistant("Which currencies have no cents?")], "Yen and Korean won"),
        ([user("hi"), assistant("Hello! I've updated nothing yet.")], "Add a health endpoint to the gateway"),
    ],
)
def test_a_correction_an_answer_or_a_follow_up_stays(before, prompt):
    assert starts(as_assets([*before, user(prompt)])) == [0]


def test_a_decision_that_is_settled_piece_by_piece_is_never_cut():
    turns = as_assets(
        [
            user("We need a policy for expiring idle carts."),
            assistant("I suggest a day. How long should a guest's last?"),
            user("Forty minutes, counted from the latest click."),
            assistant("Understood. Members would get the same."),
            user("Signed-in shoppers keep theirs a fortnight."),
            assistant("Fine. Should reserved stock be released on expiry?"),
            user("Unrelated, the linter is noisy today. Release reserved stock at once."),
            assistant("Noted."),
            user("Use the warehouse clock, never the browser's."),
            assistant("And gift baskets?"),
            user("Wedding lists are exempt forever."),
        ]
    )
    turns[-1].provenance.said_time.seconds += 86_400
    assert starts(turns) == [0]


def test_a_pause_or_another_branch_parts_what_would_have_stayed():
    talk = [user("Our cache needs eviction"), assistant("I would drop the oldest entry.")]
    turns = as_assets([*talk, user("Write the release notes for version two")])
    assert starts(turns) == [0]
    turns[0].provenance.origin.branch = turns[1].provenance.origin.branch = "cache"
    turns[2].provenance.origin.branch = "notes"
    assert starts(turns) == [0, 2]
    for prompt, expected in [("Write the release notes for version two", [0, 2]), ("go on", [0])]:
        turns = as_assets([*talk, user(prompt)])
        turns[2].provenance.said_time.seconds += 8 * 3600
        assert starts(turns) == expected


def test_a_task_has_one_audience_and_one_scope():
    turns = as_assets(FINISHED)
    turns[1].access.visibility = VISIBILITY_TEAM
    turns[3].scope.repository = "github.com/acme/other"
    assert starts(turns) == [0, 1, 2, 3]


def test_a_task_is_bounded():
    assert starts(as_assets([assistant("Working.")] * (MOST_TURNS + 1))) == [0, MOST_TURNS]
    assert len(starts(as_assets([assistant("x" * (MOST_BYTES // 20))] * 30))) == 2


def test_boundaries_hold_as_a_conversation_grows_and_from_any_boundary():
    rng = random.Random(7)
    pool = [*FINISHED, *FINISHED_IN_CHINESE, user("no"), user("Next task: rotate keys"), assistant("Which?")]
    for _ in range(15):
        turns = as_assets(rng.choices(pool, k=30))
        whole = starts(turns)
        assert [turn for task in split_tasks(turns) for turn in task.turns] == turns
        for size in rng.sample(range(30), 5):
            assert starts(turns[:size]) == [start for start in whole if start < size]
        for place, start in enumerate(whole):
            assert starts(turns[start:]) == whole[place:]
