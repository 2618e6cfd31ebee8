"""The skill commands."""

from pathlib import Path

import click

from teamlore.cli.output import clip, note, say, table
from teamlore.cli.session import Session, acting
from teamlore.cli.showing import print_asset, readers_of
from teamlore.client.skill_folders import write_skill
from teamlore.client.uploads import as_text
from teamlore.messages import word_for
from teamlore.skill_finding import file_of
from teamlore.skills import standard_name, trigger_of
from teamlore.v1.asset_pb2 import STATE_ACTIVE, STATE_CANDIDATE, State, Tier
from teamlore.v1.collection_pb2 import QueryAssetsResponse

version_option = click.option("--version", type=click.IntRange(1, 10**9), help="Default the newest.")


@click.group()
def skill() -> None:
    """List, read and export Skills. `import` takes their folders."""


@skill.command("list")
@acting
def list_skills(session: Session) -> None:
    """List the Skills that you may use, and your candidates."""
    skills = sorted(session.client.skills.all(), key=lambda each: each.name)
    if not session.printed_json(QueryAssetsResponse(assets=skills, total=len(skills))):
        rows = (
            (
                each.name,
                each.id,
                each.version,
                "candidate" if each.state == STATE_CANDIDATE else word_for(Tier, each.tier),
                each.owner,
                readers_of(each.access),
                clip(trigger_of(each.text), 60),
            )
            for each in skills
        )
        table(("NAME", "ID", "VERSION", "IS", "OWNER", "READERS", "TRIGGER"), rows)


@skill.command()
@click.argument("name", metavar="SKILL")
@click.argument("file", required=False)
@version_option
@acting
def show(session: Session, name: str, file: str | None, version: int | None) -> None:
    """Print a Skill, by name or id, or one of its text files."""
    found = session.client.skills.get(name, version or 0)
    if file:
        resource, text = file_of(found, file)
        session.report(resource, text.removesuffix("\n"))
    elif not session.printed_json(found):
        print_asset(found)


@skill.command()
@click.argument("names", metavar="[SKILL]...", nargs=-1)
@click.option(
    "--to", required=True, type=click.Path(file_okay=False, path_type=Path), help="Such as .claude/skills."
)
@version_option
@click.option("--force", is_flag=True, help="Replace files that differ.")
@acting
def export(session: Session, names: tuple[str, ...], to: Path, version: int | None, force: bool) -> None:
    """Write Skills as folders in the Agent Skills format. Default all but candidates."""
    if version and len(names) != 1:
        raise click.UsageError("--version needs one Skill")
    skills = session.client.skills
    wanted = names or [each.id for each in skills.all() if each.state == STATE_ACTIVE]
    written: dict[str, str] = {}
    reply, problems = QueryAssetsResponse(), []
    for name in wanted:
        found = skills.get(name, version or 0)
        if written.setdefault(standard_name(found.name), found.id) != found.id:
            problems.append(f"{found.id} is also named {found.name}; export it to another folder")
            continue
        try:
            folder, remarks = write_skill(found, to, overwrite=force)
        except FileExistsError as error:
            problems.append(f"{error}; --force replaces it")
            continue
        except OSError as error:
            problems.append(str(error))
            continue
        if found.state not in (STATE_ACTIVE, STATE_CANDIDATE):
            remarks.append(f"it is {word_for(State, found.state)}")
        for remark in remarks:
            note(f"{found.name}: {remark}")
        reply.assets.add(id=found.id, name=found.name, version=found.version)
        if not session.json:
            say(f"{as_text(str(folder))} · version {found.version}")
    if problems:
        raise click.ClickException(f"not exported: {'; '.join(problems)}")
    if not wanted:
        note("There are none.")
    reply.total = len(reply.assets)
    session.printed_json(reply)


COMMANDS = [skill]
