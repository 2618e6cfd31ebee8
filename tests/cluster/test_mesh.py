"""Calls between real processes, while replicas and certificates come and go. No caller here retries."""

import asyncio
import json
import queue
import time
import uuid
from collections import Counter
from contextlib import ExitStack, asynccontextmanager
from types import SimpleNamespace

import asyncpg
import grpc
import httpx
import pytest
import trustme

from teamlore.rpc.admission import IN_A_REPLICA
from teamlore.rpc.replicas import TO_THE_READY
from teamlore.v1 import auth_pb2 as pb
from teamlore.v1.auth_pb2_grpc import AuthServiceStub
from teamlore.v1.ingest_pb2 import ImportFileRequest, RememberRequest
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub
from tests.harness.mesh_services import (
    KEY,
    SECRET,
    Services,
    certificate_files,
    health_at,
    mount,
    name_of,
    traffic,
)
from tests.harness.nebula import Nebula
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.slow

BEARER = {"authorization": f"Bearer {KEY}"}
METADATA = tuple(BEARER.items())
HTTP = {"headers": BEARER, "trust_env": False, "verify": False, "timeout": 120}


@pytest.fixture(scope="module")
def running(tmp_path_factory, postgres):
    services = Services(tmp_path_factory.mktemp("replicas"), postgres.new_database())
    with ExitStack() as stack:
        stack.callback(services.close)
        gateway = services.start("gateway")
        # Each side is at another step of replacing the mesh secret.
        auth = services.start("auth", TEAMLORE_MESH_SECRET=f"{'n' * 32}, {SECRET}")
        catalog = services.start("catalog", TEAMLORE_DATABASE_CONNECTIONS=2)
        ingest = services.start("ingest")
        for replica in (auth, catalog, ingest, gateway):
            services.publish(replica)
        http = stack.enter_context(httpx.Client(base_url=gateway.url, **HTTP))
        channel = stack.enter_context(grpc.insecure_channel(f"{gateway.host}:{gateway.port + 1}"))
        yield SimpleNamespace(
            services=services, gateway=gateway, auth=auth, ingest=ingest, http=http, channel=channel
        )


@pytest.fixture
def mesh(running):
    """One replica each of gateway, auth, catalog and ingest. Those that a test adds end with it."""
    wait_until(lambda: post(running.http, "Remember", "IngestService", text="It runs.").is_success)
    no_distilling = {"team": {"name": "default", "distill_off": True}, "update_mask": "distillOff"}
    post(running.http, "UpdateTeam", **no_distilling).raise_for_status()
    yield running
    for replica in running.services.replicas[4:]:
        replica.stop(kill=True)
    for replica in (running.auth, running.gateway, running.ingest):
        running.services.publish(replica)


def post(http, method, service="AuthService", headers=None, /, **fields):
    return http.post(f"/teamlore.v1.{service}/{method}", json=fields, headers=headers)


def reason_of(response):
    return response.json()["error"]["details"][0]["reason"]


def reader(http):
    return lambda: post(http, "GetCaller").raise_for_status()


def unrepeatable_writer(http):
    return lambda: post(http, "CreateTask", task={"goal": "once"}).raise_for_status()


@asynccontextmanager
async def locked(mesh, table):
    """Calls that write to the table hang. Yields a wait until that many hang in the database."""
    connection = await asyncpg.connect(mesh.services.environment["TEAMLORE_DATABASE_URL"])

    async def until_hanging(count):
        waiting = f"NOT granted AND mode LIKE 'Row%' AND relation = '{table}'::regclass"
        query = f"SELECT count(*) FROM pg_locks WHERE {waiting}"
        async with asyncio.timeout(30):
            while await connection.fetchval(query) != count:  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    try:
        # The background work that follows atoms stops at its own table, and so is not counted.
        await connection.execute(f"BEGIN; LOCK TABLE summary_progress, {table} IN EXCLUSIVE MODE")
        yield until_hanging
    finally:
        await connection.close()


def test_a_gateway_is_ready_without_a_backend_and_says_which_is_missing(mesh):
    response = post(mesh.http, "Search", "RetrievalService", query="anything")
    assert (response.status_code, reason_of(response)) == (503, "UNAVAILABLE")
    assert "retrieval cannot be reached" in response.text
    assert mesh.gateway.health() == "SERVING"
    assert mesh.http.get("/readyz").status_code == 503


def test_replicas_are_found_left_when_frozen_and_replaced_without_a_failed_call(mesh):
    services, http = mesh.services, mesh.http
    second = services.start("auth", linger=3)
    with traffic(reader(http), unrepeatable_writer(http)):
        services.publish(mesh.auth, second)
        wait_until(lambda: second.answered("CreateTask"), seconds=25)  # by default gRPC would take 30

    with second.frozen(), traffic(reader(http)) as counts:
        wait_until(lambda: counts.total() > 10)
    assert mesh.gateway.metric("teamlore_retried_calls_total", peer="auth")

    before = second.answered("CreateTask")
    with traffic(reader(http), unrepeatable_writer(http)):
        wait_until(lambda: second.answered("CreateTask") > before)
        second.popen.terminate()
        wait_until(lambda: second.health() == "NOT_SERVING")
        assert second.health("liveness") == "SERVING"
        assert second.popen.wait(60) == 0


def test_the_only_replica_serves_while_it_lingers_and_its_successor_takes_over(mesh):
    old = mesh.services.start("auth", linger=5)
    mesh.services.publish(old)
    with traffic(reader(mesh.http), unrepeatable_writer(mesh.http)):
        wait_until(lambda: old.answered("CreateTask"), seconds=25)
        old.popen.terminate()
        wait_until(lambda: old.health() == "NOT_SERVING")
        before = old.answered("CreateTask")
        wait_until(lambda: old.answered("CreateTask") > before + 2)  # DNS is late
        mesh.services.publish(mesh.auth)
        assert old.popen.wait(60) == 0


async def test_a_killed_replica_s_write_is_sent_again_only_with_a_request_id(mesh):
    doomed = mesh.services.start("auth")
    mesh.services.publish(doomed)
    wait_until(lambda: reader(mesh.http)() and doomed.answered("GetCaller"))
    async with httpx.AsyncClient(base_url=mesh.gateway.url, **HTTP) as http:
        async with locked(mesh, "tasks") as until_hanging:
            safe = asyncio.create_task(post(http, "CreateTask", task={"goal": "safe"}, request_id="r"))
            unsafe = asyncio.create_task(post(http, "CreateTask", task={"goal": "unsafe"}))
            await until_hanging(2)
            mesh.services.publish(doomed, mesh.auth)
            before = mesh.auth.answered("GetCaller")
            wait_until(lambda: reader(mesh.http)() and mesh.auth.answered("GetCaller") > before)
            doomed.stop(kill=True)
            assert reason_of(await unsafe) == "UNAVAILABLE"
        assert (await safe).is_success
    goals = Counter(task["goal"] for task in post(mesh.http, "ListTasks", page_size=1000).json()["tasks"])
    assert (goals["safe"], goals["unsafe"]) == (1, 0)


def test_public_callers_spread_over_a_new_gateway_and_lose_no_call_when_it_goes(mesh):
    options = [
        ("grpc.service_config", json.dumps(TO_THE_READY)),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ]
    second = mesh.services.start("gateway", linger=3)
    with grpc.insecure_channel(mesh.services.target("gateway"), options) as channel:
        create = AuthServiceStub(channel).CreateTask
        with traffic(lambda: create(pb.CreateTaskRequest(task={"goal": "once"}), metadata=METADATA)):
            mesh.services.publish(mesh.gateway, second)
            wait_until(lambda: second.answered("CreateTask"), seconds=25)
            with httpx.Client(base_url=second.url, **HTTP) as http:
                assert "connection" not in reader(http)().headers
                second.popen.terminate()
                wait_until(lambda: second.health() == "NOT_SERVING")
                assert reader(http)().headers["connection"] == "close"
            assert second.popen.wait(60) == 0


def test_an_import_outlasts_its_connection_s_age_and_its_replica_s_stop(mesh):
    leaving = mesh.services.start("ingest")
    mesh.services.publish(leaving)
    remember = lambda: post(mesh.http, "Remember", "IngestService", text="It runs.")  # noqa: E731
    wait_until(lambda: remember() and leaving.answered("Remember"))
    parts = queue.Queue()
    parts.put(ImportFileRequest(header={"name": "long.md"}, data=b"# Backups\n\nThey run "))
    importing = IngestServiceStub(mesh.channel).ImportFile.future(iter(parts.get, None), metadata=METADATA)
    time.sleep(7)
    leaving.popen.terminate()
    wait_until(lambda: leaving.health() == "NOT_SERVING")
    parts.put(ImportFileRequest(data=b"every night.\n"))
    parts.put(None)
    assert importing.result().added == 1
    assert leaving.popen.wait(60) == 0
    entries = post(mesh.http, "ListAuditEntries", "AuditService", method="ImportFile").json()["entries"]
    assert "OK" in [each["outcome"] for each in entries]


def test_a_stream_is_refused_without_waiting_for_its_next_part(mesh):
    parts = queue.Queue()
    stranger = [("authorization", "Bearer sk-mem-unknown")]
    importing = IngestServiceStub(mesh.channel).ImportFile.future(iter(parts.get, None), 30, stranger)
    assert importing.code() == grpc.StatusCode.UNAUTHENTICATED
    parts.put(None)


@pytest.mark.parametrize("ending", ["grpc deadline", "http deadline", "http caller leaves"])
async def test_work_two_hops_away_ends_with_its_caller(mesh, ending):
    text = f"Never stored: {uuid.uuid4()}"
    async with httpx.AsyncClient(base_url=mesh.gateway.url, **HTTP) as http:
        async with locked(mesh, "assets") as until_hanging:
            if ending == "grpc deadline":
                call = IngestServiceStub(mesh.channel).Remember.future(
                    RememberRequest(text=text), 2, METADATA
                )
            else:
                headers = {"teamlore-timeout": "2"} if ending == "http deadline" else None
                call = asyncio.create_task(post(http, "Remember", "IngestService", headers, text=text))
            await until_hanging(1)
            if ending == "grpc deadline":
                assert call.code() == grpc.StatusCode.DEADLINE_EXCEEDED
            elif ending == "http deadline":
                assert reason_of(await call) == "DEADLINE_EXCEEDED"
            else:
                call.cancel()
            await until_hanging(0)
        assert text not in (await post(http, "ExportAssets", "CatalogService", page_size=1000)).text


@pytest.mark.parametrize("seconds", ["soon", "0", "-1", "nan", ""])
def test_a_timeout_that_is_no_time_is_refused(mesh, seconds):
    response = post(mesh.http, "GetCaller", "AuthService", {"teamlore-timeout": seconds})
    assert reason_of(response) == "INVALID_ARGUMENT"


async def test_a_full_replica_refuses_new_writes_at_once_and_serves_all_else(mesh):
    held = sum(IN_A_REPLICA)
    async with httpx.AsyncClient(base_url=mesh.gateway.url, **HTTP) as http:

        def remember(text):
            return asyncio.create_task(post(http, "Remember", "IngestService", text=text))

        async with locked(mesh, "assets") as until_hanging:
            calls = {f"Burst {number}.": remember(f"Burst {number}.") for number in range(held)}
            await until_hanging(1)
            while not any(call.done() for call in calls.values()):
                calls[f"Late {len(calls)}."] = remember(f"Late {len(calls)}.")
                await asyncio.sleep(0.2)
            refused = next(call.result() for call in calls.values() if call.done())
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert reason_of(refused) == "OVERLOADED"
            assert (await post(http, "GetCaller")).is_success
            assert mesh.ingest.health() == "SERVING"
            # An import has a place of its own, and goes as far as finding that it was sent nothing.
            assert reason_of(await post(http, "ImportFile", "IngestService")) == "INVALID_ARGUMENT"
        acknowledged = {text for text, call in calls.items() if (await call).is_success}
        assets = (await post(http, "ExportAssets", "CatalogService", page_size=1000)).json()["assets"]
    assert len(acknowledged) >= held
    assert sorted(each["text"] for each in assets if each["text"] in calls) == sorted(acknowledged)
    assert mesh.gateway.metric("teamlore_calls_total", outcome="shed") == len(calls) - len(acknowledged)


def test_only_a_certificate_of_the_mesh_s_authority_is_let_in(mesh):
    authority, target = mesh.services.authority, mesh.services.target("auth")
    assert health_with(target, certificate_files(authority)) == "SERVING"
    assert health_with(target, certificate_files(trustme.CA(), [authority])) == "UNAVAILABLE"
    assert health_with(target, {"ca.crt": authority.cert_pem.bytes()}) == "UNAVAILABLE"
    assert health_at(grpc.insecure_channel(target)) == "UNAVAILABLE"


def health_with(target, files):
    credentials = grpc.ssl_channel_credentials(files["ca.crt"], files.get("tls.key"), files.get("tls.crt"))
    return health_at(grpc.secure_channel(target, credentials))


def test_a_server_with_another_name_is_not_called_and_the_log_says_why(mesh):
    mesh.services.dns.addresses["other.test"] = [mesh.auth.host]
    address = mesh.services.dns.target("other.test", mesh.auth.port)
    misled = mesh.services.start("gateway", TEAMLORE_AUTH_ADDRESS=address).ready()
    with httpx.Client(base_url=misled.url, **HTTP) as http:
        assert reason_of(post(http, "GetCaller")) == "UNAVAILABLE"
    (line,) = (each for each in misled.log.read_text().splitlines() if "auth cannot be reached" in each)
    assert "name" in line.lower()


def test_the_authority_is_replaced_without_a_restart_or_a_failed_call(mesh):
    services, old, new = mesh.services, mesh.services.authority, trustme.CA()
    target = services.target("auth")

    def logged(words):
        return [each.log.read_text().count(words) for each in services.replicas[:4]]

    def renew(files, words="took up new certificates"):
        expected = [count + 1 for count in logged(words)]
        mount(services.tls, files)
        wait_until(lambda: logged(words) == expected)

    with traffic(unrepeatable_writer(mesh.http)):
        renew(certificate_files(old) | {"tls.key": b""}, "kept the certificates in use")
        renew(certificate_files(old, [old, new]))
        time.sleep(2)  # servers have them at once, and clients within their next round
        renew(certificate_files(new, [old, new]))
        time.sleep(2)
        renew(certificate_files(new))
        services.authority = new
        assert health_with(target, certificate_files(new)) == "SERVING"
        assert health_with(target, certificate_files(old, [new])) == "UNAVAILABLE"
        time.sleep(6)  # every connection is made anew


def test_health_follows_the_service_both_ways(mesh):
    with Nebula() as nebula:
        graph = mesh.services.start("graph", TEAMLORE_NEBULA_URL=nebula.url())
        mesh.services.publish(graph)
        # Until now its name has had no address, for long enough that gRPC alone would rarely look again.
        wait_until(lambda: post(mesh.http, "ListCodeGraphs", "GraphService").is_success, seconds=15)
        nebula.go_down()
        wait_until(lambda: graph.health() == "NOT_SERVING")
        assert graph.health("liveness") == "SERVING"
        nebula.come_up()
        graph.ready()
    del mesh.services.dns.addresses[name_of("graph")]
