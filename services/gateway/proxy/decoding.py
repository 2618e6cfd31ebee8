"""Undoes the compression of a request."""

import gzip
import io
import zlib
from collections.abc import Callable

import zstandard

from teamlore.errors import invalid
from teamlore.rpc.methods import MAX_MESSAGE_BYTES
from teamlore.services.gateway.bodies import check_size

# Each stops one byte past the limit, whatever the data claims.
_MOST = MAX_MESSAGE_BYTES + 1
_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": lambda data: gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MOST),
    "deflate": lambda data: zlib.decompressobj().decompress(data, _MOST),
    "zstd": lambda data: (
        zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(_MOST)
    ),
}


def decoded(data: bytes, encoding: str) -> bytes:
    if encoding not in _DECODERS:
        raise invalid(f"content-encoding must be one of {', '.join(_DECODERS)}")
    try:
        plain = _DECODERS[encoding](data)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise invalid(f"the body is not valid {encoding}") from None
    check_size(plain)
    return plain
