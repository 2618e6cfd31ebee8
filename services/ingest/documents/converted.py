"""What a document's reader gives."""

from typing import NamedTuple


class Converted(NamedTuple):
    text: str  # Markdown
    title: str = ""  # from its metadata, for a document that has no heading to give one
    date: str = ""  # as the document states it
    remark: str = ""  # what could not be read


class Refused(Exception):
    """The message says why and what to do. It never quotes the file."""
