"""`teamlore eval recall` and `teamlore eval decisions`."""

import json
import subprocess

import psutil
import pytest

from tests.harness.account import error_line, run_command
from tests.harness.deployments import COMMAND, clean_environment
from tests.harness.histories import write
from tests.harness.waiting import wait_until
from tests.ingest.formats_support import jsonl

CORPUS = [
    {"id": "old", "group": "bugs", "text": "The cart total is wrong.", "time": "2026-01-01T00:00:00Z"},
    {"id": "own", "group": "bugs", "text": "Coupons break the cart total.", "time": "2026-02-01T00:00:00"},
    {"id": 1, "group": "chat", "text": "I adopted a cat.", "speaker": "Ana", "session": 1},
    {"id": 2, "group": "chat", "text": "The train was late.", "speaker": "Bo", "session": 2},
]
QUERIES = [
    {
        "id": "q1",
        "group": "bugs",
        "text": "Coupons break the cart total.",
        "time": "2026-02-01T08:00:00+08:00",
    },
    {"id": "q2", "group": "chat", "text": "Who adopted a cat?"},
]
RUN = [{"id": "q1", "ranked": ["old"]}, {"id": "q2", "ranked": ["1", "2"]}]


def write_set(folder, queries, corpus=CORPUS):
    write(folder / "corpus.jsonl", "\ufeff" + jsonl(*corpus).replace("\n", "\r\n\r\n"))
    write(folder / "queries.jsonl", jsonl(*queries))
    return folder


@pytest.mark.parametrize(
    ("labels", "printed"),
    [
        (
            [{"relevant": ["old", "own"]}, {"relevant": [2]}],
            "queries 2  recall@10 0.750  hit@10 1.000  MRR 0.750\n",
        ),
        ([{}, {}], "queries 2\n"),
    ],
    ids=["labels", "no labels"],
)
def test_a_query_sees_its_own_group_before_its_time(tmp_path, labels, printed):
    folder = write_set(tmp_path, [query | label for query, label in zip(QUERIES, labels, strict=True)])
    done = run_command(
        "eval", "recall", folder, "--run", tmp_path / "run.jsonl", TEAMLORE_DATA=tmp_path / "mine"
    )
    assert (done.returncode, done.stdout) == (0, printed)
    assert [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()] == RUN
    assert not (tmp_path / "mine").exists()


def test_a_bad_set_is_named_and_leaves_the_last_run_alone(tmp_path):
    run = write(tmp_path / "run.jsonl", "earlier")
    for queries, cause in [
        ([QUERIES[0], {"id": "q2", "group": "chat"}], "queries.jsonl, line 2: text"),
        ([QUERIES[0] | {"group": "Bugs"}], "no document is in the group 'Bugs'"),
    ]:
        assert cause in error_line(run_command("eval", "recall", write_set(tmp_path, queries), "--run", run))
    assert run.read_text() == "earlier"
    done = run_command("eval", "recall", write_set(tmp_path, QUERIES), "--run", tmp_path / "no/run.jsonl")
    assert "no/run.jsonl" in error_line(done)


@pytest.mark.slow
def test_a_terminated_run_leaves_no_server_or_folder_behind(tmp_path):
    command = [*COMMAND, "eval", "recall", write_set(tmp_path, QUERIES)]
    with subprocess.Popen(command, env=clean_environment(TMPDIR=tmp_path)) as running:
        wait_until(lambda: list(tmp_path.glob("teamlore-*/admin.key")))
        (server,) = psutil.Process(running.pid).children()
        running.terminate()
    outlived = server.is_running()
    if outlived:
        server.kill()
    assert not outlived
    assert not list(tmp_path.glob("teamlore-*"))


CHATS = [
    {"session": 1, "role": "user", "content": "We deploy on Tuesdays.", "time": "2026-03-02T10:00:00Z"},
    {
        "session": 2,
        "role": "user",
        "content": "Deploys have moved to Thursdays.",
        "time": "2026-06-01T10:00:00Z",
    },
    {"session": 3, "role": "user", "content": "我们的日志一律保留九十天。", "time": "2026-06-02T10:00:00Z"},
]
PROMPTS = [
    {
        "id": "day",
        "prompt": "Which day do we deploy?",
        "rule": "Thursday",
        "session": 2,
        "replaced_sessions": [1],
    },
    {
        "id": "wrong",
        "prompt": "Which day do we deploy?",
        "rule": "Tuesday",
        "session": 1,
        "replaced_sessions": [2],
    },
    {"id": "logs", "prompt": "日志保留多久？", "rule": "九十天", "session": 3},
    {"id": "none", "prompt": "How long do I boil an egg?", "rule": "soft", "session": 3},
]


def write_decisions(folder, prompts):
    write(folder / "chats.jsonl", "\ufeff" + jsonl(*CHATS).replace("\n", "\r\n"))
    write(folder / "prompts.jsonl", jsonl(*prompts))
    return folder


def test_decisions_reports_coverage_and_what_is_shown_of_replaced_sessions(tmp_path):
    done = run_command(
        "eval", "decisions", write_decisions(tmp_path, PROMPTS), "--json", "--packs", tmp_path / "packs"
    )
    report = json.loads(done.stdout)
    results = [(each["coverage"], each["missing"], len(each["replaced"])) for each in report["results"]]
    assert results == [(1, [], 0), (0, ["tuesd"], 1), (1, [], 0), (None, [], 0)]
    assert (report["coverage"], report["replaced_as_current"]) == (pytest.approx(2 / 3), 1)
    assert report["distillers"] == ["rules"]
    written = (tmp_path / "packs").read_text()
    assert written.startswith("== day  coverage 1.000") and report["results"][2]["pack"] in written


def test_decisions_names_a_session_that_is_not_in_the_chats(tmp_path):
    folder = write_decisions(tmp_path, [PROMPTS[0] | {"replaced_sessions": [7]}])
    assert "prompt day: chats.jsonl has no session '7'" in error_line(
        run_command("eval", "decisions", folder)
    )
