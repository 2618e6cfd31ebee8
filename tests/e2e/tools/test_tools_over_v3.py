"""`/v3/tools`, as a client of TencentDB calls it."""

import json

import pytest

from teamlore.quoting import CLOSE
from teamlore.v1.auth_pb2 import CreateKeyRequest
from teamlore.v1.tool_pb2 import ListToolsRequest
from tests.harness.tools import call, v3


@pytest.fixture(scope="module")
def known(shop, embedded):
    _, envelope = v3(embedded, shop.keys["ana"], "list")
    return {each["type"]: each["knowledge_id"] for each in envelope["data"]["knowledge"]}


@pytest.fixture
def ask(shop, embedded, known):
    def ask(kind, name, /, **params):
        body = {"knowledge_id": known.get(kind), "tool_name": name, "params": params}
        status, envelope = v3(embedded, shop.keys["ana"], "call", **body)
        assert (status, envelope["code"], envelope["message"]) == (200, 0, "ok"), envelope
        return envelope["data"]

    return ask


def test_without_an_id_it_is_the_whole_registry(shop, embedded, ask):
    tools = v3(embedded, shop.keys["ana"], "list")[1]["data"]["tools"]
    assert [each["name"] for each in tools] == [
        t.name for t in shop.ana.tools.ListTools(ListToolsRequest()).tools
    ]
    text = call(shop.ana, "memory_read", id=shop.note).text
    assert ask(None, "memory_read", id=shop.note) == {"text": text, "isError": False}


def test_each_sort_lists_its_own_tools(shop, embedded, known):
    wiki, code = (
        v3(embedded, shop.keys["ana"], "list", knowledge_id=known[kind])[1]["data"]
        for kind in ("wiki", "code-graph")
    )
    assert [(each["name"], each["status"]) for each in (wiki, code)] == [("core", "ready"), ("shop", "ready")]
    names = [" ".join(tool["name"] for tool in each["tools"]) for each in (wiki, code)]
    assert names == [
        "get_info search list_pages read_page get_graph list_raw read_raw",
        "get_info search explore callers callees impact node status files",
    ]
    layout = {"type": "string", "required": False, "default": "tree", "enum": ["tree", "flat", "grouped"]}
    assert layout.items() < code["tools"][-1]["params"]["format"].items()


def test_the_tools_of_a_code_graph(ask, known):
    info = ask("code-graph", "get_info")
    assert (info["code_graph_id"], info["commit_hash"]) == (known["code-graph"], "a" * 40)
    for name, params, clue in [
        ("search", {"query": "checkout", "kind": "route"}, "shop/pay.py:checkout"),
        ("explore", {"query": "total", "maxFiles": 1}, "sum(items)"),
        ("callers", {"symbol": "total"}, "checkout"),
        ("callers", {"symbol": "nothing_like_it"}, "has no symbol"),
        ("callees", {"symbol": "total"}, "rate"),
        ("impact", {"symbol": "total", "depth": 2}, "test_checkout"),
        ("node", {"symbol": "rate", "includeCode": True, "file": "cart.py"}, "return 2"),
        ("node", {"symbol": "total", "file": "shop/cart.py", "line": 2}, "def total(items)"),
        ("status", {}, "4 files"),
        ("files", {"path": "shop", "pattern": "p*.py", "format": "flat"}, "- shop/pay.py"),
    ]:
        data = ask("code-graph", name, **params)
        assert clue in data["text"] and data["text"].endswith(CLOSE) and data["isError"] is False, name
    first = ask("code-graph", "callers", symbol="rate")
    assert first["next_offset"] == 20
    assert "step_25" in ask("code-graph", "callers", symbol="rate", offset=20)["text"]


def test_the_tools_of_a_wiki(shop, ask):
    deploying, rolling = shop.pages["Deploying"], shop.pages["Rolling back"]
    assert ask("wiki", "get_info")["page_count"] == 3
    found = ask("wiki", "search", query="drain the queue", limit=1)
    assert found["count"] == 1 and found["results"][0]["path"] == "docs/deploy.md"
    assert "# weak wiki" in found["results"][0]["snippet"]
    assert {each["id"] for each in ask("wiki", "list_pages")["items"]} == {
        each.id for each in shop.pages.values()
    }
    page, missing = ask("wiki", "read_page", refs=[deploying.id, "gone.md"])["items"]
    assert "> Drain the queue" in page["content"] and missing == {"ref": "gone.md", "not_found": True}
    assert ask("wiki", "read_page", refs=["gone.md"]) == {"items": [missing]}
    assert ask("wiki", "list_raw")["items"][0]["size"] == len(deploying.text)
    raw = ask("wiki", "read_raw", filenames=["docs/deploy.md"])
    assert raw == {"items": [{"filename": "docs/deploy.md", "content": deploying.text}]}
    cut, unread = ask("wiki", "read_raw", filenames=["valves.md", "deploy.md"], budget=400)["items"]
    assert len(cut["content"].encode()) < 1200 and cut["next_offset"] and "<teamlore" not in cut["content"]
    assert (unread["content"], unread["cut"]) == ("", True)
    graph = ask("wiki", "get_graph")
    assert {"source": deploying.id, "target": rolling.id, "weight": 1} in graph["edges"]
    assert [(each["nodeCount"], each["cohesion"]) for each in graph["communities"]] == [(2, 1), (1, 0)]


def test_a_wikis_json_keeps_to_the_budget(people, embedded, tmp_path):
    for number in range(12):
        (page := tmp_path / f"{number}.md").write_text(f"# Page {number}\n\nSee [[Page 0]] and [[Page 1]].")
        people.admin.import_file(page)
    key = people.keys["admin"]
    (wiki,) = v3(embedded, key, "list")[1]["data"]["knowledge"]
    body = {"knowledge_id": wiki["knowledge_id"], "tool_name": "get_graph", "params": {"budget": 1000}}
    data = v3(embedded, key, "call", **body)[1]["data"]
    assert len(json.dumps(data, separators=(",", ":"))) <= 3000 and data["next_offset"] == len(data["nodes"])


def test_a_wiki_is_one_teams_pages(people, embedded, tmp_path):
    for team in ("core", "web"):
        people.user("ana", team)
        (tmp_path / f"{team}.md").write_text(f"The {team} team deploys on Monday.")
        people.client("ana", team=team).import_file(tmp_path / f"{team}.md")
    key = people.keys["ana"]
    for wiki in v3(embedded, key, "list")[1]["data"]["knowledge"]:
        for name, params, field in (("search", {"query": "deploys"}, "results"), ("list_pages", {}, "items")):
            _, envelope = v3(
                embedded, key, "call", knowledge_id=wiki["knowledge_id"], tool_name=name, params=params
            )
            assert [each["path"] for each in envelope["data"][field]] == [f"{wiki['name']}.md"]


def test_refusals(shop, embedded, known):
    ana, wiki, code = shop.keys["ana"], known["wiki"], known["code-graph"]
    search = {"tool_name": "search", "params": {"query": "total"}}
    for expected, key, body in [
        (400, ana, {"knowledge_id": code, "tool_name": "status"}),
        (400, ana, {"knowledge_id": code, "params": {}}),
        (400, ana, {"knowledge_id": code, "tool_name": "search", "params": {}}),
        (400, ana, {"knowledge_id": wiki, "tool_name": "read_page", "params": {"refs": ["a"] * 21}}),
        *((400, ana, {"knowledge_id": each, **search}) for each in ("", "shop", "cg-../x")),
        *((401, "sk-mem-wrong", each) for each in ({"knowledge_id": code, **search}, {})),
        (401, "sk-mem-wrong", {"knowledge_id": code, "tool_name": "delete", "params": {}}),
        *(
            (403, ana, {"knowledge_id": each, "tool_name": "delete", "params": {}})
            for each in ("cg-none", wiki)
        ),
        (403, ana, {"knowledge_id": wiki, "tool_name": "callers", "params": {"symbol": "total"}}),
        (403, ana, {"tool_name": "remember", "params": {"text": "A note."}}),
        *((404, ana, {"knowledge_id": each, **search}) for each in ("cg-none", "wiki-none")),
        *((404, shop.stranger, {"knowledge_id": each, **search}) for each in (wiki, code)),
        (404, shop.keys["bo"], {"knowledge_id": code, **search}),
    ]:
        status, envelope = v3(embedded, key, "call", **body)
        assert (status, envelope["code"], envelope["data"]) == (expected, expected, None), body
    assert [v3(embedded, shop.stranger, "list", knowledge_id=each)[0] for each in (wiki, code)] == [404, 404]
    for instance, expected in (("other", 404), ("not an id!", 400)):
        assert v3(embedded, ana, "list", {"x-tdai-service-id": instance}, knowledge_id=code)[0] == expected


def test_a_call_counts_once(shop, embedded, known):
    key = shop.ana.auth.CreateKey(CreateKeyRequest(limits={"requests_per_minute": 3})).key
    body = {
        "knowledge_id": known["wiki"],
        "tool_name": "read_page",
        "params": {"refs": ["deploy.md", "Valves"]},
    }
    assert [v3(embedded, key, "call", **body)[0] for _ in range(4)] == [200, 200, 200, 429]
