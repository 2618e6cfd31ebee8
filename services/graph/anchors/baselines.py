"""A graph may begin with a feature branch. The default one, when it comes, is what memory describes."""

from typing import Any

from sqlalchemy import Connection, Row, select

from teamlore.db.tables.graph import code_branches
from teamlore.services.graph.anchors.marking import Marking
from teamlore.services.graph.anchors.rows import Anchor, Key, on_branch, read_anchors
from teamlore.services.graph.attempts import Target
from teamlore.services.graph.following import Switch, Writing
from teamlore.services.graph.graphs import Graphs
from teamlore.worker import Worker


async def set_baseline(graphs: Graphs, worker: Worker, switch: Switch, standing: Row[Any]) -> Writing:
    """Nothing is marked on the switch's branch, whose `standing` this is. The others are compared with it."""
    number = standing.graph_number
    baseline = await Marking.begin(graphs, worker, switch, number, switch.before_branch)
    await baseline.carry()
    baseline.anchors = {key: each.unmarked() for key, each in baseline.anchors.items() if not each.removed}
    others: dict[tuple[str, str], Marking] = {}
    for row in await graphs.database.read(_synced_branches, number):
        target = Target(switch.target.graph, row.branch, row.commit)
        snapshot = await graphs.snapshots.get(row.snapshot_id)
        marking = others[row.branch, row.snapshot_id] = Marking(
            graphs, worker, target, standing, switch.after, snapshot
        )
        # Later memory describes the code that the branch had when it was stored.
        earlier = {key: each for key, each in baseline.anchors.items() if each.confirmed_at <= row.added_at}
        await _compare(
            marking, earlier, await graphs.database.read(read_anchors, on_branch(number, row.branch))
        )

    def write(connection: Connection) -> None:
        baseline.write(connection)
        for row in _synced_branches(connection, number):
            if marking := others.get((row.branch, row.snapshot_id)):
                marking.write(connection)

    return write


async def _compare(marking: Marking, earlier: dict[Key, Anchor], had: list[Anchor]) -> None:
    """A mark that the branch had, and still deserves, keeps its time and commit."""
    marking.anchors = dict(earlier)
    await marking.run()
    result = {each.key: each for each in had}
    marks = {each.key: each for each in had if each.marked_at}
    for key in earlier.keys() & marking.anchors.keys():
        result[key] = now = marking.anchors[key]
        if now.marked_at and key in marks:
            result[key] = now._replace(marked_at=marks[key].marked_at, commit=marks[key].commit)
    marking.anchors = result
    marking.marked = [each for each in marking.marked if each.key in earlier and each.key not in marks]


def _synced_branches(connection: Connection, graph_number: int) -> list[Row[Any]]:
    these = (code_branches.c.graph_number == graph_number) & (code_branches.c.snapshot_id != "")
    return list(connection.execute(select(code_branches).where(these)))
