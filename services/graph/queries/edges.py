"""Every resolved call, in pages."""

import re
from itertools import groupby

from teamlore.db.paging import PAGE_BYTES
from teamlore.errors import TeamloreError, invalid
from teamlore.services.graph.graphs import Graphs, to_graph
from teamlore.services.graph.queries.walking import CALLS, GUESS, MOST_EDGES, SYMBOLS_A_STEP
from teamlore.services.graph.snapshot import gone
from teamlore.v1 import code_query_pb2 as pb
from teamlore.v1.auth_pb2 import Principal

PAGE_SIZE = 10_000
# The snapshot, the place of the next caller in it, and how many of that one's calls were given.
_TOKEN = re.compile(r"([a-z2-7-]+)\.([0-9]{1,9})\.([0-9]{1,9})")


async def list_edges(
    graphs: Graphs, principal: Principal, request: pb.ListEdgesRequest
) -> pb.ListEdgesResponse:
    if request.page_size < 0:
        raise invalid("page_size must not be negative")
    token = _TOKEN.fullmatch(request.page_token)
    if request.page_token and not token:
        raise invalid("page_token is not one that this method gave")
    view = await graphs.open(principal, request.checkout)
    if token and token[1] != view.snapshot.id:
        raise gone()
    first, given = (int(token[2]), int(token[3])) if token else (0, 0)
    symbols, ids = view.snapshot.symbols, list(view.snapshot.symbols)
    reply = pb.ListEdgesResponse(graph=to_graph(view.row))
    size, room = min(request.page_size or PAGE_SIZE, PAGE_SIZE), PAGE_BYTES
    for start in range(first, len(ids), SYMBOLS_A_STEP):
        places = {each: place for place, each in enumerate(ids[start : start + SYMBOLS_A_STEP], start)}
        step = await view.step(places, [CALLS], backwards=False, limit=MOST_EDGES)
        if step.is_cut:
            raise TeamloreError(
                "TOO_LARGE", f"a few functions make over {MOST_EDGES:,} calls; ignore their files"
            )
        calls = {(places[edge.source], edge.target) for edge in step.edges if edge.certainty > GUESS}
        for place, its_calls in groupby(sorted(calls), lambda call: call[0]):
            caller = symbols[ids[place]]
            callees = sorted((symbols[target].path, symbols[target].name) for _, target in its_calls)
            skipped = given if place == first else 0
            for number, (path, name) in enumerate(callees[skipped:], skipped):
                if len(reply.edges) == size or room < 0:
                    reply.next_page_token = f"{view.snapshot.id}.{place}.{number}"
                    return reply
                edge = reply.edges.add(
                    caller_file=caller.path, caller=caller.name, callee_file=path, callee=name
                )
                room -= edge.ByteSize()
    return reply
