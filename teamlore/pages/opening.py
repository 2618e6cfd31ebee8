"""Finds the statement that a page or a section opens with."""

import re
from collections.abc import Iterable, Iterator

from teamlore.pages.blocks import CELL, LINK, Block, plain, sentences
from teamlore.pages.outline import field_in, name_of

LENGTH = 300

_METADATA = re.compile(
    r"(?:\w+ )?(?:date|status|state|authors?|owners?|deciders?|makers|consulted|informed|reviewers?"
    r"|approvers?"
    r"|created|updated|modified|reviewed|version|tags?|story|ticket|issue|pr|severity|title|type|id|rfc"
    r"|pep|adr"
    r"|super[sc]edes|replaces|amends|by|commander|duration|license)"
    r"|\w{0,4}(?:日期|时间|状态|作者|[责策核]人|者|版本|标签|取代)"
)
_ASIDES = re.compile(
    r"(?:table of )?contents|toc|status|state|meta ?data|authors?|badges|revision history|on this page"
    r"|目录|状态"
)
_NOT_PROSE = re.compile(
    r"\[?\[_?toc_?\]|\{[{%:]|:::|!!!|\+\+\+|\[!|(?:import|export) .*(?:from ['\"]|=)|\(\S+\)=|copyright\b|©"
    r"|spdx-|licensed (?:to|under)"
    r"|(?:table of )?contents\W*$|目录\W*$|all times\b|skip to\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_\u4e00-\u9fff]{2,}|[\u4e00-\u9fff]{1,2}")
_DRAWING = re.compile(r"[\u2500-\u257f]")
_MOST_BLOCKS = 300


def prose_of(blocks: Iterable[Block]) -> Iterator[tuple[Block, str]]:
    """Without headings, tables, badges, lists of links and lines such as `Author: Ana`."""
    aside = 0
    for block in blocks:
        if block.level:
            aside = bool(_ASIDES.fullmatch(name_of(block.words))) and block.level
            continue
        if block.table or _NOT_PROSE.match(block.source):
            continue
        if aside and (block.is_item or aside > 1 or len(block.text) < 60):
            continue
        words = "\n".join(line for line in block.words.splitlines() if not _is_metadata(line))
        own, linked = len(_WORD.findall(LINK.sub(" ", words))), LINK.search(words)
        if own >= (3 if linked else 1) and not _NOT_PROSE.match(words):
            yield block, re.sub(r"^\[[ xX]\] ", "", plain(words))


def _is_metadata(line: str) -> bool:
    found = field_in(line)
    return bool(found and _METADATA.fullmatch(found.name) and len(plain(found.words)) < 120)


def opening_of(blocks: list[Block], length: int = LENGTH) -> str:
    """What introduces a list, a table or code goes on with it. A note in a box counts only if it is alone."""
    blocks = blocks[:_MOST_BLOCKS]
    prose = list(prose_of(blocks))
    prose = [each for each in prose if not each[0].is_quoted] or prose
    places = {id(block): at for at, block in enumerate(blocks)}
    words, last = "", None
    for block, text in prose:
        is_led_in = words.endswith((":", "："))
        if last:
            between = blocks[places[id(last)] + 1 : places[id(block)]]
            if is_led_in and (rows := [each for each in between if each.table][1:]):
                words += " " + "; ".join(plain(row.words.replace(CELL, " ")) for row in rows)
                break
            goes_on = is_led_in or (block.is_item and last.is_item)
            if any(each.level for each in between) or len(words) >= (length if goes_on else length // 3):
                break
            words += "; " if last.is_item and block.is_item and words[-1] not in ".:;。：；" else " "
        words, last = words + text, block
        if block.code and text.endswith((":", "：")):
            words += f" `{' '.join(_DRAWING.sub('', block.code).split())}`"
            break
    return clipped(words, length)


def clipped(text: str, length: int = LENGTH) -> str:
    """As many whole sentences as fit."""
    if len(text) <= length:
        return text
    end = 0
    for sentence in sentences(text[: length + 2])[:-1]:
        end = text.index(sentence, end) + len(sentence)
    return text[:end] if end >= length // 6 else text[: length - 1].rstrip() + "…"
