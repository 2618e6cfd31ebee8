"""Reads a reply while it is relayed."""

from contextlib import suppress

from teamlore.services.gateway.proxy.protocols.adapter import Draft, Protocol, Reply
from teamlore.services.gateway.proxy.protocols.wire import MALFORMED

# Of one event, or of a reply that is not streamed. A reply with more is relayed and not captured.
MOST_BYTES = 16 * 2**20


class ReplyReader:
    def __init__(self, protocol: Protocol) -> None:
        self._protocol, self._draft = protocol, Draft()
        # Not every server names its content type, so the first character decides.
        self._first = b""
        self._unread, self._data = bytearray(), bytearray()
        self._after_return = False
        # None until it has ended cleanly.
        self.reply: Reply | None = None

    def feed(self, chunk: bytes) -> None:
        """Takes the next bytes, decompressed. It never raises."""
        draft = self._draft
        if not chunk or draft.ended or draft.failed:
            return
        self._first = self._first or chunk.lstrip()[:1]
        if self._first != b"{":
            self._split(chunk)
        else:
            self._unread += chunk
            if chunk.rstrip().endswith(b"}"):
                with suppress(*MALFORMED):
                    self._protocol.read_reply(bytes(self._unread), draft)
        draft.failed |= len(self._unread) + len(self._data) > MOST_BYTES
        if draft.ended and not draft.failed:
            self.reply = draft.reply()
        if draft.ended or draft.failed:
            self._unread, self._data = bytearray(), bytearray()

    def end(self) -> None:
        """The last event may lack its blank line."""
        self.feed(b"\r\r")

    def _split(self, chunk: bytes) -> None:
        lines = (chunk.removeprefix(b"\n") if self._after_return else chunk).splitlines(keepends=True)
        self._after_return = chunk.endswith(b"\r")
        for line in lines:
            self._unread += line
            if line.endswith((b"\n", b"\r")) and not self._draft.ended:
                self._take(self._unread)
                self._unread.clear()

    def _take(self, line: bytearray) -> None:
        if line.startswith(b"data:"):
            self._data += line[5:]
        elif line[0] in b"\r\n" and self._data:
            # An event of a shape that is not known holds nothing that is kept.
            with suppress(*MALFORMED):
                self._protocol.read_event(bytes(self._data), self._draft)
            self._data.clear()
