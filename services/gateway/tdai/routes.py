from starlette.routing import BaseRoute

from teamlore.rpc.peers import Peer


def tdai_routes(mesh: Peer) -> list[BaseRoute]:
    return []
