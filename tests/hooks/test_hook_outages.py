"""Pitfall O2: with the server down or hung the prompt goes ahead, and nothing is lost."""

import os
import select
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from teamlore.hooks.link import Link
from tests.harness.hooks import PATIENT, ClaudeCode, Machine
from tests.harness.waiting import wait_until
from tests.hooks.test_hook import ERROR, FACT, FIX, QUESTION, remember, said

SECRET = "ghp_" + "Zx8Qw3Er7Ty1Ui5Op9As2Df6Gh4Jk0LzXcVb"


class Wire(socketserver.ThreadingTCPServer):
    """Stands before the server. It is `up`, `down`, `slow` until released, or `hung`: it drops replies."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.state, self.connections = port, "up", 0
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, near, _):
        self.connections += 1
        state = self.state
        if state == "slow":
            self.released.wait()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            while state != "down":
                ready = select.select([near] if state == "hung" else [near, far], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (far if ready is near else near).sendall(data)


@pytest.fixture
def wire(embedded, machine):
    with Wire(embedded.gateways[0].port) as running:
        machine.variables["TEAMLORE_URL"] = running.url
        machine.connect("claude-code", "--yes", *PATIENT)
        yield running
        running.shutdown()


def test_o2_turns_wait_without_their_secrets_until_the_server_is_back(wire, machine, shop, local_account):
    chat = ClaudeCode(machine, shop)
    wire.state = "down"

    assert not chat.prompt(f"Deploy with the token {SECRET} today.")
    assert "Teamlore gave no memory" in chat.answer["systemMessage"]
    chat.reply("Deployed.")
    assert not chat.prompt("Thanks.") and chat.answer == {}

    (state,) = machine.status()
    assert state["waitingTurns"] == 2 and "cannot reach" in state["outage"]["cause"] and state["problems"]
    assert "outage" in machine.connect()
    assert not any(SECRET in path.read_text() for path in machine.private_files())

    wire.state = "up"
    remember(local_account, FIX)
    assert "native-libs" in chat.shell("make", ERROR, failed=True)
    chat.prompt("Is it live?")
    first, second = said(local_account, "Deployed.")
    assert first.startswith("Deploy with the token") and SECRET not in first and second == "Deployed."
    (state,) = machine.status()
    assert (state["waitingTurns"], state["outage"], state["problems"]) == (0, None, [])


def test_o2_memory_that_came_too_late_is_given_with_the_next_prompt(wire, machine, shop, local_account):
    remember(local_account, FACT)
    machine.connect("claude-code", "--yes", "--timeout", "2")
    chat = ClaudeCode(machine, shop)
    wire.state = "hung"

    assert not chat.prompt(QUESTION)
    assert "within 2 s" in chat.answer["systemMessage"]
    calls = wire.connections
    assert not chat.shell("make", ERROR, failed=True) and wire.connections == calls

    wire.state = "up"
    machine.connect("claude-code", "--yes", *PATIENT)
    assert chat.prompt(QUESTION).count(FACT) == 1


def test_o2_after_a_hang_a_prompt_does_not_wait_for_its_call(wire, machine, shop, local_account):
    remember(local_account, FACT)
    (folder,) = machine.home.rglob("claude-code-*")
    link = Link.of(folder)._replace(timeout=5)
    link.save()
    link.note_failure("no answer within 5 s", waited=5)
    chat = ClaudeCode(machine, shop)
    wire.state = "slow"

    assert not chat.prompt(QUESTION, wait=False)

    wire.released.set()
    wait_until(lambda: not link.outage())
    assert FACT in chat.prompt("Thanks.")


def test_o2_git_that_hangs_does_not_hold_the_prompt(machine, shop):
    machine.connect("claude-code", "--yes", "--timeout", "2")
    head = shop / ".git/HEAD"
    head.unlink()
    os.mkfifo(head)
    chat = ClaudeCode(machine, shop)

    assert not chat.prompt(QUESTION, wait=False)

    assert "within 2 s" in chat.answer["systemMessage"]
    os.close(os.open(head, os.O_RDWR))  # lets git end


def test_o2_mem_off_holds_though_the_server_never_heard_it(wire, machine, shop, local_account):
    chat, other = ClaudeCode(machine, shop), ClaudeCode(machine, shop)
    wire.state = "down"
    assert "not kept" in chat.command_reply("mem:off")
    chat.prompt("The launch codename is Marmot.")
    chat.reply("Marmot it is.")
    assert machine.status()[0]["waitingTurns"] == 0

    wire.state = "up"
    chat.prompt("Say Marmot again.")
    chat.reply("Marmot.")
    other.prompt("Hello.")
    other.reply("Kept.")

    assert said(local_account, "Kept.") == ["Hello.", "Kept."]


@pytest.mark.slow
def test_turns_do_not_wait_for_ever_or_for_another_user(wire, machine, shop, embedded):
    chat = ClaudeCode(machine, shop)
    wire.state = "down"
    chat.prompt("First.")
    chat.reply("One.")
    for path in machine.home.rglob("outbox/*"):
        os.utime(path, (0, 0))
    chat.prompt("Second.")
    chat.reply("Two.")
    (state,) = machine.status()
    assert (state["waitingTurns"], state["droppedTurns"]) == (2, 2)

    wire.state = "up"
    assert "will be deleted: 2" in machine.connect(
        "claude-code", "--yes", TEAMLORE_KEY=embedded.new_instance()
    )
    assert machine.status()[0]["waitingTurns"] == 0


def test_a_tool_result_with_no_error_makes_no_call(wire, machine, shop):
    calls = wire.connections
    assert not ClaudeCode(machine, shop).shell("pytest", "12 passed, 0 errors in 0.4s")
    assert wire.connections == calls


def test_the_local_server_is_found_through_its_folder_and_its_key_is_not_copied(embedded, tmp_path, shop):
    machine = Machine(tmp_path / "home", {"TEAMLORE_DATA": embedded.auth.data})
    machine.connect("claude-code", "--yes", *PATIENT)
    chat = ClaudeCode(machine, shop)

    chat.prompt("Hello.")

    assert "systemMessage" not in chat.answer
    assert not any(embedded.operator_key in path.read_text() for path in machine.private_files())
