"""Bringing history, and all the rest, from TencentDB."""

import json

from tests.harness.account import error_line, run_command
from tests.harness.people import Company
from tests.harness.tencentdb import OLD_IDS, open_door, skill_text

ROUND = [
    {"role": "user", "content": "We never squash.", "timestamp": 1775784600000},
    {"role": "assistant", "content": "Understood.", "timestamp": "2026-04-10T01:30:04Z"},
]


def test_a_seed_fills_the_live_store_once(firm, tmp_path):
    door, data = open_door(firm, "ana"), {"sessions": [{"sessionKey": "s", "conversations": [ROUND]}]}
    counts = door.send("/seed", data=data).json()
    assert [counts[name] for name in ("rounds_processed", "messages_processed", "l0_recorded")] == [1, 2, 2]
    assert door.send("/seed", data=[{"conversations": [ROUND]}], session_key="s").json()["l0_recorded"] == 0
    (tmp_path / "seed.json").write_text(json.dumps(data, indent=2))
    assert firm.client("ana").import_file(tmp_path / "seed.json").known == 2
    assert door.using(**OLD_IDS).said(time_end="2026-04-10T01:30:00Z") == ["We never squash."]

    odd = [{"sessionKey": "t", "conversations": [[ROUND[0] | {"timestamp": "04/10/2026"}]]}]
    assert door.code("/seed", data=odd, strict_round_role=True) == door.code("/seed", data=[]) == 400
    counts = door.send("/seed", data=odd).json()
    assert (counts["messages_processed"], counts["skipped"], len(counts["problems"])) == (0, 1, 1)


def test_the_panels_import_keeps_times(ana):
    imported = ana(
        "/api/v1/chat-memory/import", messages=[{"role": "user", "content": "Hi", "ts": 1775784600000}]
    )
    (message,) = ana("conversation/query", session_id=imported["session_id"])["messages"]
    assert (imported["accepted_count"], message["timestamp"]) == (1, "2026-04-10T01:30:00.000Z")


def test_everything_moves_by_an_export(firm, ana, embedded, tmp_path):
    """Teamlore's own routes stand for the TencentDB that is read."""
    ana.say("s", *(f"Message {n}" for n in range(100)))
    ana.using(task_id="task-1").say("s", "Last")
    ana("atomic/update", id=firm.client("ana").remember("?").id, content="We never squash.", background="Git")
    ana("scenario/write", path="ops/a.md", content="Tag first.", summary="Releases")
    ana("core/write", content="Terse")
    files = [{"path": "a.bin", "content": "/wA=", "encoding": "base64", "is_executable": True}]
    ana("skill/create", name="release", content=skill_text("release"), resources=files, metadata={"a": 1})
    options = [f"--{name.replace('_', '-')}={value}" for name, value in OLD_IDS.items()]
    done = run_command("export-tencentdb", embedded.url(), *options, TENCENTDB_KEY=ana.key)
    assert done.stderr == "Exported 101 turns, 1 atom, 1 scenario, 1 persona, 1 skill.\n"
    (tmp_path / "moved.jsonl").write_text(done.stdout)

    def contents(door):
        skill = door("skill/get-by-name", skill_name="release")
        messages = door("conversation/query", limit=100)["messages"]
        return (
            [(each["content"], each["timestamp"], each["task_id"]) for each in messages],
            [
                (each["content"], each["background"], each["updated_at"])
                for each in door("atomic/query")["items"]
            ],
            [(each["path"], each["summary"], each["updated_at"]) for each in door("scenario/ls")["entries"]],
            door("core/read")["content"],
            [skill[name] for name in ("content", "manifest", "metadata", "updated_at_ms")],
            door("skill/files/read", skill_id=skill["skill_id"], path="a.bin"),
        )

    with Company(embedded) as new:
        assert new.admin.import_file(tmp_path / "moved.jsonl").added == 105
        assert new.admin.import_file(tmp_path / "moved.jsonl").known == 105
        moved = open_door(new, "admin", **OLD_IDS)
        assert contents(moved) == contents(ana)
        assert moved.said(user_id="another") == []
    assert "401" in error_line(run_command("export-tencentdb", embedded.url(), *options, TENCENTDB_KEY="old"))
