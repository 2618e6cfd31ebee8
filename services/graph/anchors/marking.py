"""Carries a branch's anchors across a sync, and marks those whose code changed."""

import asyncio
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, delete, select

from teamlore import clock
from teamlore.db.dialects import one_of
from teamlore.db.tables.anchors import anchor_words, anchors
from teamlore.services.graph.anchors import comparing, history
from teamlore.services.graph.anchors.anchoring import Naming, word_of
from teamlore.services.graph.anchors.catching_up import catch_up, read_standing, set_position
from teamlore.services.graph.anchors.comparing import Fate, Need
from teamlore.services.graph.anchors.excuses import Excuses, files_of
from teamlore.services.graph.anchors.rows import (
    Anchor,
    context_only,
    in_files,
    on_branch,
    put_anchors,
    read_anchors,
    read_memory,
)
from teamlore.services.graph.attempts import Target
from teamlore.services.graph.following import Switch
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.snapshot import Snapshot
from teamlore.services.graph.worker import Worker


class Marking:
    """One sync of a branch that had code, or that starts from the default one."""

    def __init__(
        self,
        graphs: Graphs,
        worker: Worker,
        target: Target,
        standing: Row[Any],
        before: Snapshot,
        after: Snapshot,
    ) -> None:
        self._graphs, self._worker = graphs, worker
        self._target, self._standing = target, standing
        self._before, self._after = before, after
        self._paths = Switch(target, before, standing.branch, after).changed_paths
        self._is_new = standing.branch != target.branch
        self._anchors: dict[tuple[int, int], Anchor] = {}
        self._marked: list[Anchor] = []

    @classmethod
    async def begin(cls, graphs: Graphs, worker: Worker, switch: Switch) -> "Marking":
        """The default branch may move on while a new one is built, so `switch.before` is not used."""
        number, after = switch.after.graph_number, switch.after
        while True:
            standing = await catch_up(graphs, number, switch.before_branch)
            marking = cls(
                graphs,
                worker,
                switch.target,
                standing,
                await graphs.snapshots.get(standing.snapshot_id),
                after,
            )
            if await graphs.database.read(marking._read):
                return marking

    async def run(self) -> int:
        """Returns how many assets that the graph's owner may read are newly marked."""
        await self._anchor_arrivals()
        context = context_only([each for each in self._anchors.values() if each.path in self._paths])
        fates = await self._fates(context)
        doubted = {}
        for key, anchor in self._anchors.items():
            if fate := fates.get(anchor.symbol_id):
                after = self._after_fate(anchor, fate)
                self._anchors[key] = after.unmarked() if key in context else after
            is_inherited = self._is_new and anchor.marked_at
            if self._anchors[key].marked_at and (fate or is_inherited):
                doubted[key] = anchor
        if not doubted:
            return 0
        excuses = Excuses(
            self._graphs, self._worker, self._standing, self._target.branch, self._before, self._after
        )
        excused = await excuses.among([self._anchors[key] for key in doubted])
        for key, earlier in doubted.items():
            if key in excused:
                self._anchors[key] = self._anchors[key].unmarked()
            elif not earlier.marked_at:
                self._marked.append(self._anchors[key])
        numbers = {each.asset_number for each in self._marked}
        return await self._graphs.database.read(history.count_readable, self._target.graph, numbers)

    def write(self, connection: Connection) -> None:
        """What was anchored meanwhile saw the old code, so the log is wound back to do that again."""
        standing, branch = self._standing, self._target.branch
        number = standing.graph_number
        connection.execute(delete(anchors).where(on_branch(number, branch), in_files(self._paths)))
        put_anchors(connection, number, branch, self._anchors.values())
        set_position(connection, standing, branch, standing.position)
        history.log_marks(connection, self._target, self._marked)
        if branch == standing.default_branch:
            history.note_past(connection, self._before, self._paths)

    def _read(self, connection: Connection) -> bool:
        """False if the anchors are no longer those of the snapshot."""
        number, branch = self._standing.graph_number, self._standing.branch
        wanted = [] if self._is_new else [in_files(self._paths)]
        self._anchors = {
            each.key: each for each in read_anchors(connection, on_branch(number, branch), *wanted)
        }
        return not self._is_new or read_standing(connection, number, branch).snapshot_id == self._before.id

    def _missing(self, having: Snapshot, lacking: Snapshot) -> list[Symbol]:
        outlines = (having.outlines[path] for path in self._paths if path in having.outlines)
        return [each for outline in outlines for each in outline.symbols if each.id not in lacking.symbols]

    async def _anchor_arrivals(self) -> None:
        """Memory may name code before this branch has it, or code that went and now comes back elsewhere."""
        instance_id = self._standing.instance_id
        arrivals = self._missing(self._after, self._before)
        words = {word_of(instance_id, each.short_name or each.path.rpartition("/")[2]) for each in arrivals}
        if not words:
            return
        waiting, known = await self._graphs.database.read(self._read_waiting, words)
        for found in await asyncio.to_thread(
            lambda: [a for each in waiting for a in each.anchors(self._after)]
        ):
            if not (old := known.get(found.key)):
                self._anchors[found.key] = found
            elif old.removed and found.symbol_id not in self._before.symbols:
                self._anchors[found.key] = old.carried_to(self._after.symbols[found.symbol_id])

    def _read_waiting(
        self, connection: Connection, words: Collection[int]
    ) -> tuple[list[Naming], dict[tuple[int, int], Anchor]]:
        standing = self._standing
        numbers = set(
            connection.scalars(select(anchor_words.c.asset_number).where(one_of(anchor_words.c.word, words)))
        )
        theirs = on_branch(standing.graph_number, standing.branch) & one_of(anchors.c.asset_number, numbers)
        known = {each.key: each for each in read_anchors(connection, theirs)} if numbers else {}
        waiting = []
        for number, memory in read_memory(connection, numbers).items():
            naming = Naming(standing, memory)
            named = (
                known.get((number, mention))
                for mention, word in naming.words(standing.instance_id).items()
                if word in words
            )
            if any(not each or each.removed for each in named):
                waiting.append(naming)
        return waiting, known

    async def _fates(self, context: Collection[tuple[int, int]]) -> dict[int, Fate]:
        before, after = self._before, self._after
        touched = [each for each in self._anchors.values() if each.path in self._paths]
        if not touched:
            return {}
        paths = {each.path for each in touched}
        if vanished := self._missing(before, after):
            paths |= {each.path for each in (*vanished, *self._missing(after, before))}
        sides = await asyncio.gather(files_of(before, paths), files_of(after, paths))
        needs: dict[int, Need] = {}
        for each in touched:
            need = Need.PLACE if each.key in context else Need.FINGERPRINT if each.marked_at else Need.CHANGE
            needs[each.symbol_id] = max(need, needs.get(each.symbol_id, need))
        return await self._worker.run(comparing.fates_of, *sides, needs)

    def _after_fate(self, anchor: Anchor, fate: Fate) -> Anchor:
        was_removed = anchor.removed
        anchor = (anchor.carried_to(fate.symbol) if fate.symbol else anchor)._replace(removed=not fate.symbol)
        if not (anchor.marked_at or fate.is_changed):
            return anchor
        if anchor.marked_at and fate.now == anchor.baseline:
            return anchor.unmarked()
        if not anchor.marked_at or anchor.removed != was_removed:
            anchor = anchor._replace(marked_at=clock.now(), commit=self._target.commit)
        return anchor._replace(baseline=anchor.baseline or fate.was, fingerprint=fate.now)
