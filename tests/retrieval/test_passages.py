import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.services.retrieval.passages import Form, heading_path, split
from teamlore.terms import terms
from teamlore.v1.asset_pb2 import KIND_ATOM, KIND_TURN, KIND_WIKI, Asset, ToolCall, Turn

PAGE = """\
---
owner: platform
---
# Runbook

Read this first.

## Rollback ##

```sh
# not a heading
make rollback
```

Database
--------

### Backups

Kept for a month.

## Contacts
"""


def sections(text):
    passages = split(Asset(kind=KIND_WIKI, text=text))
    return [(heading_path(text, one.headings), text[one.start : one.end].splitlines()) for one in passages]


@pytest.mark.parametrize("text", [PAGE, PAGE.replace("\n", "\r\n"), "\ufeff" + PAGE])
def test_a_page_splits_at_its_headings(text):
    assert sections(text) == [
        ([], ["---", "owner: platform", "---"]),
        (["Runbook"], ["Read this first."]),
        (["Runbook", "Rollback"], ["```sh", "# not a heading", "make rollback", "```"]),
        (["Runbook", "Database", "Backups"], ["Kept for a month."]),
        (["Runbook", "Contacts"], ["## Contacts"]),
    ]


def test_a_section_carries_the_title_and_its_headings():
    backups = split(Asset(kind=KIND_WIKI, title="Operations", text=PAGE))[3]
    assert backups.embed_text == "Operations > Runbook > Database > Backups: Kept for a month."
    assert set(terms("operations database backups month")) <= set(backups.terms.split())


@pytest.mark.parametrize("sentence", ["The queue drains slowly. ", "队列消费得很慢。"])
def test_long_text_is_cut_between_sentences(sentence):
    text = sentence * 300
    passages = split(Asset(kind=KIND_TURN, text=text))
    assert len(passages) > 5
    assert all(text[one.start : one.end].endswith(sentence.strip()) for one in passages)


def test_a_bug_report_stays_whole_and_its_prose_is_embedded_before_its_log():
    log = "".join(f"  at shop.Cart.total(Cart.java:{line})\n" for line in range(80))
    [passage] = split(Asset(kind=KIND_ATOM, text=f"Checkout crashes\n{log}It began with the coupon change."))
    assert passage.embed_text.startswith("Checkout crashes\nIt began with the coupon change.")


def test_tool_calls_are_indexed_but_not_embedded():
    call = ToolCall(name="Bash", arguments=r'{"command": "cd web\nmake lint"}', result="E501")
    [passage] = split(Asset(kind=KIND_TURN, turn=Turn(tool_calls=[call])))
    assert (passage.form, passage.embed_text) == (Form.TOOL_CALL, "")
    assert set(terms("make lint E501")) <= set(passage.terms.split())


def test_a_page_of_countless_headings_gets_few_rows_and_loses_none():
    passages = split(Asset(kind=KIND_WIKI, text="".join(f"# h{number}\n" for number in range(5000))))
    assert len(passages) < 100
    assert {f"h{number}" for number in range(5000)} <= {
        term for one in passages for term in one.terms.split()
    }


LINES = [
    "# alpha",
    "## beta",
    "### gamma",
    "",
    "delta",
    "===",
    "---",
    "```",
    "> # eta",
    "字" * 400,
    "iota " * 300,
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=12), st.sampled_from([KIND_ATOM, KIND_TURN, KIND_WIKI]))
def test_passages_keep_order_and_every_word(lines, kind):
    text = "\n".join(lines)
    passages = split(Asset(kind=kind, text=text))
    edges = [edge for one in passages for edge in (one.start, one.end)]
    assert edges == sorted(edges)
    indexed = {term for one in passages for term in one.terms.split()}
    assert {term for term in terms(text) if term.isalpha()} <= indexed
