"""Pitfall E5: dates do not shift with the server's time zone."""

import json

from tests.harness.account import Account
from tests.harness.deployments import Embedded
from tests.harness.distilling import atoms

SAID = {"en": "we rotated the certificate yesterday", "zh": "我们昨天轮换了数据库密钥"}


def test_yesterday_is_the_speakers_on_a_server_in_los_angeles(tmp_path):
    history = tmp_path / "history.jsonl"
    records = (
        {"session": name, "role": "user", "content": text, "time": "2026-04-10T01:30:00+08:00"}
        for name, text in SAID.items()
    )
    history.write_text("\n".join(map(json.dumps, records)))
    with Embedded(tmp_path, TZ="America/Los_Angeles") as server, Account(server) as account:
        account.output("import", history, TZ="America/Los_Angeles")
        found = atoms(account.client)
        pack = account.client.pack("when did we rotate the certificate?").text

    assert sorted(each.statement.quotes[0].text for each in found) == sorted(SAID.values())
    for atom in found:
        assert atom.statement.event_date == "2026-04-09" and "(2026-04-09, UTC+08:00)" in atom.text
        assert atom.provenance.said_time.ToJsonString() == "2026-04-09T17:30:00Z"
        assert atom.provenance.utc_offset_minutes == 8 * 60
    assert "yesterday (2026-04-09, UTC+08:00)" in pack
