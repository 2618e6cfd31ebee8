"""`teamlore connect`: sets up a client's hooks and MCP server, says how they are doing, and undoes it."""

import json
import os
import shutil
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import certifi
import click

from teamlore.cli.output import note, say
from teamlore.cli.session import Session, acting
from teamlore.data_folder import data_folder
from teamlore.errors import TeamloreError, invalid
from teamlore.hooks import outbox, run, wire
from teamlore.hooks.link import VARIABLES, Link, server_url
from teamlore.hooks.sessions import folder_of_sessions
from teamlore.hooks.setup.clients import AGENTS, Agent
from teamlore.hooks.setup.diffs import diff
from teamlore.hooks.setup.plans import Connecting, Disconnecting, Plan, folder_of, links_folder
from teamlore.v1.auth_pb2 import GetCallerRequest
from teamlore.v1.session_pb2 import GetSessionRequest

_CHECK_SECONDS = 5


@click.command()
@click.argument("client", type=click.Choice(list(AGENTS), case_sensitive=False), required=False)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Only show the change.")
@click.option("--undo", is_flag=True, help="Remove what was added.")
@click.option(
    "--timeout",
    type=click.FloatRange(0.1, 60),
    default=2,
    show_default=True,
    metavar="SECONDS",
    help="How long a prompt may wait for memory.",
)
@acting
def connect(
    session: Session, client: str | None, yes: bool, dry_run: bool, undo: bool, timeout: float
) -> None:
    """Give a coding agent memory through hooks and MCP, or with no client, say what is connected."""
    if not client:
        if undo:
            raise click.UsageError("name the client to disconnect")
        _print_status(session)
    elif undo:
        _disconnect(AGENTS[client](), yes, dry_run)
    else:
        _connect(session, AGENTS[client](), timeout, yes, dry_run)


@click.command()
@click.argument("client")
@click.argument("folder")
def hook(client: str, folder: str) -> None:
    """Answer one event of a connected client. `connect` writes this command into the client's settings."""
    run.main(client, folder)


def _connect(session: Session, agent: Agent, timeout: float, yes: bool, dry_run: bool) -> None:
    plan = Connecting(agent, timeout)
    link, who = _checked_link(session, agent, timeout)
    earlier = Link.of(link.folder)
    _warn(plan.warnings + plan.hindrances)
    if link == earlier and not plan.changes:
        say(f"{agent.title} is already connected to {who}.")
        return
    _show(plan)
    if plan.changes and agent.advice:
        say(agent.advice)
    say(f"The server's address and key are kept in {link.folder}, which only you can read.")
    say("Conversations will be stored as your private memory.")
    is_another_user = earlier is not None and earlier.user_id != link.user_id
    if is_another_user:
        _warn_of_loss(link)
    if _goes_ahead(f"Connect {agent.title} to {who}?", yes, dry_run):
        if is_another_user:
            shutil.rmtree(link.outbox, ignore_errors=True)
        Connecting(agent, timeout).carry_out(link)  # anew: a running client may have written meanwhile
        link.note_success()
        say(f"Connected {agent.title} to {who}. Restart it if it is running.")


def _disconnect(agent: Agent, yes: bool, dry_run: bool) -> None:
    plan = Disconnecting(agent)
    if not plan.changes and not plan.folder.exists():
        say(f"{agent.title} is not connected.")
        return
    _show(plan)
    if link := Link.of(plan.folder):
        _warn_of_loss(link)
    if _goes_ahead(f"Disconnect {agent.title}?", yes, dry_run):
        Disconnecting(agent).carry_out()
        say(f"Disconnected {agent.title}, and removed its copy of the key.")


def _checked_link(session: Session, agent: Agent, timeout: float) -> tuple[Link, str]:
    """Raises unless the server takes the key, and can tell which team it works in."""
    caller = session.client.auth.GetCaller(GetCallerRequest())
    terms = session.client.sessions.GetSession(GetSessionRequest())
    _warn(list(terms.notices))
    variables = {name: value for name in VARIABLES if (value := os.environ.get(name, "").strip())}
    # The local admin's key is read when it is needed, and goes to the local server alone.
    if (url := variables.pop("TEAMLORE_URL", "")) and "TEAMLORE_KEY" in variables:
        variables["TEAMLORE_URL"] = url.rstrip("/")
    variables["TEAMLORE_DATA"] = str(data_folder())
    if "SSL_CERT_DIR" not in variables:
        variables.setdefault("SSL_CERT_FILE", certifi.where())  # what the other commands trust
    for name in variables.keys() & {"TEAMLORE_DATA", "SSL_CERT_FILE", "SSL_CERT_DIR"}:
        variables[name] = str(Path(variables[name]).absolute())
    git = shutil.which("git")
    chosen = {"team": session.team, "agent": session.agent, "task": session.task}
    link = Link(
        folder=folder_of(agent),
        client=agent.name,
        settings=str(agent.settings),
        program=sys.executable,
        variables=variables,
        git_folder=str(Path(git).absolute().parent) if git else "",
        acting={name: value for name, value in chosen.items() if value},
        user_id=caller.id,
        timeout=timeout,
    )
    link.enter()
    wire.call("AuthService/GetCaller", {}, link.acting, _CHECK_SECONDS)  # the way that a hook will go
    return link, f"{server_url()} as {caller.name} in the team {terms.home_team}"


def _show(plan: Plan) -> None:
    for change in plan.changes:
        for line in diff(change, [sys.executable, str(plan.folder)]):
            say(line)
        say()


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def _warn_of_loss(link: Link) -> None:
    if count := outbox.waiting_turns(link):
        _warn([f"turns that have not reached the server will be deleted: {count:,}"])


def _goes_ahead(question: str, yes: bool, dry_run: bool) -> bool:
    if dry_run or yes:
        return not dry_run
    try:
        if sys.stdin and click.confirm(question, err=True):
            return True
    except click.Abort:
        note("")
    raise invalid("nothing was changed; add --yes to go ahead without being asked")


def _print_status(session: Session) -> None:
    links = [link for folder in sorted(links_folder().glob("*/")) if (link := Link.of(folder))]
    states = list(map(_status, links))
    if session.json:
        click.echo(json.dumps({"clients": states}, indent=2))
        return
    if not states:
        say(f"No client is connected. Run `teamlore connect CLIENT` with one of: {', '.join(AGENTS)}.")
    for state in states:
        say(f"{state['client']}: {'not working' if state['problems'] else 'connected'}")
        outage = state["outage"]
        lines = [
            ("settings", state["settings"]),
            ("server", " as ".join(filter(None, [state["server"], state["user"]]))),
            ("last hook", state["lastHookTime"] or "none has run yet"),
            *(("problem", problem) for problem in state["problems"]),
            ("outage", outage and f"since {outage['since']}: {outage['cause']}"),
            (
                "waiting",
                state["waitingTurns"] and f"{state['waitingTurns']:,} turns, sent at the next prompt",
            ),
            ("dropped", state["droppedTurns"] and f"{state['droppedTurns']:,} turns"),
        ]
        for label, text in lines:
            if text:
                say(f"  {label:<10} {text}")


def _status(link: Link) -> dict[str, Any]:
    problems, user = [], ""
    agent = AGENTS[link.client]()
    try:
        if not Path(link.program).exists():
            problems.append(f"{link.program} is gone; connect again")
        elif folder_of(agent) == link.folder and link.program == sys.executable:
            plan = Connecting(agent, link.timeout)
            problems += [f"{change.path} is not as it was set up; connect again" for change in plan.changes]
            problems += plan.hindrances
        link.enter()
        user = wire.call("AuthService/GetCaller", {}, link.acting, _CHECK_SECONDS)["name"]
    except TeamloreError as error:
        problems.append(error.message)
    link.enter()
    last = max((path.stat().st_mtime for path in folder_of_sessions(link).glob("*")), default=None)
    outage = link.outage()
    return {
        "client": link.client,
        "settings": link.settings,
        "server": server_url(),
        "user": user,
        "problems": problems,
        "lastHookTime": last and _time(last),
        "outage": outage and {"since": _time(outage["since"]), "cause": outage["cause"]},
        "waitingTurns": outbox.waiting_turns(link),
        "droppedTurns": outbox.dropped_turns(link),
    }


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


COMMANDS = [connect, hook]
