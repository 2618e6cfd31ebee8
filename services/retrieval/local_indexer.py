"""The Indexer for this replica's own folder. It replaces an index by building the next beside it."""

import asyncio
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Row

from teamlore.background import Background
from teamlore.db.database import Database
from teamlore.errors import TeamloreError
from teamlore.services.retrieval.embedder import Embedder
from teamlore.services.retrieval.index.local import LocalIndex
from teamlore.services.retrieval.indexer import read_head_of, read_heads, read_pulse
from teamlore.services.retrieval.metrics import IndexWatch
from teamlore.services.retrieval.passages import LAYOUT
from teamlore.services.retrieval.projection import Projection
from teamlore.v1.gateway_pb2 import Part

POLL_SECONDS, FULL_POLL_SECONDS = 0.1, 5
SCRUB_POLL_SECONDS = 0.01


class LocalIndexer:
    def __init__(self, folder: Path, database: Database, embedder: Embedder) -> None:
        self._folder = folder
        self._database = database
        self._embedder = embedder
        self._serving: dict[str, Projection] = {}
        self._building: dict[str, Projection] = {}
        self._opening = asyncio.Lock()  # held while a build is opened, replaced or removed
        self._background = Background()
        self._polled: tuple[object, ...] = ()  # how things stood at the last poll
        self._folder_lock = FileLock(folder / "lock", thread_local=False)

    async def start(self) -> None:
        try:
            self._folder_lock.acquire(blocking=False)
        except Timeout:
            message = f"another process uses {self._folder}; give each its own TEAMLORE_DATA"
            raise TeamloreError("WRONG_STATE", message) from None
        self._background.repeat(
            "measure", IndexWatch(self._database, self._serving, self._count_unscrubbed).sample
        )
        await self._poll({each.name: 0 for each in self._folder.iterdir() if each.is_dir()})
        self._background.repeat("poll", self._poll_later)

    async def stop(self) -> None:
        await self._background.stop()
        for projection in (*self._serving.values(), *self._building.values()):
            await projection.stop()
        self._folder_lock.release()

    @property
    def has_replayed(self) -> bool:
        return all(each.has_replayed for each in self._serving.values())

    def describe(self) -> Part:
        return Part(name="index", detail="local, in each replica")

    async def serving(self, head: Row[Any]) -> Projection:
        if head.instance_id not in self._serving:
            # Shielded, so that a caller who gives up does not leave an index half open.
            await asyncio.shield(self._open_first(head))
        projection = self._serving[head.instance_id]
        projection.notice(head)
        return projection

    async def until_scrubbed(self, instance_id: str) -> None:
        head = await self._database.look_up(read_head_of, instance_id)
        if head:
            await self.serving(head)
        while True:
            async with self._opening:
                builds = [
                    each[instance_id] for each in (self._serving, self._building) if instance_id in each
                ]
                if all(head and each.index.scrubbed >= head.erased for each in builds):
                    return
            await asyncio.sleep(SCRUB_POLL_SECONDS)

    def _count_unscrubbed(self) -> int:
        builds = (*self._serving.values(), *self._building.values())
        return sum(each.index.scrubbed < each.erased for each in builds)

    async def _open_first(self, head: Row[Any]) -> None:
        async with self._opening:
            if head.instance_id not in self._serving:
                self._serving[head.instance_id] = await self._open(head)
                await self._remove_other_builds(head)

    async def _poll_later(self) -> None:
        """An idle server reads one row, however many instances it has."""
        await asyncio.sleep(POLL_SECONDS)
        model = self._embedder.known and self._embedder.known.identity
        # Sums can hide a change, as when one log goes back while another grows, so they are trusted briefly.
        now = (await self._database.look_up(read_pulse), model, time.monotonic() // FULL_POLL_SECONDS)
        if now != self._polled or self._building:
            await self._poll({instance_id: each.position for instance_id, each in self._serving.items()})
            self._polled = now

    async def _poll(self, positions: Mapping[str, int]) -> None:
        """`positions` is from before the heads are read, so only a log that went back can be behind it."""
        heads = await self._database.read(read_heads)
        ends = {head.instance_id: head.seq for head in heads}
        for instance_id, position in positions.items():
            # Erased, or PostgreSQL failed over to a standby that lacked the last changes.
            if instance_id not in ends or ends[instance_id] < position:
                await self._remove_instance(instance_id)
        for head in heads:
            if (await self.serving(head)).epoch != head.epoch:
                async with self._opening:
                    await self._rebuild(head)

    async def _remove_instance(self, instance_id: str) -> None:
        async with self._opening:
            for builds in (self._building, self._serving):
                if instance_id in builds:
                    await builds.pop(instance_id).stop()
            await asyncio.to_thread(shutil.rmtree, self._folder / instance_id)

    async def _rebuild(self, head: Row[Any]) -> None:
        instance_id = head.instance_id
        if instance_id in self._building and self._building[instance_id].epoch != head.epoch:
            overtaken = self._building.pop(instance_id)
            await overtaken.stop()
            await asyncio.to_thread(shutil.rmtree, self._folder_of(instance_id, overtaken.epoch))
        if instance_id not in self._building:
            self._building[instance_id] = await self._open(head)
        new, old = self._building[instance_id], self._serving[instance_id]
        new.notice(head)
        if new.can_replace(old):
            self._serving[instance_id] = self._building.pop(instance_id)
            await old.retire()
            await self._remove_other_builds(head)

    async def _open(self, head: Row[Any]) -> Projection:
        folder = self._folder_of(head.instance_id, head.epoch)
        index = await LocalIndex.open(folder, head.erased)
        if max(index.position, index.scrubbed) > head.seq:  # the database was restored from an older backup
            await index.close()
            await asyncio.to_thread(shutil.rmtree, folder)
            index = await LocalIndex.open(folder, head.erased)
        projection = Projection(head, index, self._database, self._embedder)
        try:
            await projection.start()
        except BaseException:
            await index.close()
            raise
        return projection

    def _folder_of(self, instance_id: str, epoch: int) -> Path:
        return Path(self._folder, instance_id, f"{LAYOUT}-{epoch}")

    async def _remove_other_builds(self, head: Row[Any]) -> None:
        current = self._folder_of(head.instance_id, head.epoch)
        for folder in set(current.parent.iterdir()) - {current}:
            await asyncio.to_thread(shutil.rmtree, folder)
