"""The queries of a code graph."""

from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.services.graph.graphs import Graphs


class CodeQueryService(Service):
    def __init__(self, graphs: Graphs, peers: Peers) -> None:
        self._graphs = graphs
        self._peers = peers
