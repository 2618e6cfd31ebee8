"""Progress bars, on standard error and only where it is a terminal."""

from typing import TYPE_CHECKING

from teamlore.cli.output import note
from teamlore.client import Client
from teamlore.v1.distill_pb2 import DistillStatus
from teamlore.v1.embedding_pb2 import MODEL_STATE_MISSING
from teamlore.v1.retrieval_pb2 import IndexStatus

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bars() -> "Progress":
    # Imported here, since most commands draw no bar and should start quickly.
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def wait_until_searchable(client: Client, bars: "Progress") -> None:
    bar = bars.add_task("Indexing", total=None)
    most = 0

    def show(status: IndexStatus) -> None:
        nonlocal most
        left = status.pending_changes + status.caller_pending_vectors
        most = max(most, left)
        bars.update(bar, total=most or None, completed=most - left)

    model = client.wait_until_searchable(show).model
    bars.remove_task(bar)
    if model.state == MODEL_STATE_MISSING:
        note(f"warning: it is searchable by keywords only. {model.detail}")


def wait_until_distilled(client: Client, bars: "Progress") -> DistillStatus:
    wait_until_searchable(client, bars)
    bar = bars.add_task("Distilling", total=None)
    most = 0

    def show(status: DistillStatus) -> None:
        nonlocal most
        most = max(most, status.pending)
        bars.update(bar, total=most or None, completed=most - status.pending)

    status = client.wait_until_distilled(show)
    bars.remove_task(bar)
    return status
