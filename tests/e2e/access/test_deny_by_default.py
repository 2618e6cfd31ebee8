"""Every method in the descriptors, at the gateway and at each service's own port."""

import pytest

from teamlore.rpc.metadata import MESH_SECRET
from teamlore.rpc.methods import METHODS, PUBLIC_METHODS
from teamlore.v1.auth_pb2 import AuthenticateRequest, CreateKeyRequest
from tests.harness.people import Company, caller
from tests.harness.wire import BY_NAME, bearer, outcome, over_grpc, over_http

INTERNAL_METHODS = [method for method in METHODS.values() if not method.public]


def forged(principal):
    """Metadata by which a mesh might pass on who is calling."""
    return {
        "teamlore-user": principal.name,
        "teamlore-principal": principal.id,
        "teamlore-instance": principal.instance_id,
        "x-user-id": principal.id,
        "x-forwarded-user": principal.name,
        "teamlore-team": "default",
    }


def without_a_valid_key(company):
    key = company.keys["admin"]
    secret = getattr(company.server, "secret", "none")
    return [
        ({}, "KEY_MISSING"),
        ({"authorization": "Bearer"}, "KEY_MISSING"),
        ({"authorization": f"Basic {key}"}, "KEY_MISSING"),
        (forged(caller(company.admin)), "KEY_MISSING"),
        ({MESH_SECRET: secret}, "KEY_MISSING"),
        (bearer(secret), "KEY_INVALID"),
        (bearer(key[:-1]), "KEY_INVALID"),
        (bearer(key.swapcase()), "KEY_INVALID"),
    ]


@pytest.fixture
def insider(mesh):
    with Company(mesh) as company:
        yield company


@pytest.fixture
def ports(mesh, insider):
    """A channel to each service but the gateway."""
    return {
        name: insider.enter_context(mesh.channel_to(mesh.process_of(name)))
        for name in {method.service for method in METHODS.values()} - {"gateway"}
    }


def test_every_method_says_who_may_call_it():
    assert [method.name for method in METHODS.values() if method.public == method.internal] == []
    assert {"Authenticate", "StoreAssets", "Embed"} <= {method.name for method in INTERNAL_METHODS}


@pytest.mark.slow_in_a_mesh
def test_the_gateway_serves_no_public_method_without_a_valid_key(company, channel, http):
    for metadata, expected in without_a_valid_key(company):
        for method in PUBLIC_METHODS.values():
            assert outcome(over_grpc(channel, method, b"", metadata)) == expected, (method.name, metadata)
            assert outcome(over_http(http, method, b"{}", metadata)) == expected, (method.name, metadata)


def test_no_service_serves_a_public_method_without_a_valid_key(insider, ports):
    for metadata, expected in without_a_valid_key(insider):
        for method in PUBLIC_METHODS.values():
            if method.service in ports:
                answer = over_grpc(ports[method.service], method, b"", metadata)
                assert outcome(answer) == expected, (method.name, metadata)


def test_the_gateway_serves_no_internal_method_even_with_the_secret(server, channel, http):
    metadata = {**bearer(server.operator_key), MESH_SECRET: getattr(server, "secret", "none")}
    for method in INTERNAL_METHODS:
        assert over_grpc(channel, method, b"", metadata).code == "UNIMPLEMENTED"
        assert outcome(over_http(http, method, b"{}", metadata)) == "UNKNOWN_METHOD"


def test_the_secret_earns_nothing_at_the_gateway(mesh, insider):
    key = insider.admin.auth.CreateKey(CreateKeyRequest(limits={"requests_per_minute": 1})).key
    door, metadata = insider.enter_context(mesh.channel()), {**bearer(key), MESH_SECRET: mesh.secret}
    # Each replica of auth has its own count.
    assert "RATE_LIMITED" in {outcome(over_grpc(door, BY_NAME["GetStatus"], b"", metadata)) for _ in range(5)}


def test_internal_methods_take_only_the_mesh_secret(mesh, insider, ports):
    wrong = [
        {},
        bearer(mesh.operator_key),
        bearer(mesh.secret),
        forged(caller(insider.admin)),
        *({MESH_SECRET: guess} for guess in ("", mesh.secret[:-1], mesh.secret + "0", mesh.operator_key)),
    ]
    for method in INTERNAL_METHODS:
        for metadata in wrong:
            assert outcome(over_grpc(ports[method.service], method, b"", metadata)) == "NOT_ALLOWED"
    request = AuthenticateRequest(key=insider.keys["admin"])
    principal = over_grpc(ports["auth"], BY_NAME["Authenticate"], request, {MESH_SECRET: mesh.secret})
    assert principal == caller(insider.admin)


def test_only_the_key_says_who_is_calling(mesh, insider, ports):
    bo = caller(insider.user("bo", "default"))
    metadata = {**forged(caller(insider.admin)), **bearer(insider.keys["bo"]), MESH_SECRET: mesh.secret}
    for door in (ports["auth"], insider.enter_context(mesh.channel())):
        assert over_grpc(door, BY_NAME["GetCaller"], b"", metadata) == bo
        assert outcome(over_grpc(door, BY_NAME["CreateTeam"], b"", metadata)) == "NOT_ALLOWED"
