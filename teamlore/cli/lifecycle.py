"""Commands that change who gets an asset, and how far it is trusted."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from teamlore.cli.options import (
    access_options,
    choice_of,
    id_argument,
    iso_time,
    note_option,
    repository_name,
)
from teamlore.cli.output import say, table, when
from teamlore.cli.session import Session, acting, with_session
from teamlore.cli.showing import readers_of, state_of
from teamlore.client.requests import timestamp
from teamlore.labels import counted
from teamlore.messages import enum_value
from teamlore.v1 import catalog_pb2 as pb
from teamlore.v1.asset_pb2 import VISIBILITY_PRIVATE, VISIBILITY_TEAM, Access, Asset, Tier


def _change(session: Session, method: Callable[[Any], Asset], request: Any) -> None:
    asset = method(request)
    session.report(asset, state_of(asset))


@click.command()
@id_argument
@access_options
@acting
def share(session: Session, asset_id: str, access: Access) -> None:
    """Replace who may read an asset of yours. With no option, it is your team."""
    access.visibility = access.visibility or VISIBILITY_TEAM
    _change(session, session.client.catalog.ShareAsset, pb.ShareAssetRequest(id=asset_id, access=access))


@click.command()
@id_argument
@acting
def unshare(session: Session, asset_id: str) -> None:
    """Make an asset of yours private again."""
    request = pb.ShareAssetRequest(id=asset_id, access=Access(visibility=VISIBILITY_PRIVATE))
    _change(session, session.client.catalog.ShareAsset, request)


@click.command()
@id_argument
@access_options
@note_option
@acting
def propose(session: Session, asset_id: str, access: Access, why: str) -> None:
    """Ask your team's reviewers to look at an asset of yours."""
    _change(
        session,
        session.client.catalog.ProposeAsset,
        pb.ProposeAssetRequest(id=asset_id, access=access, note=why),
    )


@click.command()
@id_argument
@note_option
@acting
def publish(session: Session, asset_id: str, why: str) -> None:
    """Make a candidate, an archived asset or a wrongly superseded atom live, without vouching for it."""
    _change(session, session.client.catalog.PublishAsset, pb.PublishAssetRequest(id=asset_id, note=why))


@click.command()
@id_argument
@click.option("--to", "tier", type=choice_of(Tier), help="Default the next tier down.")
@note_option
@acting
def demote(session: Session, asset_id: str, tier: str | None, why: str) -> None:
    """Lower an asset's tier."""
    request = pb.DemoteAssetRequest(id=asset_id, tier=enum_value(Tier, tier), note=why)
    _change(session, session.client.catalog.DemoteAsset, request)


@click.command()
@id_argument
@note_option
@acting
def lock(session: Session, asset_id: str, why: str) -> None:
    """Close an asset to changes."""
    _change(session, session.client.catalog.LockAsset, pb.LockAssetRequest(id=asset_id, note=why))


@click.command()
@id_argument
@note_option
@acting
def unlock(session: Session, asset_id: str, why: str) -> None:
    """Open a locked asset to changes again."""
    _change(
        session, session.client.catalog.LockAsset, pb.LockAssetRequest(id=asset_id, unlock=True, note=why)
    )


@click.command()
@id_argument
@click.option("--at", type=iso_time, metavar="TIME", help="Default now.")
@note_option
@acting
def expire(session: Session, asset_id: str, at: datetime | None, why: str) -> None:
    """End the time in which an asset applies. `--as-of` an earlier time still finds it."""
    request = pb.ExpireAssetRequest(id=asset_id, valid_to=timestamp(at), note=why)
    asset = session.client.catalog.ExpireAsset(request)
    session.report(asset, f"{asset.id} applies only before {when(asset.scope.valid_to)}.")


@click.command()
@id_argument
@note_option
@acting
def archive(session: Session, asset_id: str, why: str) -> None:
    """Take an asset out of searches and packs, until `publish`."""
    _change(session, session.client.catalog.ArchiveAsset, pb.ArchiveAssetRequest(id=asset_id, note=why))


@click.command()
@id_argument
@note_option
@acting
def retract(session: Session, asset_id: str, why: str) -> None:
    """Withdraw an asset for good, with all that derives from it, and list who was given it."""
    reply = session.client.catalog.RetractAsset(pb.RetractAssetRequest(id=asset_id, note=why))
    if session.printed_json(reply):
        return
    derived = f", and what derives from it: {', '.join(reply.derived)}" if reply.derived else ""
    say(f"Retracted {reply.asset.id}{derived}.")
    if reply.recipients:
        rows = ((each.name, each.task, each.packs, when(each.last_time)) for each in reply.recipients)
        table(("GIVEN TO", "TASK", "PACKS", "LAST"), rows)
    else:
        say("No pack on record held it.")


@click.command()
@click.argument("former_owner")
@click.argument("new_owner")
@with_session
def reassign(session: Session, former_owner: str, new_owner: str) -> None:
    """Give what a former member shared to a present one."""
    request = pb.ReassignAssetsRequest(team=session.team, former_owner=former_owner, new_owner=new_owner)
    reply = session.manager.catalog.ReassignAssets(request)
    session.report(reply, f"Gave {counted(reply.count, 'asset')} to {new_owner}.")


@click.group()
def repo() -> None:
    """Restrict what is made from a repository to its readers."""


@repo.command()
@click.argument("repository", type=repository_name)
@click.option(
    "--reader", "readers", multiple=True, required=True, metavar="WHO", help="user:NAME or team:NAME."
)
@with_session
def restrict(session: Session, repository: str, readers: tuple[str, ...]) -> None:
    """Replace who may read the memory of a repository, whatever it was shared with."""
    wanted = pb.RestrictedRepository(repository=repository)
    for reader in readers:
        kind, _, name = reader.partition(":")
        if kind not in ("user", "team") or not name:
            raise click.UsageError(f"--reader takes user:NAME or team:NAME, not {reader!r}")
        getattr(wanted, f"{kind}s").append(name)
    reply = session.manager.catalog.RestrictRepository(pb.RestrictRepositoryRequest(repository=wanted))
    session.report(reply, f"Memory of {reply.repository} is now only for {_readers(reply)}.")


@repo.command("open")
@click.argument("repository", type=repository_name)
@with_session
def lift(session: Session, repository: str) -> None:
    """Lift a repository's restriction."""
    request = pb.RestrictRepositoryRequest(repository=pb.RestrictedRepository(repository=repository))
    reply = session.manager.catalog.RestrictRepository(request)
    session.report(reply, f"{reply.repository} is not restricted.")


@repo.command("list")
@with_session
def list_repositories(session: Session) -> None:
    """List the restricted repositories."""
    reply = session.all_pages(
        session.manager.catalog.ListRestrictedRepositories, pb.ListRestrictedRepositoriesRequest()
    )
    if not session.printed_json(reply):
        table(("REPOSITORY", "READERS"), ((each.repository, _readers(each)) for each in reply.repositories))


def _readers(repository: pb.RestrictedRepository) -> str:
    return readers_of(Access(users=repository.users, teams=repository.teams))


COMMANDS = [share, unshare, propose, publish, demote, lock, unlock, expire, archive, retract, reassign, repo]
