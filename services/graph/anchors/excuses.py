"""The reasons for which changed code does not put its memory in doubt."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from teamlore import clock
from teamlore.db.dialects import one_of
from teamlore.db.tables.anchors import anchor_approvals, anchors
from teamlore.db.tables.graph import code_branches
from teamlore.scopes import Workplace
from teamlore.services.graph.anchors import comparing, history
from teamlore.services.graph.anchors.code import Files
from teamlore.services.graph.anchors.rows import ANCHORS, Anchor, Key, Memory, read_memory
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.snapshot import Snapshot
from teamlore.v1.asset_pb2 import Scope
from teamlore.v1.retrieval_pb2 import Situation
from teamlore.worker import Worker


async def files_of(snapshot: Snapshot, paths: Iterable[str]) -> Files:
    sources = await snapshot.sources([path for path in paths if path in snapshot.outlines])
    return {path: (source, snapshot.outlines[path].symbols) for path, source in sources.items()}


def applies(scope: Scope, branch: str) -> bool:
    has_ended = scope.HasField("valid_to") and scope.valid_to.ToMicroseconds() <= clock.now()
    return not (has_ended or (scope.branches and Workplace(Situation(branch=branch)).contradicts(scope)))


def _approval(anchor: Anchor) -> tuple[int, int, int]:
    return anchor.asset_number, anchor.mention, anchor.fingerprint


@dataclass(frozen=True)
class Excuses:
    graphs: Graphs
    worker: Worker
    standing: Row[Any]  # of the branch that `before` is from
    branch: str
    is_new: bool  # it is compared with a default branch, and not with its own past
    before: Snapshot
    after: Snapshot

    async def among(self, marked: Sequence[Anchor]) -> set[Key]:
        excused, elsewhere = await self.graphs.database.read(self._read, marked)
        now = {each.key: each.fingerprint for each in marked if each.key not in excused}
        for snapshot_id, theirs in elsewhere.items():
            snapshot = await self.graphs.snapshots.get(snapshot_id)
            # A file that this branch had too has just been compared.
            theirs = [each for each in theirs if each.key in now and not self._had(snapshot, each.path)]
            if theirs:
                files = await files_of(snapshot, {each.path for each in theirs})
                found = await self.worker.run(
                    comparing.fingerprints_of, files, {each.symbol_id for each in theirs}
                )
                excused |= {each.key for each in theirs if found.get(each.symbol_id) == now[each.key]}
        return excused

    def _had(self, other: Snapshot, path: str) -> bool:
        return history.state_of(other, path) == history.state_of(self.before, path)

    def _read(
        self, connection: Connection, marked: Sequence[Anchor]
    ) -> tuple[set[Key], dict[str, list[Anchor]]]:
        """Those that are excused, and by snapshot the anchors that stand for good code on other branches."""
        memory = read_memory(connection, {each.asset_number for each in marked})
        approvals = select(anchor_approvals).where(
            anchor_approvals.c.graph_number == self.standing.graph_number,
            one_of(anchor_approvals.c.asset_number, memory),
        )
        approved = {
            (row.asset_number, row.mention, row.fingerprint)
            for row in connection.execute(approvals)
            if row.version == memory[row.asset_number].row.version
        }
        elsewhere = defaultdict(list)
        for snapshot_id, branch, anchor in self._on_other_branches(connection, memory):
            its = memory[anchor.asset_number]
            if anchor.marked_at and anchor.confirmed_at != its.row.confirmed_at:
                approved.add(_approval(anchor))  # that branch has yet to note it
            elif not anchor.marked_at and branch in self._homes(its):
                elsewhere[snapshot_id].append(anchor)
        paths = {each.path for each in marked} if self.is_new else ()
        replaced = (
            history.read_past(connection, self.standing.graph_number, self.after, paths) if paths else {}
        )

        def is_excused(anchor: Anchor) -> bool:
            its = memory.get(anchor.asset_number)
            if not its or not applies(its.content.scope, self.branch) or _approval(anchor) in approved:
                return True
            # A new branch need not match the default one for memory that was written about the new one.
            homes = self._homes(its)
            is_its_home = self.branch in homes or self.standing.branch not in homes
            return self.is_new and (
                is_its_home or replaced.get(anchor.path, clock.LATEST) <= anchor.confirmed_at
            )

        return {each.key for each in marked if is_excused(each)}, elsewhere

    def _homes(self, memory: Memory) -> set[str]:
        """The branches whose code it is taken to describe."""
        default = self.standing.branch if self.is_new else self.standing.default_branch
        branches = {default, memory.content.provenance.origin.branch}
        return {each for each in branches if each and applies(memory.content.scope, each)}

    def _on_other_branches(
        self, connection: Connection, memory: dict[int, Memory]
    ) -> Iterable[tuple[str, str, Anchor]]:
        homes: Collection[str] = {home for each in memory.values() for home in self._homes(each)}
        theirs = (
            ANCHORS.add_columns(*code_branches.c["snapshot_id", "branch"])
            .join_from(anchors, code_branches)
            .where(
                one_of(anchors.c.asset_number, memory),
                anchors.c.graph_number == self.standing.graph_number,
                anchors.c.branch != self.branch,
                (anchors.c.marked_at > 0) | one_of(anchors.c.branch, homes),
            )
        )
        return [(row.snapshot_id, row.branch, Anchor._make(row[:-2])) for row in connection.execute(theirs)]
