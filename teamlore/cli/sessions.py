"""Commands that say whom agents' sessions act as, and how far they use memory."""

from collections.abc import Iterator

import click

from teamlore.cli.options import repository_name
from teamlore.cli.output import note, say, table
from teamlore.cli.session import Session, acting, with_session
from teamlore.messages import enum_value, word_for
from teamlore.v1 import session_pb2 as pb
from teamlore.v1.rollout_pb2 import GetRolloutRequest, RolloutRule, SetRolloutRequest


@click.command()
@click.option("--clear", is_flag=True, help="Forget your defaults.")
@click.option(
    "--repo",
    type=repository_name,
    default="",
    metavar="R",
    help="Show the mode for this repository, or . for this one.",
)
@acting
def use(session: Session, clear: bool, repo: str) -> None:
    """Choose the team, agent and task that your agents' sessions act as by default.

    The options replace all your earlier defaults. With none, it shows what a new session would be.
    """
    wish, sessions = (
        pb.Acting(team=session.team, agent=session.agent, task=session.task),
        session.manager.sessions,
    )
    if clear and wish.ByteSize():
        raise click.UsageError("--clear takes no team, agent or task")
    if clear or wish.ByteSize():
        sessions.SetDefaults(pb.SetDefaultsRequest(acting=wish))
    reply = sessions.GetSession(pb.GetSessionRequest(repository=repo))
    if session.printed_json(reply):
        return
    several = f"all of yours; what is captured is kept in {reply.home_team}" if reply.home_team else "none"
    say(f"Team:   {reply.acting.team or several}")
    say(f"Agent:  {reply.acting.agent or 'none'}")
    say(f"Task:   {reply.acting.task or 'none'}")
    say(f"Memory: {_word(reply.mode)}")
    for notice in reply.notices:
        note(notice)


@click.command()
@click.argument(
    "mode", type=click.Choice(["off", "capture-only", "on", "clear"], case_sensitive=False), required=False
)
@click.option(
    "--repo",
    type=repository_name,
    default="",
    metavar="R",
    help="A git remote, a name, . for this checkout, or '*' for those that have no rule or are unknown.",
)
@click.option("--agent", default="", metavar="NAME", help="One of the team's agents.")
@click.option("--all-teams", is_flag=True, help="For every team. For instance admins.")
@with_session
def rollout(session: Session, mode: str | None, repo: str, agent: str, all_teams: bool) -> None:
    """Say how far the proxy and hooks use memory for a team, repository or agent.

    The strictest rule that applies wins, and with no rule memory is on. `clear` removes a rule. With no
    mode, it lists the rules.
    """
    if mode:
        rule = RolloutRule(team=session.team, all_teams=all_teams, agent=agent, repository=repo)
        rule.mode = enum_value(pb.Mode, None if mode == "clear" else mode.replace("-", "_"))
        reply = session.manager.rollout.SetRollout(SetRolloutRequest(rule=rule))
    elif repo or agent or all_teams:
        raise click.UsageError("give a mode too: off, capture-only, on or clear")
    else:
        reply = session.manager.rollout.GetRollout(GetRolloutRequest(team=session.team))
    if session.printed_json(reply):
        return
    if not reply.rules:
        say("There are no rules, so memory is on.")
        return
    table(
        ("TEAM", "FOR", "MODE"),
        ((each.team or "(all)", _subject(each), _word(each.mode)) for each in reply.rules),
    )
    for surprise in dict.fromkeys(_surprises(list(reply.rules))):
        note(surprise)


def _word(mode: pb.Mode.ValueType) -> str:
    return word_for(pb.Mode, mode).replace("_", "-")


def _subject(rule: RolloutRule) -> str:
    if rule.repository == "*":
        return "other repositories"
    return f"agent {rule.agent}" if rule.agent else rule.repository or "everything"


def _surprises(rules: list[RolloutRule]) -> Iterator[str]:
    """What the rules do that whoever set them may not expect."""
    for rule in rules:
        beside = [each for each in rules if each.team == rule.team]
        over = [
            each for each in rules if each.team in ("", rule.team) and not (each.agent or each.repository)
        ]
        if any(each.mode < rule.mode for each in over):
            yield (
                f"The rule for {_subject(rule)} is overruled by a stricter one for everything. "
                "To make exceptions, clear that one and set --repo '*' instead."
            )
        if rule.repository and rule.mode != pb.MODE_ON and all(each.repository != "*" for each in beside):
            yield (
                "A session that names no repository gets the strictest repository's mode. "
                "`teamlore rollout on --repo '*'` lifts that."
            )


COMMANDS = [use, rollout]
