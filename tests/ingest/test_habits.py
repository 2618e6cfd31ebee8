"""Which words tell of a standing habit, and of whose."""

import pytest

from teamlore.services.ingest.distilling.summaries.habits import Holder, holder_of
from teamlore.v1.asset_pb2 import Asset

OWN = """
    I prefer short answers without emoji.
    I don’t like long commit messages.
    I usually review the diff before committing.
    I'd rather use snake_case for table names.
    我习惯先写测试再写代码。
    我不喜欢太长的注释。
"""
TEAMS = """
    We never squash release branches.
    We always pair on security work.
    Our convention is one commit for each pull request.
    We don't deploy on Fridays.
    我们团队一律用 pnpm。
    我们从不在周五发布。
"""
ANYONES = """
    Always run `make lint` before you commit.
    Use pnpm, never npm.
    From now on, answer in English.
    Please never add emoji to commit messages.
    Prefer small pull requests.
    以后提交信息都用英文写。
    回答一律用中文。
"""
NOBODYS = """
    Sessions never expire.
    The test suite always takes ten minutes.
    Never edit cart.py by hand.
    Never call Cart.total twice in a test.
    Always use the old parser for PAY-4417.
    I prefer the second approach for this bug.
    I never said that it was fixed.
    I like it.
    I prefer the first one.
    Never mind the failing test.
    Do we always squash?
    Staging runs PostgreSQL 16.
    这次我倾向先回滚。
    我们是不是一律用 pnpm？
    订单超过三十分钟会自动取消。
"""


@pytest.mark.parametrize(
    ("texts", "holder"),
    [(OWN, Holder.SPEAKER), (TEAMS, Holder.TEAM), (ANYONES, Holder.UNSAID), (NOBODYS, None)],
)
def test_a_habit_is_told_from_a_fact_and_from_one_case(texts, holder):
    assert [text for text in texts.strip().split("\n    ") if holder_of(Asset(text=text)) != holder] == []
