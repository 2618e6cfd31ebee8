"""MCP, with the official SDK as the client."""

import itertools
import json

import httpx
import pytest

from teamlore.token_count import count_tokens
from teamlore.v1.asset_pb2 import BASIS_INFERRED, TIER_WEAK, VISIBILITY_PRIVATE
from teamlore.v1.auth_pb2 import CreateKeyRequest
from teamlore.v1.tool_pb2 import ListToolsRequest
from tests.harness.code import index
from tests.harness.git import commit, git
from tests.harness.governing import TEAM, do, edit
from tests.harness.people import Company, get, listed, share
from tests.harness.tools import call, mcp_over_http, mcp_over_stdio, refused, said
from tests.harness.wire import bearer

MODES = ["legacy", "auto"]  # with the handshake, and the protocol that has none
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
RULE = "Retry the payment webhook three times, because the bank drops the first call."


def calling(name, **arguments):
    return {**PING, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


@pytest.fixture
def post(embedded):
    accepted = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    with httpx.Client(headers=accepted, trust_env=False, verify=False, timeout=60) as http:
        yield lambda body, headers: http.post(
            f"{embedded.url()}/mcp", content=json.dumps(body), headers=headers
        )


@pytest.mark.parametrize("mode", MODES)
async def test_http_offers_the_registry_and_the_tools_that_write(shop, embedded, mode):
    registry = [each.name for each in shop.ana.tools.ListTools(ListToolsRequest()).tools]
    async with mcp_over_http(embedded, shop.keys["ana"], mode) as client:
        assert "recall" in client.instructions
        tools = (await client.list_tools()).tools
        assert [each.name for each in tools if each.annotations.read_only_hint] == registry
        assert {"remember", "feedback"} <= {
            each.name for each in tools if not each.annotations.read_only_hint
        }
        schema = next(each.input_schema for each in tools if each.name == "wiki_read")
        assert schema["required"] == ["pages"] and schema["properties"]["pages"]["items"] == {
            "type": "string"
        }
        # The list is in every prompt.
        shown = [[each.name, each.description, each.input_schema] for each in tools]
        assert count_tokens(json.dumps(shown, separators=(",", ":"))) < 3500

        assert (
            await said(client, "code_callers", symbol="total")
            == call(shop.ana, "code_callers", symbol="total").text
        )
        assert (await refused(client, "purge", id=shop.note)).startswith("NOT_ALLOWED")
        assert "symbol is required" in await refused(client, "code_callers")
        assert "symbol must be" in await refused(client, "code_callers", symbol={"name": "total"})


async def test_what_an_agent_remembers_is_private_weak_and_stored_once(people, embedded):
    ana, bo = people.user("ana", "core"), people.user("bo", "core")
    people.user("ana", "web")
    place = {"teamlore-repository": "acme/shop", "teamlore-branch": "topic"}
    async with mcp_over_http(embedded, people.keys["ana"], headers=place) as client:
        assert await said(client, "remember", text=RULE) == await said(client, "remember", text=RULE)
        (note,) = listed(ana)
        assert (note.tier, note.provenance.basis) == (TIER_WEAK, BASIS_INFERRED)
        assert note.access.visibility == VISIBILITY_PRIVATE and not listed(bo)
        assert (note.scope.repository, note.scope.branches) == ("acme/shop", [])
        assert "no argument visibility" in await refused(client, "remember", text=RULE, visibility="team")

        # No pack has held it yet.
        assert "no request" in await refused(client, "feedback", id=note.id, verdict="not_applicable")
        await said(client, "feedback", id=note.id, verdict="helpful")
        assert get(ana, note.id).standing.helpful == 1
        async with mcp_over_http(embedded, people.keys["bo"]) as stranger:
            assert "NOT_FOUND" in await refused(stranger, "feedback", id=note.id, verdict="wrong")
        ana.wait_until_searchable()
        recalled = await said(client, "recall", query="Why is the payment webhook retried?")
        await said(client, "feedback", id=note.id, verdict="helpful")
        assert get(ana, note.id).standing.helpful == 1
        assert "stored already" in await refused(client, "remember", text=recalled)

        await said(client, "remember", text="Ana likes tabs.", everywhere=True)
        await said(client, "remember", text="The flag is on.", branch="topic", paths="ops/")
        _, anywhere, narrow = (each.scope for each in listed(ana))
        assert (anywhere.repository, narrow.branches, narrow.paths) == ("", ["topic"], ["ops/"])


async def test_output_offloaded_with_no_task_or_session_is_read_back_in_its_repository(people, embedded):
    for team in ("core", "web"):
        people.user("ana", team)
    key, here = people.keys["ana"], {"teamlore-repository": "acme/shop"}
    async with mcp_over_http(embedded, key, headers=here) as client:
        assert (
            await said(client, "task_offload", tool="make", output="built") == "Stored as N1. It is private."
        )
        assert "> built" in await said(client, "task_read", node_id="N1")
        assert "N1" in await said(client, "task_resume")
    async with mcp_over_http(embedded, key) as client:
        assert "NOT_FOUND" in await refused(client, "task_read", node_id="N1")


async def test_remembering_again_undoes_nothing_that_a_person_did(people, embedded):
    admin = people.admin
    async with mcp_over_http(embedded, people.keys["admin"]) as client:
        await said(client, "remember", text=RULE)
        (note,) = listed(admin)
        share(admin, note.id, TEAM)
        edited = edit(admin, note.id, text="Retry the payment webhook five times.")
        await said(client, "remember", text=RULE)
        assert get(admin, note.id).etag == edited.etag
        do(admin, "Retract", note.id)
        assert "is retracted" in await said(client, "remember", text=RULE)


def test_every_request_needs_a_valid_key(shop, post):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    bodies = [
        PING,
        notification,
        {**PING, "method": "tools/list"},
        calling("wiki_list"),
        calling("remember"),
        [],
    ]
    assert post(PING, bearer(shop.keys["ana"])).json()["result"] == {}
    for body, headers in itertools.product(bodies, [{}, bearer("sk-mem-wrong")]):
        response = post(body, headers)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), body


def test_a_request_counts_once(people, post):
    key = bearer(people.admin.auth.CreateKey(CreateKeyRequest(limits={"requests_per_minute": 4})).key)
    post(PING, bearer(people.keys["admin"]))
    for body in (PING, calling("wiki_links"), calling("remember", text=RULE), calling("code_status")):
        assert not post(body, key).json()["result"].get("isError")
    assert post(calling("wiki_list"), key).json()["result"]["content"][0]["text"].startswith("RATE_LIMITED")
    assert post(PING, key).status_code == 429


def test_a_page_of_another_origin_is_refused_and_an_ingress_is_not(shop, post):
    for host, origin, status in [
        ("lore.example.com", None, 200),
        ("lore.example.com", "https://lore.example.com", 200),
        ("127.0.0.1:8096", "http://localhost:6274", 200),
        ("192.0.2.7:8096", "http://192.0.2.7:8096", 200),
        ("lore.example.com", "https://other.example.com", 403),
        ("rebound.example.com:8096", "http://rebound.example.com:8096", 403),
        ("127.0.0.1:8096", "http://192.0.2.7", 403),
        ("127.0.0.1:8096", "null", 403),
        ("127.0.0.1:8096", "http://[", 403),
    ]:
        headers = {**bearer(shop.keys["ana"]), "host": host, **({"origin": origin} if origin else {})}
        assert post(PING, headers).status_code == status, origin


def test_a_broken_request_is_refused_and_no_stream_is_kept_open(shop, post, embedded):
    key = bearer(shop.keys["ana"])
    assert post([], key).status_code == 400
    assert not post(calling("memory_search", query="cut \ud83d"), key).json()["result"].get("isError")
    assert post(calling("recall", query=[1] * 400_000), key).status_code == 413
    assert post(calling("recall", query=10**400), key).status_code in (200, 400)
    assert httpx.get(f"{embedded.url()}/mcp", headers=key, trust_env=False, verify=False).status_code == 405


async def test_stdio_works_where_it_is_started(people, embedded, tmp_path):
    admin, folder = people.admin, tmp_path / "shop"
    commit(folder, {"api/pay.py": "", "web/app.js": ""})
    git(folder, "remote", "add", "origin", "git@github.com:acme/shop.git")
    index(admin, {"on_main.py": "x = 1"}, remote="github.com/acme/shop")
    index(admin, {"on_topic.py": "x = 1"}, remote="github.com/acme/shop", branch="topic")
    index(admin, {"blog.py": "x = 1"}, name="blog")
    api, web = (admin.remember(f"Lint the {each} first.", paths=[f"{each}/"]).id for each in ("api", "web"))
    variables = {"TEAMLORE_URL": embedded.url(), "TEAMLORE_KEY": people.keys["admin"]}
    async with mcp_over_stdio(folder / "api", **variables) as client:
        assert "on_main.py" in await said(client, "code_files")
        git(folder, "switch", "-c", "topic")
        assert "on_topic.py" in await said(client, "code_files", repository=str(folder))
        assert "not in a git checkout" in await refused(client, "code_files", repository=str(tmp_path))
        for paths, expected in [
            (None, api),
            ("pay.py", api),
            ("web/app.js", web),
            ([str(folder / "web")], web),
        ]:
            found = await said(client, "memory_search", query="lint", paths=paths)
            assert {each for each in (api, web) if each in found} == {expected}
        await said(client, "remember", text=RULE)
    scope = listed(admin)[-1].scope
    assert (scope.repository, scope.branches, scope.paths) == ("github.com/acme/shop", [], [])


async def test_stdio_starts_and_lists_with_no_server(shop, tmp_path):
    registry = {each.name for each in shop.ana.tools.ListTools(ListToolsRequest()).tools}
    async with mcp_over_stdio(tmp_path, "legacy", TEAMLORE_DATA=tmp_path) as client:
        assert registry < {each.name for each in (await client.list_tools()).tools}
        assert "start one with `teamlore up`" in await refused(client, "recall", query="Deploy")


@pytest.mark.parametrize("mode", MODES)
async def test_one_conversation_is_answered_by_both_gateways_in_turn(mesh, mode):
    replicas, visited = itertools.cycle(mesh.gateways), set()

    async def balance(request):
        gateway = next(replicas)
        request.url = request.url.copy_with(host=gateway.host, port=gateway.port)
        visited.add(gateway)

    with Company(mesh) as company:
        index(company.admin, {"pay.py": "def retry(): ...\ndef hook(): retry()"})
        async with mcp_over_http(
            mesh, company.keys["admin"], mode, event_hooks={"request": [balance]}
        ) as client:
            await said(client, "remember", text=RULE)
            for _ in mesh.gateways:
                assert RULE in await said(client, "memory_search", query="webhook")
            for _ in mesh.gateways:
                assert "pay.py:hook" in await said(client, "code_callers", symbol="retry")
    assert len(visited) == 2
