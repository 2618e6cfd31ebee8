"""The `task` commands for short-term memory: record steps, read them, and resume or hand over a task."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from teamlore.cli.agents import task
from teamlore.cli.erasure import report_erasure
from teamlore.cli.options import repository_name
from teamlore.cli.output import note, say
from teamlore.cli.session import Session, acting
from teamlore.client.short_term import NoteKind, ShortTerm
from teamlore.labels import counted
from teamlore.v1 import short_term_pb2 as pb
from teamlore.v1.erasure_pb2 import PurgeStepsRequest

PRIVATE = "-"


def _on_steps(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """A command whose first argument is TASK. It is passed the Session and that task's ShortTerm."""

    def declare(command: Callable[..., None]) -> click.Command:
        @wraps(command)
        def run(session: Session, task_id: str, conversation: str, repo: str = "", **options: Any) -> None:
            is_private = task_id == PRIVATE
            if not task_id.strip() or (is_private and not conversation):
                raise click.UsageError(f"give a task's id, or {PRIVATE} and --session for private steps")
            memory = session.client.short_term(
                "" if is_private else task_id, conversation, private=is_private, repository=repo
            )
            command(session, memory, **options)

        with_options = click.option(
            "--session",
            "conversation",
            default="",
            metavar="ID",
            help=f"The conversation. With {PRIVATE} as TASK, your private steps of it.",
        )(acting(run))
        return task.command(name)(click.argument("task_id", metavar="TASK")(with_options))

    return declare


_repo_option = click.option(
    "--repo",
    default="",
    metavar="R",
    type=repository_name,
    help="The repository that it comes from, or `.`. If that is restricted, so is this.",
)


@_on_steps("resume")
def resume(session: Session, memory: ShortTerm) -> None:
    """Print the goal, what is done, what was tried and failed, what is next, and the canvas."""
    reply = memory.resume()
    session.report(reply, reply.text)


@_on_steps("canvas")
def canvas(session: Session, memory: ShortTerm) -> None:
    """Print the steps as a Mermaid flowchart."""
    reply = memory.canvas()
    if not session.printed_json(reply):
        say(reply.mermaid.rstrip()) if reply.mermaid else note("There are no steps.")


@_on_steps("show")
@click.argument("node_id", default="")
@click.option("--search", default="", metavar="TEXT", help="Only the lines that contain this.")
@click.option(
    "--offset", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Where to go on from."
)
@click.option(
    "--budget", type=click.IntRange(0, 2**31 - 1), default=0, metavar="TOKENS", help="Default 3,000."
)
def show(session: Session, memory: ShortTerm, node_id: str, **options: Any) -> None:
    """Print a step's original (N12), or a line for each step of a range (N3-40) or of all."""
    reply = memory.read(node_id, **options)
    session.report(reply, reply.text)


@_on_steps("note")
@click.argument("kind", type=click.Choice(get_args(NoteKind), case_sensitive=False), metavar="KIND")
@click.argument("text")
@_repo_option
def add_note(session: Session, memory: ShortTerm, kind: NoteKind, text: str) -> None:
    """Add a note, which the task's team can read. KIND is goal, done, failed, next or note."""
    _report_step(session, memory.note(kind, text))


@_on_steps("offload")
@click.argument("command")
@click.option("--failed", is_flag=True, help="The command failed.")
@_repo_option
def offload(session: Session, memory: ShortTerm, command: str, failed: bool) -> None:
    """Store standard input as the output of COMMAND, which is not run. The task's team can read it."""
    output = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    _report_step(session, memory.add_call("shell", command, output, failed=failed))


@_on_steps("export")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def export(session: Session, memory: ShortTerm, folder: Path) -> None:
    """Write the steps to FOLDER as refs/*.md, steps.jsonl and canvas.mmd."""
    note(f"Wrote {counted(memory.save(folder), 'step')} to {folder}.")


@_on_steps("handover")
def hand_over(session: Session, memory: ShortTerm) -> None:
    """Let the task's team read your conversations on it, or one --session, with their tool output."""
    request = pb.HandOverTaskRequest(task=memory.workspace.task, session=memory.workspace.session)
    reply = session.client.steps.HandOverTask(request)
    session.report(reply, f"Handed over {counted(reply.steps, 'new step')} to the team {reply.team}.")


@_on_steps("purge")
@click.argument("node_id", metavar="NODE_ID|all")
def purge(session: Session, memory: ShortTerm, node_id: str) -> None:
    """Erase a step, a range or all of them, for good and without asking."""
    if not node_id.strip() or (memory.workspace.task and memory.workspace.session):
        raise click.UsageError("give a node_id or `all`; `teamlore purge --session` erases a conversation")
    request = PurgeStepsRequest(workspace=memory.workspace, node_id="" if node_id == "all" else node_id)
    erased = session.client.erasure.PurgeSteps(request)
    report_erasure(session, erased, f"Purged {counted(erased.steps, 'step')}.")


def _report_step(session: Session, reply: pb.AddStepsResponse) -> None:
    (step,) = reply.steps
    if not step.node_id:
        raise click.ClickException("not stored: it is recalled memory, or its session was purged")
    readers = f"the team {reply.team} can read it" if reply.team else "private"
    session.report(reply, f"{step.node_id} ({readers}) {step.summary}")


COMMANDS = [task]
