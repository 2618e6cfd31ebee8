"""A web page's own content, without its menus and scripts."""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from teamlore.services.ingest.documents.converted import Converted, Refused

_UNSEEN = "head, title, script, style, template, noscript, svg, iframe, button, select, [hidden]"
_FURNITURE = "nav, body > footer, [role=navigation], [role=search], [role=contentinfo]"
_PERMALINK = re.compile(r"\A\s*[#¶§🔗\ue000-\uf8ff\u200b]\s*\Z")
_DATES = "meta[name=date i], meta[name='dcterms.date' i], meta[property='article:published_time']"
_TEMPLATE_TAG = re.compile(r"\{%-?\s*(?:extends|block|if|for|load|include)\b|<%[=@ ]")
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n){2,}")


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Its address can be the whole picture."""
        return str(el.get("alt", ""))


def read(data: bytes) -> Converted:
    page = parse(data)
    if any(not text.find_parent(["pre", "code", "script"]) for text in page.find_all(string=_TEMPLATE_TAG)):
        raise Refused("the file is a template for pages, and not a page")
    title, dated = page.title.get_text() if page.title else "", page.select_one(_DATES)
    date = str(dated.get("content", "")) if dated else ""
    for unseen in [*page.select(f"{_UNSEEN}, {_FURNITURE}"), *page.find_all("a", string=_PERMALINK)]:
        unseen.extract()
    return Converted(markdown_of(page.select_one("main, [role=main]") or page), title, date)


def parse(markup: str | bytes) -> BeautifulSoup:
    """With the rules of browsers for tags that are left open."""
    return BeautifulSoup(markup, "lxml")


def markdown_of(element: Tag) -> str:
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
