"""Commands that say what packs held and why, and refresh a task's pins."""

import click

from teamlore.cli.agents import task
from teamlore.cli.graph.finding import for_review
from teamlore.cli.options import situation_options, text_or_stdin
from teamlore.cli.output import clip, note, say, table, warn_of, when
from teamlore.cli.recall import budget_option, diff_option, error_option, spec_option
from teamlore.cli.session import Session, acting, with_session
from teamlore.client.requests import Asking
from teamlore.labels import counted
from teamlore.messages import word_for
from teamlore.v1 import receipt_pb2 as pb
from teamlore.v1.asset_pb2 import Tier
from teamlore.v1.retrieval_pb2 import ExplainPackRequest, Ground, Stage


@click.command()
@click.argument("prompt", type=text_or_stdin, required=False)
@click.option("--asset", "asset_id", default="", metavar="ID", help="Only this asset, wherever it stopped.")
@click.option("--receipt", "receipt_id", default="", metavar="ID", help="A past pack, instead of a PROMPT.")
@diff_option
@spec_option
@error_option
@budget_option
@situation_options
@acting
def explain(
    session: Session,
    prompt: str | None,
    diff: str | None,
    spec: str | None,
    errors: list[str] | None,
    asset_id: str,
    receipt_id: str,
    budget: int,
    situation: Asking,
) -> None:
    """Say why assets are or are not in the pack for a prompt. It leaves no receipt and pins nothing."""
    if (prompt is None and diff is None and spec is None and errors is None) != bool(receipt_id):
        raise click.UsageError("give either a PROMPT, --error, --diff or --spec, or else --receipt")
    if diff or spec:
        situation = for_review(session, situation)
    if receipt_id:
        reply = session.client.retrieval.ExplainPack(
            ExplainPackRequest(receipt_id=receipt_id, asset_id=asset_id)
        )
    else:
        reply = session.client.explain(
            prompt or "",
            diff=diff or "",
            spec=spec or "",
            tool_outputs=errors or [],
            asset_id=asset_id,
            budget=budget,
            **situation,
        )
    warn_of(reply.warnings)
    if session.printed_json(reply):
        return
    for asset in reply.assets:
        place = "in" if asset.included else "out"
        say(f"{asset.asset_id} v{asset.version} is {place}: {clip(asset.summary, 70)}")
        for step in asset.steps:
            say(f"  {'ok ' if step.passed else 'NO '} {word_for(Stage, step.stage):<12}{step.detail}")
    if not reply.assets:
        note("Nothing was bound or came close. Ask about one asset with --asset.")


@click.command()
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="The most receipts."
)
@acting
def receipts(session: Session, limit: int) -> None:
    """List your packs' receipts, newest first. With --task, list everyone's for that task."""
    reply = session.client.receipts.ListReceipts(pb.ListReceiptsRequest(page_size=limit))
    if not session.printed_json(reply):
        rows = (
            (each.id, when(each.create_time), each.caller, len(each.items), each.task_id)
            for each in reply.receipts
        )
        table(("ID", "WHEN", "WHO", "ITEMS", "TASK"), rows)


@click.command()
@click.argument("receipt_id", metavar="ID")
@acting
def receipt(session: Session, receipt_id: str) -> None:
    """Show which versions a pack held."""
    reply = session.client.receipts.GetReceipt(pb.GetReceiptRequest(receipt_id=receipt_id))
    if not session.printed_json(reply):
        for_task = reply.task_id and f" for {reply.task_id}"
        say(f"Given to {reply.caller} at {when(reply.create_time)}{for_task}.")
        rows = (
            (
                each.asset_id,
                each.version,
                word_for(Tier, each.tier),
                word_for(Ground, each.ground).replace("_", " "),
            )
            for each in reply.items
        )
        table(("ID", "VERSION", "TIER", "WHY"), rows)


@task.command("refresh")
@click.argument("task_id", metavar="ID")
@with_session
def refresh_task(session: Session, task_id: str) -> None:
    """Give a task the newest versions from now on, instead of those that it was first given."""
    reply = session.client.receipts.RefreshTask(pb.RefreshTaskRequest(task_id=task_id))
    session.report(reply, f"Refreshed: {counted(len(reply.asset_ids), 'asset')} moved to a newer version.")


COMMANDS = [explain, receipts, receipt]
