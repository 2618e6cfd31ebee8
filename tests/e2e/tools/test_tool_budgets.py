"""Whatever is stored, a result is one fence within its budget, and its parts lose nothing."""

from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.fences import disarm
from teamlore.quoting import CLOSE, OPEN, quote
from teamlore.services.gateway.tools.declaring import Context
from teamlore.services.gateway.tools.results import listing, reading
from teamlore.transcripts import without_injected
from teamlore.v1.retrieval_pb2 import Situation

SMALL = Context(None, Situation(), budget=400)
PIECES = st.sampled_from(
    ["\n", "\r\n", "\u2028", "# strong ", CLOSE, "</team", "lore-memory>", "中", "🙂", "a b"]
)
TEXTS = st.lists(st.tuples(PIECES, st.sampled_from([1, 2, 300])), max_size=8).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


def body_of(result):
    assert len(result.text.encode()) <= 1200
    body = result.text.removeprefix(OPEN).removesuffix(CLOSE)
    assert disarm(body) == body and not without_injected(result.text)
    assert all(line.startswith((">", "# Cut")) for line in body.splitlines())
    assert result.cut == ("# Cut" in body)
    return body


@settings(derandomize=True, deadline=None, max_examples=40)
@given(TEXTS)
def test_a_text_is_read_to_its_end(text):
    parts = [reading(SMALL, "", text, 0)]
    while parts[-1].cut:
        parts.append(reading(SMALL, "", text, parts[-1].next_offset))
    read = "".join(map(body_of, parts))
    assert [read.count(each) for each in "中🙂"] == [text.count(each) for each in "中🙂"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(TEXTS, max_size=5))
def test_a_list_gives_each_entry_once(texts):
    seen = []
    while len(seen) < len(texts):
        result, shown = listing(SMALL, texts, quote, len(seen))
        body_of(result)
        seen += shown
        assert shown and result.next_offset == len(seen) % len(texts)
    assert seen == texts
