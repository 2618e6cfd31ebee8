"""Offloaded output is erased like all other text, and a retry does not bring it back."""

from datetime import UTC, datetime

import pytest

from teamlore.v1 import erasure_pb2 as pb
from teamlore.v1.auth_pb2 import DeleteUserRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from tests.harness.people import caller, reason
from tests.harness.steps import add, hand_over, run, stored
from tests.harness.traces import traces


def telling(word, **fields):
    """Long enough to spill over the database's pages."""
    return run(f"make {word}", f"error: {word} is missing here\n" * 500, call_id=word, **fields)


def purge(client, node_id="", **workspace):
    return client.erasure.PurgeSteps(pb.PurgeStepsRequest(workspace=workspace, node_id=node_id)).steps


def purge_session(client, session, owner=""):
    return client.erasure.PurgeSession(pb.PurgeSessionRequest(session=session, owner=owner)).steps


@pytest.mark.parametrize("server", ["embedded", "mesh"], indirect=True)
def test_a_step_a_session_and_a_task_are_purged_for_good(company, server, ana, bo, task):
    reviewer = company.user("cy", "core", "reviewer")
    add(ana, telling("Stoatone"), telling("Stoattwo"), session="mine")
    hand_over(ana, task, "mine")
    add(bo, telling("Stoatthree"), task=task, session="his")
    add(bo, telling("Stoatfour"), task=task)
    assert traces(server, "Stoatone")

    assert purge(ana, "N1", session="mine") == 2  # with its copy
    assert purge_session(ana, "mine") == 2
    assert add(ana, telling("Stoatone"), run("later"), session="mine") == ["", ""]
    assert (reason(purge, ana, task=task), reason(purge_session, ana, "his", "bo")) == (
        "NOT_ALLOWED",
        "NOT_FOUND",
    )
    assert purge_session(reviewer, "his", "bo") == purge(reviewer, task=task) == 1
    assert add(bo, telling("Stoatfour"), run("later"), task=task) == ["", "N5"]
    assert not traces(server, "Stoat")


def test_a_purged_turn_takes_its_handed_over_steps_along(server, ana, bo, task):
    (turn,) = ana.capture("chat", [CapturedTurn(role="TURN_ROLE_USER", text="Ask Ferretone.")]).results
    assert hand_over(ana, task, "chat") == 1
    ana.erasure.PurgeAsset(pb.PurgeAssetRequest(id=turn.id))
    assert stored(bo, task=task) == [] and not traces(server, "Ferretone")


def test_steps_go_with_their_author_and_their_instance(company, server, ana, bo, task):
    cy = company.user("cy", "core")
    for client, name in ((bo, "bo"), (cy, "cy")):
        add(client, telling(f"Voleprivate{name}"), session="run")
        add(client, telling(f"Voleshared{name}"), task=task)
    company.admin.auth.DeleteUser(DeleteUserRequest(name="bo"))
    erase = company.admin.erasure.EraseUser
    assert erase(pb.EraseUserRequest(user="bo")).steps == 2
    assert erase(pb.EraseUserRequest(user="cy", keep_shared=True)).steps == 1
    assert [step.author for step in stored(ana, task=task)] == ["cy"] and not traces(server, "Voleprivate")
    request = pb.EraseInstanceRequest(name=caller(ana).instance)
    assert company.with_key(server.operator_key).erasure.EraseInstance(request).steps == 1
    assert not traces(server, "Voleshared")


@pytest.mark.parametrize("server", ["embedded", "mesh"], indirect=True)
def test_steps_expire_with_turns(company, server, ana):
    old = telling("Shrewone", time=datetime(2020, 1, 1, tzinfo=UTC))
    add(ana, old, run("make", time=datetime(9000, 1, 1, tzinfo=UTC)), session="run")
    assert company.admin.erasure.UpdateRetention(pb.UpdateRetentionRequest(turn_days=30)).erased.steps == 1
    assert add(ana, telling("Shrewone"), telling("Shrewtwo", time=old.time), session="run") == ["", ""]
    (kept,) = stored(ana, session="run")
    assert kept.time.ToDatetime(UTC) <= datetime.now(UTC) and not traces(server, "Shrew")
