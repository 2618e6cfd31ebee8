import pytest

from tests.harness import chart_production, scheduling
from tests.harness.account import Account
from tests.harness.chart_deployment import NO_LINGER, ChartDeployment
from tests.harness.collector import Collector
from tests.harness.deployments import Embedded
from tests.harness.postgres import Postgres
from tests.harness.upstream import ANTHROPIC_KEY, OPENAI_KEY, Upstream

# Each gateway finds one retrieval pod, so that a test knows which replica answers.
TWO_DOORS = {"replicas": {"gateway": 2, "retrieval": 2}, "paired": True}


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def collector():
    with Collector() as running:
        yield running


@pytest.fixture(scope="session")
def upstream():
    """The model provider behind every shared server. A test begins with `upstream.script()`."""
    with Upstream() as running:
        yield running


@pytest.fixture(autouse=True)
def _upstream_recovers(request):
    """A script that hangs or fails would meet the next test's `doctor`."""
    used = request.getfixturevalue("upstream") if "upstream" in request.fixturenames else None
    yield
    if used:
        used.script()


@pytest.fixture(scope="session")
def proxy_values(upstream):
    anthropic = {"url": upstream.url, "key": ANTHROPIC_KEY}
    return {"proxy": {"anthropic": anthropic, "openai": {"url": f"{upstream.url}/v1", "key": OPENAI_KEY}}}


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, upstream):
    with Embedded(tmp_path_factory.mktemp("embedded"), **upstream.settings) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def mesh(tmp_path_factory, postgres, collector, proxy_values):
    """The chart with its default values. It traces only calls that ask for it."""
    traces = {"monitoring": {"traces": {"endpoint": collector.url, "ratio": 0}}}
    folder, database = tmp_path_factory.mktemp("mesh"), postgres.new_database()
    with ChartDeployment(
        folder, database, NO_LINGER, traces, proxy_values, **TWO_DOORS, OTEL_BSP_SCHEDULE_DELAY=100
    ) as deployment:
        scheduling.running["mesh"] = deployment
        yield deployment


@pytest.fixture(scope="session")
def production(tmp_path_factory, postgres, proxy_values):
    """The chart with values-production.yaml, on Weaviate and NebulaGraph."""
    folder, database = tmp_path_factory.mktemp("production"), postgres.new_database()
    patient = {"retrievalDeadlineMs": 20_000}  # the stand-ins are slow on a busy machine
    with chart_production.production(
        folder, database, NO_LINGER, patient, proxy_values, **TWO_DOORS
    ) as deployment:
        scheduling.running["production"] = deployment
        yield deployment


@pytest.fixture(params=["embedded", "mesh", "production"])
def server(request):
    """A running Teamlore, in each mode. Tests share it, so each works in a `new_instance()`."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def account(server):
    """The admin of an empty instance, in each mode."""
    with Account(server) as opened:
        yield opened


@pytest.fixture
def local_account(embedded):
    """The same in one mode, for what happens on the client's side."""
    with Account(embedded) as opened:
        yield opened
