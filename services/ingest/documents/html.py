"""A web page's own content, without its menus and scripts."""

import re
from itertools import chain

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import ATX, MarkdownConverter

from teamlore.services.ingest.documents.converted import Converted, Refused

_UNSEEN = "head, title, script, style, template, noscript, svg, iframe, select, [hidden]"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_FURNITURE = (
    "nav, body > footer, [role=navigation], [role=search], [role=contentinfo], "
    f"button:not(:is({_HEADINGS}) > *)"
)
_PERMALINK = re.compile(r"\A\s*[#¶§🔗\ue000-\uf8ff\u200b]\s*\Z")
_DATES = "meta[name=date i], meta[name='dcterms.date' i], meta[property='article:published_time']"
_TEMPLATE_TAG = re.compile(r"\{%-?\s*(?:extends|block|if|for|load|include)\b|<%[=@ ]")
_AS_BROWSERS_READ = {"iso-8859-1": "cp1252", "us-ascii": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}
_WIDEST_SPAN = 100
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n){2,}")


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Its address can be the whole picture."""
        return str(el.get("alt", ""))

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return ("[x] " if el.has_attr("checked") else "[ ] ") * (el.get("type") == "checkbox")

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Or ten cubed would be 103."""
        return f"^{text}" if text[:1].isdigit() or text[:1] in ("-", "\u2212") else text

    def convert_strike(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"~~{text.strip()}~~ " * bool(text.strip())

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        words = text.strip().replace("\n", " ").replace("|", "\\|")
        return f" {words}{' |' * _span(el, 'colspan')}"

    convert_th = convert_td


def read(data: bytes) -> Converted:
    page = parse(_decoded(data))
    if any(not text.find_parent(["pre", "code", "script"]) for text in page.find_all(string=_TEMPLATE_TAG)):
        raise Refused("the file is a template for pages, and not a page")
    title, dated = page.title.get_text() if page.title else "", page.select_one(_DATES)
    date = str(dated.get("content", "")) if dated else ""
    for unseen in [*page.select(f"{_UNSEEN}, {_FURNITURE}"), *page.find_all("a", string=_PERMALINK)]:
        unseen.extract()
    return Converted(markdown_of(page.select_one("main, [role=main]") or page), title, date)


def _decoded(data: bytes) -> str:
    """Never by a guess, which can give fluent nonsense."""
    data, marked = EncodingDetector.strip_byte_order_mark(data)
    declared = EncodingDetector.find_declared_encoding(data, is_html=True) or "utf-8"
    try:
        return data.decode(marked or _AS_BROWSERS_READ.get(declared, declared))
    except (UnicodeError, LookupError):
        raise Refused("the page is not in UTF-8 or the encoding that it declares; save it as UTF-8") from None


def parse(markup: str) -> BeautifulSoup:
    """With the rules of browsers for tags that are left open."""
    return BeautifulSoup(markup, "lxml")


def _span(cell: Tag, name: str) -> int:
    written = str(cell.get(name, ""))[:9]
    return min(max(int(written), 1), _WIDEST_SPAN) if written.isdecimal() else 1


def _straighten(table: Tag) -> None:
    """A Markdown table can hold no sections, and no cell that spans rows."""
    rows = table.select(":scope > tr, :scope > * > tr")
    grid = [row.find_all(["td", "th"], recursive=False) for row in rows]
    if table.select_one("h1, h2"):  # it only lays out the page
        for part in (table, *rows, *chain(*grid)):
            part.name = "div"
        return
    reach: dict[int, int] = {}  # by column, the first row that no cell from above covers
    for at, cells in enumerate(grid):
        column = 0
        for cell in cells:
            while reach.get(column, 0) > at:
                cell.insert_before(Tag(name="td"))
                column += 1
            end = column + _span(cell, "colspan")
            reach |= dict.fromkeys(range(column, end), at + _span(cell, "rowspan"))
            column = end


def markdown_of(element: Tag) -> str:
    for table in element.select("table"):
        _straighten(table)
    # Unescaped, so that `max_size` is found by its name.
    converter = _Converter(
        heading_style=ATX,
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    text = converter.convert_soup(element).replace("\r\n", "\n").replace("\xa0", " ")
    return _BLANK_LINES.sub("\n\n", text).strip()
