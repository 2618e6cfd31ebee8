"""Takes a checkout that a client sends."""

import re
from collections.abc import AsyncIterator, Sequence
from functools import partial

from teamlore.access import only_membership
from teamlore.db.database import Database
from teamlore.errors import invalid, not_allowed
from teamlore.rpc.call import Call
from teamlore.rpc.peers import Peers
from teamlore.services.graph.attempts import FIRST_BRANCH, Target
from teamlore.services.graph.owning import checked_branch, claim_graph, own_graph, share_graph
from teamlore.services.graph.remotes import jobs
from teamlore.services.graph.syncing import Syncer
from teamlore.v1 import graph_pb2 as pb
from teamlore.v1.auth_pb2 import GetCallerRequest

_COMMIT = re.compile(r"(?:[0-9a-f]{7,64})?")


async def upload(
    database: Database,
    peers: Peers,
    syncer: Syncer,
    requests: AsyncIterator[pb.UploadCodeRequest],
    call: Call,
) -> pb.CodeSync:
    first = await anext(requests, pb.UploadCodeRequest())
    header, branch = first.header, checked_branch(first.header.branch)
    if not _COMMIT.fullmatch(commit := header.commit.strip().lower()):
        raise invalid("commit must be a git hash")
    if header.rebuild and header.base:
        raise invalid("a rebuild sends every file, and names no base")
    graph = await claim_graph(
        database, peers, call, header.name, header.remote, header.access, rebuild=header.rebuild
    )
    # Readers who are being removed must not see the new code, and new ones must not see the old.
    if graph.shared_with:
        await share_graph(peers, call, graph, header.access)

    async def files() -> AsyncIterator[Sequence[pb.CodeFile]]:
        request: pb.UploadCodeRequest | None = first
        while request:
            yield request.files
            if request.done:
                break
            request = await anext(requests, None)
        else:
            raise invalid("the upload ended before a message with `done`, so nothing was changed")
        # A long upload ends when its key, its membership or its graph does.
        caller = await peers.auth.GetCaller(GetCallerRequest(), metadata=call.as_caller)
        own = await database.look_up(own_graph, caller, header.name)
        if not own or own.id != graph.id:
            raise not_allowed("the graph stopped being yours during the upload")

    branch = branch or graph.default_branch or FIRST_BRANCH
    cancel_fetches = partial(jobs.cancel, graph_number=graph.graph_number, branch=branch)
    target = Target(graph, branch, commit, header.dirty, header.default_branch, cancel_fetches)
    team = only_membership(call.principal).team
    report = await syncer.sync(target, team, files(), base=header.base, rebuild=header.rebuild)
    if not graph.shared_with:
        await share_graph(peers, call, graph, header.access)
    return report
