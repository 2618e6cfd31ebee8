"""The load generator keeps an open loop, and its commands run."""

import asyncio
import json
import subprocess
import sys
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import mean, stdev

import pytest
from click.testing import CliRunner

from loadtest import chaos, load
from loadtest.mixed.arrivals import Arrival, Sample, offer, poisson
from loadtest.mixed.costs import Usage, resident_megabytes, usage_so_far
from loadtest.mixed.doors import Doors
from loadtest.mixed.ledger import Person
from loadtest.mixed.report import summary
from loadtest.mixed.targets import Cluster
from loadtest.mixed.workload import Workload
from teamlore.rpc.methods import SERVICES
from teamlore.v1.auth_pb2 import ListInstancesRequest
from teamlore.v1.retrieval_pb2 import GetIndexStatusRequest
from tests.harness.deployments import clean_environment


def test_arrivals_are_poisson_in_the_given_mix_and_follow_the_seed():
    mix = {"search": 3, "edit": 1}
    arrivals = list(poisson(50, 100, mix, seed=1))
    gaps = [later.offset - earlier.offset for earlier, later in pairwise(arrivals)]
    assert (mean(gaps), stdev(gaps)) == pytest.approx((0.02, 0.02), rel=0.05)
    assert Counter(each.kind for each in arrivals) == pytest.approx({"search": 3750, "edit": 1250}, rel=0.08)
    assert arrivals == list(poisson(50, 100, mix, seed=1)) != list(poisson(50, 100, mix, seed=2))


async def test_every_request_begins_although_none_is_answered():
    all_begun = asyncio.Barrier(500)

    async def hang(_):
        await all_begun.wait()
        return "gRPC", "ok"

    async with asyncio.timeout(60):
        samples = await offer([Arrival(number / 10_000, "search", 0) for number in range(500)], hang)
    assert len(samples) == 500
    assert all(each.began >= each.due for each in samples)


async def test_a_stall_of_the_generator_is_reported_and_counts_as_latency():
    async def stall_once(arrival):
        time.sleep(0.2 if arrival.seed == 0 else 0)  # noqa: ASYNC251
        return "gRPC", "ok"

    samples = await offer([Arrival(number / 1000, "search", number) for number in range(20)], stall_once)
    assert min(each.seconds for each in samples) > 0.18
    assert not summary(samples)["kept_schedule"]


def test_neither_refusals_nor_slow_answers_are_goodput():
    def sample(outcome, seconds):
        return Sample("search", "HTTP", outcome, due=0, began=0, ended=seconds)

    figures = summary([sample("ok", 0.5), sample("ok", 1.5), sample("shed", 0.001), sample("failed", 0.001)])
    assert (figures["good"], figures["p50_ms"], figures["kept_schedule"]) == (1, 1000, True)


def test_a_request_is_not_charged_for_idle_work():
    idle, loaded = Usage(10, {"auth": 1}), Usage(25, {"auth": 6}) - Usage(5, {"auth": 1})
    assert loaded.milliseconds_each(1000, idle) == {"auth": pytest.approx(3)}


@pytest.mark.slow
def test_load_reports_on_a_named_deployment_and_leaves_nothing_there(embedded, tmp_path):
    where = ["--url", embedded.url(), "--grpc", f"127.0.0.1:{embedded.gateways[0].port + 1}"]
    options = ["--rate=10", "--rate=30", "--seconds=0.5", "--notes=10", "--deadline=60", f"--out={tmp_path}"]
    done = subprocess.run(
        [sys.executable, "-m", "loadtest.load", *where, *options],
        cwd=Path(__file__).parents[2],
        env=clean_environment(TEAMLORE_KEY=embedded.operator_key),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert [each["rate"] for each in report["phases"]] == [10, 30]
    assert set(report["phases"][1]["by_protocol"]) == {"gRPC", "HTTP"}
    assert not any(each["failed_attempts"] for each in report["phases"])
    for plot in ("over-time.png", "against-rate.png"):
        assert plot in (tmp_path / "report.html").read_text() and (tmp_path / plot).exists()
    with embedded.client(embedded.operator_key) as operator:
        pages = operator.pages(operator.auth.ListInstances, ListInstancesRequest())
        assert not [each for page in pages for each in page.instances if each.name.startswith("loadtest-")]


@pytest.mark.parametrize(
    ("command", "options", "key", "message"),
    [
        (load.main, [], "sk-mem-wrong", "give --rate with --url"),
        (load.main, ["--rate=1"], "", "set TEAMLORE_KEY"),
        (load.main, ["--rate=0"], "sk-mem-wrong", "not in the range"),
        (load.main, ["--rate=1", "--deployment=chart"], "sk-mem-wrong", "not both"),
        (chaos.main, [], "sk-mem-wrong", "No such option"),  # faults are only for pods that it started
    ],
)
def test_a_named_deployment_is_not_loaded_by_mistake(embedded, command, options, key, message):
    result = CliRunner().invoke(command, ["--url", embedded.url(), *options], env={"TEAMLORE_KEY": key})
    assert result.exit_code == 2 and message in result.output


async def test_every_pod_of_the_chart_is_reached_and_measured(mesh, postgres):
    target = Cluster(mesh, postgres, "the chart").target
    workload = Workload(Doors(target.gateways), seed=1, deadline=60, patience=0)
    operator = Person("default", "default", "admin", target.operator_key)
    assert (len(target.gateways()), len(target.replicas())) == (4, 2)
    for address in (*target.gateways(), *target.replicas()):
        assert (await workload.unhurried().ask(operator, GetIndexStatusRequest(), at=address)).model.name
    await workload.doors.aclose()
    used = usage_so_far(target.processes).cpu_seconds
    assert set(used) == {*SERVICES, "PostgreSQL"} and all(used.values())
    assert set(resident_megabytes(target.processes)) == SERVICES
