"""The graph service."""

from collections.abc import AsyncIterator

from google.protobuf.empty_pb2 import Empty

from teamlore.background import Background
from teamlore.db.database import Database
from teamlore.handlers import reads
from teamlore.rpc.call import Call
from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.services.graph import graphs, owning, syncing, uploading
from teamlore.services.graph.anchors.service import AnchorService
from teamlore.services.graph.context.service import CodeContextService
from teamlore.services.graph.libraries.users import find_users
from teamlore.services.graph.proposals.service import CodeProposalService
from teamlore.services.graph.queries.caching import PerSnapshot
from teamlore.services.graph.queries.nesting import Nesting
from teamlore.services.graph.queries.service import CodeQueryService
from teamlore.services.graph.remotes.service import RemoteService
from teamlore.services.graph.stores import describing
from teamlore.services.graph.stores.opening import open_store
from teamlore.services.graph.sweeping import sweep
from teamlore.settings import Settings
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.gateway_pb2 import DescribeRequest, Description
from teamlore.worker import Worker


class GraphService(Service):
    def __init__(self, database: Database, peers: Peers, settings: Settings) -> None:
        self.database = database
        self._peers = peers
        self._graphs = graphs.Graphs(database, open_store(database, settings))
        self._worker = worker = Worker()
        nestings = PerSnapshot(Nesting)
        anchors = AnchorService(self._graphs, worker)
        proposals = CodeProposalService(self._graphs, peers)
        self._syncer = syncing.Syncer(self._graphs, worker, [anchors.follow, proposals.follow])
        self._background = Background()
        self.parts = [
            RemoteService(database, peers, self._syncer, settings),
            CodeQueryService(self._graphs, nestings, peers),
            anchors,
            CodeContextService(self._graphs, nestings),
            proposals,
        ]

    @property
    def ready(self) -> bool:
        return self._graphs.store.ready

    async def start(self) -> None:
        await self._graphs.store.start()
        self._background.repeat("sweep code graphs", lambda: sweep(self._graphs))

    async def stop(self) -> None:
        await self._background.stop()
        self._worker.stop()
        await self._graphs.store.stop()

    get_code_listing = reads(syncing.get_listing)
    get_code_graph = reads(graphs.get_graph)
    list_code_graphs = reads(graphs.list_graphs)
    find_library_users = reads(find_users)

    async def describe(self, request: DescribeRequest, call: Call) -> Description:
        return await describing.describe(self._graphs.store)

    async def upload_code(self, requests: AsyncIterator[pb.UploadCodeRequest], call: Call) -> pb.CodeSync:
        return await uploading.upload(self.database, self._peers, self._syncer, requests, call)

    async def delete_code_branch(self, request: pb.DeleteCodeBranchRequest, call: Call) -> Empty:
        await self.database.write(owning.delete_branch, call.principal, request)
        return Empty()
