"""Keeps anchors in step with memory and code."""

from functools import partial

from teamlore.background import Background
from teamlore.db.graph_say import read_say
from teamlore.db.graphs import owner_as_reader
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.graph.anchors.baselines import set_baseline
from teamlore.services.graph.anchors.catching_up import (
    QUEUE,
    Batch,
    catch_up,
    keep_up,
    read_standing,
    read_waiting,
)
from teamlore.services.graph.anchors.history import count_readable
from teamlore.services.graph.anchors.marking import Marking
from teamlore.services.graph.anchors.why import why
from teamlore.services.graph.choosing import choose
from teamlore.services.graph.following import Switch, Writing
from teamlore.services.graph.graphs import Graphs
from teamlore.services.graph.queries.query import checked
from teamlore.v1.anchor_pb2 import WhyRequest, WhyResponse
from teamlore.v1.graph_pb2 import CodeSync
from teamlore.worker import Worker


class AnchorService(Service):
    def __init__(self, graphs: Graphs, worker: Worker) -> None:
        self._graphs = graphs
        self._worker = worker
        self._background = Background()

    async def start(self) -> None:
        self._background.repeat("anchor memory to code", partial(keep_up, self._graphs))
        QUEUE.watch(self._background, self._graphs.database, read_waiting)

    async def stop(self) -> None:
        await self._background.stop()

    async def why(self, request: WhyRequest, call: Call) -> WhyResponse:
        view = await self._graphs.open(call.principal, request.checkout)
        await catch_up(self._graphs, view.row.graph_number, view.row.branch)
        choice = await choose(view, checked(request.symbol, "a symbol's name"))
        return await self._graphs.database.read(why, call.principal, view, request, choice)

    async def follow(self, switch: Switch, report: CodeSync) -> Writing:
        graphs, target, number = self._graphs, switch.target, switch.after.graph_number
        standing = await graphs.database.look_up(read_standing, number, target.branch)
        start = (number, switch.before_branch) if switch.before else None
        if switch.before_branch != target.branch and not standing.default_is_chosen:
            say = await graphs.database.read(read_say, owner_as_reader(target.graph))
            leader = say.leaders.get(number)
            if leader and not (target.make_default or target.branch == leader.default_branch):
                start = (leader.graph_number, leader.default_branch)
            elif start and (leader or target.make_default):
                return await set_baseline(graphs, self._worker, switch, standing)
        if start:
            marking = await Marking.begin(graphs, self._worker, switch, *start)
            await marking.run()
            if numbers := {each.asset_number for each in marking.marked}:
                report.flagged = await graphs.database.read(count_readable, target.graph, numbers)
            return marking.write
        # A first index anchors one batch of what is stored. Any more follows as usual.
        batch = await graphs.database.read(Batch.read, standing)
        await batch.anchor(graphs.copies, switch.after)
        return batch.write
