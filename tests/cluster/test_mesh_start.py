"""What a process does with its certificates, its database and its addresses."""

import asyncio
import socket
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import grpc
import httpx
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID

from teamlore.db.database import connect
from teamlore.errors import TeamloreError
from teamlore.rpc.tls import MeshTls
from tests.harness.account import error_line, run_command
from tests.harness.deployments import Embedded
from tests.harness.mesh_services import SECRET, Replica, Services, certificate_files, health_at, mount
from tests.harness.ports import unused_port_pair
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.slow

AUTHORITY = trustme.CA()
GOOD = certificate_files(AUTHORITY)
STRANGE = certificate_files(trustme.CA())
ED25519 = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def files_of(leaf):
    chain = b"".join(each.bytes() for each in leaf.cert_chain_pems)
    return GOOD | {"tls.crt": chain, "tls.key": leaf.private_key_pem.bytes()}


def for_servers_only():
    key = load_pem_private_key(GOOD["tls.key"], None)
    own = x509.load_pem_x509_certificate(GOOD["tls.crt"])
    builder = x509.CertificateBuilder(
        own.issuer, own.subject, key.public_key(), 1, own.not_valid_before_utc, own.not_valid_after_utc
    ).add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    signed = builder.sign(load_pem_private_key(AUTHORITY.private_key_pem.bytes(), None), SHA256())
    return GOOD | {"tls.crt": signed.public_bytes(Encoding.PEM)}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tls.crt": b"", "tls.key": b""}, "ca.crt: No such file"),
        (GOOD | {"tls.crt": b"\x30\x82"}, "tls.crt holds no PEM certificate"),
        (GOOD | {"ca.crt": b""}, "ca.crt holds no PEM certificate"),
        (GOOD | {"tls.key": GOOD["tls.crt"]}, "tls.key is not a PEM private key"),
        (GOOD | {"tls.key": STRANGE["tls.key"]}, "tls.key is not the key of"),
        (GOOD | {"ca.crt": STRANGE["ca.crt"]}, "no authority in ca.crt signed tls.crt"),
        (
            files_of(AUTHORITY.issue_cert("a", not_after=datetime(2020, 1, 2, tzinfo=UTC))),
            "expired on 2020-01-02",
        ),
        (for_servers_only(), "client auth"),
        (GOOD | {"tls.key": ED25519}, "must be RSA, or ECDSA"),
    ],
)
def test_bad_certificate_files_are_named(tmp_path, files, cause):
    mount(tmp_path, files)
    with pytest.raises(TeamloreError, match=cause):
        MeshTls(tmp_path)


async def test_an_intermediate_authority_and_files_saved_on_windows_work(tmp_path):
    files = files_of(AUTHORITY.create_child_ca().issue_cert("127.0.0.1"))
    mount(tmp_path, {name: b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n") for name, pem in files.items()})
    tls, server = MeshTls(tmp_path), grpc.aio.server()
    port = server.add_secure_port("127.0.0.1:0", tls.for_server())
    await server.start()
    channel = grpc.secure_channel(f"127.0.0.1:{port}", tls.for_client())
    assert await asyncio.to_thread(health_at, channel) == "UNIMPLEMENTED"  # so it got in
    await server.stop(None)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"TEAMLORE_MESH_TLS": "/no/such/folder"}, "TEAMLORE_MESH_TLS: cannot read /no/such/folder/tls.crt"),
        ({"TEAMLORE_MESH_SECRET": f"{SECRET},short"}, "TEAMLORE_MESH_SECRET"),
        ({}, "there is no such database"),
    ],
)
def test_a_fault_that_waiting_cannot_mend_ends_the_start(tmp_path, postgres, settings, cause):
    url = f"postgresql://teamlore@127.0.0.1:{postgres.port}/misspelt"
    given = {
        "TEAMLORE_DATA": tmp_path,
        "TEAMLORE_MESH_SECRET": SECRET,
        "TEAMLORE_DATABASE_URL": url,
    } | settings
    assert cause in error_line(run_command("serve", "auth", "--port", unused_port_pair(), **given))


async def test_a_malformed_database_url_is_refused_without_its_password(tmp_path):
    with pytest.raises(TeamloreError, match="TEAMLORE_DATABASE_URL") as raised:
        await connect("postgresql://me:hunter2@127.0.0.1:hunter2/db", tmp_path).read(lambda _: None)
    assert "hunter2" not in raised.value.message


def test_a_service_waits_for_postgresql_alive_and_can_be_stopped_meanwhile(tmp_path, postgres):
    with closing(Services(tmp_path, postgres.new_database())) as services:
        postgres.stop()
        try:
            patient, stopped = services.start("auth"), services.start("auth")
            for each in (patient, stopped):
                wait_until(lambda each=each: "waiting for the database" in each.log.read_text())
            assert (patient.health("liveness"), patient.health()) == ("SERVING", "NOT_SERVING")
            stopped.popen.terminate()
            assert stopped.popen.wait(60) == 0
        finally:
            postgres.start()
        patient.ready()


def test_an_import_that_outlasts_the_stop_is_told_to_retry_and_is_audited(tmp_path):
    with Embedded(tmp_path) as server, socket.create_connection(("127.0.0.1", server.auth.port)) as link:
        head = [
            "POST /teamlore.v1.IngestService/ImportFile HTTP/1.1",
            f"authorization: Bearer {server.operator_key}",
            "content-length: 99",
            "expect: 100-continue",
        ]
        link.sendall("\r\n".join([*head, "", ""]).encode())
        assert link.recv(1000).startswith(b"HTTP/1.1 100")  # the handler waits for the body
        server.stop()
        assert link.recv(1000).startswith(b"HTTP/1.1 503")
    with closing(sqlite3.connect(server.auth.data / "teamlore.db")) as database:
        assert database.execute("SELECT method, outcome FROM audit").fetchall() == [
            ("ImportFile", "CANCELLED")
        ]


async def test_two_connections_are_enough_and_never_more_are_opened(tmp_path, postgres):
    database = connect(postgres.new_database(), tmp_path, 2, is_server=True)

    def backend(connection):
        return connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.005)").scalar()

    used = await asyncio.gather(*(run(backend) for run in [database.read, database.write] * 20))
    await database.close()
    assert len(set(used)) == 2


async def test_a_server_that_turns_read_only_is_an_outage_and_is_left(tmp_path, postgres):
    database = connect(postgres.new_database(), tmp_path, 2, is_server=True)

    def write(statement):
        return database.write(lambda connection: connection.exec_driver_sql(statement))

    await write("SET default_transaction_read_only = on")  # this connection's server, and not the next's
    with pytest.raises(TeamloreError, match="takes no writes") as caught:
        await write("CREATE TABLE notes ()")
    await write("CREATE TABLE notes ()")
    await database.close()
    assert caught.value.reason == "UNAVAILABLE"


@pytest.mark.parametrize(("host", "reached_at"), [("0.0.0.0", ["127.0.0.1"]), ("::", ["127.0.0.1", "[::1]"])])
def test_every_port_listens_on_all_addresses(tmp_path, host, reached_at):
    if host == "::" and not socket.has_dualstack_ipv6():
        pytest.skip("this machine has no IPv6")
    with closing(Services(tmp_path, "")) as services:
        gateway = Replica("gateway", host, unused_port_pair(), tmp_path / "data", services.environment, 0)
        services.replicas.append(gateway)
        gateway.start()
        wait_until(lambda: '"ready"' in gateway.log.read_text())
        wanted = {"accept": "application/openmetrics-text; version=1.0.0"}
        with httpx.Client(trust_env=False, verify=False, timeout=60, headers=wanted) as http:
            for each in reached_at:
                assert http.get(f"http://{each}:{gateway.port}/healthz").is_success
                assert http.get(f"http://{each}:{gateway.metrics_port}/metrics").text.endswith("# EOF\n")
                for port in (gateway.port + 1, gateway.health_port):
                    assert health_at(grpc.insecure_channel(f"{each}:{port}")) == "SERVING"
