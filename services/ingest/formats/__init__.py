"""Streaming readers that turn histories, documents and exports into drafts. See docs/formats.md."""

from teamlore.services.ingest.formats.recognise import read
from teamlore.services.ingest.formats.source import Remark, Source, Unreadable

__all__ = ["Remark", "Source", "Unreadable", "read"]
