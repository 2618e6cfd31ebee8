"""Answers retrieval's one question about code."""

import asyncio
from typing import Any

from sqlalchemy import Connection, Row

from teamlore.diffs import changed_lines
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.graph.context.surroundings import Surroundings
from teamlore.services.graph.graphs import ALL_BRANCHES, Graphs
from teamlore.services.graph.owning import this_branch
from teamlore.services.graph.queries.caching import PerSnapshot
from teamlore.services.graph.queries.nesting import Nesting
from teamlore.v1 import code_context_pb2 as pb


class CodeContextService(Service):
    def __init__(self, graphs: Graphs, nestings: PerSnapshot[Nesting]) -> None:
        self._graphs = graphs
        self._nestings = nestings

    async def get_code_context(
        self, request: pb.GetCodeContextRequest, call: Call
    ) -> pb.GetCodeContextResponse:
        changes = await asyncio.to_thread(changed_lines, request.diff) if request.diff else []
        reply = pb.GetCodeContextResponse()
        for branch in request.branches:
            context = reply.contexts.add()
            row = await self._graphs.database.look_up(_read_branch, branch)
            if row and row.snapshot_id:
                # A large graph may take longer to load than a pack waits, and the next pack should find it.
                view = await asyncio.shield(self._graphs.view(row))
                surroundings = Surroundings(self._graphs, view, await self._nestings(view.snapshot))
                context.CopyFrom(await surroundings.of(request.prompt, request.spec_parts, changes))
        return reply


def _read_branch(connection: Connection, branch: pb.GraphBranch) -> Row[Any] | None:
    return connection.execute(ALL_BRANCHES.where(this_branch(branch.graph_number, branch.branch))).first()
