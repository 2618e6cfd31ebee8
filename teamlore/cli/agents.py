"""Commands that manage a team's agents and tasks."""

import click
from google.protobuf.field_mask_pb2 import FieldMask

from teamlore.cli.options import choice_of
from teamlore.cli.output import clip, table
from teamlore.cli.session import Session, with_session
from teamlore.messages import enum_value, word_for
from teamlore.v1 import auth_pb2 as pb

users_option = click.option(
    "--user", "users", multiple=True, metavar="NAME", help="A member who may act as it."
)
trusted_option = click.option(
    "--trusted/--no-trusted",
    default=None,
    help="Whether checks reported with its own key verify the team's memory. For CI.",
)
agents_option = click.option(
    "--agent", "agents", multiple=True, metavar="NAME", help="An agent that may work on it."
)


def _given(**values: object) -> FieldMask:
    paths = [name for name, value in values.items() if value]
    if not paths:
        raise click.UsageError("give something to change; --help lists the options")
    return FieldMask(paths=paths)


@click.group()
def agent() -> None:
    """Manage a team's agents."""


@agent.command("add")
@click.argument("name")
@click.option("--description", default="", help="What it is for.")
@users_option
@trusted_option
@with_session
def add_agent(
    session: Session, name: str, description: str, users: tuple[str, ...], trusted: bool | None
) -> None:
    """Create an agent. `key add --agent NAME` gives it a key of its own."""
    new = pb.Agent(name=name, description=description, users=users, trusted=bool(trusted))
    reply = session.manager.auth.CreateAgent(pb.CreateAgentRequest(team=session.team, agent=new))
    session.report(reply, f"Created the agent {reply.name}.")


@agent.command("set")
@click.argument("name")
@click.option("--description", default="", help="What it is for.")
@users_option
@click.option("--no-users", is_flag=True, help="Let nobody act as it.")
@trusted_option
@with_session
def set_agent(
    session: Session,
    name: str,
    description: str,
    users: tuple[str, ...],
    no_users: bool,
    trusted: bool | None,
) -> None:
    """Change an agent. --user replaces the whole list of those who may act as it."""
    request = pb.UpdateAgentRequest(
        team=session.team,
        agent=pb.Agent(name=name, description=description, users=users, trusted=bool(trusted)),
        update_mask=_given(description=description, users=users or no_users, trusted=trusted is not None),
    )
    reply = session.manager.auth.UpdateAgent(request)
    trust = " It is trusted." if reply.trusted else ""
    session.report(reply, f"Who may act as {reply.name}: {', '.join(reply.users) or 'nobody'}.{trust}")


@agent.command("remove")
@click.argument("name")
@with_session
def remove_agent(session: Session, name: str) -> None:
    """Remove an agent and its keys."""
    reply = session.manager.auth.DeleteAgent(pb.DeleteAgentRequest(team=session.team, name=name))
    session.report(reply, f"Removed the agent {name}.")


@agent.command("list")
@with_session
def list_agents(session: Session) -> None:
    """List a team's agents."""
    reply = session.all_pages(session.manager.auth.ListAgents, pb.ListAgentsRequest(team=session.team))
    if not session.printed_json(reply):
        rows = (
            (each.name, ", ".join(each.users), "yes" if each.trusted else "no", clip(each.description, 60))
            for each in reply.agents
        )
        table(("NAME", "USERS", "TRUSTED", "DESCRIPTION"), rows)


@click.group()
def task() -> None:
    """Manage a team's tasks."""


@task.command("add")
@click.argument("goal")
@agents_option
@with_session
def add_task(session: Session, goal: str, agents: tuple[str, ...]) -> None:
    """Create a task, and print its id."""
    request = pb.CreateTaskRequest(team=session.team, task=pb.Task(goal=goal, agents=agents))
    reply = session.manager.auth.CreateTask(request)
    session.report(reply, reply.id)


@task.command("set")
@click.argument("task_id", metavar="ID")
@click.option("--goal", default="")
@click.option("--state", type=choice_of(pb.TaskState))
@agents_option
@with_session
def set_task(session: Session, task_id: str, goal: str, state: str | None, agents: tuple[str, ...]) -> None:
    """Change a task."""
    changed = pb.Task(id=task_id, goal=goal, state=enum_value(pb.TaskState, state), agents=agents)
    mask = _given(goal=goal, state=state, agents=agents)
    reply = session.manager.auth.UpdateTask(
        pb.UpdateTaskRequest(team=session.team, task=changed, update_mask=mask)
    )
    session.report(reply, f"{reply.id} is {word_for(pb.TaskState, reply.state)}: {clip(reply.goal, 80)}")


@task.command("list")
@with_session
def list_tasks(session: Session) -> None:
    """List a team's tasks."""
    reply = session.all_pages(session.manager.auth.ListTasks, pb.ListTasksRequest(team=session.team))
    if not session.printed_json(reply):
        rows = (
            (
                each.id,
                word_for(pb.TaskState, each.state),
                each.owner,
                ", ".join(each.agents),
                clip(each.goal, 60),
            )
            for each in reply.tasks
        )
        table(("ID", "STATE", "OWNER", "AGENTS", "GOAL"), rows)


COMMANDS = [agent]
