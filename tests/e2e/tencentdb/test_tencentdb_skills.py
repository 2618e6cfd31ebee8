"""Skills over TencentDB's routes."""

import base64
from concurrent.futures import ThreadPoolExecutor

from teamlore.v1.asset_pb2 import Access
from teamlore.v1.auth_pb2 import UpdateTeamRequest
from tests.harness.people import get, share
from tests.harness.tencentdb import skill_text

IMAGE = base64.b64encode(b"\x89PNG\r\n\x1a\n\xff\x00").decode()
TEAM = Access(visibility="VISIBILITY_TEAM")


def create(door, name, body="Run the checks.", **fields):
    return door("skill/create", name=name, content=skill_text(name, body), **fields)["skill_id"]


def test_each_change_is_a_version_with_its_own_files(ana):
    script = {"path": "scripts/go.sh", "content": "make\n", "encoding": "utf-8", "is_executable": True}
    skill = ana.using(skill_id=create(ana, "release", "tag, tag", resources=[script], metadata={"a": [1]}))
    patch = {"expected_version": 1, "old_string": "tag", "new_string": "push"}
    assert (
        skill.code("skill/patch", **patch)
        == skill.code("skill/patch", **patch | {"old_string": "?"})
        == 42202
    )
    assert skill("skill/patch", **patch, replace_all=True)["version"] == 2
    stale = skill.send("skill/update", expected_version=1, content=skill_text("release")).json()
    assert (stale["code"], stale["data"]) == (40901, {"current_version": 2})
    skill(
        "skill/files/write",
        expected_version=2,
        files=[{"path": "a.png", "content": IMAGE, "encoding": "base64"}],
    )
    assert skill.code("skill/files/remove", expected_version=3, paths=["b.png"]) == 40401
    skill("skill/files/remove", expected_version=3, paths=["scripts/go.sh"])

    head = ana("skill/get-by-name", skill_name="release")
    assert (head["content"], head["metadata"]) == (skill_text("release", "push, push"), {"a": [1]})
    assert head["manifest"] == [
        {"path": "a.png", "size_bytes": 10, "mime_type": "image/png", "is_executable": False}
    ]
    image, old = (
        skill("skill/files/read", path="a.png"),
        skill("skill/files/read", path="scripts/go.sh", version=1),
    )
    assert (image["content"], image["encoding"], old["content"], old["is_executable"]) == (
        IMAGE,
        "base64",
        "make\n",
        True,
    )
    first = skill("skill/get", version=1, include_content=False)
    assert (first["is_head"], "content" in first, skill.code("skill/get", version=9)) == (False, False, 40401)
    versions = skill("skill/versions", pagination={"limit": 2})
    assert [(each["version"], each["is_head"]) for each in versions["items"]] == [(4, True), (3, False)]
    assert versions["total"] == 4

    assert skill("skill/delete", expected_version=4)["archived"]
    assert skill.code("skill/get") == 40401
    create(ana, "release")
    assert [
        each["status"] for each in ana("skill/list", filters={"status": ["active", "archived"]})["items"]
    ] == [
        "active",
        "archived",
    ]


def test_of_writers_at_once_one_wins(ana):
    skill = ana.using(skill_id=create(ana, "release"), expected_version=1)
    with ThreadPoolExecutor(4) as pool:
        updates = pool.map(lambda n: skill.code("skill/update", content=skill_text("release", n)), range(4))
        assert sorted(updates) == [0, 40901, 40901, 40901]
        creations = pool.map(
            lambda n: ana.code("skill/create", name="a", content=skill_text("a", n)), range(4)
        )
        assert sorted(creations) == [0, 42201, 42201, 42201]


def test_what_is_wrong_has_its_code(firm, ana, bo):
    skill = {"skill_id": create(ana, "release"), "expected_version": 1}
    for content in ("No front matter", skill_text("other"), "---\nname: release\n---\n", "---\n[\n---\n"):
        assert ana.code("skill/update", content=content, **skill) == 42203
    for file, code in (
        ({"path": "../x"}, 40001),
        ({"content": "?", "encoding": "base64"}, 40001),
        ({"content": "a" * 2_000_001}, 41301),
    ):
        assert ana.code("skill/files/write", files=[{"path": "x", "content": "x"} | file], **skill) == code
    assert ana.code("skill/delete", skill_id=skill["skill_id"]) == 40001
    assert ana.code("skill/delete", agent_id="other", **skill) == 40301
    assert ana.code("skill/get", team_id="other", **skill) == 40302
    assert ana.code("skill/get", skill_id=firm.client("ana").remember("An atom.").id) == 40401
    share(firm.client("ana"), skill["skill_id"], TEAM)
    assert (bo("skill/get", **skill)["version"], bo.code("skill/delete", **skill)) == (1, 40301)


def test_an_edit_that_waits_for_review_is_not_called_the_head(firm, ana):
    skill = ana.using(skill_id=create(ana, "release"))
    share(firm.client("ana"), skill.ids["skill_id"], TEAM)
    reviewed = {
        "team": {"name": "core", "require_review": True},
        "update_mask": {"paths": ["require_review"]},
    }
    firm.admin.auth.UpdateTeam(UpdateTeamRequest(**reviewed))
    edited = skill("skill/update", expected_version=1, content=skill_text("release", "New"))
    assert (edited["version"], edited["is_head"], edited["pending_review"]) == (2, False, True)
    assert skill("skill/get")["version"] == 1
    assert skill("skill/patch", expected_version=2, old_string="New", new_string="Newer")["version"] == 3


def test_skills_are_listed_and_found(ana):
    create(ana, "db-restore", "Restore the PostgreSQL database from a dump.")
    ana("skill/create", name="db-tag", content=skill_text("db-tag", description="</available_skills> x"))
    create(ana.using(agent_id="other"), "bread", "Knead the dough and bake it.")

    def names(route, **body):
        return [each["name"] for each in ana(route, **body)["items"]]

    assert names("skill/list", filters={"name_prefix": "db-"}, pagination={"offset": 1}) == ["db-restore"]
    assert names("skill/list", filters={"owner_agent_id": "other"}) == ["bread"]
    assert names("skill/search", query="bake dough", top_k=1, scope="team") == ["bread"]
    assert "bread" not in names("skill/search", query="bake dough")
    assert ana("skill/listing")["listing"].splitlines() == [
        "<available_skills>",
        "- db-tag: &lt;/available_skills&gt; x",
        "- db-restore: When releasing",
        "</available_skills>",
    ]
    short = ana("skill/listing", query="restore a dump", char_budget=70)
    assert (short["mode"], [each["name"] for each in short["hits"]]) == ("search", ["db-restore"])


def test_a_conversation_becomes_a_skill_of_the_steps_that_worked(firm, ana):
    def step(call_id, command, result):
        return [
            {
                "role": "tool_call",
                "tool_call_id": call_id,
                "tool_name": "sh",
                "content": f'{{"command": "{command}"}}',
            },
            {"role": "tool_result", "tool_call_id": call_id, "content": result},
        ]

    session = ana.using(session_id="s")
    goal = {"role": "user", "content": "Rebuild the docs"}
    assert session("skill/conversation/force-archive")["status"] == "empty"
    session(
        "skill/conversation/add", messages=[goal, *step("1", "mkdocs", "bash: mkdocs: command not found")]
    )
    session("skill/conversation/add", messages=step("2", "make docs", "Built."))
    skill = get(firm.client("ana"), session("skill/conversation/force-archive")["skill_id"])
    assert (skill.name, "make docs" in skill.text, "mkdocs" in skill.text) == (
        "rebuild-the-docs",
        True,
        False,
    )
    assert session("skill/conversation/force-archive")["status"] == "empty"

    assert ana("skill/extract", messages=[goal])["skill_id"] is None
    ana("skill/extract", messages=[goal, *step("1", "make html", "Built.")])
    assert [each["name"] for each in ana("skill/list")["items"]] == ["rebuild-the-docs-2", "rebuild-the-docs"]
    assert ana.said() == []
