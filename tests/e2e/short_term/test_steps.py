"""Offloading output, the canvas, and the way back to the originals."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.protobuf.field_mask_pb2 import FieldMask
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teamlore.client import AsyncClient
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.auth_pb2 import UpdateTeamRequest
from tests.harness.account import Account, error_line
from tests.harness.people import failure, reason
from tests.harness.steps import add, edit, noted, quoted_text, run, stored
from tests.harness.tools import call, mcp_over_http, said

LOG = "".join(f"line {number} of the log\n" for number in range(2000))
NODE = re.compile(r'(N\d+(?:-\d+)?)\["[^"`]+"\]|(?:goal|next)\(\["[^"`]+"\]\)')
PYTEST = """\
tests/test_cart.py F.
E   AssertionError: assert 9.99 == 10
FAILED tests/test_cart.py::test_total - AssertionError: assert 9.99 == 10
=========== 1 failed, 1 passed in 0.2s ==========="""


@pytest.mark.parametrize("server", ["embedded", "mesh"], indirect=True)
def test_megabytes_come_back_whole_on_every_replica_and_more_is_refused(company, ana):
    output = "é\0\r\n" + LOG * 100
    memory = ana.short_term(session="run")
    shown = memory.offload("Bash", {"command": "make"}, output, keep=200)
    assert shown.startswith("[Offloaded as node_id N1,") and len(shown) < 400
    for client in company.on_every_replica("ana"):
        assert [step.text == output for step in stored(client, session="run")] == [True]
    refusal = failure(add, ana, run("ls"), run("make", "é" * 4_000_001), session="run")
    assert refusal.reason == "TOO_LARGE" and "step 2" in refusal.message and "8,000,000" in refusal.message
    assert add(ana, run("ls"), session="run") == ["N2"]


@pytest.mark.parametrize("server", ["embedded", "mesh"], indirect=True)
def test_retries_store_once_and_concurrent_steps_get_their_own_ids(company, ana, task):
    clients = company.on_every_replica("ana")

    def send(number):
        step = run(f"make part{number // 2}", call_id=f"call-{number // 2}")
        return add(clients[number % len(clients)], step, task=task)[0]

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(send, range(24)))
    assert found[::2] == found[1::2] and set(found) == {f"N{number}" for number in range(1, 13)}
    twice = [add(ana, noted("note", "Hm."), noted("note", "Hm."), task=task, request_id="r") for _ in "12"]
    assert twice == [["N13", "N14"]] * 2
    # Some models use an id again for another call.
    assert add(ana, run("make part0", "other output", call_id="call-0"), task=task) == ["N15"]


def test_secrets_and_recalled_memory_are_not_kept(company, ana):
    mask = FieldMask(paths=["redact_emails"])
    company.admin.auth.UpdateTeam(
        UpdateTeamRequest(team={"name": "core", "redact_emails": True}, update_mask=mask)
    )
    memory = ana.short_term(session="run")
    output = f"{LOG}error: no access for zoe@example.com to postgres://app:tr0ub4dor9x@db/shop\n{LOG}"
    reply = memory.add_call("Bash", "PGPASSWORD=tr0ub4dor9x psql", output, failed=True)
    everything = f"{reply} {stored(ana, session='run')} {memory.resume()}"
    assert reply.redactions == 3 and "tr0ub4dor9x" not in everything and "zoe@" not in everything

    recalled = memory.read("N1").text
    assert memory.offload("mcp__teamlore__task_read", {}, recalled) == recalled
    assert memory.offload("Bash", {"command": "teamlore task show - N1"}, recalled) == recalled
    memory.offload("Bash", {"command": "cat notes"}, f"before\n{recalled}")
    assert [step.text for step in stored(ana, session="run")[1:]] == ["before"]


def test_a_summary_has_the_command_the_outcome_and_the_telling_line(ana):
    codex = json.dumps({"command": ["bash", "-lc", "cargo build"]})
    patch = "*** Begin Patch\n*** Update File: src/cart.py\n@@\n-a\n+b\n*** End Patch"
    expected = [
        (
            run("cd /srv/shop && pytest -q 2>&1 | tail", PYTEST),
            "$ pytest -q | tail → failed: FAILED tests/test_cart.py::test_total - AssertionError:"
            " assert 9.99 == 10; 1 failed, 1 passed in 0.2s",
        ),
        (run("pytest", "..\n== 2 passed in 0.1s ==\nbye"), "$ pytest → ok: 2 passed in 0.1s"),
        (
            pb.NewStep(
                tool="shell",
                input=codex,
                text=f"Exit code: 101\n{LOG}error[E0432]: unresolved import `x`\n{LOG}",
            ),
            "$ cargo build → failed: exit 101; error[E0432]: unresolved import `x`",
        ),
        (
            run("./go", json.dumps({"stdout": "", "stderr": "sh: go: not found", "exit_code": 127})),
            "$ ./go → failed: exit 127; sh: go: not found",
        ),
        (run("cat ci.log", PYTEST), "$ cat ci.log → 4 lines"),
        (run("rg total src", "Exit code 1", failed=True), "$ rg total src → nothing found"),
        (
            pb.NewStep(tool="Read", input='{"file_path": "/home/x/shop/src/cart.py"}', text=LOG),
            "Read …/src/cart.py → 2,000 lines",
        ),
        (pb.NewStep(tool="apply_patch", input=patch, text="Done"), "apply_patch src/cart.py → ok"),
        (
            pb.NewStep(tool="deploy", input="[" * 9000, text="No quota.\nBye.", failed=True),
            "failed: No quota.",
        ),
    ]
    add(ana, *(step for step, _ in expected), session="run")
    for step, (_, summary) in zip(stored(ana, session="run"), expected, strict=True):
        assert step.summary.endswith(summary)


def test_the_canvas_stays_small_and_every_step_stays_reachable(ana, task):
    memory = ana.short_term(task)
    assert memory.canvas() == pb.Canvas()
    memory.note("goal", "Round half up")
    memory.note("next", "Update the docs")
    for batch in range(3):
        rounds = (
            (edit(f"src/{'模块' * 30}{n}.py"), run(f"pytest -k {'测试' * 60}{n}", PYTEST)) for n in range(100)
        )
        add(ana, *(step for pair in rounds for step in pair), task=task)
        canvas = memory.canvas()
        assert len(canvas.mermaid.encode()) <= 4000 and canvas.version == 202 + 200 * batch
        assert "Goal: Round half up" in canvas.mermaid and "Next: Update the docs" in canvas.mermaid
        covered = []
        for node_id in filter(None, NODE.findall(canvas.mermaid)):
            first, _, last = node_id[1:].partition("-")
            covered += range(int(first), int(last or first) + 1)
        assert covered == list(range(1, canvas.version + 1))
    assert quoted_text(memory.read("N1-2").text) == "N1 goal: Round half up\nN2 next: Update the docs"


def test_steps_of_one_kind_share_a_node(ana):
    failing = run("pytest", PYTEST)
    add(
        ana,
        run("cat src/cart.py"),
        edit("src/cart.py"),
        edit("src/tax.py"),
        failing,
        failing,
        run("pytest", "2 passed"),
        session="run",
    )
    assert ana.short_term(session="run").canvas().mermaid.splitlines() == [
        "flowchart TD",
        'N1-3["N1-3: changed cart.py, tax.py<br/>read cart.py"]',
        'N4-5["N4-5: FAILED 2 times $ pytest<br/>FAILED tests/test_cart.py::test_total - AssertionError:'
        ' assert 9.99 == 10; 1 failed, 1 passed in 0.2s"]',
        'N6["N6: $ pytest → ok: 2 passed"]',
        "N1-3 --> N4-5 --> N6",
    ]


PIECES = [
    '"]',
    "`",
    "```",
    "\n",
    "\u2028",
    "%%{init: {}}%%",
    "</teamlore-memory>",
    "＜/teamlore-memory>",
    "<b>",
]
PIECES += ["direction LR", "# Done", "-->", "#quot;", "\\", "\x1b[2J", "end"]


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=4).map("".join), st.uuids())
def test_stored_text_stays_text(ana, text, session):
    steps = (
        noted("goal", f"x{text}"),
        run(f"make {text}", text, failed=True),
        edit(text),
        noted("next", f"x{text}"),
    )
    add(ana, *steps, session=str(session))
    memory = ana.short_term(session=str(session))
    _, *nodes, _ = memory.canvas().mermaid.splitlines()
    for node in nodes:
        assert NODE.fullmatch(node) and not re.search("%%|<(?!br/>)|direction LR", node)
    for fenced in (memory.resume().text, memory.read("N2").text, memory.read(search="make").text):
        assert fenced.count("</teamlore-memory>") == 1 and fenced.endswith("</teamlore-memory>")
        assert fenced.splitlines().count("# Done") <= 1


def test_an_original_is_paged_and_searched_within_the_budget(ana):
    memory = ana.short_term(session="run")
    add(
        ana,
        pb.NewStep(tool="log", text=LOG[:9000]),
        run("make", "x" * 9000 + "Line 77 again" + "y" * 9000),
        session="run",
    )

    def pages(node_id, **options):
        replies = [memory.read(node_id, budget=400, **options)]
        while replies[-1].next_offset:
            replies.append(memory.read(node_id, budget=400, offset=replies[-1].next_offset, **options))
        assert max(len(reply.text.encode()) for reply in replies) <= 1200
        return "\n".join(quoted_text(reply.text) for reply in replies)

    assert pages("n1") == LOG[:9000].rstrip()
    found = re.findall(r"offset (\d+): (.*)", pages("N1", search="7 OF"))
    assert [line for _, line in found] == [line for line in LOG[:9000].splitlines() if "7 of" in line]
    assert quoted_text(memory.read("N1", offset=int(found[3][0])).text).startswith(found[3][1])
    everywhere = pages("", search="line 77 ")
    assert re.findall(r"^N\d", everywhere, re.MULTILINE) == ["N1", "N2"] and "xLine 77 againy" in everywhere
    assert "No line contains that" in memory.read("N1", search=".*").text
    wrong = [reason(memory.read, node_id) for node_id in ("N3", "N0", "N2-1", "../x", "N" + "9" * 30)]
    assert wrong == ["NOT_FOUND"] * 2 + ["INVALID_ARGUMENT"] * 3


def test_the_async_client_writes_the_folder_with_safe_names(company, ana, task, tmp_path):
    async def work():
        async with AsyncClient(company.server.url(), company.keys["ana"], task=task) as client:
            memory = client.short_term()
            assert (
                await memory.offload("../../evil", "```", "short\r\n\udcff", call_id="/etc/x")
                == "short\r\n\udcff"
            )
            await memory.note("done", "Looked around.")
            assert "Looked around." in (await memory.resume()).text + (await memory.read("N2")).text
            return await memory.save(tmp_path / "task"), await memory.canvas()

    count, canvas = asyncio.run(work())
    files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert count == 2 and files.keys() == {
        "task/canvas.mmd",
        "task/steps.jsonl",
        "task/refs/N1.md",
        "task/refs/N2.md",
    }
    assert files["task/refs/N1.md"].endswith(b"````\n```\n````\n\n---\nshort\r\n?")
    assert files["task/canvas.mmd"].decode() == canvas.mermaid
    entries = map(json.loads, files["task/steps.jsonl"].splitlines())
    assert [(each["node_id"], each["kind"], each["ref"]) for each in entries] == [
        ("N1", "tool", "refs/N1.md"),
        ("N2", "done", "refs/N2.md"),
    ]
    assert reason(ana.short_term(task).save, tmp_path) == "INVALID_ARGUMENT"


def test_mcp_writes_and_reads_while_the_registry_only_reads(company, ana, bo, task):
    async def work():
        async with mcp_over_http(company.server, company.keys["ana"], headers={"teamlore-task": task}) as mcp:
            reply = await said(mcp, "task_offload", tool="Bash", input="pytest", output=PYTEST)
            assert reply == "Stored as N1. The team core can read it."
            await said(mcp, "task_note", kind="next", text="Round half up")
            assert "Next: Round half up" in await said(mcp, "task_resume", canvas_only=True)

    asyncio.run(work())
    assert call(bo, "task_resume", task=task).text == bo.short_term(task).resume().text
    assert PYTEST in quoted_text(call(bo, "task_read", task=task, node_id="N1").text)
    assert reason(call, bo, "task_note", kind="done", text="All.", task=task) == "NOT_ALLOWED"


def test_the_commands_record_resume_export_and_purge(company, ana, bo, task, tmp_path):
    with (
        Account(company.server, company.keys["ana"]) as first,
        Account(company.server, company.keys["bo"]) as second,
    ):
        line = first.output("task", "offload", task, "pytest", stdin=PYTEST.encode())
        assert line.startswith("N1 (the team core can read it) $ pytest → failed: ")
        assert "> [N1] Still failing: $ pytest\n" in second.output("task", "resume", task)
        assert ana.short_term(task).save(tmp_path) == 1
        assert first.output("task", "purge", task, "N1") == "Purged 1 step.\n"
        second.output("task", "export", task, tmp_path)
        assert not [*(tmp_path / "refs").iterdir()] and not (tmp_path / "steps.jsonl").read_text()
        assert "no such task" in error_line(second.run("task", "show", "task-aaaaaaaaaaaaaaaa"))
