"""The pairs are model-labelled. The judge has been corrected against every set, so measure on new ones."""

from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.claims.judge import first_disagreement
from teamlore.claims.reading import claims
from teamlore.messages import word_for
from teamlore.v1.conflict_pb2 import Difference


def judge(one, other):
    ours, theirs = claims(one), claims(other)
    return first_disagreement(product(ours, theirs), ours, theirs)


def pairs(half):
    path = Path(__file__).parent / "conflict_pairs" / f"{half}.txt"
    return [line.split("|") for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    ("half", "false_flags"), [("tuning", 0), ("held_out", 0), ("harder", 1), ("everyday", 0)]
)
def test_flags_nearly_all_disagreements_and_hardly_anything_else(half, false_flags):
    found = [(label, one, judge(one, other)) for label, one, other in pairs(half)]
    wrong = [one for label, one, each in found if each and word_for(Difference, each.difference) != label]
    assert len(wrong) <= false_flags, wrong
    expected = [bool(each) for label, _, each in found if label != "none"]
    assert sum(expected) >= 0.85 * len(expected)
    assert [bool(judge(other, one)) for _, one, other in pairs(half)] == [bool(each[2]) for each in found]


def test_points_at_the_statement_and_the_part():
    page = "# 运维 🚀\r\n\r\nAsk first.\r\n\r\n- The webhook timeout is 30 s, because of the proxy.\r\n"
    start, end, part_start, part_end = judge(page, "Webhook timeout is two minutes").places[0]
    assert (page[start:end], page[part_start:part_end]) == ("The webhook timeout is 30 s", "30 s")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("# Staging\n\nThe request timeout is 30 s.", "The production request timeout is 60 s."),
        ("# Mail outage\n\nSeverity level: 1", "# Slow search\n\nSeverity level: 3"),
        ("# Ledger\n\nThe pool size is 5.", "# Mailer\n\nThe pool size is 9."),
        ("Like this:\n```\nrequest timeout is 5 s\n```", "The request timeout is 60 s."),
        ("# Web\nThe job timeout is 5 s.\n# Batch\nThe job timeout is 60 s.", "The job timeout is 60 s."),
    ],
)
def test_a_statement_is_read_in_its_text(one, other):
    assert judge(one, other) is None


WORDS = sorted({word for _, *texts in pairs("tuning") for text in texts for word in text.split()})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25).map(" ".join))
def test_no_text_disagrees_with_itself(text):
    assert judge(text, text) is None
