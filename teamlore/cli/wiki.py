"""The wiki commands."""

import uuid
from collections.abc import Iterable

import click

from teamlore.cli.options import access_options
from teamlore.cli.output import clip, note, say, table
from teamlore.cli.session import Session, acting
from teamlore.cli.showing import print_asset, readers_of
from teamlore.labels import counted
from teamlore.messages import word_for
from teamlore.pages.showing import relation_words, standing_marks
from teamlore.v1 import wiki_pb2 as pb
from teamlore.v1.asset_pb2 import STATE_CANDIDATE, Access, Asset
from teamlore.v1.page_pb2 import PageStatus

_FILES_SHOWN = 30


@click.group()
def wiki() -> None:
    """List and read pages, follow their links, and make pages of conclusions.

    A PAGE is an id, a title, a path or the end of one, or a record's number such as ADR-15.
    """


@wiki.command("list")
@click.option("--decisions", is_flag=True, help="Only decision records.")
@acting
def list_pages(session: Session, decisions: bool) -> None:
    """List the pages that you may read, with their status and summary."""
    request, reply = pb.ListPagesRequest(limit=1000, decisions=decisions), pb.ListPagesResponse()
    while (part := session.client.wiki.ListPages(request)).pages:
        reply.MergeFrom(part)
        request.offset = len(reply.pages)
    if not session.printed_json(reply):
        pages = (each.asset for each in reply.pages)
        rows = ((each.id, _name(each), _status(each), clip(each.text, 80)) for each in pages)
        table(("ID", "PAGE", "STATUS", "SUMMARY"), rows)


@wiki.command()
@click.argument("page")
@acting
def show(session: Session, page: str) -> None:
    """Print a page, what was promoted into it, and its links."""
    reply = session.client.wiki.GetPage(pb.GetPageRequest(page=page, with_links=True))
    if session.printed_json(reply):
        return
    print_asset(reply.asset)
    for section in reply.sections:
        marks = ", ".join([section.id, *standing_marks(section.page.standing)])
        say(f"\n## {section.title} ({marks})\n\n{section.text}")
    if reply.links or reply.backlinks:
        say()
        _print_links(reply)


@wiki.command()
@click.argument("page")
@acting
def links(session: Session, page: str) -> None:
    """List the pages that a page links to, and those that link to it."""
    reply = session.client.wiki.GetPage(pb.GetPageRequest(page=page, with_links=True))
    if not session.printed_json(reply):
        _print_links(reply)


@wiki.command()
@click.argument("asset_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--title", default="", help="Default the first one's title, or its first words.")
@click.option("--into", default="", metavar="PAGE", help="Make it a section of this page of yours.")
@access_options
@acting
def promote(session: Session, asset_ids: tuple[str, ...], title: str, into: str, access: Access) -> None:
    """Make a page of atoms, scenarios or turns, and print its id.

    It cites their turns, and is retracted or purged with any of them.
    """
    request = pb.PromoteToPageRequest(
        ids=asset_ids, title=title, into=into, access=access, request_id=str(uuid.uuid4())
    )
    page = session.client.wiki.PromoteToPage(request)
    if page.state == STATE_CANDIDATE:
        note("It waits for a reviewer. Until then only you find it.")
    elif into and not access.visibility:
        note(f"The section is {readers_of(page.access)}. Others see it once you run `teamlore share`.")
    session.report(page, page.id)


def print_sync(sync: pb.FolderSync) -> None:
    """What an import did about files that are gone."""
    if sync.removed:
        say(f"Removed {counted(len(sync.removed), 'page')} whose file is gone:")
        _print_files(sync.removed)
    if sync.moved:
        say(f"Kept {counted(len(sync.moved), 'page')} whose file was moved or has a copy:")
        _print_files(sync.moved)
    if sync.locked:
        say(f"Kept {counted(len(sync.locked), 'locked page')} whose file is gone:")
        _print_files(sync.locked)
    if sync.spared:
        say(f"Kept {counted(len(sync.spared), 'page')} of a folder that has no document left:")
        _print_files(sync.spared)


def _print_files(files: Iterable[pb.ImportedFile]) -> None:
    ordered = sorted(files, key=lambda each: each.path)
    for file in ordered[:_FILES_SHOWN]:
        say(f"  {file.id}  {file.path}")
    if len(ordered) > _FILES_SHOWN:
        say(f"  … and {len(ordered) - _FILES_SHOWN:,} more; --json lists them.")


def _print_links(reply: pb.GetPageResponse) -> None:
    rows = [
        (relation_words(link.relation, is_backlink), link.asset.id, _name(link.asset), _status(link.asset))
        for is_backlink, listed in ((False, reply.links), (True, reply.backlinks))
        for link in listed
    ]
    table(("LINK", "ID", "PAGE", "STATUS"), rows)
    if reply.cut:
        note("It has more than are shown.")


def _name(page: Asset) -> str:
    return clip(page.provenance.origin.file or page.title, 70)


def _status(page: Asset) -> str:
    standing = page.page.standing
    return ", ".join(standing_marks(standing)) or word_for(PageStatus, standing.status)


COMMANDS = [wiki]
