"""Runs a `mem:` command from the client's side."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack

from teamlore.chat_commands import Chat, run_command
from teamlore.client import AsyncClient, Client
from teamlore.hooks.events import Event
from teamlore.hooks.link import Link
from teamlore.hooks.recalling import situation_of
from teamlore.hooks.sessions import State
from teamlore.v1.asset_pb2 import KIND_TURN
from teamlore.v1.catalog_pb2 import ListAssetsRequest
from teamlore.v1.ingest_pb2 import CapturedTurn
from teamlore.v1.retrieval_pb2 import Situation
from teamlore.v1.session_pb2 import Acting, PrepareTurnRequest


def answer_command(link: Link, event: Event, state: State, prompt: str) -> str:
    return asyncio.run(_answer(link, event, situation_of(event, state)["repository"], prompt))


async def _answer(link: Link, event: Event, repository: str, prompt: str) -> str:
    async with AsyncExitStack() as closing:

        def acting_as(acting: Acting) -> AsyncClient:
            client = AsyncClient(team=acting.team, agent=acting.agent, task=acting.task)
            closing.push_async_exit(client)
            return client

        client = acting_as(Acting(**link.acting))
        asking = PrepareTurnRequest(
            session=event.session, situation=Situation(repository=repository), whole_session=True
        )
        given = (await client.sessions.PrepareTurn(asking)).injections
        chat = Chat(
            stubs=client,
            acting_as=acting_as,
            session=event.session,
            repository=repository,
            receipt_ids=[injection.receipt_id for injection in given],
            turns=lambda: _turns(link, event),
            place=os.urandom(8).hex(),
        )
        return await run_command(prompt, chat)


def _turns(link: Link, event: Event) -> Sequence[CapturedTurn]:
    """From the transcript, or for a client that has none to read, from what was stored."""
    from teamlore.hooks.turns import READERS, captured, transcript_turns

    if event.client in READERS:
        return list(map(captured, transcript_turns(event, 0, 0)[0]))
    with Client(**link.acting) as client:
        request = ListAssetsRequest(kind=KIND_TURN, session=event.session, page_size=1000)
        assets = [asset for page in client.pages(client.catalog.ListAssets, request) for asset in page.assets]
    return list(map(captured, sorted(assets, key=lambda asset: asset.provenance.said_time.ToNanoseconds())))
