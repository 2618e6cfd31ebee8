"""A PDF's text, with headings told by their size and without its running heads and page numbers."""

import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from teamlore.services.ingest.documents.converted import Converted, Refused

MOST_PAGES = 2000
_HEADING_SIZE = 1.12  # times the body's
_LONGEST_HEADING = 120
_PARAGRAPH_GAP = 1.25  # times the usual step from line to line
_MARGIN = 0.1  # of the page's height
_LINE = re.compile(r"\S[^\r\n]*")
_BULLET = re.compile(r"[•◦▪●‣\x7f\uf0b7\uf0a7]\s*")
_ITEM = re.compile(r"(?:[-*]|\d{1,3}[.)]) |\w[\w ]{0,20}[:：]")
_WIDE = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
# Ligatures, and the radicals that some fonts give in place of the characters that look like them.
_LOOKALIKES = re.compile(r"[\ufb00-\ufb06\u2e80-\u2fdf]")
_PAGE_NUMBER = re.compile(
    r"(?i)\W*+(?:page|第)? ?\d{1,4} ?页?(?:[ ,，]*+(?:of|/|/ ?共|共) ?\d{1,4} ?页?)?\W*+"
)
_BROKEN_WORD = "\ufffe"
_NO_TITLE = ("untitled", "anonymous")


class Line(NamedTuple):
    text: str
    size: int
    page: int
    height: float  # of its baseline, above the page's foot
    is_in_margin: bool


def read(data: bytes) -> Converted:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Refused("the PDF needs a password; save a copy without one") from None
        raise
    with document:
        if len(document) > MOST_PAGES:
            raise Refused(f"the PDF has more than {MOST_PAGES:,} pages; split it")
        pages = [list(_lines(page, number)) for number, page in enumerate(document)]
        title = document.get_metadata_value("Title")
    if not any(pages):
        raise Refused("the PDF has no text, so it may be a scan; run it through OCR first")
    blank = sum(not page for page in pages)
    remark = f"{blank} of its {len(pages)} pages have no text, and may be scans" if blank else ""
    lines = _without_running_heads([line for page in pages for line in page], len(pages))
    return Converted(_markdown(lines), "" if title.lower().strip("()") in _NO_TITLE else title, "", remark)


def _lines(page: Any, number: int) -> Iterator[Line]:
    text_page, page_height = page.get_textpage(), page.get_height()
    # By character, since a place in the text is not always a character's index.
    text = "".join(_character(text_page, index) for index in range(text_page.count_chars()))
    for found in _LINE.finditer(text):
        ends = (found.start(), found.start() + len(found[0].rstrip()) - 1)
        (size, height), (last_size, _) = (_size_and_height(text_page, index) for index in ends)
        words = _LOOKALIKES.sub(lambda each: unicodedata.normalize("NFKC", each[0]), found[0].rstrip())
        words = words.replace(_BROKEN_WORD, "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        is_in_margin = not _MARGIN < height / page_height < 1 - _MARGIN
        yield Line(words, min(size, last_size), number, height, is_in_margin)
    page.close()


def _character(text_page: Any, index: int) -> str:
    code = raw.FPDFText_GetUnicode(text_page, index)
    return _BROKEN_WORD if code == 2 else chr(code) if 0 < code <= sys.maxunicode else " "


def _size_and_height(text_page: Any, index: int) -> tuple[int, float]:
    """Many writers set a font of size 1 and scale it."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    size = raw.FPDFText_GetFontSize(text_page, index) * math.hypot(matrix.c, matrix.d)
    return round(size), matrix.f


def _without_running_heads(lines: Sequence[Line], pages: int) -> list[Line]:
    def key(line: Line) -> tuple[str, int, int]:
        return "" if _PAGE_NUMBER.fullmatch(line.text) else line.text, line.size, round(line.height)

    seen = Counter(key(line) for line in lines if line.is_in_margin)
    return [line for line in lines if seen[key(line)] < max(2, pages / 2)] or list(lines)


def _markdown(lines: Sequence[Line]) -> str:
    sizes: Counter[int] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size >= body * _HEADING_SIZE), reverse=True)
    steps = sorted(
        a.height - b.height
        for a, b in pairwise(lines)
        if a.size == b.size == body and a.height > b.height + 1
    )
    usual = min(steps[len(steps) // 4], 2 * body) if steps else body
    longest = max(_width(line.text) for line in lines if line.size == body)
    parts = []
    for before, line in zip([None, *lines], lines, strict=False):
        text = _BULLET.sub("- ", line.text, 1) if _BULLET.match(line.text) else line.text
        if (
            not before
            or before.size != line.size
            or before.height - line.height > usual * _PARAGRAPH_GAP * line.size / body
        ):
            is_heading = line.size in larger and len(text) <= _LONGEST_HEADING
            level = min(larger.index(line.size) + 1, 6) if is_heading else 0
            text = f"{'#' * level} {text}" if level else re.sub("^#", r"\\#", text)
            parts += ["\n\n", text]
        elif line.size not in larger and (_width(before.text) < longest / 2 or _ITEM.match(text)):
            parts += ["\n", re.sub("^#", r"\\#", text)]
        else:
            parts += ["" if _WIDE.match(before.text[-1]) and _WIDE.match(text) else " ", text]
    return "".join(parts).strip()


def _width(text: str) -> int:
    return len(text) + len(_WIDE.findall(text))
