import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.services.ingest.echoes import Echoes

PACK = """<teamlore-memory>
# weak atom, from ana, 2026-03-01 UTC, ast-aaaaaaaaaaaaaaaa
> Staging runs PostgreSQL 16. Before a release, run the migrations on a copy of the production data first.
@user, 2026-02-01 UTC: We never squash release branches.
> 发布前先跑迁移脚本再回滚灰度配置。
> Use uv.
</teamlore-memory>"""


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Staging runs PostgreSQL 16.", ""),
        ("**staging runs `PostgreSQL` 16**. We never squash release branches!", ""),
        (
            "As I recall, staging runs PostgreSQL 16, so MERGE works.",
            "As I recall, [recalled], so MERGE works.",
        ),
        ("I will run the migrations on a copy of the production data today.", "I will [recalled] today."),
        ("好的，先跑迁移脚本再回滚灰度配置，然后通知大家。", "好的，[recalled]，然后通知大家。"),
    ],
)
def test_what_is_quoted_is_taken_out(said, kept):
    assert Echoes([PACK]).removed_from(said) == kept


@pytest.mark.parametrize(
    ("prompt", "said", "kept"),
    [
        ("Which PostgreSQL does staging run?", "It's PostgreSQL **16**.", ""),
        ("Which PostgreSQL does staging run?", "Version 16.", "Version [recalled]."),
        ("Which PostgreSQL does staging run?", "I started 16 busy workers.", "I started 16 busy workers."),
        ("Which PostgreSQL does staging run?", "It is on 17 now.", "It is on 17 now."),
        ("", "The staging database is on PostgreSQL 16.", "The [recalled] database is on [recalled]."),
        (
            "",
            "Release branches are never squashed, so I merged.",
            "[recalled] are [recalled], so I merged.",
        ),
        ("", "I squashed the release branch.", "I squashed the release branch."),
    ],
)
def test_a_retelling_loses_only_what_the_memory_told(prompt, said, kept):
    assert Echoes([PACK]).removed_from(said, prompt) == kept


def test_an_answer_to_a_recalled_question_stays():
    said = "The billing queue runs on otter-7."
    assert Echoes(["@user: Where does the billing queue run?"]).removed_from(said) == said


@pytest.mark.parametrize(
    "said",
    [
        "Staging no longer runs PostgreSQL 16.",
        "Staging runs PostgreSQL 17.",
        "Staging runs PostgreSQL 16.4 now.",
        "I will use uv.",
        "I made a copy of the file.",
        "That was a weak atom, from ana, 2026-03-01 UTC, ast-aaaaaaaaaaaaaaaa.",
        "👍",
    ],
)
def test_what_is_the_model_s_own_stays(said):
    assert Echoes([PACK]).removed_from(said) == said


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=3, max_size=30))
def test_no_word_of_a_repeated_sentence_is_left(words):
    sentence = " ".join(words)
    assert Echoes([f"> {sentence}."]).removed_from(f"Yes: {sentence}. Merged.") == "Yes: [recalled]. Merged."
