"""Keeps anchors in step with memory and code."""

import asyncio
from functools import partial

from teamlore.background import Background
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.graph.anchors.catching_up import Batch, catch_up, keep_up, read_standing
from teamlore.services.graph.anchors.marking import Marking
from teamlore.services.graph.anchors.why import why
from teamlore.services.graph.following import Switch, Writing
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.worker import Worker
from teamlore.v1.anchor_pb2 import WhyRequest, WhyResponse
from teamlore.v1.graph_pb2 import CodeSync


class AnchorService(Service):
    def __init__(self, graphs: Graphs, worker: Worker) -> None:
        self._graphs = graphs
        self._worker = worker
        self._background = Background()

    async def start(self) -> None:
        self._background.repeat("anchor memory to code", partial(keep_up, self._graphs))

    async def stop(self) -> None:
        await self._background.stop()

    async def why(self, request: WhyRequest, call: Call) -> WhyResponse:
        view = await self._graphs.open(call.principal, request.checkout)
        await catch_up(self._graphs, view.row.graph_number, view.row.branch)
        return await self._graphs.database.read(why, call.principal, view, request)

    async def follow(self, switch: Switch, report: CodeSync) -> Writing:
        if switch.before:
            marking = await Marking.begin(self._graphs, self._worker, switch)
            report.flagged = await marking.run()
            return marking.write
        # A first index anchors one batch of what is stored. Any more follows as usual.
        database = self._graphs.database
        standing = await database.look_up(read_standing, switch.after.graph_number, switch.target.branch)
        batch = await database.read(Batch.read, standing)
        await asyncio.to_thread(batch.anchor, switch.after)
        return batch.write
