"""TencentDB's seed file and its bare list of messages."""

import json

import pytest

from tests.ingest.formats_support import load

ROUND = [
    {"role": "user", "content": 'Is {"session": 1} valid?', "timestamp": 1775784600000},
    {"role": "assistant", "content": "Yes.", "timestamp": "2026-04-10T09:30:04+08:00"},
]
SESSIONS = [{"sessionKey": key, "sessionId": "1", "conversations": [ROUND, ROUND]} for key in ("a", "b")]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(SESSIONS),
        json.dumps({"data": SESSIONS}),
        json.dumps({"data": {"sessions": SESSIONS}, "strict_round_role": True}),
        json.dumps({"version": 1, "sessions": SESSIONS}, indent=2, sort_keys=True),
        '\ufeff{"sessions": [\r\n' + ",\r\n".join(map(json.dumps, SESSIONS)) + "\r\n]}",
    ],
)
def test_each_shape_of_a_seed_gives_the_same_turns(content):
    loaded = load(content, "anything.txt")
    assert (loaded.format, loaded.problems) == ("tencentdb", [])
    assert [each.turn.session for each in loaded.assets] == [*"aaaabbbb"]
    assert loaded.said[:2] == [(each["role"], each["content"]) for each in ROUND]
    assert loaded.times[:2] == [("2026-04-10T01:30:00Z", 0), ("2026-04-10T01:30:04Z", 480)]
    assert loaded.keys == load(json.dumps(SESSIONS)).keys and len(set(loaded.keys)) == 8


def test_a_bad_message_is_reported_and_the_rest_is_kept():
    loaded = load(json.dumps([{"sessionKey": "a", "conversations": [[7, *ROUND]]}, {"conversations": []}]))
    assert (len(loaded.assets), loaded.places) == (2, ["item 1, round 1, message 1", "item 2"])


def test_sessions_that_stand_elsewhere_are_reported():
    for misplaced in (SESSIONS[0], {"backup": SESSIONS}):
        loaded = load(json.dumps(misplaced))
        assert (loaded.assets, len(loaded.problems)) == ([], 1)


def test_the_body_of_the_panels_request_names_its_session():
    loaded = load(json.dumps({"messages": [*ROUND, 7], "team_id": "t", "agent_id": "a", "session_id": "s"}))
    assert ([each.turn.session for each in loaded.assets], loaded.places) == (["s", "s"], ["message 3"])


def test_bare_lists_are_known_again_and_do_not_swallow_each_other():
    def listing(*texts):
        return json.dumps([{"role": "user", "content": text} for text in texts])

    one, other = load(listing("Hi", "Red?", "ok")), load(listing("Hi", "Blue?", "ok"))
    assert load(listing("Hi", "Red?", "ok", "ok"), "renamed").keys[:3] == one.keys
    assert set(one.keys) & set(other.keys) == {one.keys[0]}
    dated = load(json.dumps([{"role": "user", "content": "Hi", "ts": 1775784600000, "session_id": "s"}]))
    assert (dated.times, dated.assets[0].turn.session) == ([("2026-04-10T01:30:00Z", 0)], "s")
