"""A server whose graph store is NebulaGraph."""

import httpx
import pytest

from teamlore.errors import TeamloreError
from teamlore.v1.code_query_pb2 import GetImpactRequest, ListCallersRequest
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from tests.harness.account import Account, error_line, run_command
from tests.harness.code import checkout, index
from tests.harness.deployments import Embedded
from tests.harness.nebula import PASSWORD, Nebula
from tests.harness.ports import unused_port_pair
from tests.harness.waiting import wait_until

FILES = {
    "shop/tax.py": """
        def rate():
            return 0.2
    """,
    "shop/cart.py": """
        from shop.tax import rate

        class Cart:
            def total(self):
                low = rate()
                return low + rate()

        def pay(cart: Cart):
            return cart.total()
    """,
    "tests/test_cart.py": """
        from shop.cart import Cart, pay

        def test_pay():
            assert pay(Cart())
    """,
}


def answers(client):
    found = [
        client.code.ListCallers(ListCallersRequest(checkout=checkout(), symbol="rate", references=True)),
        client.code.GetImpact(GetImpactRequest(checkout=checkout(), symbol="rate", depth=3)),
    ]
    return [[*each.hits, *each.tests] for each in found]


def readiness(server):
    try:
        return httpx.get(f"{server.url()}/readyz", trust_env=False, verify=False).status_code
    except httpx.TransportError:
        return None


@pytest.mark.slow
def test_it_answers_as_the_sql_store_does_through_an_outage_and_a_wipe(local_account, tmp_path, request):
    index(local_account.client, FILES)
    _, impact = expected = answers(local_account.client)
    assert {"Cart.total", "pay", "test_pay"} <= {hit.symbol.name for hit in impact}

    with Nebula() as nebula:
        nebula.go_down()
        server = Embedded(tmp_path, TEAMLORE_NEBULA_URL=nebula.url())
        request.addfinalizer(server.stop)
        server.auth.start()
        wait_until(lambda: readiness(server) and "the connection failed" in server.auth.log.read_text())
        assert readiness(server) == 503
        nebula.come_up()

        with Account(server.start()) as account:
            graph = index(account.client, FILES).graph
            assert answers(account.client) == expected
            held = nebula.contents()
            assert held

            nebula.go_down()
            wait_until(lambda: readiness(server) == 503)
            with pytest.raises(TeamloreError) as raised:
                answers(account.client)
            assert raised.value.reason == "UNAVAILABLE"

            nebula.cluster.wipe()
            nebula.come_up()
            wait_until(lambda: readiness(server) == 200)
            assert answers(account.client) == expected
            assert nebula.contents() == held

            account.client.erasure.PurgeAsset(PurgeAssetRequest(id=graph.id, no_wait=True))
            wait_until(lambda: not nebula.contents())
        server.stop()
        wait_until(lambda: not nebula.sessions)
    assert "whistle" in PASSWORD and "whistle" not in server.auth.log.read_text()


def test_a_bad_url_stops_the_server_without_showing_the_password(tmp_path):
    url = "nebula://root:hunter/2@127.0.0.1"
    done = run_command("up", "--port", unused_port_pair(), TEAMLORE_DATA=tmp_path, TEAMLORE_NEBULA_URL=url)
    assert "TEAMLORE_NEBULA_URL" in error_line(done) and "hunter" not in done.stderr
