"""Keeps anchors in step with memory and code."""

from teamlore.rpc.peers import Peers
from teamlore.rpc.service import Service
from teamlore.services.graph.following import Switch, Writing
from teamlore.services.graph.graphs import Graphs
from teamlore.v1.graph_pb2 import CodeSync


class AnchorService(Service):
    def __init__(self, graphs: Graphs, peers: Peers) -> None:
        self._graphs = graphs
        self._peers = peers

    async def follow(self, switch: Switch, report: CodeSync) -> Writing:
        return lambda connection: None
