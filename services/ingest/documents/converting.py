"""Hands a document to its reader, which is loaded only then."""

import importlib

from teamlore.services.ingest.documents.converted import Converted, Refused

NAMES = {"rst": "reStructuredText", "html": "HTML", "pdf": "PDF", "word": "a Word document"}


def convert(format_name: str, data: bytes) -> Converted:
    reader = importlib.import_module(f"{__package__}.{format_name}")
    try:
        converted: Converted = reader.read(data)
    except Refused:
        raise
    except (MemoryError, RecursionError):
        raise Refused("the document is too large or too deeply nested to read; split it") from None
    except Exception:  # the libraries raise errors of any kind for a damaged file, and may quote it
        raise Refused(f"the file is damaged, and cannot be read as {NAMES[format_name]}") from None
    return converted
