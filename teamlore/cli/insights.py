"""Commands for the tasks of conversations and their stuck points."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from teamlore.cli.options import choice_of, iso_time, repository_name
from teamlore.cli.output import clip, note, say, table, warn_of, when
from teamlore.cli.session import Session, acting
from teamlore.client.requests import timestamp
from teamlore.labels import counted
from teamlore.messages import enum_value, word_for
from teamlore.v1 import insight_pb2 as pb

_PAGE_SIZE = 100
_TIES = {
    pb.PREVENTION_TIE_QUOTES_THE_ERROR: "quotes the error",
    pb.PREVENTION_TIE_STATES_THE_SAME: "says the same",
}

_limit = click.option(
    "--limit", type=click.IntRange(1), default=100, show_default=True, help="The newest so many."
)


def _filter_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--until", type=iso_time, metavar="TIME", help="Only before this time."),
        click.option("--since", type=iso_time, metavar="TIME", help="Only from this time."),
        click.option("--owner", default="", metavar="NAME", help="Only this user's or agent's."),
        click.option("--session", "conversation", default="", metavar="S", help="Only this conversation's."),
        click.option(
            "--repo",
            type=repository_name,
            default="",
            metavar="R",
            help="A git remote, a name, or . for this checkout.",
        ),
    ):
        command = option(command)
    return command


def _filter(
    repo: str, conversation: str, owner: str, since: datetime | None, until: datetime | None
) -> pb.ConversationTaskFilter:
    if since and until and since >= until:
        raise click.UsageError("--since must be before --until")
    return pb.ConversationTaskFilter(
        repository=repo,
        session=conversation,
        owner=owner,
        start_time=timestamp(since),
        end_time=timestamp(until),
    )


@click.group(invoke_without_command=True)
@click.option("--kind", type=choice_of(pb.StuckKind), help="Only stuck points of this kind.")
@_filter_options
@_limit
@acting
def insights(session: Session, kind: str | None, limit: int, **wanted: Any) -> None:
    """Report where work got stuck, and what earlier memory could have prevented."""
    context = click.get_current_context()
    if context.invoked_subcommand:
        if any(
            context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
            for name in context.params
        ):
            raise click.UsageError(f"give the options after `{context.invoked_subcommand}`")
        return
    request = pb.GetInsightsRequest(filter=_filter(**wanted), kind=enum_value(pb.StuckKind, kind))
    reply = _newest(session.client.insights.GetInsights, request, "stuck_points", limit)
    warn_of({warning.message: warning for warning in reply.warnings}.values())
    if not session.printed_json(reply):
        _report(reply)


@insights.command("tasks")
@_filter_options
@_limit
@acting
def list_tasks(session: Session, limit: int, **wanted: Any) -> None:
    """List the tasks that conversations were split into."""
    request = pb.ListConversationTasksRequest(filter=_filter(**wanted))
    reply = _newest(session.client.insights.ListConversationTasks, request, "tasks", limit)
    if not session.printed_json(reply):
        rows = (
            (task.id, _began(task), clip(task.session, 40), _outcome(task), clip(task.title, 60))
            for task in reversed(reply.tasks)
        )
        table(("ID", "BEGAN", "SESSION", "OUTCOME", "REQUEST"), rows)
        _note_more(reply)


@insights.command()
@click.argument("task_id", metavar="ID")
@click.option("--type", "sort", type=choice_of(pb.TaskRelationType), help="Only relations of this type.")
@_limit
@acting
def related(session: Session, task_id: str, sort: str | None, limit: int) -> None:
    """List the earlier tasks that one is related to, with what they share."""
    request = pb.ListTaskRelationsRequest(id=task_id, type=enum_value(pb.TaskRelationType, sort))
    reply = _newest(session.client.insights.ListTaskRelations, request, "relations", limit)
    warn_of({warning.message: warning for warning in reply.warnings}.values())
    if session.printed_json(reply):
        return
    say(_task_line(reply.task))
    if not reply.relations:
        note("No earlier task is related to it.")
    for relation in sorted(reply.relations, key=lambda each: each.types[0]):
        say(f"\n{', '.join(_words(pb.TaskRelationType, each) for each in relation.types)}")
        say(f"  {_task_line(relation.earlier)}")
        for anchor in (each.earlier for each in relation.anchors):
            say(
                f"  {word_for(pb.TaskAnchorKind, anchor.kind):8} {clip(anchor.text, 100)}  ({anchor.turn_id})"
            )
    _note_more(reply)


def _newest(method: Callable[[Any], Any], request: Any, field: str, limit: int) -> Any:
    """One reply that holds as many pages as the limit takes."""
    request.page_size = min(limit, _PAGE_SIZE)
    whole = method(request)
    while whole.next_page_token and (wanted := limit - len(getattr(whole, field))):
        request.page_token, request.page_size = whole.next_page_token, min(wanted, _PAGE_SIZE)
        whole.ClearField("next_page_token")
        page = method(request)
        if "task" in page.DESCRIPTOR.fields_by_name:
            page.ClearField("task")  # or its anchors would be added again
        whole.MergeFrom(page)
    return whole


def _report(reply: pb.Insights) -> None:
    total, shown = sum(each.count for each in reply.counts), len(reply.stuck_points)
    say(f"{counted(total, 'stuck point')} in {counted(reply.tasks, 'task')}.")
    if not total:
        return
    by_kind = {
        each.kind: [point for point in reply.stuck_points if point.kind == each.kind] for each in reply.counts
    }
    rows = (
        (
            _words(pb.StuckKind, each.kind),
            each.count,
            sum(point.HasField("prevention") for point in by_kind[each.kind]),
        )
        for each in reply.counts
    )
    table(("KIND", "COUNT", "PREVENTABLE" + f" OF THE NEWEST {shown:,}" * (shown < total)), rows)
    for point in (point for points in by_kind.values() for point in points):
        task = point.task
        time = when(point.time, task.utc_offset_minutes)
        say(f"\n{_words(pb.StuckKind, point.kind)}, {time}, {task.owner}")
        say(f"  task     {task.id}  {clip(task.title, 100)}")
        for evidence in point.evidence:
            say(f"  turn     {evidence.turn_id}  {clip(evidence.text, 200)}")
        if point.HasField("prevention"):
            memory = point.prevention
            say(f"  memory   {memory.asset_id}  {_TIES[memory.tie]}: {clip(memory.text, 200)}")
    _note_more(reply)


def _task_line(task: pb.ConversationTask) -> str:
    facts = [
        task.id,
        _began(task),
        task.owner,
        clip(task.repository, 60),
        _outcome(task),
        clip(task.title, 100),
    ]
    return "  ".join(filter(None, facts))


def _began(task: pb.ConversationTask) -> str:
    return when(task.start_time, task.utc_offset_minutes)


def _outcome(task: pb.ConversationTask) -> str:
    return word_for(pb.TaskOutcome, task.outcome) if task.outcome else "unknown"


def _words(enum: Any, value: int) -> str:
    return word_for(enum, value).replace("_", " ")


def _note_more(reply: Any) -> None:
    if reply.next_page_token:
        note("There are older ones; raise --limit to see them.")


COMMANDS: list[click.Command] = [insights]
