"""The insight service."""

from collections.abc import MutableSequence, Sequence

from teamlore.db.paging import check_page
from teamlore.db.tables.insights import conversation_tasks
from teamlore.rpc.call import Call
from teamlore.rpc.service import Service
from teamlore.services.ingest.distilling.means import Means
from teamlore.services.ingest.distilling.tasks import prevention, reading, relations
from teamlore.v1 import insight_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_TURN, VIEW_SUMMARY
from teamlore.v1.retrieval_pb2 import Item, SearchRequest, Situation, Warning

_TURNS_ALIKE = 100


class InsightService(Service):
    def __init__(self, means: Means) -> None:
        self._database, self._peers = means.database, means.peers

    async def get_insights(self, request: pb.GetInsightsRequest, call: Call) -> pb.Insights:
        reply, points = await self._database.read(reading.read_insights, call.principal, request)
        for point in points:  # one at a time, so that a report does not crowd out agents' searches
            found = await self._search(prevention.search_for(point), call, reply.warnings)
            await self._database.read(prevention.add_prevention, call.principal.instance_id, point, found)
        return reply

    async def list_conversation_tasks(
        self, request: pb.ListConversationTasksRequest, call: Call
    ) -> pb.ListConversationTasksResponse:
        return await self._database.read(reading.list_tasks, call.principal, request)

    async def list_task_relations(
        self, request: pb.ListTaskRelationsRequest, call: Call
    ) -> pb.ListTaskRelationsResponse:
        check_page(request, conversation_tasks.c.place)
        _, task = await self._database.read(relations.find_task, call.principal, request.id)
        warnings: list[Warning] = []
        alike: list[str] = []
        if task.title and request.type in (
            pb.TASK_RELATION_TYPE_UNSPECIFIED,
            pb.TASK_RELATION_TYPE_BACKGROUND,
        ):
            before = Situation(repository=task.repository, as_of=task.start_time)
            search = SearchRequest(
                query=task.title, limit=_TURNS_ALIKE, kinds=[KIND_TURN], situation=before, view=VIEW_SUMMARY
            )
            alike = [item.id for item in await self._search(search, call, warnings)]
        reply = await self._database.read(relations.list_relations, call.principal, request, alike)
        reply.warnings.extend(warnings)
        return reply

    async def _search(
        self, request: SearchRequest, call: Call, warnings: MutableSequence[Warning]
    ) -> Sequence[Item]:
        reply = await self._peers.retrieval.Search(request, metadata=call.as_caller)
        warnings.extend([each for each in reply.warnings if each not in warnings])
        return list(reply.items)
