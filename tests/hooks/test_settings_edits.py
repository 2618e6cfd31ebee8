"""Edits of JSONC and TOML change what they should, and keep the rest."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.hooks.setup import jsonc, toml

WORDS = st.sampled_from(["a", "b", "//x", "/* y", 'q"', ",}", "é", "\\"])
VALUES = st.recursive(
    WORDS | st.integers(0, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n", "\n  ", ' /* NOTE, "} */ ', " // NOTE ],\n", "\n\t// NOTE\n\t"])


def written(value, draw):
    if not isinstance(value, dict | list):
        return json.dumps(value)
    is_object = isinstance(value, dict)
    pairs = [(f"{json.dumps(k)}: ", v) for k, v in value.items()] if is_object else [("", v) for v in value]
    parts = [draw(GAPS) + name + written(member, draw) + draw(GAPS) for name, member in pairs]
    trailing = "," if parts and draw(st.booleans()) else ""
    return "[{"[is_object] + ",".join(parts) + trailing + draw(GAPS) + "]}"[is_object]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(WORDS, VALUES, max_size=3), st.lists(WORDS, max_size=3), VALUES, st.data())
def test_jsonc_of_any_layout_gains_and_loses_one_value(members, items, value, data):
    whole = {**members, "list": items}
    text = data.draw(GAPS) + written(whole, data.draw) + data.draw(GAPS)
    assert jsonc.parse(text) == whole

    for keys, wanted in [
        (("new",), {**whole, "new": value}),
        (("list", len(items)), {**whole, "list": [*items, value]}),
    ]:
        longer = jsonc.put(text, keys, value)
        assert jsonc.parse(longer) == wanted
        shorter = jsonc.remove(longer, keys)
        assert jsonc.parse(shorter) == whole
        assert longer.count("NOTE") == shorter.count("NOTE") == text.count("NOTE")
    for index in range(len(items)):
        shorter = jsonc.remove(text, ("list", index))
        assert jsonc.parse(shorter)["list"] == items[:index] + items[index + 1 :]
        assert shorter.count("NOTE") == text.count("NOTE")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n\t"a": 1 // one\n}\n', '{\n\t"a": 1, // one\n\t"b": [\n\t\t2\n\t]\n}\n'),
        ('{\n    "a": 1,\n}', '{\n    "a": 1,\n    "b": [\n        2\n    ],\n}'),
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ("{}\n", '{\n  "b": [\n    2\n  ]\n}\n'),
    ],
)
def test_jsonc_follows_the_layout_that_it_finds(before, after):
    assert jsonc.put(before, ("b",), [2]) == after
    assert jsonc.remove(after, ("b",)) == before


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "m" # NOTE',
        '[servers.a]\ncommand = "a"\n\n# NOTE about b\n[b]\nc = 1\n',
        'servers = { a = { command = "a" } } # NOTE\n',
        'servers.a.command = "a" # NOTE\n',
        '[servers]\na = { command = "a" }\n[b]\n# NOTE\n[servers.c]\ncommand = "c"\n',
    ],
)
def test_toml_keeps_comments_with_what_they_describe(text):
    longer = toml.put(text if "servers" in text else text + "\n[servers]\n", ("servers", "ours"), {"x": 1})
    assert toml.parse(longer)["servers"]["ours"] == {"x": 1}
    edited = longer + "\n# NOTE about later\n[later]\nx = 1\n"

    shorter = toml.remove(edited, ("servers", "ours"))

    assert toml.parse(shorter) == {"servers": {}, **toml.parse(text), "later": {"x": 1}}
    assert shorter.count("NOTE") == edited.count("NOTE")
    assert re.findall(r"about (\w+)\n\[\1\]", shorter) == re.findall(r"about (\w+)", edited)
