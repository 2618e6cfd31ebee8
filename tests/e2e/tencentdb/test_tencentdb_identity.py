"""The key says who calls. Ids narrow or label, and never reach another's memory."""

from teamlore.v1.asset_pb2 import Access
from tests.harness.people import Company, caller, listed
from tests.harness.tencentdb import OLD_IDS, open_door, skill_text


def test_no_id_reaches_the_memory_of_another_user_or_instance(firm, ana, bo, embedded):
    (turn,) = ana.say("s", "I am interviewing on Thursday.")
    atom = firm.client("ana").remember("I am interviewing on Thursday.").id
    ana("core/write", content="Secret")
    ana("scenario/write", path="a.md", content="Secret")
    skill = {"skill_id": ana("skill/create", name="a", content=skill_text("a"))["skill_id"]}
    with Company(embedded) as other:
        other.user("ana", "core")
        for door in (
            bo,
            bo.using(user_id="ana"),
            open_door(firm, "admin"),
            open_door(other, "ana", **OLD_IDS),
        ):
            for layer in ("conversation", "atomic", "scenario", "core"):
                assert door(f"{layer}/count") == {"total": 0}
            assert door("conversation/search", query="interviewing")["messages"] == []
            assert door("conversation/delete", message_ids=[turn], session_ids=["s"])["deleted_count"] == 0
            assert door("atomic/delete", ids=[atom])["deleted_count"] == 0
            assert door("skill/list")["total"] == 0
            assert (
                door.code("skill/get", **skill)
                == door.code("skill/delete", expected_version=1, **skill)
                == 40401
            )
        theirs = {"x-tdai-service-id": caller(other.admin).instance}
    own = caller(firm.client("ana"))
    assert bo.code("core/read", user_id=own.id) == 403
    assert (
        ana.send("core/read", theirs).status_code
        == ana.send("skill/list", space_id="mem-1").status_code
        == 403
    )
    assert ana.send("core/read", {"x-tdai-service-id": own.instance}).json()["data"]["content"] == "Secret"
    assert len(listed(firm.client("ana"))) == 5


def test_one_key_keeps_the_users_of_an_application_apart(firm, ana):
    one, two = ana.using(user_id="li@example.com"), ana.using(user_id="wu@example.com")
    one.say("s", "I like tea")
    two.say("s", "I like coffee")
    assert [hit["content"] for hit in two("conversation/search", query="tea")["messages"]] == [
        "I like coffee"
    ]
    plain = open_door(firm, "ana")
    by_header = plain.send("conversation/query", {"x-tdai-user-id": "li@example.com"}).json()["data"]
    assert (by_header["total"], len(plain.said()), len(one.said(user_id="Ana"))) == (1, 2, 2)


def test_ids_that_exist_here_narrow_or_are_refused(firm, ana):
    firm.user("cy", "payments")
    firm.agent("bot", "core", ["ana"])
    firm.agent("closed", "core")
    assert ana.code("core/read", team_id="payments") == ana.code("core/read", agent_id="closed") == 403
    assert ana.code("core/read", task_id="task-" + "a" * 16) == 403
    assert ana.code("core/read", team_id="default") == 0

    firm.client("bo").remember(
        "For the bot.", visibility=Access(visibility="VISIBILITY_AGENT", agents=["bot"])
    )
    acting = caller(firm.client("ana", agent="bot"))
    by_id = ana.using(team_id=acting.memberships[0].team.id, agent_id=acting.agent_id)
    assert (ana("atomic/count")["total"], by_id("atomic/count")["total"]) == (0, 1)
    by_id.say("s", "Hello")
    assert ana.said(team_id="Core", agent_id="Bot") == ["Hello"]

    firm.user("ana", "payments")
    refused = ana.send("core/write", content="Terse").json()
    assert refused["code"] == 400 and "team_id" in refused["message"]
    assert ana.said(team_id="payments", agent_id=None) == []


def test_what_is_not_served_says_so(ana):
    http = ana.http
    assert http.get("/health").json() == {"status": "ok"}
    for headers in ({}, {"authorization": "Bearer old-deployment-key"}):
        for path in ("/v3/skill/list", "/v3/skill/create", "/v2/offload/ingest"):
            assert http.post(path, json={}, headers=headers).status_code == 401
    assert http.post("/v3/core/read", json={}, headers={"x-tdai-user-key": ana.key}).status_code == 200
    for path in ("/v3/meta/user/create", "/v3/internal/meta/user/init-admin", "/v2/team/create"):
        assert ana.code(path) == 403
    assert "no key" in http.post("/memory-bridge/v3/atomic/search").json()["message"]
    assert ana.code("memory-prompt/list") == http.get("/v3/core/read").json()["code"] == 404
