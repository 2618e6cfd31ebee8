"""A service that is down or hung gives an error or a warning, never a quiet wrong answer."""

import grpc
import httpx
import pytest

from teamlore.client import TeamloreError
from teamlore.v1.catalog_pb2 import ExportAssetsRequest
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.gateway_pb2 import GetStatusRequest
from teamlore.v1.retrieval_pb2 import WARNING_REASON_KEYWORD_ONLY, BuildPackRequest, SearchRequest
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub
from tests.harness.account import Account, error_line, run_command
from tests.harness.histories import write
from tests.harness.waiting import wait_until

FACT = "Staging runs PostgreSQL 16."
QUESTION = "Which PostgreSQL does staging run?"


@pytest.fixture
def account(mesh):
    """With one fact, which has been served before the outage and is served whole again after it."""

    def is_whole():
        pack = opened.client.pack(QUESTION)
        return FACT in pack.text and not pack.warnings

    with Account(mesh) as opened:
        opened.client.remember(FACT)
        wait_until(is_whole)
        yield opened
        wait_until(is_whole)


def down(server, service):
    return server.without(service)


def hung(server, service):
    return server.process_of(service).frozen()


def readiness(server):
    return httpx.get(f"{server.url()}/readyz", trust_env=False).status_code


@pytest.mark.parametrize("outage", [down, hung])
def test_without_auth_nothing_is_served(account, outage):
    retrieval, catalog = RetrievalServiceStub(account.channel), CatalogServiceStub(account.channel)
    with outage(account.server, "auth"):
        calls = [
            retrieval.Search.future(SearchRequest(query=QUESTION), metadata=account.metadata),
            retrieval.BuildPack.future(BuildPackRequest(prompt=QUESTION), metadata=account.metadata),
            catalog.ExportAssets.future(ExportAssetsRequest(), metadata=account.metadata),
        ]
        assert readiness(account.server) == 503
        assert [call.code() for call in calls] == [grpc.StatusCode.UNAVAILABLE] * 3


@pytest.mark.parametrize("outage", [down, hung])
def test_without_embedding_keywords_answer_and_say_so(account, outage, tmp_path):
    build = RetrievalServiceStub(account.channel).BuildPack
    with outage(account.server, "embedding"):
        # Shorter than the server's own deadline, so the caller's has to be kept.
        pack = build(BuildPackRequest(prompt=QUESTION), metadata=account.metadata, timeout=1.9)
        assert FACT in pack.text
        assert [each.reason for each in pack.warnings] == [WARNING_REASON_KEYWORD_ONLY]
        done = account.run("import", write(tmp_path / "cat.md", "The cat sleeps all day."))
        assert done.returncode == 0
        assert "keywords only" in done.stderr
    wait_until(lambda: account.found("猫整天睡觉")[:1] == ["The cat sleeps all day."])


def test_without_retrieval_a_pack_is_an_error_and_writes_go_on(account):
    with account.server.without("retrieval"):
        assert "retrieval cannot be reached" in error_line(account.run("pack", QUESTION))
        assert "retrieval cannot be reached" in error_line(account.run("tools", "wiki_search", "query=a"))
        status = account.run("status")
        assert (status.returncode, status.stderr) == (1, "teamlore: not ready: retrieval\n")
        assert not account.client.gateway.GetStatus(GetStatusRequest()).HasField("index")
        account.client.remember("Deploys are on Thursdays.")
        with account.server.client(account.key, replica=1) as other:
            assert "Thursdays" in other.pack("When are deploys?").text
    assert account.found("deploys")[0] == "Deploys are on Thursdays."


def test_the_mesh_outlives_a_restart_of_postgresql(account, postgres):
    postgres.stop()
    try:
        for call in (account.client.pack, account.client.remember):
            with pytest.raises(TeamloreError) as caught:
                call(QUESTION)
            assert caught.value.reason == "UNAVAILABLE"
    finally:
        postgres.start()
    account.server.new_instance()  # a write that no client retries
    account.client.remember("Deploys are on Thursdays.")
    assert account.texts() == [FACT, "Deploys are on Thursdays."]
    wait_until(lambda: "Deploys are on Thursdays." in account.found("deploys"))


def test_a_second_server_on_one_folder_or_port_says_why_it_cannot_start(embedded, tmp_path):
    first = embedded.process_of("all")
    assert "already runs" in error_line(run_command("up", "--port", first.port, TEAMLORE_DATA=first.data))
    for port in (first.port, first.port + 1):
        line = error_line(run_command("up", "--port", port, TEAMLORE_DATA=tmp_path))
        assert f"cannot listen on 127.0.0.1:{port}" in line
    assert run_command("status", TEAMLORE_DATA=first.data).returncode == 0


def test_doctor_finds_a_keyword_search_that_is_silently_empty(weak_server, remove):
    remove("keywords")
    with Account(weak_server, weak_server.operator_key) as operator:
        done = operator.run("doctor")
    assert done.stderr.strip().endswith("failed: pack")
    assert "keyword search reported no failure" in done.stdout
