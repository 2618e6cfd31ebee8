"""Finds the pages that a page names, by link or by a record's number."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from teamlore.pages.blocks import BY_TITLE, LINK, Block
from teamlore.v1 import page_pb2 as pb

SERIES = "adr|madr|rfc|rfd|kep|pep|dr|add|odr"
RECORD = rf"(?:(?P<series>{SERIES})s?|decision(?: record)?|record|决策(?:记录)?)[-_ .]{{0,2}}(?:no\.? ?|#)?"
NUMBER = r"(?P<number>\d{1,6})(?![\da-z]|[-./]\d)"
NAMED_RECORD = re.compile(rf"(?<![a-z]){RECORD}{NUMBER}", re.IGNORECASE)
_LEADING_RECORD = re.compile(rf"[\W_]{{0,3}}(?:{RECORD})?{NUMBER}", re.IGNORECASE)
URL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_ID = re.compile(r"ast-[a-z2-7]{16}")
LONGEST = 1000  # characters of a link's target


def record_in(name: str) -> str:
    """The number that a title or a file's name begins with, after its series if that is there."""
    return record_of(found) if (found := _LEADING_RECORD.match(name)) else ""


def record_of(found: re.Match[str]) -> str:
    series = (found["series"] or "").lower().replace("madr", "adr")
    return f"{series} {int(found['number'])}".strip()


def links_in(block: Block) -> Iterator[pb.PageReference]:
    if any(sign in block.source for sign in ("[", "<a", "<A")):
        yield from filter(None, (linked(link[1]) for link in LINK.finditer(block.words)))


def mentions_in(block: Block) -> Iterator[pb.PageReference]:
    """Records that it names by number, outside links."""
    if NAMED_RECORD.search(block.source):
        for found in NAMED_RECORD.finditer(LINK.sub(" ", block.words)):
            yield pb.PageReference(record=record_of(found))


def linked(target: str) -> pb.PageReference | None:
    if target.startswith(BY_TITLE):
        title = re.split(r"[#^]", target.removeprefix(BY_TITLE))[0].strip()
        return pb.PageReference(title=title) if title else None
    path = unquote(re.split(r"[#?]", target)[0]).strip().replace("\\", "/")
    if _ID.fullmatch(path):
        return pb.PageReference(id=path)
    return pb.PageReference(path=path) if 0 < len(path) <= LONGEST and not URL.match(path) else None
