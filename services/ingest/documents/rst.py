"""reStructuredText, with the words of Sphinx's directives and roles, which docutils would drop."""

import re
from collections.abc import Sequence
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree
from docutils.parsers.rst import Directive, directives, languages, roles
from docutils.statemachine import StringList
from docutils.utils import unescape

from teamlore.services.ingest.documents.converted import Converted
from teamlore.services.ingest.documents.html import markdown_of, parse

_SETTINGS = {
    # A document must not reach the server's files, the network or its docutils.conf.
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "report_level": 5,
    "halt_level": 5,
    "embed_stylesheet": False,
    "syntax_highlight": "none",
    "line_length_limit": 10**6,
    "math_output": "latex",
    "docinfo_xform": False,
    "output_encoding": "unicode",
}
_DIRECTIVE = re.compile(r"^[ \t]*\.\. +([\w:.+-]{1,50}?)::(?: |$)", re.MULTILINE)
_ROLE = re.compile(r":([\w:.+-]{1,50}):`")
_TARGET = re.compile(r"(.*?)\s*<([^<>]+)>", re.DOTALL)
_OPTION = re.compile(r":[\w-]+:(?: |$)")
_DATE = re.compile(r"^:date:(.*)", re.IGNORECASE | re.MULTILINE)
_DATE_WITHIN = 2000
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode", "testoutput")
_UNSHOWN = (
    *("contents", "index", "highlight", "currentmodule", "tabularcolumns", "testsetup"),
    # These would change how later documents are read, or number the headings.
    *("role", "default-role", "sectnum"),
)


class _Sphinx(Directive):
    """Shows its name and its content."""

    has_content = True

    def run(self) -> Sequence[nodes.Node]:
        name = self.name.lower()
        lines = list(self.content)
        opening = lines.index("") if "" in lines else len(lines)
        has_argument = bool(self.block_text.split("\n", 1)[0].partition("::")[2].strip())
        head = [line for line in lines[:opening] if not _OPTION.match(line)]
        if name in _UNSHOWN:
            return []
        if name in _CODE:
            code = "\n".join([*head[has_argument:], *lines[opening:]]).strip("\n")
            return [nodes.literal_block(code, code)]
        if name == "toctree":
            head, opening = [f"- :doc:`{line}`" for line in [*head, *lines[opening:]] if line], len(lines)
        else:
            head = [f"{name}: {' '.join(head)}"] if has_argument else [f"{name}:", "", *head]
        shown = nodes.container()
        self.state.nested_parse(StringList([*head, *lines[opening:]]), self.content_offset, shown)
        return [shown]


def _sphinx_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    text = unescape(text)
    words, target = named.groups() if (named := _TARGET.fullmatch(text)) else (text, text)
    if name == "doc":
        return [nodes.reference(raw, words or target, refuri=f"{target}.rst")], []
    shown = nodes.inline if name in ("ref", "term", "guilabel", "abbr") else nodes.literal
    return [shown(raw, (words or target).lstrip("~!"))], []


def read(data: bytes) -> Converted:
    text = data.decode("utf-8-sig").replace("\r\n", "\n")
    english = languages.get_language("en")
    for name in {name.lower() for name in _DIRECTIVE.findall(text)}:
        if name in _CODE or name in _UNSHOWN or name not in english.directives:
            directives.register_directive(name, _Sphinx)
    for name in {name.lower() for name in _ROLE.findall(text)} - english.roles.keys():
        roles.register_local_role(name, _sphinx_role)
    tree = publish_doctree(text, settings_overrides=_SETTINGS)
    unread = _keep_unread(tree)
    page = parse(publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS))
    for field in page.select("dl.field-list dt"):  # as `Status: Accepted`, on one line
        if value := field.find_next_sibling("dd"):
            (value.p or value).insert(0, f"{field.get_text()} ")
            value.name = "div"
            field.extract()
    for literal in page.select("span.literal"):
        literal.name = "code"
    for slip in page.select("a[href^='#system-message'], a.toc-backref"):
        slip.unwrap()
    dated = _DATE.search(text, 0, _DATE_WITHIN)
    remark = f"{unread} of its blocks are not valid reStructuredText, and are kept as they stand" * bool(
        unread
    )
    return Converted(markdown_of(page.main or page), "", dated[1].strip() if dated else "", remark)


def _keep_unread(tree: nodes.document) -> int:
    """docutils puts a block that it cannot parse inside its complaint, which is not shown."""
    count = 0
    for complaint in list(tree.findall(nodes.system_message)):
        blocks = list(complaint.findall(nodes.literal_block))
        complaint.replace_self(blocks)
        count += bool(blocks)
    return count
