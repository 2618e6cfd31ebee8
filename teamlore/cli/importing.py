"""The import command."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from teamlore.cli.distilling import in_words, what_is_left
from teamlore.cli.options import access_options, scope_options
from teamlore.cli.output import note, say
from teamlore.cli.progress import progress_bars, wait_until_distilled
from teamlore.cli.session import Session, acting
from teamlore.client import Client
from teamlore.client.requests import Storing
from teamlore.client.uploads import as_text
from teamlore.labels import counted
from teamlore.v1.asset_pb2 import Access
from teamlore.v1.distill_pb2 import DistillStatus, GetDistillStatusRequest
from teamlore.v1.ingest_pb2 import ImportFileResponse, Problem

COUNTS = ("added", "updated", "known", "skipped", "prompts", "redactions", "shortened", "candidates")
DOCUMENTS = ("markdown", "text", "rst", "html", "pdf", "word")
PROBLEMS_SHOWN = 30


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # from the folder that was named, so that it tells nothing of the home folder
    size: int = 0
    problem: str = ""  # why it is not sent


@click.command("import")
@click.argument(
    "sources", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@access_options
@scope_options
@click.option(
    "--no-wait", is_flag=True, help="Return once it is stored, before it is searchable and distilled."
)
@acting
def import_files(
    session: Session, sources: tuple[Path, ...], access: Access, scope: Storing, no_wait: bool
) -> None:
    """Import histories, documents and exports, from files or folders.

    Each file is recognised by its content. Importing again adds only what is new.
    """
    scope["visibility"] = access
    files = [file for source in sources for file in _files_in(source)]
    before = after = DistillStatus()
    if not no_wait:
        before = session.client.distilling.GetDistillStatus(GetDistillStatusRequest())
    with progress_bars() as bars:
        bar = bars.add_task("Reading", total=sum(file.size for file in files))
        replies = [_send(session.client, file, scope, partial(bars.advance, bar)) for file in files]
        pages = [place for place, reply in enumerate(replies) if reply.format in DOCUMENTS]
        if any(replies[place].updated for place in pages):
            # A copy counts as known by its content, which the edit of its original may just have replaced.
            for place in pages:
                if replies[place].known:
                    replies[place] = _send(session.client, files[place], scope)
        formats = [reply.format for reply in replies if reply.format]
        if formats and not no_wait:
            after = wait_until_distilled(session.client, bars)
    total = ImportFileResponse()
    for file, reply in zip(files, replies, strict=True):
        _add(total, reply, file)
    if not formats:
        first = (
            total.problems[0]
            if total.problems
            else Problem(place=as_text(str(sources[0])), message="no files")
        )
        raise click.ClickException(f"nothing was imported: {first.place}: {first.message}")
    total.format = ", ".join(sorted(set(formats)))
    if not session.printed_json(total):
        _print_summary(total, len(formats))
        if made := in_words(after.made, before.made):
            say(f"Distilled {made}.")
    if not no_wait and (left := what_is_left(after)):
        note(f"warning: {left}.")


def _send(
    client: Client, file: File, options: Storing, on_sent: Callable[[int], None] | None = None
) -> ImportFileResponse:
    if file.problem:
        return _skipped(file.problem)
    try:
        return client.import_file(file.path, name=file.name, on_sent=on_sent, **options)
    except OSError as error:
        return _skipped(error.strerror or str(error))


def _files_in(source: Path) -> Iterator[File]:
    """In order of name. Inside a folder, hidden folders, packages and links are left alone."""
    if not source.is_dir():
        yield _file(source, source.name)
        return
    root = source.resolve()
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(source, onerror=unreadable.append):
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith(".") and name != "node_modules"
        )
        for path in (Path(folder, name) for name in sorted(names)):
            name = str(root.name / path.relative_to(source))
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                yield File(path, name, problem="it is a link to a file outside the folder")
            else:
                yield _file(path, name)
    for error in unreadable:
        yield File(Path(error.filename), "", problem=error.strerror or "it cannot be read")


def _file(path: Path, name: str) -> File:
    if not path.is_file():
        return File(path, name, problem="it is not a regular file")
    return File(path, name, path.stat().st_size)


def _skipped(reason: str) -> ImportFileResponse:
    return ImportFileResponse(skipped=1, problems=[Problem(message=reason)])


def _add(total: ImportFileResponse, reply: ImportFileResponse, file: File) -> None:
    for count in COUNTS:
        setattr(total, count, getattr(total, count) + getattr(reply, count))
    for problem in reply.problems:
        place = ", ".join(filter(None, [as_text(str(file.path)), problem.place]))
        total.problems.add(place=place, message=problem.message)


def _print_summary(total: ImportFileResponse, files: int) -> None:
    for problem in total.problems[:PROBLEMS_SHOWN]:
        note(f"{problem.place}: {problem.message}")
    if len(total.problems) > PROBLEMS_SHOWN:
        note(f"… and {len(total.problems) - PROBLEMS_SHOWN:,} more; --json lists them.")
    prompts = f" with {counted(total.prompts, 'prompt')}" if total.prompts else ""
    say(f"Read {counted(files, 'file')} ({total.format}){prompts}.")
    say(
        f"{total.added:,} added, {total.updated:,} updated, {total.known:,} known, {total.skipped:,} skipped."
    )
    if total.candidates:
        say(f"{total.candidates:,} of them wait for a reviewer. Until then only you find them.")
    if total.redactions:
        say(f"Removed {counted(total.redactions, 'secret')}.")
    if total.shortened:
        say(f"Cut {counted(total.shortened, 'long text')}, such as tool output, to the start and end.")


COMMANDS = [import_files]
