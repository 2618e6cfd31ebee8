"""A real Prometheus scrapes the chart's mesh under a mixed load, and answers the rules and dashboards."""

import json
import math
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from teamlore.v1.feedback_pb2 import GiveFeedbackRequest
from tests.harness.account import Account
from tests.harness.chart import CHART, NAMESPACE
from tests.harness.collector import traced
from tests.harness.governing import do, review
from tests.harness.histories import chat, requests_for
from tests.harness.people import Company, reason
from tests.harness.prometheus import Prometheus, promtool
from tests.harness.waiting import wait_until

VARIABLES = {"$namespace": NAMESPACE, "$release": "teamlore", "$__rate_interval": "5m", "$__range": "1h"}
ASK = "Which PostgreSQL does staging run?"


def filled(query):
    return re.sub(r"\$\w+", lambda found: VARIABLES[found[0]], query)


def dashboards(mesh):
    files = (each for data in mesh.manifests.config_maps().values() for each in data.items())
    return [json.loads(text) for name, text in files if name.endswith(".json")]


def targets(mesh):
    """Each query, with its panel's title."""
    panels = (panel for dashboard in dashboards(mesh) for panel in dashboard["panels"])
    return [(panel["title"], target) for panel in panels for target in panel.get("targets", [])]


def mixed_load(company, stopped):
    ana, rita = company.user("ana", "web"), company.user("rita", "web", "reviewer")
    do(ana, "Propose", ana.remember("Nobody has looked at this yet.").id)
    with Account(company.server, company.keys["ana"]) as account:
        note = ana.remember("Staging runs PostgreSQL 16.").id
        for number in range(10**6):
            proposal = traced(account, "Remember", text=f"Rule {number} of the release.")[1].id
            review(rita, do(ana, "Propose", proposal).id, "reject" if number % 2 else "accept", "Checked.")
            ana.ingest.ImportFile(requests_for("chat.jsonl", chat(f"Step {number}", session=str(number))))
            pack = traced(account, "BuildPack", prompt=ASK)[1]
            if note in {item.id for item in pack.items}:
                ana.feedback.GiveFeedback(GiveFeedbackRequest(id=note, verdict="VERDICT_HELPFUL"))
            asked = {"model": "any", "messages": [{"role": "user", "content": f"{ASK} ({number})"}]}
            proxy = f"{company.server.url()}/opencode/default/v1/chat/completions"
            httpx.post(proxy, json=asked, headers=account.metadata, trust_env=False).raise_for_status()
            for client in company.on_every_replica("ana") if number < 3 else [ana]:
                client.search("staging")
                client.pack("When is the summer party?")
            assert reason(ana.pack, "staging", budget=-1) == "INVALID_ARGUMENT"
            if stopped.wait(1):
                return


@pytest.fixture(scope="module")
def prometheus(mesh, tmp_path_factory):
    # Catalog is scraped twice, as two of its replicas would be.
    pods = mesh.processes | {"catalog-again": mesh.process_of("catalog")}
    own = {"namespace": NAMESPACE, "release": "teamlore"}
    scraped = [
        (f"{pod.host}:{pod.metrics_port}", own | {"component": pod.service, "pod": name})
        for name, pod in pods.items()
    ]
    rules = mesh.manifests.config_maps()["teamlore-rules"]["teamlore.yaml"]
    stopped = threading.Event()
    with (
        Prometheus(tmp_path_factory.mktemp("prometheus"), scraped, rules) as running,
        Company(mesh) as company,
        ThreadPoolExecutor(1) as pool,
    ):
        wait_until(lambda: running.values("sum(up)") == [len(pods)])
        load = pool.submit(mixed_load, company, stopped)
        try:
            with suppress(AssertionError):  # the tests say what is missing
                wait_until(lambda: time.sleep(2) or load.done() or not without_data(running, mesh), 90)
        finally:
            stopped.set()
        load.result()
        yield running


def exemplars(prometheus, target):
    found = prometheus.api("query_exemplars", query=filled(target["expr"]))
    return {each["labels"]["trace_id"] for series in found for each in series["exemplars"]}


def without_data(prometheus, mesh):
    return [
        (title, target["expr"])
        for title, target in targets(mesh)
        if not any(map(math.isfinite, prometheus.values(filled(target["expr"]))))
        or (target.get("exemplar") and not exemplars(prometheus, target))
    ]


def panel(prometheus, mesh, title):
    (target,) = (target for its_title, target in targets(mesh) if its_title == title)
    return prometheus.values(filled(target["expr"]))


def test_every_query_of_every_dashboard_returns_data(prometheus, mesh):
    assert len(dashboards(mesh)) == 5
    assert without_data(prometheus, mesh) == []
    for variable in (each for dashboard in dashboards(mesh) for each in dashboard["templating"]["list"][1:]):
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", filled(variable["query"])).groups()
        assert prometheus.api(f"label/{label}/values", **{"match[]": series}) == [VARIABLES[f"${label}"]]


def test_an_exemplar_leads_to_its_trace(prometheus, mesh, collector):
    (stages,) = (target for title, target in targets(mesh) if title == "Stages, p99")
    hops = {"retrieval/BuildPack": "gateway/BuildPack", "retrieval.assemble": "retrieval/BuildPack"}
    collector.wait_for(exemplars(prometheus, stages).pop(), hops)


def test_replicas_do_not_count_a_state_twice(prometheus, mesh):
    def is_as_catalog_says():
        waiting = mesh.process_of("catalog").metric("teamlore_review_queue")
        return waiting and panel(prometheus, mesh, "Waiting for review") == [waiting]

    wait_until(is_as_catalog_says)


def test_every_rule_is_evaluated_and_selects_series_that_exist(prometheus):
    (group,) = prometheus.api("rules")["groups"]
    for rule in group["rules"]:
        assert rule["health"] == "ok", rule
        for selector in re.findall(r"teamlore[_:][\w:]+\{.*?\}", rule["query"]):
            assert prometheus.values(selector), selector
            # Each alternative too: a misspelt one would never match.
            for label, choices in re.findall(r'(\w+)=~"(.*?)"', selector):
                found = prometheus.api(f"label/{label}/values", **{"match[]": selector})
                assert set(found) == set(choices.split("|")), selector
    wait_until(lambda: not prometheus.values('ALERTS{alertname="TeamloreServiceDown"}'))


def test_metrics_pass_promtool_and_are_documented(prometheus, mesh):
    manual = (CHART.parents[1] / "docs/monitoring.md").read_text()
    for pod in mesh.processes.values():
        page = httpx.get(f"http://{pod.host}:{pod.metrics_port}/metrics", trust_env=False).text
        promtool("check", "metrics", given=page)
        assert [
            name for name in re.findall(r"# TYPE (teamlore_\w+)", page) if f"`{name}`" not in manual
        ] == []
