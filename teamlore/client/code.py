"""A folder or a git URL as the requests that bring its graph up to date."""

from collections.abc import Iterator
from pathlib import Path

from teamlore.client.code_checkouts import read_source
from teamlore.client.requests import Sharing, access_of, check_keywords
from teamlore.code_files import add_problems, digest_of, require_source
from teamlore.errors import TeamloreError, invalid
from teamlore.messages import MAX_LIST_LENGTH
from teamlore.repositories import branch_name
from teamlore.v1.code_pb2 import SYNC_STATE_FAILED, SYNC_STATE_READY
from teamlore.v1.graph_pb2 import (
    CodeFetch,
    CodeFile,
    CodeListing,
    CodeSync,
    FetchCodeRequest,
    GetCodeListingRequest,
    UploadCodeRequest,
)

MESSAGE_BYTES = 1_000_000
RETRIES = 2


class Indexing(Sharing, total=False):
    """Which branch of a graph to write, and how."""

    branch: str
    rebuild: bool
    default: bool


def fetch_request(url: str, name: str, options: Indexing) -> FetchCodeRequest:
    check_keywords(options, Indexing)
    return FetchCodeRequest(
        name=name,
        url=url,
        branch=options.get("branch", ""),
        access=access_of(options),
        rebuild=options.get("rebuild", False),
        default_branch=options.get("default", False),
    )


def is_done(fetch: CodeFetch) -> bool:
    """Raises if it failed."""
    if fetch.state == SYNC_STATE_FAILED:
        raise TeamloreError("WRONG_STATE", f"the fetch failed: {fetch.problem}")
    return fetch.state == SYNC_STATE_READY


class LocalCode:
    def __init__(self, path: Path, name: str, options: Indexing) -> None:
        check_keywords(options, Indexing)
        self._source = read_source(path, branch_name(options.get("branch", "")))
        require_source(self._source.files, self._source.problems)
        self._header = header = self._source.header
        header.name, header.rebuild = name, options.get("rebuild", False)
        header.default_branch |= options.get("default", False)
        header.access.CopyFrom(access_of(options))
        self.listing_request = GetCodeListingRequest(name=name, branch=header.branch)
        self._retries = RETRIES

    def changes(self, listing: CodeListing) -> Iterator[UploadCodeRequest]:
        known = {} if self._header.rebuild else dict(listing.digests)
        self._header.base = listing.base if known else ""
        if not all(path.startswith(self._source.subfolder) for path in known):
            raise invalid(
                f"the graph also has files outside {self._source.subfolder}; index the whole checkout, "
                "choose another name, or rebuild to keep only this folder"
            )
        files = self._source.files
        changed = [CodeFile(path=path, deleted=True) for path in known if path not in files]
        changed += [
            CodeFile(path=path, content=content)
            for path, content in files.items()
            if known.get(path) != digest_of(content)
        ]
        return self._messages(changed)

    def completed(self, reply: CodeSync) -> CodeSync:
        return add_problems(reply, self._source.problems)

    def raise_unless_stale(self, error: TeamloreError) -> None:
        """Another sync may replace the listing that the changes were worked out from."""
        if error.reason != "ETAG_MISMATCH" or not self._retries:
            raise error
        self._retries -= 1

    def _messages(self, files: list[CodeFile]) -> Iterator[UploadCodeRequest]:
        request, size = UploadCodeRequest(header=self._header), 0
        for file in files:
            if (size and size + file.ByteSize() > MESSAGE_BYTES) or len(request.files) == MAX_LIST_LENGTH:
                yield request
                request, size = UploadCodeRequest(), 0
            request.files.append(file)
            size += file.ByteSize()
        request.done = True
        yield request
