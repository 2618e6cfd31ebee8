import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.terms import has_subject, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Deploying", "deploys"),
        ("we chose", "WE choose"),
        ("café", "cafe"),
        (unicodedata.normalize("NFD", "résumé 한국어 がぎ"), "résumé 한국어 がぎ"),
        ("ＰＡＹ－４４１７", "pay-4417"),
        ("ｶﾀｶﾅ", "カタカナ"),
        ("Straße", "STRASSE"),
        ("won’t", "won't"),
        ("Ana's", "ana"),
        ("retry_count", "retryCount"),
        ("\ufeffone\r\ntwo", "one two"),
    ],
)
def test_spellings_of_the_same_words_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("回滚", "发布前先跑migrate_db再回滚灰度配置"),
        ("migrate_db", "发布前先跑migrate_db再回滚灰度配置"),
        ("デプロイ", "金曜日はデプロイしない"),
        ("배포", "금요일에는 배포하지 않는다"),
        ("ข้อมูล", "สำรองข้อมูลทุกคืน"),
        ("http server", "HTTPServer"),
        ("cart.py", "see src/cart.py."),
        ("total", "Cart::total()"),
        ("postgres 16", "postgres16"),
    ],
)
def test_a_text_holds_every_term_of_its_parts(query, text):
    assert set() < set(terms(query)) <= set(terms(text))


def test_names_that_differ_only_in_marks_stay_apart():
    names = ["C", "C++", "C#", "4.2.1", "4.1.2", "किताब", "कातिब", "??", "=>"]
    assert len({frozenset(terms(name)) for name in names}) == len(names)


@pytest.mark.parametrize("text", ["ok", "thanks!", "Looks good, go ahead", "继续", "好的，谢谢", "?!", ""])
def test_filler_has_no_subject(text):
    assert not has_subject(terms(text))


@pytest.mark.parametrize("text", ["how do I run the tests?", "who is on call", "回滚", "Go modules"])
def test_plain_questions_have_a_subject(text):
    assert has_subject(terms(text))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text())
def test_terms_survive_being_joined_by_spaces(text):
    found = terms(text)
    assert " ".join(found).split() == found
