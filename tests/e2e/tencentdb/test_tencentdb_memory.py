"""Conversations, atoms, scenarios and the core over TencentDB's routes."""

import json

from teamlore.v1.asset_pb2 import Access
from teamlore.v1.erasure_pb2 import PurgeSessionRequest
from tests.harness.people import get, listed, share
from tests.harness.tencentdb import OLD_IDS, open_door, skill_text
from tests.harness.traces import traces
from tests.harness.wire import bearer

TEAM = Access(visibility="VISIBILITY_TEAM")
MEMORY = "chat_memory-{team_id}-{agent_id}".format(**OLD_IDS)


def test_filters_pages_names_and_deletes_on_each_database(company):
    door = open_door(company, "admin", **OLD_IDS)
    for day in (3, 1, 2):
        door.say("dated", f"Day {day}", timestamp=f"2026-03-0{day}T08:00:00+08:00")
    door.using(task_id="task-old1").say("now", "First", "Second")
    door.using(user_id="someone else").say("dated", "Not hers")

    assert door.said() == ["Second", "First", "Day 3", "Day 2", "Day 1"]
    page = door("conversation/query", limit=2, offset=3)
    assert page["total"] == door("conversation/query", offset=9)["total"] == 5
    assert [each["timestamp"] for each in page["messages"]] == [
        "2026-03-02T00:00:00.000Z",
        "2026-03-01T00:00:00.000Z",
    ]
    period = {"time_start": "2026-03-02T00:00:00Z", "time_end": "2026-03-03"}
    assert door.said(**period) == ["Day 3", "Day 2"]
    assert door("conversation/count", session_id="dated", time_end="2026-03-02T23:00:00Z") == {"total": 2}
    newest = door("conversation/query")["messages"][0]["timestamp"]
    assert (
        door.said(time_start=newest, time_end=newest) == door.said(task_id="task-old1") == ["Second", "First"]
    )
    assert [
        hit["content"] for hit in door("conversation/search", query="Day 1", limit=1, **period)["messages"]
    ] in (
        ["Day 2"],
        ["Day 3"],
    )

    for path in ("ops/a.md", "OPS/b.md", "ops_c.md"):
        door("scenario/write", path=path, content=f"About {path}")
    assert [each["path"] for each in door("scenario/ls", path_prefix="ops/")["entries"]] == ["ops/a.md"]
    door("skill/create", name="release", content=skill_text("release"))
    assert door.code("skill/create", name="release", content=skill_text("release")) == 42201

    assert door("conversation/delete", session_ids=["dated"])["deleted_count"] == 3
    assert door.using(user_id="someone else").said() == ["Not hers"]


def test_messages_are_private_turns_without_their_secrets(firm, ana):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    messages = [
        {"role": "user", "content": f"Deploy with {token}", "id": "m1"},
        {"role": "assistant", "content": "Done", "id": "m1"},
    ]
    added = ana("/v2/conversation/add", session_id="s", messages=messages)
    assert (added["total_count"], added["accepted_versions"]) == (2, ["v1", "v1"])
    assert ana("conversation/add", session_id="s", messages=messages) == added
    reply, prompt = ana("/v2/conversation/query")["messages"]
    assert (reply["role"], reply["user_id"], reply["agent_id"]) == ("assistant", "ana", OLD_IDS["agent_id"])
    assert prompt["content"].startswith("Deploy with") and token not in prompt["content"]
    assert [each.id for each in listed(firm.client("ana"))] == added["accepted_ids"]
    assert listed(firm.client("bo")) == []


def test_half_a_character_costs_only_itself(ana):
    message = {"role": "user", "content": "\udc00 🙂 \\ud83d \\ud83d\udc00 cut\ud83d"}
    body = json.dumps({"session_id": "s", "messages": [message]})
    ana.http.post("/v3/conversation/add", content=body, headers={"x-tdai-user-key": ana.key})
    assert ana.said() == ["\ufffd 🙂 \\ud83d \\ud83d\ufffd cut\ufffd"]


def test_a_search_finds_its_session_below_a_hundred_better_hits(ana):
    ana.say("noise", *["Retry policy?"] * 100)
    ana.say("noise", *["Retry policy?"] * 20)
    (wanted,) = ana.say("quiet", "We settled the policy for a failed export: retry it for an hour.")
    (hit,) = ana("conversation/search", query="Retry policy?", session_id="quiet")["messages"]
    assert (hit["id"], hit["score"]) == (wanted, 1)
    assert ana("conversation/search", query="Retry", session_id="none")["messages"] == []


def test_a_deleted_session_leaves_no_trace_and_can_go_on(firm, ana, embedded):
    (first, _) = ana.say("s", "The codename is quokkafrost", "ok")
    ana("skill/conversation/add", session_id="s", messages=[{"role": "user", "content": "quokkafrost again"}])
    firm.client("ana").remember("It is quokkafrost", derived_from=[first])
    for session in ("s", "only offloaded", "kept"):
        ana("/v2/offload/ingest", session_id=session, prompt="Build" if session == "kept" else "quokkafrost")
    assert ana("conversation/delete", session_ids=["s", "only offloaded"], message_ids=[first]) == {
        "deleted_count": 2
    }
    assert traces(embedded, "quokkafrost") == set()
    ana.say("s", "ok")
    assert ana.said() == ["ok"] and ana("/v2/offload/query-mmd", session_id="kept")["mmds"]
    ana("/v2/offload/ingest", session_id="s", prompt="quokkafrost")
    assert ana("/v2/offload/query-mmd", session_id="s")["mmds"]

    firm.client("ana").erasure.PurgeSession(PurgeSessionRequest(session="s"))
    refused = ana.send("conversation/add", session_id="s", messages=[{"role": "user", "content": "Hello"}])
    assert (refused.status_code, refused.json()["data"]["refused_indexes"]) == (410, [0])


def test_a_turn_with_only_tool_calls_shows_their_names(firm, ana):
    calls = [{"name": "Bash", "arguments": "make"}, {"name": "Read", "arguments": "a.py"}]
    firm.client("ana").capture("s", [{"role": "TURN_ROLE_ASSISTANT", "tool_calls": calls}])
    assert ana.said() == ["[Bash] [Read]"]


def test_atoms_are_read_changed_and_deleted(firm, ana, bo):
    note = firm.client("ana").remember("Staging is reset on Mondays.", visibility="team").id
    firm.client("bo").remember("Lunch is at noon.")
    (item,) = ana("atomic/query", type="work_fact")["items"]
    assert (item["id"], item["version"], ana("atomic/count", type="persona")) == (note, 1, {"total": 0})
    assert bo("atomic/search", query="when is staging reset", limit=1)["items"][0]["id"] == note

    changed = ana("atomic/update", id=note, content="Staging is reset on Fridays.", background="Staging")
    (item,) = ana("atomic/query", time_start=changed["updated_at"])["items"]
    assert (changed["version"], item["background"]) == ("v2", "Staging")
    assert item["created_at"] < item["updated_at"] and "Fridays" in item["content"]

    (turn,) = ana.say("s", "Hello")
    assert ana.code("atomic/update", id=turn, content="x") == 404
    assert bo.code("atomic/update", id=note, content="x") == 403
    assert bo("atomic/delete", ids=[note]) == {"deleted_count": 0}
    many = [turn, *(f"gone-{n}" for n in range(2000)), note]
    assert (ana("atomic/delete", ids=many), ana.said()) == ({"deleted_count": 1}, ["Hello"])


def test_scenarios_and_the_core_belong_to_an_agent(firm, ana, bo):
    assert ana("core/read")["content"] is ana("scenario/read", path="a.md")["content"] is None
    ana("scenario/write", path="a.md", content="One", summary="Releases")
    assert ana("scenario/write", path="a.md", content="Two")["version"] == 2
    (entry,) = ana.using(user_id="another")("scenario/ls")["entries"]
    assert (entry["summary"], entry["version"]) == ("Releases", 2)
    assert bo("scenario/count") == ana.using(agent_id="other")("scenario/count") == {"total": 0}

    share(firm.client("ana"), listed(firm.client("ana"))[0].id, TEAM)
    assert bo.code("scenario/rm", path="a.md") == 403
    bo("scenario/write", path="a.md", content="Bo's")
    assert [each("scenario/read", path="a.md")["content"] for each in (ana, bo)] == ["Two", "Bo's"]
    ana("scenario/rm", path="a.md")
    assert ana("scenario/write", path="a.md", content="Two")["version"] == 1

    other = ana.using(agent_id="other")
    ana("core/write", content="Terse")
    other("core/write", content="Chatty")
    assert [each("core/read")["content"] for each in (ana, other, bo)] == ["Terse", "Chatty", None]
    assert (ana("core/count"), bo("core/count")) == ({"total": 1}, {"total": 0})


def test_clearing_erases_only_what_the_caller_stored_under_that_agent(firm, ana, bo):
    free = ana.using(team_id="t-1", agent_id="agent-coder")
    named = ana.using(team_id="core", agent_id="writer")
    for door in (ana, bo, free, named):
        door.say("s", "Hello")
    for door in (ana, bo):
        door("/v2/offload/ingest", session_id="s", prompt="Build")
    ana("core/write", content="Terse")
    native = firm.client("ana").remember("Mine.").id
    door = open_door(firm, "ana")
    assert door.code("chat-memory/clear", memory_ids=[MEMORY, "wiki-1"]) == 404
    assert ana.said() == ["Hello"]

    (item,) = door("chat-memory/clear", memory_ids=[MEMORY])["items"]
    assert item == {
        "memory_id": MEMORY,
        "cleared": True,
        "l0_deleted": 1,
        "l1_deleted": 0,
        "profile_deleted": 1,
    }
    assert (ana.said(), bo.said(), free.said()) == ([], ["Hello"], ["Hello"])
    assert [len(each("/v2/offload/query-mmd", session_id="s")["mmds"]) for each in (ana, bo)] == [0, 1]
    door("chat-memory/clear", memory_ids=["chat_memory-t-1-agent-coder", "chat_memory-core-writer"])
    assert door.said() == [] and get(firm.client("ana"), native).text == "Mine."


def test_bad_requests_are_refused_and_store_nothing(ana):
    good = {"role": "user", "content": "Hi"}
    for odd in (
        {"role": "system"},
        {"content": ""},
        {"content": "a" * 8193},
        {"timestamp": "soon"},
        {"ts": 1e30},
    ):
        assert ana.code("conversation/add", session_id="s", messages=[good, good | odd]) == 400
    assert ana.code("conversation/add", session_id="s", messages=[good] * 101) == 400
    for body in (
        {"limit": 101},
        {"offset": -1},
        {"time_end": "9999-12-31T23:59:59-20:00"},
        {"agent_id": "a\0"},
    ):
        assert ana.code("conversation/query", **body) == 400
    assert ana.code("conversation/delete") == ana.code("atomic/delete", ids=[]) == 400
    for content, status in ((b"[]", 400), (b"{", 400), (b'{"a": "\xff"', 400), (b"[" * 1_000_000, 413)):
        assert (
            ana.http.post("/v3/core/read", content=content, headers=bearer(ana.key)).json()["code"] == status
        )
    assert ana.said() == []
