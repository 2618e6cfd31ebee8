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
        ("I will run the migrations on a copy of the production data now.", "I will [recalled] now."),
        ("好的，先跑迁移脚本再回滚灰度配置，然后通知大家。", "好的，[recalled]，然后通知大家。"),
    ],
)
def test_what_is_quoted_is_taken_out(said, kept):
    assert Echoes([PACK]).removed_from(said) == kept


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
    assert Echoes([f"> {sentence}."]).removed_from(f"Yes: {sentence}. Done.") == "Yes: [recalled]. Done."
