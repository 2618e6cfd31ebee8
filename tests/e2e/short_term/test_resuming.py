"""What a task's state says, and to whom."""

import json

from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.asset_pb2 import Access, ToolCall
from teamlore.v1.auth_pb2 import CreateTaskRequest
from teamlore.v1.catalog_pb2 import RestrictRepositoryRequest, RetractAssetRequest
from teamlore.v1.ingest_pb2 import CapturedTurn, QueueTurnsRequest
from tests.harness.people import Company, failure, listed, reason
from tests.harness.steps import add, edit, hand_over, noted, run, stored
from tests.harness.waiting import wait_until

BROKEN = "Exit code 1\nModuleNotFoundError: No module named 'decimalx'"


def lines(items):
    return [f"{item.source} {item.text}" for item in items]


def todos(**statuses):
    entries = [{"content": text, "status": status} for text, status in statuses.items()]
    return pb.NewStep(tool="TodoWrite", input=json.dumps({"todos": entries}))


def test_a_colleague_learns_what_is_done_what_failed_and_what_is_next(ana, bo, task):
    steps = [
        todos(Rounding="in_progress", Docs="pending", Changelog="pending"),
        run("pytest tests/test_cart.py", BROKEN),
        edit("/srv/shop/src/cart.py"),
        run("mkdir build"),
        run("pytest 2>&1 | tail", "9 passed"),
        noted("failed", "Floats lose cents."),
        todos(Rounding="completed", Docs="pending", Changelog="pending"),
        noted("done", "changelog."),
        run("make deploy", "Exit code 2\nfatal: the registry refused the token"),
        run("make deploy", "Exit code 2\nfatal: the registry refused the token"),
    ]
    add(ana, *steps, task=task)
    progress = bo.short_term(task).resume()
    assert progress.goal == "Fix the checkout totals"
    assert lines(progress.done) == [
        "N8 changelog. (ana)",
        "N7 Rounding",
        "N3 Changed 1 file in /srv/shop/src: cart.py",
        "N5 $ pytest | tail → ok: 9 passed (after 1 failure, see N2)",
    ]
    assert lines(progress.failed) == [
        "N6 Floats lose cents. (ana)",
        "N10 $ make deploy → exit 2; fatal: the registry refused the token (2 tries)",
    ]
    assert lines(progress.next) == ["N7 Docs", "N10 Still failing: $ make deploy"]

    add(
        bo,
        noted("goal", "Ship it"),
        noted("next", "- Ask for a token\n- Deploy"),
        edit("Makefile"),
        task=task,
    )
    progress = ana.short_term(task).resume()
    assert progress.goal == "Ship it" and "13 steps by bo, ana" in progress.text
    assert lines(progress.next) == [
        "N12 Ask for a token",
        "N12 Deploy",
        "N10 Run again, after the edits: $ make deploy",
    ]


def test_a_to_do_list_can_change_one_entry_at_a_time(ana):
    def tool(name, output="", **fields):
        return pb.NewStep(tool=name, input=json.dumps(fields), text=output)

    created = [tool("TaskCreate", f"Task #{n} created", subject=text) for n, text in enumerate("ABC", 1)]
    updates = [
        tool("TaskUpdate", taskId=key, status=status)
        for key, status in (("1", "completed"), ("3", "deleted"))
    ]
    add(ana, *created, *updates, session="run")
    progress = ana.short_term(session="run").resume()
    assert (lines(progress.done), lines(progress.next)) == (["N4 A"], ["N2 B"])


def test_a_session_is_private_until_it_is_handed_over(company, ana, bo, task):
    acting = company.client("ana", task=task)
    assert acting.short_term(session="mine", private=True).note("note", "A hunch.").team == ""
    add(ana, run("pytest", BROKEN), session="mine")
    admin = company.user("admin", "core", "admin")
    for other in (bo, company.client("admin", team="core")):
        assert reason(other.short_term(session="mine").resume) == "NOT_FOUND"
        assert reason(hand_over, other, task, "mine") == "NOT_FOUND"
    assert stored(admin, task=task) == []
    assert [hand_over(ana, task, "mine") for _ in "12"] == [2, 0]
    assert [step.text for step in stored(bo, task=task)] == ["A hunch.", BROKEN]
    assert acting.short_term(session="mine").note("note", "Under the task.").team == "core"


def test_only_who_may_work_on_a_task_today_finds_it(company, server, ana, bo):
    named, other = company.agent("named", "core"), company.agent("other", "core")
    task = ana.auth.CreateTask(CreateTaskRequest(task={"goal": "Ship", "agents": ["named"]})).id
    add(ana, run("make"), task=task)
    assert len(stored(named, task=task)) == len(stored(bo, task=task)) == 1
    company.leave("bo", "core")
    absent = failure(ana.short_term("task-aaaaaaaaaaaaaaaa").resume)
    with Company(server) as elsewhere:
        for outsider in (bo, other, company.user("cy", "web"), company.admin, elsewhere.user("ana", "core")):
            memory = outsider.short_term(task)
            calls = (
                memory.resume,
                memory.canvas,
                memory.read,
                lambda memory=memory: memory.note("done", "All."),
            )
            assert {(each.http_status, each.message) for each in map(failure, calls)} == {
                (404, absent.message)
            }


def test_steps_of_a_restricted_repository_are_for_its_readers(company, ana, bo, task):
    add(ana, run("cat vault.py", "the design"), task=task, repository="git@git.example.com:acme/vault.git")
    add(ana, run("make"), task=task)
    restricted = {"repository": "git.example.com/acme/vault", "users": ["ana"]}
    company.admin.catalog.RestrictRepository(RestrictRepositoryRequest(repository=restricted))
    memory = bo.short_term(task, repository="acme/vault")
    assert "vault" not in memory.resume().text + memory.read().text + memory.read(search="design").text
    assert (reason(memory.read, "N1"), reason(memory.note, "note", "Hm.")) == ("NOT_FOUND", "NOT_ALLOWED")
    assert len(stored(ana, task=task)) == 2


def test_work_through_the_proxy_or_hooks_is_its_owners_until_handed_over(company, ana, bo, task):
    acting = company.client("ana", task=task)
    tried = ToolCall(name="Bash", arguments='{"command": "pytest"}', result=BROKEN)
    turns = [
        CapturedTurn(id="1", role="TURN_ROLE_USER", text="Use decimals for money."),
        CapturedTurn(id="2", role="TURN_ROLE_ASSISTANT", text="Let me see.", tool_calls=[tried]),
        CapturedTurn(id="3", role="TURN_ROLE_ASSISTANT", text="A package is missing."),
    ]
    acting.ingest.QueueTurns(QueueTurnsRequest(session="chat", turns=turns))
    wait_until(lambda: len(listed(ana, session="chat")) == 3)
    asked, called, answered = (each.id for each in sorted(listed(ana), key=lambda each: each.turn.position))
    ana.capture("chat", [CapturedTurn(role="TURN_ROLE_USER", text="Unrelated: my salary.")])
    shared = acting.remember("Totals round half up.", visibility=Access(visibility="VISIBILITY_TEAM")).id
    acting.remember("A private hunch.")

    own = ana.short_term(task).resume()
    assert own.private_steps == 3 and "teamlore task handover" in own.text
    assert lines(own.failed) == [
        f"{called} $ pytest → exit 1; ModuleNotFoundError: No module named 'decimalx'"
    ]
    assert lines(own.notes)[2:] == [
        f"{asked} Asked: Use decimals for money.",
        f"{answered} Last reply: A package is missing.",
    ]
    theirs = bo.short_term(task).resume()
    assert lines(theirs.notes) == [f"{shared} Remembered (weak): Totals round half up."]
    assert not theirs.failed and not theirs.private_steps and "decimal" not in theirs.text

    assert [hand_over(ana, task) for _ in "12"] == [3, 0]
    theirs = bo.short_term(task).resume()
    assert theirs.failed[0].source == "N2" and "salary" not in theirs.text and "hunch" not in theirs.text
    assert ana.short_term(task).resume().failed == theirs.failed
    assert listed(bo, session="chat") == []
    ana.catalog.RetractAsset(RetractAssetRequest(id=asked))
    assert [step.node_id for step in stored(bo, task=task)] == ["N2", "N3"]
