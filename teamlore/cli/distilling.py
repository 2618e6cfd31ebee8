"""The distill commands."""

import click

from teamlore.cli.output import say, table, when
from teamlore.cli.progress import progress_bars, wait_until_distilled
from teamlore.cli.session import Session, with_session
from teamlore.labels import counted
from teamlore.v1.distill_pb2 import Distilled, DistillStatus, GetDistillStatusRequest, RerunDistillingRequest


@click.group()
def distill() -> None:
    """See how far your conversations are distilled, and rerun what failed."""


@distill.command()
@with_session
def status(session: Session) -> None:
    """Show what is pending, what failed and why, and what was made."""
    _show(session, session.client.distilling.GetDistillStatus(GetDistillStatusRequest()))


@distill.command()
@with_session
def wait(session: Session) -> None:
    """Distil what is pending now, and wait for it. Fails if anything is left."""
    _wait(session)


@distill.command()
@click.option("--session", "conversation", metavar="ID", help="Distil this conversation again.")
@click.option("--all", "everything", is_flag=True, help="Distil all again. A model is paid again.")
@click.option("--everyone", is_flag=True, help="Go on with all that failed in the instance. For admins.")
@click.option("--no-wait", is_flag=True, help="Return once they are queued.")
@with_session
def rerun(
    session: Session, conversation: str | None, everything: bool, everyone: bool, no_wait: bool
) -> None:
    """Go on with the conversations that failed, or distil some again."""
    if conversation == "":
        raise click.UsageError("--session needs a session's id")
    asked = RerunDistillingRequest(session=conversation or "", all=everything, everyone=everyone)
    reply = session.client.distilling.RerunDistilling(asked)
    if no_wait or everyone:
        session.report(reply, f"Queued {counted(reply.queued, 'conversation')}.")
    else:
        _wait(session)


def in_words(made: Distilled, before: Distilled) -> str:
    """Empty if there are no more of any kind."""
    names = {"atoms": "atom", "scenarios": "scenario", "personas": "persona", "skills": "Skill"}
    more = {name: getattr(made, field) - getattr(before, field) for field, name in names.items()}
    return ", ".join(counted(count, name) for name, count in more.items() if count > 0)


def what_is_left(status: DistillStatus) -> str:
    """Empty if all is done."""
    why = f": {status.problems[0].reason}" if status.problems else ""
    if status.failed:
        failed = counted(status.failed, "conversation")
        return f"distilling failed for {failed}{why}. `teamlore distill rerun` tries again"
    if status.pending or not status.settled:
        what = counted(status.pending, "conversation") if status.pending else "scenarios and personas"
        return f"distilling goes on in the background for {what}{why}. See `teamlore distill status`"
    return ""


def _wait(session: Session) -> None:
    with progress_bars() as bars:
        status = wait_until_distilled(session.client, bars)
    if left := what_is_left(status):
        raise click.ClickException(left)
    _show(session, status)


def _show(session: Session, status: DistillStatus) -> None:
    if session.printed_json(status):
        return
    say(f"Distiller: {status.distiller}")
    for team in status.teams_off:
        say(f"Distilling is off in the team {team}.")
    say(f"Conversations: {status.pending:,} pending, {status.retrying:,} retrying, {status.failed:,} failed.")
    say(f"From {counted(status.tasks, 'task')}: {in_words(status.made, Distilled()) or 'nothing'}.")
    if status.refused or status.malformed:
        say(f"Claims dropped: {status.refused:,} refused, {status.malformed:,} malformed.")
    if status.over_cap:
        say(f"The rules distilled {counted(status.over_cap, 'task')} after the team had used its tokens.")
    if status.summaries_behind:
        say("Scenarios and personas are catching up.")
    if status.problems:
        rows = (
            (
                each.session,
                each.attempts,
                when(each.retry_time) if each.retry_time.seconds else "-",
                each.reason,
            )
            for each in status.problems
        )
        table(("SESSION", "ATTEMPTS", "RETRY", "REASON"), rows)


COMMANDS = [distill]
