"""The eval commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from teamlore.cli.output import say
from teamlore.cli.progress import progress_bars, wait_until_distilled
from teamlore.cli.session import Session, stop_cleanly_when_terminated, with_session
from teamlore.client import Client
from teamlore.labels import counted
from teamlore.v1.auth_pb2 import CreateInstanceRequest

if TYPE_CHECKING:
    from rich.progress import Progress


@click.group("eval")
def evaluate() -> None:
    """Measure Teamlore on labelled data."""


@evaluate.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--run", type=click.File("w", encoding="utf-8"), help="Write {id, ranked} for each query here.")
@with_session
def recall(session: Session, folder: Path, run: TextIO | None) -> None:
    """Search a set of corpus.jsonl and queries.jsonl, and print recall@10, hit@10 and MRR.

    It runs a scratch server of its own, so nothing that you have stored is touched.
    """
    from teamlore.evaluation import recall as benchmark
    from teamlore.server.scratch import scratch_server

    groups, queries = benchmark.read_set(folder)
    if run:
        run.flush()  # opens it, so that a bad path fails now and not after the whole run
    stop_cleanly_when_terminated()  # or the scratch server would outlive this command
    rankings: dict[int, list[str]] = {}
    with scratch_server() as server, Client(server.url, server.key) as operator, progress_bars() as bars:
        bar = bars.add_task("Evaluating", total=sum(map(len, groups.values())) + len(queries))
        for number, (group, documents) in enumerate(groups.items()):
            key = operator.auth.CreateInstance(CreateInstanceRequest(name=f"group-{number}")).key
            with Client(server.url, key) as client:
                document_ids = {}
                for document in documents:
                    document_ids[benchmark.store(client, document)] = document.id
                    bars.advance(bar)
                _distil(client, bars)
                for place, query in enumerate(queries):
                    if query.group == group:
                        rankings[place] = benchmark.search(client, query, document_ids)
                        bars.advance(bar)
    ranked = [rankings[place] for place in range(len(queries))]
    if run:
        for query, ranking in zip(queries, ranked, strict=True):
            run.write(json.dumps({"id": query.id, "ranked": ranking}, ensure_ascii=False) + "\n")
    metrics = benchmark.metrics(queries, ranked)
    if session.json:
        say(json.dumps({"queries": len(queries), **metrics}))
    else:
        say(
            "  ".join(
                [f"queries {len(queries):,}", *(f"{name} {value:.3f}" for name, value in metrics.items())]
            )
        )


@evaluate.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--budget", type=click.IntRange(min=1), default=600, help="Tokens for each pack. Default 600.")
@click.option("--packs", type=click.File("w", encoding="utf-8"), help="Write each prompt's pack here.")
@with_session
def decisions(session: Session, folder: Path, budget: int, packs: TextIO | None) -> None:
    """Import chats.jsonl, and print how much of each rule in prompts.jsonl reaches its prompt's pack.

    It runs a scratch server of its own, which distils with a model if the environment names one.
    """
    from teamlore.evaluation import decisions as benchmark
    from teamlore.server.scratch import scratch_server

    prompts, conversations = benchmark.read_set(folder)
    if packs:
        packs.flush()
    stop_cleanly_when_terminated()
    with scratch_server() as server, Client(server.url, server.key) as client, progress_bars() as bars:
        benchmark.store(client, folder)
        _distil(client, bars)
        results = [benchmark.judge(client, each, conversations[each.session], budget) for each in prompts]
        report = benchmark.Report.of(results, benchmark.distillers(client))
    if packs:
        packs.write("\n".join(f"== {each.line()}\n{each.pack}\n" for each in results))
    say(report.model_dump_json() if session.json else report.text())


def _distil(client: Client, bars: "Progress") -> None:
    """Figures from half a store would measure something else."""
    status = wait_until_distilled(client, bars)
    if left := status.failed + status.pending:
        why = "".join(f": {each.reason}" for each in status.problems[:1])
        raise click.ClickException(f"{counted(left, 'conversation')} could not be distilled{why}")


COMMANDS = [evaluate]
