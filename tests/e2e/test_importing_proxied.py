"""Importing a client's history of a conversation that went through the proxy."""

import json
from datetime import UTC, datetime

from teamlore.v1.asset_pb2 import KIND_TURN, TURN_ROLE_ASSISTANT, TURN_ROLE_USER
from teamlore.v1.ingest_pb2 import CapturedTurn


def history(folder, *exchanges):
    """Each exchange is a prompt, a reply and, unless it is now, a time."""
    records = [
        {
            "type": role,
            "uuid": f"{role}-{number}",
            "sessionId": "s",
            "timestamp": time[0] if time else datetime.now(UTC).isoformat(),
            "message": {"role": role, "content": text},
        }
        for number, (prompt, reply, *time) in enumerate(exchanges)
        for role, text in (("user", prompt), ("assistant", reply))
    ]
    path = folder / "s.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_only_exchanges_that_were_not_captured_are_added(local_account, tmp_path):
    prompt = CapturedTurn(id="1", role=TURN_ROLE_USER, text="go on")
    reply = CapturedTurn(id="2", role=TURN_ROLE_ASSISTANT, text="As you said: [recalled]")
    local_account.client.capture("s", [prompt, reply])
    file = history(
        tmp_path,
        ("go on", "Before the proxy.", "2026-01-05T10:00:00Z"),
        ("go on", "As you said: we deploy on Thursdays."),
        ("go on", "After the proxy."),
    )

    summaries = [local_account.client.import_file(file) for _ in range(2)]

    assert [(each.added, each.known) for each in summaries] == [(4, 2), (0, 6)]
    replies = ["After the proxy.", "As you said: [recalled]", "Before the proxy."]
    assert sorted(local_account.texts(kind=KIND_TURN)) == [*replies, *["go on"] * 3]


def test_commands_and_what_was_said_while_capture_was_off_are_left_out(local_account, tmp_path):
    exchanges = [("mem:why", "A memory."), ("MEM:OFF", "Off."), ("private", "Hush."), ("mem:on", "On.")]

    local_account.client.import_file(history(tmp_path, *exchanges, ("public", "Noted.")))

    assert sorted(local_account.texts(kind=KIND_TURN)) == ["Noted.", "public"]
