"""Commands that erase memory, users and instances, and set how long things are kept."""

from collections.abc import Callable
from typing import Any

import click

from teamlore.cli.output import note, table
from teamlore.cli.session import Command, Session, acting, with_session
from teamlore.errors import TeamloreError
from teamlore.labels import counted
from teamlore.v1 import erasure_pb2 as pb
from teamlore.v1.asset_pb2 import VIEW_SUMMARY
from teamlore.v1.catalog_pb2 import GetAssetRequest

FOREVER = "forever"
KEPT = {"turns": "turn_days", "receipts": "receipt_days", "audit": "audit_days"}
PENDING = {
    pb.PENDING_DATABASE: "the database's files may still hold the text",
    pb.PENDING_INDEX: "the search index's files may still hold its words",
    pb.PENDING_SWEEP: "more is past its retention",
}


@click.command()
@click.argument("asset_ids", metavar="[ID]...", nargs=-1)
@click.option("--session", "conversation", metavar="ID", help="Purge this conversation, and its later turns.")
@click.option("--owner", default="", metavar="NAME", help="Whose conversation. Default yours.")
@acting
def purge(session: Session, asset_ids: tuple[str, ...], conversation: str | None, owner: str) -> None:
    """Erase assets and all that derives from them, for good and without asking."""
    if bool(asset_ids) == (conversation is not None) or (owner and asset_ids):
        raise click.UsageError("give the ids of assets, or --session with an optional --owner")
    service = session.client.erasure
    if conversation is not None:
        erased = service.PurgeSession(pb.PurgeSessionRequest(session=conversation, owner=owner))
    else:
        erased = _purge_each(session, list(dict.fromkeys(asset_ids)))
    report_erasure(session, erased, f"Purged {_counts(erased)}.")


def _purge_each(session: Session, asset_ids: list[str]) -> pb.Erasure:
    """All are looked up first, so that a mistyped id purges nothing."""
    client = session.client
    for asset_id in asset_ids if len(asset_ids) > 1 else ():
        client.catalog.GetAsset(GetAssetRequest(id=asset_id, view=VIEW_SUMMARY))
    count = 0
    for asset_id in asset_ids:
        try:
            count += client.erasure.PurgeAsset(pb.PurgeAssetRequest(id=asset_id, no_wait=True)).assets
        except TeamloreError as error:
            if not count:
                raise
            if error.reason != "NOT_FOUND":  # else it derived from an earlier one
                raise click.ClickException(f"stopped at {asset_id}, after those before it: {error}") from None
    erased: pb.Erasure = client.erasure.FinishErasure(pb.FinishErasureRequest())
    erased.assets = count
    return erased


@click.command()
@click.argument("page_id", metavar="ID")
@acting
def delete(session: Session, page_id: str) -> None:
    """Delete a Wiki page. It may be imported again.

    Strong assets that rest on it stay, flagged for review. Others that derive from it are retracted.
    """
    report_erasure(
        session, session.client.erasure.DeletePage(pb.DeletePageRequest(id=page_id)), f"Deleted {page_id}."
    )


@click.group()
def erase() -> None:
    """Erase a user or an instance, without reading what they hold."""


def _confirmed(command: Command) -> Command:
    def require(_context: click.Context, _parameter: click.Parameter, is_given: bool) -> None:
        if not is_given:
            raise click.UsageError("this cannot be undone; add --yes to go ahead")

    return click.option(
        "--yes", is_flag=True, expose_value=False, callback=require, help="Confirm it. It cannot be undone."
    )(command)


@erase.command("user")
@click.argument("name")
@click.option("--keep-shared", is_flag=True, help="Keep the assets that they shared, and their tasks.")
@_confirmed
@with_session
def erase_user(session: Session, name: str, keep_shared: bool) -> None:
    """Erase a present or removed user, all that they own and all that derives from it."""
    erased = session.manager.erasure.EraseUser(pb.EraseUserRequest(user=name, keep_shared=keep_shared))
    report_erasure(session, erased, f"Erased {name}, with {_counts(erased)}.")


@erase.command("instance")
@click.argument("name")
@_confirmed
@with_session
def erase_instance(session: Session, name: str) -> None:
    """Erase an instance and everything in it."""
    erased = session.manager.erasure.EraseInstance(pb.EraseInstanceRequest(name=name))
    report_erasure(session, erased, f"Erased {name}, with {_counts(erased)}.")


@erase.command("finish")
@with_session
def finish(session: Session) -> None:
    """Wait until the files are rid of what was erased. Fails if something is still pending."""
    erased = session.manager.erasure.FinishErasure(pb.FinishErasureRequest())
    if erased.pending and not session.json:
        raise click.ClickException(f"not finished: {_pending(erased)}")
    session.report(erased, "Nothing is pending.")
    if erased.pending:
        raise SystemExit(1)


def _days(text: str) -> int:
    if text.strip().lower() == FOREVER:
        return 0
    if not (text.strip().isdecimal() and len(text) < 10 and int(text)):
        raise ValueError(f"give a number of days from 1 up, or {FOREVER}")
    return int(text)


def _kept_for(name: str) -> Callable[[Command], Command]:
    return click.option(f"--{name}", KEPT[name], type=_days, metavar="DAYS", help=f"Days, or {FOREVER}.")


@click.command()
@_kept_for("turns")
@_kept_for("receipts")
@_kept_for("audit")
@with_session
def retention(session: Session, **days: Any) -> None:
    """Show or set how long turns, receipts and audit entries are kept. What is older is erased at once."""
    service = session.manager.erasure
    reply: Any
    if all(value is None for value in days.values()):
        reply = kept = service.GetRetention(pb.GetRetentionRequest())
    else:
        reply = service.UpdateRetention(pb.UpdateRetentionRequest(**days))
        kept = reply.retention
        note(f"Erased {_counts(reply.erased, 'turn')}.")
        _warn_of_pending(reply.erased)
    if not session.printed_json(reply):
        lengths = ((name, getattr(kept, field)) for name, field in KEPT.items())
        table(("WHAT", "KEPT"), ((name, counted(each, "day") if each else FOREVER) for name, each in lengths))


def _counts(erased: pb.Erasure, noun: str = "asset") -> str:
    others = {"step": erased.steps, "receipt": erased.receipts, "audit row": erased.audit_entries}
    return ", ".join([counted(erased.assets, noun), *(counted(n, name) for name, n in others.items() if n)])


def _pending(erased: pb.Erasure) -> str:
    return "; ".join(PENDING[each] for each in erased.pending)


def _warn_of_pending(erased: pb.Erasure) -> None:
    if erased.pending:
        note(f"warning: {_pending(erased)}. The server goes on with it; `teamlore erase finish` waits.")


def report_erasure(session: Session, erased: pb.Erasure, text: str) -> None:
    _warn_of_pending(erased)
    session.report(erased, text)


COMMANDS = [purge, delete, erase, retention]
