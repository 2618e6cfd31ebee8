"""The asyncio client."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, Unpack

import httpx

from teamlore.client import requests
from teamlore.client.code import Indexing, LocalCode, fetch_request, is_done
from teamlore.client.connection import POLL_SECONDS, RETRY_DELAYS, Connection, encode
from teamlore.client.requests import Asking, Packing, Remembering, Storing
from teamlore.client.uploads import upload
from teamlore.errors import TeamloreError
from teamlore.rpc import stubs
from teamlore.rpc.methods import Method
from teamlore.v1.anchor_pb2_grpc import AnchorServiceStub
from teamlore.v1.audit_pb2_grpc import AuditServiceStub
from teamlore.v1.auth_pb2_grpc import AuthServiceStub
from teamlore.v1.binding_pb2_grpc import BindingServiceStub
from teamlore.v1.catalog_pb2_grpc import CatalogServiceStub
from teamlore.v1.code_context_pb2_grpc import CodeProposalServiceStub
from teamlore.v1.code_query_pb2_grpc import CodeQueryServiceStub
from teamlore.v1.conflict_pb2_grpc import ConflictServiceStub
from teamlore.v1.directory_pb2_grpc import DirectoryServiceStub
from teamlore.v1.erasure_pb2_grpc import ErasureServiceStub
from teamlore.v1.feedback_pb2_grpc import FeedbackServiceStub
from teamlore.v1.gateway_pb2_grpc import GatewayServiceStub
from teamlore.v1.graph_pb2 import CodeSync, GetCodeFetchRequest
from teamlore.v1.graph_pb2_grpc import GraphServiceStub
from teamlore.v1.ingest_pb2 import CapturedTurn, CaptureResponse, ImportFileResponse, RememberResponse
from teamlore.v1.ingest_pb2_grpc import IngestServiceStub
from teamlore.v1.receipt_pb2_grpc import ReceiptServiceStub
from teamlore.v1.retrieval_pb2 import Explanation, GetIndexStatusRequest, IndexStatus, Pack, SearchResponse
from teamlore.v1.retrieval_pb2_grpc import RetrievalServiceStub


class AsyncClient:
    """The same as Client, awaited."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        team: str = "",
        agent: str = "",
        task: str = "",
    ) -> None:
        self._connection = Connection.find(url, key, team, agent, task)
        self._http = httpx.AsyncClient(**self._connection.httpx_options())
        channel = stubs.async_channel(self._invoke)
        self.auth = AuthServiceStub(channel)
        self.catalog = CatalogServiceStub(channel)
        self.gateway = GatewayServiceStub(channel)
        self.ingest = IngestServiceStub(channel)
        self.retrieval = RetrievalServiceStub(channel)
        self.audit = AuditServiceStub(channel)
        self.receipts = ReceiptServiceStub(channel)
        self.directory = DirectoryServiceStub(channel)
        self.erasure = ErasureServiceStub(channel)
        self.conflicts = ConflictServiceStub(channel)
        self.feedback = FeedbackServiceStub(channel)
        self.bindings = BindingServiceStub(channel)
        self.graph = GraphServiceStub(channel)
        self.code = CodeQueryServiceStub(channel)
        self.code_proposals = CodeProposalServiceStub(channel)
        self.anchors = AnchorServiceStub(channel)

    async def remember(self, text: str, **options: Unpack[Remembering]) -> RememberResponse:
        return await self.ingest.Remember(requests.remember(text, options))

    async def capture(
        self, session: str, turns: Sequence[CapturedTurn], **options: Unpack[Storing]
    ) -> CaptureResponse:
        return await self.ingest.Capture(requests.capture(session, turns, options))

    async def import_file(
        self, path: str | Path, *, name: str = "", **options: Unpack[Storing]
    ) -> ImportFileResponse:
        return await self.ingest.ImportFile(upload(Path(path), requests.file_header(name, options), None))

    async def index_code(self, path: str | Path, name: str, **options: Unpack[Indexing]) -> CodeSync:
        code = await asyncio.to_thread(LocalCode, Path(path), name, options)
        while True:
            try:
                listing = await self.graph.GetCodeListing(code.listing_request)
                return code.completed(await self.graph.UploadCode(code.changes(listing)))
            except TeamloreError as error:
                code.raise_unless_stale(error)

    async def fetch_code(
        self, url: str, name: str, *, wait: bool = True, **options: Unpack[Indexing]
    ) -> CodeSync:
        fetch = await self.graph.FetchCode(fetch_request(url, name, options))
        while wait and not is_done(fetch):
            await asyncio.sleep(POLL_SECONDS)
            fetch = await self.graph.GetCodeFetch(GetCodeFetchRequest(id=fetch.id))
        return fetch.sync

    async def search(
        self, query: str, *, limit: int = 0, view: str = "", **options: Unpack[Asking]
    ) -> SearchResponse:
        return await self.retrieval.Search(requests.search(query, limit, view, options))

    async def pack(self, prompt: str = "", *, budget: int = 0, **options: Unpack[Packing]) -> Pack:
        return await self.retrieval.BuildPack(requests.pack(prompt, budget, options))

    async def explain(
        self, prompt: str = "", *, asset_id: str = "", budget: int = 0, **options: Unpack[Packing]
    ) -> Explanation:
        return await self.retrieval.ExplainPack(requests.explain(prompt, asset_id, budget, options))

    async def wait_until_searchable(self) -> IndexStatus:
        while True:
            status = await self.retrieval.GetIndexStatus(GetIndexStatusRequest())
            if status.caller_searchable:
                return status
            await asyncio.sleep(POLL_SECONDS)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _invoke(self, method: Method, request: Any) -> Any:
        body = _encode_in_thread(iter(request)) if method.streams_requests else encode(request)
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                return self._connection.parse(method, await self._http.post(method.path, content=body))
            except (httpx.TransportError, TeamloreError) as error:
                await asyncio.sleep(self._connection.retry_delay(method, request, error, delays))


async def _encode_in_thread(messages: Iterator[Any]) -> AsyncIterator[bytes]:
    """The next message may have to be read from disk."""
    while message := await asyncio.to_thread(next, messages, None):
        yield encode(message)
