"""Carries a branch's anchors across a sync, and marks those whose code changed."""

import asyncio
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, select

from teamlore import clock
from teamlore.db.dialects import one_of
from teamlore.db.tables.anchors import anchor_words, anchors
from teamlore.services.graph.anchors import comparing, history
from teamlore.services.graph.anchors.anchoring import Naming, find_anchors, is_about, word_of
from teamlore.services.graph.anchors.catching_up import catch_up, read_standing, set_position
from teamlore.services.graph.anchors.comparing import Fate, Need
from teamlore.services.graph.anchors.excuses import Excuses, files_of
from teamlore.services.graph.anchors.rows import (
    Anchor,
    Key,
    context_only,
    in_files,
    on_branch,
    put_anchors,
    read_anchors,
    read_memory,
)
from teamlore.services.graph.attempts import Target
from teamlore.services.graph.following import Switch, changed_paths
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.model import Symbol
from teamlore.services.graph.snapshot import Snapshot
from teamlore.worker import Worker


class Marking:
    """One sync of a branch that had code, or that starts from a default one."""

    def __init__(
        self,
        graphs: Graphs,
        worker: Worker,
        target: Target,
        standing: Row[Any],
        before: Snapshot,
        after: Snapshot,
    ) -> None:
        """`standing` is of the branch that `before` is from, which may be in the team's graph."""
        self._graphs, self._worker = graphs, worker
        self._target, self._standing = target, standing
        self._before, self._after = before, after
        self._paths = changed_paths(before, after)
        self._is_borrowed = standing.graph_number != after.graph_number
        self._is_new = self._is_borrowed or standing.branch != target.branch
        self.anchors: dict[Key, Anchor] = {}  # all of a new branch's, and otherwise those in changed files
        self.marked: list[Anchor] = []  # by this sync

    @classmethod
    async def begin(
        cls, graphs: Graphs, worker: Worker, switch: Switch, graph_number: int, branch: str
    ) -> "Marking":
        """From that branch. It may move on while a new one is built, so `switch.before` is not used."""
        while True:
            standing = await catch_up(graphs, graph_number, branch)
            before = await graphs.snapshots.get(standing.snapshot_id)
            marking = cls(graphs, worker, switch.target, standing, before, switch.after)
            if await graphs.database.read(marking._read):
                return marking

    async def run(self) -> None:
        if not (doubted := await self.carry()):
            return
        excuses = Excuses(
            self._graphs,
            self._worker,
            self._standing,
            self._target.branch,
            self._is_new,
            self._before,
            self._after,
        )
        excused = await excuses.among([self.anchors[key] for key in doubted])
        for key, earlier in doubted.items():
            if key in excused:
                self.anchors[key] = self.anchors[key].unmarked()
            elif not earlier.marked_at:
                self.marked.append(self.anchors[key])

    async def carry(self) -> dict[Key, Anchor]:
        """Moves the anchors to the new code. Returns those that this puts in doubt, as they were before."""
        await self._anchor_waiting()
        if self._is_borrowed:
            await self._graphs.database.read(self._adopt)
        context = context_only([each for each in self.anchors.values() if each.path in self._paths])
        fates = await self._fates(context)
        doubted, ties = {}, set()
        for key, anchor in list(self.anchors.items()):
            if fate := fates.get(anchor.symbol_id):
                after = self._after_fate(anchor, fate)
                self.anchors[key] = after.unmarked() if key in context else after
            if self.anchors[key].tie in ties:  # an override that moved was also taken for a new one
                del self.anchors[key]
                continue
            ties.add(self.anchors[key].tie)
            is_inherited = self._is_new and anchor.marked_at
            if self.anchors[key].marked_at and (fate or is_inherited):
                doubted[key] = anchor
        return doubted

    def write(self, connection: Connection) -> None:
        """What was anchored meanwhile saw the old code, so the log is wound back to do that again."""
        standing, branch, number = self._standing, self._target.branch, self._after.graph_number
        connection.execute(delete(anchors).where(on_branch(number, branch), *self._which()))
        put_anchors(connection, number, branch, self.anchors.values())
        if self._is_borrowed:  # other memory may be about this graph
            set_position(connection, self._target.graph, branch, 0)
        else:
            set_position(connection, standing, branch, standing.position)
        history.log_marks(connection, self._target, self.marked)
        if branch == standing.default_branch and not self._is_new:
            history.note_past(connection, self._before, self._paths)

    def _which(self) -> list[ColumnElement[bool]]:
        return [] if self._is_new else [in_files(self._paths)]

    def _read(self, connection: Connection) -> bool:
        """False if the anchors are no longer those of the snapshot."""
        number, branch = self._standing.graph_number, self._standing.branch
        found = read_anchors(connection, on_branch(number, branch), *self._which())
        self.anchors = {each.key: each for each in found}
        return not self._is_new or read_standing(connection, number, branch).snapshot_id == self._before.id

    def _adopt(self, connection: Connection) -> None:
        """This graph may get other readers than the team's, so that one's history stays there."""
        memory = read_memory(connection, {each.asset_number for each in self.anchors.values()})
        numbers = {number for number, each in memory.items() if is_about(self._target.graph, each)}
        self.anchors = {
            key: each._replace(former="", commit=each.commit and self._target.commit)
            for key, each in self.anchors.items()
            if each.asset_number in numbers
        }

    def _missing(self, having: Snapshot, lacking: Snapshot) -> list[Symbol]:
        outlines = (having.outlines[path] for path in self._paths if path in having.outlines)
        return [each for outline in outlines for each in outline.symbols if each.id not in lacking.symbols]

    async def _anchor_waiting(self) -> None:
        """Memory may name code that only now arrives, comes back elsewhere, or loses a rival for its name."""
        before, after, instance_id = self._before, self._after, self._standing.instance_id
        moving = (*self._missing(after, before), *self._missing(before, after))
        words = {word_of(instance_id, each.short_name or each.path.rpartition("/")[2]) for each in moving}
        if not words:
            return
        waiting, known = await self._graphs.database.read(self._read_waiting, words)
        ties = {each.tie for each in known.values()}
        for found in await find_anchors(self._graphs.copies, after, waiting):
            if not (old := known.get(found.key)):
                if found.tie not in ties:
                    self.anchors[found.key] = found
            elif old.removed and found.symbol_id not in before.symbols:
                self.anchors[found.key] = old.carried_to(after.symbols[found.symbol_id])

    def _read_waiting(
        self, connection: Connection, words: Collection[int]
    ) -> tuple[list[Naming], dict[Key, Anchor]]:
        standing = self._standing
        numbers = set(
            connection.scalars(select(anchor_words.c.asset_number).where(one_of(anchor_words.c.word, words)))
        )
        theirs = on_branch(standing.graph_number, standing.branch) & one_of(anchors.c.asset_number, numbers)
        known = self.anchors.values() if self._is_new or not numbers else read_anchors(connection, theirs)
        waiting = [Naming(standing, each) for each in read_memory(connection, numbers).values()]
        return waiting, {each.key: each for each in known}

    async def _fates(self, context: Collection[Key]) -> dict[int, Fate]:
        before, after = self._before, self._after
        touched = [each for each in self.anchors.values() if each.path in self._paths]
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
