"""Which atoms stand together, and what they are called, by their words alone."""

import random
from collections import defaultdict

import pytest

from teamlore.services.ingest.distilling.summaries import grouping
from teamlore.services.ingest.distilling.summaries.subjects import length_of, subjects_of, title_of
from teamlore.v1.asset_pb2 import Asset


def place_each(texts):
    """The scenarios after each text."""
    groups, holders = grouping.Groups({}, []), defaultdict(list)
    for number, text in enumerate(texts):
        atom = Asset(text=text)
        words = frozenset(int.from_bytes(each.encode()) for each in subjects_of(atom))
        traits = grouping.Traits(number, words, frozenset(), frozenset(), length_of(atom))
        groups.place(traits, grouping.neighbours(traits, holders), number)
        for cue in traits.cues:
            holders[cue].append(number)
        yield {group: {each.number for each in groups.members[group]} for group in groups.settled}


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_bounded_and_one_atom_changes_at_most_one(seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices("bdfgkmnprt", k=6)) for _ in range(80)]
    texts = [" ".join([chance.choice(words[:5]), *chance.sample(words, 3)]) for _ in range(150)]
    before = {}
    for after in place_each(texts):
        assert all(members <= after[group] for group, members in before.items())
        assert sum(members != before.get(group) for group, members in after.items()) <= 1
        assert all(grouping.FEWEST <= len(members) <= grouping.MOST for members in after.values())
        before = after
    assert len(before) > 5


@pytest.mark.parametrize(
    ("title", "texts"),
    [
        (
            "Refresh tokens",
            ["Refresh tokens last a month.", "Rotate refresh tokens.", "Tokens live in cookies."],
        ),
        ("数据库迁移", ["数据库迁移要能回滚。", "大表的数据库迁移放在凌晨。", "数据库迁移由运维审核。"]),
        (
            "retry_queue",
            ["retry_queue drops duplicates.", "Drain retry_queue nightly.", "retry_queue is FIFO."],
        ),
    ],
)
def test_with_no_model_shared_words_make_a_group_and_its_title(title, texts):
    strangers = ["Invoices are always PDF files.", "Standup is always at ten.", "我们必须压缩图片。"]
    *_, last = place_each([*texts, *strangers])
    assert list(last.values()) == [{0, 1, 2}]
    assert title_of([Asset(text=text) for text in texts]) == title


@pytest.mark.parametrize("text", ["!!!", "a." * 5000, "的" * 5000, "- x\n\n- y", "42"])
def test_any_text_has_a_title_of_one_line(text):
    title = title_of([Asset(text=text)] * 3)
    assert title and "\n" not in title and len(title) <= 100
