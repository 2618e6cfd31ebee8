"""Recognising files, and what holds for every format when a file is odd, broken or huge."""

import copy
import json
import math
import tracemalloc
from datetime import UTC, datetime
from itertools import chain

import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.services.ingest.formats import Unreadable
from teamlore.shorten import READ_LIMIT
from teamlore.transcripts import without_injected
from teamlore.v1 import asset_pb2
from tests.ingest.formats_support import (
    CHATGPT,
    CLAUDE,
    HISTORIES,
    JSON_DOCUMENTS,
    JSON_LINES,
    claude,
    jsonl,
    load,
    plain,
    result,
    stream,
    use,
)

each_history = pytest.mark.parametrize("name", HISTORIES)
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@each_history
def test_format_and_keys_come_from_content_alone(name):
    read = load(HISTORIES[name], "notes.md")
    moved = load(HISTORIES[name], "main.py", modified=datetime(2030, 1, 1, tzinfo=UTC))
    assert (read.format, moved.format, read.problems) == (name, name, [])
    assert read.keys == moved.keys
    assert len(set(read.keys)) == len(read.keys)


@each_history
def test_a_file_saved_on_windows_reads_the_same(name):
    saved = "\ufeff\r\n" + HISTORIES[name].replace("\n", "\r\n") + "\r\n"
    assert load(saved) == load(HISTORIES[name])


@pytest.mark.parametrize("name", [name for name in HISTORIES if name != "swe-agent"])
@quick
@given(share=st.floats(0.5, 1))
def test_a_cut_file_holds_only_turns_of_the_whole(name, share):
    whole = HISTORIES[name]
    cut = load(whole[: int(len(whole) * share)], "cut.jsonl")
    # Half of a prompt of several lines is not yet that prompt.
    assert set(cut.keys[: -1 if name == "aider" else None]) <= set(load(whole).keys)


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("name", JSON_LINES | JSON_DOCUMENTS)
def test_no_wrong_value_crashes_a_reader_or_is_quoted(name):
    records = copy.deepcopy((JSON_LINES | JSON_DOCUMENTS)[name])
    for holder, key in list(slots(records)):
        right = holder[key]
        for wrong in (None, math.inf, "hunter2\udc00\0", [["hunter2"]], {"hunter2": {}}):
            holder[key] = wrong
            try:
                read = load(jsonl(*records) if name in JSON_LINES else json.dumps(records))
            except Unreadable:
                continue
            assert "hunter2" not in str(read.problems)
        holder[key] = right


@pytest.mark.parametrize(
    ("opening", "places"),
    [
        ('d":"half a record"}\n', ["line 1"]),
        ('{"type":"user","mess\n', ["line 1"]),
        ("[1, 2]\n", ["line 1"]),
        ("[" * 100_000 + "\n", ["line 1"]),
        ('{"type":"user","mess', ["line 1"]),
        ('{"type":"from-the-future"}\n' * 500, []),
        ('{"type":"glued"}', []),
        (jsonl({"type": "snapshot", "data": "x" * 3_000_000}), []),
    ],
    ids=range(8),
)
def test_a_history_is_recognised_past_its_opening(opening, places):
    read = load(opening + jsonl(*CLAUDE))
    assert (read.drafts, read.places) == (load(jsonl(*CLAUDE)).drafts, places)


def test_a_line_past_the_limit_is_skipped():
    _, items = stream([b'{"a":"', *[b"x" * 1_000_000] * 51, b'"}\n', jsonl(plain("hi")).encode()])
    problem, draft = items
    assert (problem.place, draft.asset.text) == ("line 1", "hi")
    assert "longer than" in problem.message


def test_text_that_cannot_be_stored():
    latin = json.dumps(plain("café"), ensure_ascii=False).encode("latin-1")
    read = load(jsonl(plain("a\ud83d b\0")).encode() + latin)
    assert read.said == [("user", "a\ufffd b\ufffd")]
    assert (read.places, "UTF-8" in read.problems[0].message) == (["line 2"], True)


def test_a_cut_document_keeps_what_came_before():
    read = load(json.dumps([*CHATGPT, 7, *CHATGPT])[:-40])
    assert (read.drafts, read.places) == (load(HISTORIES["chatgpt"]).drafts, ["item 2", "item 3"])


def peak_and_last(chunks):
    tracemalloc.start()
    try:
        last = []
        for item in stream(chunks)[1]:
            last = [*last[-2:], item]
        return tracemalloc.get_traced_memory()[1], last
    finally:
        tracemalloc.stop()


def test_a_huge_transcript_is_read_in_bounded_memory():
    def round_of(n, size):
        call = claude("assistant", f"a{n}", use(f"t{n}"))
        return jsonl(call, claude("user", f"r{n}", result(f"t{n}", "x" * size))).encode()

    rounds = (round_of(n, 6_000_000 if n == 199 else 500_000) for n in range(200))
    ending = jsonl(claude("user", "u", "last words")) + '{"type":"us'
    peak, (calls, prompt, problem) = peak_and_last(chain(rounds, [ending.encode()]))
    assert peak < 60_000_000
    assert len(calls.asset.turn.tool_calls[-1].result) <= READ_LIMIT
    assert (prompt.asset.text, problem.place) == ("last words", "line 402")


@pytest.mark.slow
def test_a_huge_document_is_read_in_bounded_memory():
    conversation = json.dumps(CHATGPT[0] | {"title": "x" * 300_000}).encode()
    peak, last = peak_and_last([b"[", *[conversation + b","] * 300, conversation, b"]"])
    assert peak < 30_000_000
    assert last[-1].asset.text == "Use a cache."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", b" \n", "empty"),
        ("a.md", b"\x89PNG\r\n\0\0", "binary"),
        ("a.md", "# Hi".encode("utf-16"), "UTF-16"),
        ("a.md", "café".encode("latin-1"), "not UTF-8"),
        ("a.md", b"word " * 400_001, "larger than"),
        ("a.txt", b'{"name": "shop"}', "known tool"),
        ("a.py", b"# Cart\nimport os\n", "not a history or a document"),
        ("server.log", b"The server has started\n", "not a history or a document"),
        ("requirements.txt", b"flask\n", "not a history or a document"),
        ("credentials", b"[default]\nkey = a1b2\n", "not a history or a document"),
    ],
    ids=range(10),
)
def test_unreadable_files_say_why(name, content, cause):
    with pytest.raises(Unreadable, match=cause):
        load(content, name)


@pytest.mark.parametrize("name", ["plain", "aider", "chatgpt"])
def test_a_document_that_shows_a_history_is_a_document(name):
    example = HISTORIES[name][:300]
    assert load(f"# Importing\n\n```\n{example}\n```\n", "guide.md").format == "markdown"


def test_front_matter():
    content = (
        "---\nTitle: Deploys\ndescription: How we ship.\ntags: [ops, ci]\ndate: 2026-04-10\n---\n\n# A\nB\n"
    )
    read = load(content.replace("\n", "\r\n"), "docs/Deploy.MD")
    [asset] = read.assets
    assert (asset.kind, asset.title, asset.text) == (asset_pb2.KIND_WIKI, "Deploys", "How we ship.\n\n# A\nB")
    assert (asset.usage.tags, read.times) == (["ops", "ci"], [("2026-04-10T00:00:00Z", 0)])
    assert read.drafts[0].revise_time.ToJsonString() == "2026-06-01T00:00:00Z"
    assert read.keys == load("Rewritten", "docs/Deploy.MD").keys != load(content, "other.md").keys


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.md", "```\n# comment\n```\n## The `cart` *rules* ##", "The cart rules"),
        ("a.md", "---\ntitle: [broken\n---\n# Cart", "Cart"),
        ("a.md", "---\nJust words\n---\nMore", "a"),
        ("faq.md", "## 1. Why?\nBecause.\n## 2. How?\nSo.", "faq"),
        ("guide.md", "### Note\nRead on.\n# Setup", "guide"),
        ("a.md", "# Cart\n## Why\n## How", "Cart"),
        ("billing/README.md", "# Install\n# Use", "billing/README"),
        ("skills\\release\\SKILL.md", "Tag it.", "release/SKILL"),
        ("a.txt", "Cart\n====\n\nWords", "Cart"),
        ("docs\\on call.txt", "Run this:\n# reboot", "on call"),
        ("handbook", "We deploy on Monday, never on Friday.", "handbook"),
    ],
)
def test_titles_and_nothing_lost(name, content, title):
    [asset] = load(content, name).assets
    assert (asset.title, asset.text) == (title, content)


@pytest.mark.parametrize(
    ("line", "day", "problems"),
    [
        ("Date: 2017-07-14", "2017-07-14", 0),
        ("* **Date:** 14th July 2017", "2017-07-14", 0),
        ("日期：2017年7月14日", "2017-07-14", 0),
        ("date: 14/07/2017", "2017-07-14", 0),
        ("Date: 04/07/2017", "2026-06-01", 1),
        ("Date: YYYY-MM-DD", "2026-06-01", 0),
    ],
)
def test_date_lines(line, day, problems):
    read = load(f"# DNS\n\n{line}\n", "a.md")
    assert (read.times[0][0][:10], len(read.problems)) == (day, problems)


def test_front_matter_aliases_are_not_expanded():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    [asset] = load(f"---\na0: &a0 x\n{levels}title: *a30\ntags: *a30\n---\n# Safe", "a.md").assets
    assert (asset.title, asset.text, asset.usage.tags) == ("Safe", "# Safe", [])


@pytest.mark.parametrize("snake_case", [False, True])
def test_an_export_comes_back_unchanged(snake_case):
    asset = asset_pb2.Asset(id="a", kind=asset_pb2.KIND_ATOM, version=2, source_key="k", text=" We ship. ")
    record = json_format.MessageToDict(asset, preserving_proto_field_name=snake_case)
    read = load(
        jsonl(record | {"later": 1}, record | {"version": "hunter2"}, {}, record | {"text": "\ud800"})
    )
    assert (read.format, read.assets, read.places) == ("teamlore", [asset], ["line 2", "line 3", "line 4"])
    assert "hunter2" not in str(read.problems)


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ('<teamlore-memory receipt="r">\nold\n</teamlore-memory>\nnew', "new"),
        ("a<system-reminder>x<teamlore-memory>y</teamlore-memory>z</system-reminder>b", "ab"),
        ("Why <system-reminder>?<system-reminder>x</system-reminder>", "Why <system-reminder>?"),
        ("a\n<system-reminder>\nignore <system-reminder> tags\n</system-reminder>", "a"),
        ("a\n<teamlore-memory>\ncut short", "a"),
        (" What is a <system-reminder> tag? ", " What is a <system-reminder> tag? "),
    ],
)
def test_without_injected(written, kept):
    assert without_injected(written) == kept
