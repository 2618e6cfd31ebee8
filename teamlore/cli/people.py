"""Commands that manage instances, teams and users."""

from datetime import datetime
from typing import Any

import click
from google.protobuf.field_mask_pb2 import FieldMask

from teamlore.cli.keys import limit_options, set_limits
from teamlore.cli.options import choice_of, expires_option
from teamlore.cli.output import table
from teamlore.cli.session import Session, with_session
from teamlore.client.requests import timestamp
from teamlore.messages import enum_value, word_for
from teamlore.v1 import auth_pb2 as pb
from teamlore.v1.asset_pb2 import Role
from teamlore.v1.directory_pb2 import CreateDirectoryUserRequest, DirectoryUser


@click.group()
def user() -> None:
    """Manage people."""


@user.command("add")
@click.argument("name")
@click.option("--role", type=choice_of(Role), help="Their role in the team. Default member.")
@expires_option
@with_session
def add_user(session: Session, name: str, role: str | None, expires: datetime | None) -> None:
    """Put a user in a team, creating either if needed. A new user's key is printed, once."""
    request = pb.AddMemberRequest(
        team=session.team, user=name, role=enum_value(Role, role), key_expire_time=timestamp(expires)
    )
    reply = session.manager.auth.AddMember(request)
    key = f"Their key, shown only now: {reply.key}" if reply.key else "They keep the keys that they have."
    session.report(reply, f"{reply.user.name} is in {_teams_of(reply.user)}.\n{key}")


@user.command("remove")
@click.argument("name")
@with_session
def remove_user(session: Session, name: str) -> None:
    """Remove a user and their keys, or with --team take them out of that team only."""
    if session.team:
        reply = session.manager.auth.RemoveMember(pb.RemoveMemberRequest(team=session.team, user=name))
    else:
        reply = session.manager.auth.DeleteUser(pb.DeleteUserRequest(name=name))
    session.report(reply, f"Removed {name} from {session.team or 'the instance'}.")


@user.command("set")
@click.argument("name")
@click.option("--admin/--no-admin", required=True, default=None, help="Whether they administer the instance.")
@with_session
def set_user(session: Session, name: str, admin: bool | None) -> None:
    """Make a user an instance admin, or stop them being one."""
    if admin is None:
        raise click.UsageError("give --admin or --no-admin")
    reply = session.manager.auth.UpdateUser(pb.UpdateUserRequest(name=name, admin=admin))
    session.report(reply, f"{reply.name} is {'an' if reply.admin else 'not an'} instance admin.")


@user.command("provision")
@click.argument("user_name", metavar="EMAIL")
@click.option("--external-id", default="", metavar="ID", help="The `sub` or `oid` of their tokens.")
@with_session
def provision_user(session: Session, user_name: str, external_id: str) -> None:
    """Do what SCIM would: create a user who signs in with a token, or let a removed one back in."""
    person = DirectoryUser(user_name=user_name, external_id=external_id)
    reply = session.manager.directory.CreateDirectoryUser(CreateDirectoryUserRequest(user=person))
    session.report(reply, f"{reply.name} can sign in with a token.")


@user.command("limit")
@click.argument("name")
@limit_options
@with_session
def limit_user(session: Session, name: str, **limits: Any) -> None:
    """Show or change the limits of a user's tokens. Each of their keys has its own."""
    set_limits(session, pb.SetLimitsRequest(user=name, limits=pb.Limits(**limits)))


@user.command("list")
@with_session
def list_users(session: Session) -> None:
    """List the users, or with --team that team's."""
    reply = session.all_pages(session.manager.auth.ListUsers, pb.ListUsersRequest(team=session.team))
    if not session.printed_json(reply):
        rows = (
            (each.name, "yes" if each.admin else "", "deactivated" if each.deactivated else _teams_of(each))
            for each in reply.users
        )
        table(("NAME", "ADMIN", "TEAMS"), rows)


def _teams_of(person: pb.User) -> str:
    return ", ".join(
        f"{each.team.name} ({word_for(Role, each.role)}{', by group' if each.from_group else ''})"
        for each in person.memberships
    )


@click.group()
def team() -> None:
    """Manage teams."""


@team.command("add")
@click.argument("name")
@with_session
def add_team(session: Session, name: str) -> None:
    """Create a team with no members."""
    reply = session.manager.auth.CreateTeam(pb.CreateTeamRequest(team=pb.Team(name=name)))
    session.report(reply, f"Created the team {reply.name}.")


@team.command("set")
@click.argument("name")
@click.option(
    "--redact-emails/--no-redact-emails", default=None, help="Remove e-mail addresses from new memory."
)
@click.option(
    "--redact-internal-addresses/--no-redact-internal-addresses",
    default=None,
    help="Remove private IP addresses and internal host names from new memory.",
)
@click.option(
    "--require-review/--no-require-review",
    default=None,
    help="Hold what members share until a reviewer accepts it.",
)
@click.option(
    "--no-distill/--distill", "distill_off", default=None, help="Keep new conversations as raw turns only."
)
@click.option(
    "--distill-tokens",
    metavar="N|default",
    help="Tokens a day for the distilling model, up to the server's cap. With 0 it is never asked.",
)
@with_session
def set_team(session: Session, name: str, distill_tokens: str | None, **settings: bool | None) -> None:
    """Change a team's settings."""
    request = pb.UpdateTeamRequest(team=pb.Team(name=name), update_mask=FieldMask())
    for setting, value in settings.items():
        if value is not None:
            setattr(request.team, setting, value)
            request.update_mask.paths.append(setting)
    if distill_tokens is not None:
        request.update_mask.paths.append("distill_tokens")
        if distill_tokens.isdecimal() and len(distill_tokens) < 16:
            request.team.distill_tokens = int(distill_tokens)
        elif distill_tokens != "default":
            raise click.UsageError("--distill-tokens takes a whole number, or `default`")
    if not request.update_mask.paths:
        raise click.UsageError("give a setting to change; --help lists them")
    reply = session.manager.auth.UpdateTeam(request)
    session.report(reply, f"Settings of {reply.name}: {_settings_of(reply) or 'the defaults'}.")


@team.command("list")
@with_session
def list_teams(session: Session) -> None:
    """List the teams."""
    reply = session.all_pages(session.manager.auth.ListTeams, pb.ListTeamsRequest())
    if not session.printed_json(reply):
        table(("NAME", "SETTINGS"), ((each.name, _settings_of(each)) for each in reply.teams))


def _settings_of(of: pb.Team) -> str:
    names = [field.name.replace("_", "-") for field, value in of.ListFields() if value is True]
    cap = [f"distill-tokens {of.distill_tokens:,}"] if of.HasField("distill_tokens") else []
    return ", ".join(names + cap)


@click.group()
def instance() -> None:
    """Manage tenants, which share nothing."""


@instance.command("add")
@click.argument("name")
@with_session
def add_instance(session: Session, name: str) -> None:
    """Create an instance, and print its admin's key."""
    reply = session.manager.auth.CreateInstance(pb.CreateInstanceRequest(name=name))
    session.report(reply, f"Created {reply.instance.name}. Its admin's key, shown only now: {reply.key}")


@instance.command("list")
@with_session
def list_instances(session: Session) -> None:
    """List the instances."""
    reply = session.all_pages(session.manager.auth.ListInstances, pb.ListInstancesRequest())
    if not session.printed_json(reply):
        table(("NAME", "ID"), ((each.name, each.id) for each in reply.instances))


COMMANDS = [user, team, instance]
